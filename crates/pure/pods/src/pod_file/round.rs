//! One round's section: its prize, criteria and weights, then its brief.

use hotpod_wire::plan::Brief;

use super::field::{Field, Fields, unquoted};
use super::outline::Section;
use super::{Line, Notes, PodError, prose};
use crate::text::{known_key, quoted, unknown_key};

const KEYS: &[&str] = &["prize", "weights", "criteria"];

pub(super) fn read(section: &Section, notes: &mut Notes) -> Result<Brief, PodError> {
    let mut block = Block::default();
    let mut rest = section.lines.as_slice();
    while let Some((&line, after)) = rest.split_first()
        && block.takes(line, notes)?
    {
        rest = after;
    }
    let Block { fields, criteria, strays, .. } = block;
    let lacks = |what: &str| {
        let hint = strays.map(|stray| format!(" ({stray})")).unwrap_or_default();
        section.heading.error(format!("this round needs {what} below its heading{hint}"))
    };
    let prize = match fields.read("prize", Field::points)? {
        Some(prize) if !criteria.is_empty() => prize,
        Some(_) => return Err(lacks("`criteria:` and a `- ` line for each criterion")),
        None => return Err(lacks("a line such as `prize: 1000`")),
    };
    if let Some(&first) = rest.first().filter(|line| bullet(line.text).is_some()) {
        notes.add(
            first,
            "this list is part of the brief; remove the blank line above it if it lists criteria",
        );
    }
    let weights = fields.read("weights", Field::numbers)?;
    let weights =
        weights.unwrap_or_else(|| criteria.iter().map(|text| stated_weight(text)).collect());
    let brief = Brief { title: section.title.into(), prize, criteria, weights, text: prose(rest) };
    brief.validate().map_err(|invalid| section.heading.error(format!("this round's {invalid}")))?;
    Ok(brief)
}

/// The lines between a round's heading and its brief.
#[derive(Default)]
struct Block<'a> {
    fields: Fields<'a>,
    criteria: Vec<String>,
    /// How far the first criterion is indented.
    indent: usize,
    /// Whether a blank line has followed a criterion.
    ended: bool,
    /// The first unknown key, which may be why a known one is missing.
    strays: Option<String>,
}

impl<'a> Block<'a> {
    /// Reads one more line, or says that the brief starts with it.
    fn takes(&mut self, line: Line<'a>, notes: &mut Notes) -> Result<bool, PodError> {
        if line.is_blank() {
            self.ended = !self.criteria.is_empty();
            return Ok(true);
        }
        let indent = line.text.chars().take_while(|c| c.is_whitespace()).count();
        let item = bullet(line.text).filter(|_| self.fields.has("criteria"));
        let field = Field::of(line).filter(|_| item.is_none());
        if let Some(field) = field
            && let Some(name) = known_key(field.key, KEYS)
        {
            let prose = self.fields.has(name) || (name == "weights" && field.numbers().is_err());
            if self.ended && prose {
                return Ok(false);
            }
            self.fields.add(name, field)?;
            if name == "criteria" && !field.value.is_empty() {
                return Err(field.error("must be followed by a `- ` line for each criterion"));
            }
            return Ok(true);
        }
        if self.ended || line.text.starts_with('#') {
            return Ok(false);
        }
        match (self.criteria.last_mut(), item, field) {
            (None, Some(item), _) => {
                self.indent = indent;
                self.criteria.push(item.into());
            }
            (Some(_), Some(item), _) if indent < self.indent + 2 => self.criteria.push(item.into()),
            (Some(last), _, _) if indent > self.indent => {
                last.push(' ');
                last.push_str(line.text.trim());
            }
            (_, _, Some(field)) if !field.key.contains(' ') => {
                let stray = unknown_key(field.key, KEYS);
                notes.add(line, &stray);
                self.strays.get_or_insert(stray);
            }
            (Some(_), _, _) => {
                return Err(line.error(format!(
                    "{} follows a criterion; indent it to continue the criterion, or put a blank line above it to start the brief",
                    quoted(line.text)
                )));
            }
            (None, None, _) => return Ok(false),
        }
        Ok(true)
    }
}

/// The text of a list item.
fn bullet(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let numbered = after_number.strip_prefix(['.', ')']).filter(|_| after_number != line);
    let text = line.strip_prefix(['-', '*', '+', '•']).or(numbered)?;
    text.starts_with(char::is_whitespace).then(|| unquoted(text))
}

fn stated_weight(criterion: &str) -> u32 {
    let words: Vec<_> = criterion.split_whitespace().map(str::to_lowercase).collect();
    let text = words.join(" ");
    let stated = [("(counts triple)", 3), ("(counts double)", 2)];
    stated.into_iter().find(|(mark, _)| text.contains(mark)).map_or(1, |(_, weight)| weight)
}
