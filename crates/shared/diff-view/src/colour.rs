//! Syntax colour: syntect's scopes, folded into a few tones.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::parse::Row;
use crate::{LineKind, Tone};

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);

/// The first prefix that fits a scope decides its tone.
static TONES: LazyLock<Vec<(Scope, Option<Tone>)>> = LazyLock::new(|| {
    let tones = [
        ("comment", Some(Tone::Comment)),
        ("string", Some(Tone::String)),
        ("markup.raw.inline", Some(Tone::String)),
        ("meta.interpolation", None),
        ("meta.template.expression", None),
        ("constant", Some(Tone::Constant)),
        ("variable.language", Some(Tone::Constant)),
        ("entity.other.attribute-name", Some(Tone::Constant)),
        ("keyword.operator.word", Some(Tone::Keyword)),
        ("keyword.operator", None),
        ("keyword", Some(Tone::Keyword)),
        ("storage", Some(Tone::Keyword)),
        ("entity.name.function", Some(Tone::Function)),
        ("support.function", Some(Tone::Function)),
        ("support.macro", Some(Tone::Function)),
        ("variable.function", Some(Tone::Function)),
        ("entity.name", Some(Tone::Type)),
        ("support.type", Some(Tone::Type)),
        ("support.class", Some(Tone::Type)),
    ];
    tones.into_iter().filter_map(|(name, tone)| Some((Scope::new(name).ok()?, tone))).collect()
});

/// Each byte offset at which a line's tone changes, with the tone from there on.
pub(crate) type Tones = Vec<(usize, Option<Tone>)>;

/// Colours one file's lines, in order.
#[derive(Clone)]
pub(crate) struct Colourer {
    state: ParseState,
    scopes: ScopeStack,
}

fn syntax_of(path: &str) -> Option<&'static SyntaxReference> {
    let name = path.rsplit('/').next()?;
    let extension = match name.rsplit('.').next()? {
        "mjs" | "cjs" | "jsx" => "js",
        other => other,
    };
    SYNTAXES.find_syntax_by_extension(name).or_else(|| SYNTAXES.find_syntax_by_extension(extension))
}

/// What opened the comment or long string that a hunk starts inside, going by the first mark in it.
/// Without this, the end of a docstring would turn the code after it into one.
fn opening_above(language: &str, rows: &[Row]) -> Option<&'static str> {
    let kept = rows.iter().filter(|row| matches!(row.kind, LineKind::Same | LineKind::Added));
    let mut lines = kept.map(|row| row.text.trim()).filter(|line| !line.is_empty());
    if language != "Python" {
        let is_starred = lines.clone().next()?.starts_with("* ");
        let first = lines.find(|line| line.contains("/*") || line.contains("*/"))?;
        let closes = first.starts_with("*/") || is_starred && !first.contains("/*");
        return closes.then_some("/*");
    }
    const QUOTES: &str = r#"""""#;
    let mut above = "";
    for line in lines {
        if let Some((before, after)) = line.split_once(QUOTES) {
            let lead = if before.is_empty() { above } else { before };
            let lead = lead.trim_end_matches(['r', 'f', 'b']).trim_end();
            let opens = lead.ends_with([':', '=', '(', ',']) || lead.ends_with("return");
            return (!opens && matches!(after, "" | ")" | ",")).then_some(QUOTES);
        }
        above = line;
    }
    None
}

impl Colourer {
    /// One for a hunk's `rows`, in the language that `path` names, if that is known.
    pub fn for_hunk(path: &str, rows: &[Row]) -> Option<Self> {
        let syntax = syntax_of(path)?;
        let mut colourer = Self { state: ParseState::new(syntax), scopes: ScopeStack::new() };
        if rows.first().is_some_and(|row| row.old.or(row.new) > Some(1)) {
            colourer.line(opening_above(&syntax.name, rows).unwrap_or_default());
        }
        Some(colourer)
    }

    /// A line that the grammar cannot read stays plain.
    pub fn line(&mut self, text: &str) -> Tones {
        let steps = self.state.parse_line(&format!("{text}\n"), &SYNTAXES).unwrap_or_default();
        let mut tones = vec![(0, self.tone())];
        for (at, step) in steps {
            if self.scopes.apply(&step).is_err() {
                return Tones::new();
            }
            tones.push((at, self.tone()));
        }
        tones
    }

    /// The tone of the innermost scope that has one.
    fn tone(&self) -> Option<Tone> {
        let mut scopes = self.scopes.as_slice().iter().rev();
        scopes.find_map(|scope| TONES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope)))?.1
    }
}
