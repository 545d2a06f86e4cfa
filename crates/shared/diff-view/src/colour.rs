//! Syntax colour: syntect's scopes, folded into a few tones.

use std::sync::LazyLock;

use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::Tone;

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

impl Colourer {
    /// One for the language that `path` names, if that is known.
    pub fn for_path(path: &str) -> Option<Self> {
        Some(Self { state: ParseState::new(syntax_of(path)?), scopes: ScopeStack::new() })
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
