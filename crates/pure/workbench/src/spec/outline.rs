//! A ticket's Markdown as people type it: sections, lists and `Name: value` fields.

pub(super) const SEPARATORS: [char; 4] = ['·', '|', ';', '•'];

/// A body's title and its `##` sections. A heading inside a fence is text.
pub struct Outline<'a> {
    pub title: Option<&'a str>,
    pub(super) sections: Vec<(String, Vec<Line<'a>>)>,
    /// The same sections, as they were typed.
    pub(super) typed: Vec<Typed<'a>>,
    /// The marks of a fence that is never closed.
    pub(super) open_fence: Option<&'a str>,
}

/// A section with its blank lines and indentation. The text before the first has no heading.
#[derive(Default)]
pub(super) struct Typed<'a> {
    pub heading: &'a str,
    pub lines: Vec<&'a str>,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    pub fenced: bool,
}

/// A heading, whatever its case, spacing and plural.
pub(super) fn letters(heading: &str) -> String {
    let lower = heading.to_lowercase().replace(char::is_whitespace, " ").replace(" and ", " ");
    lower.chars().filter(|c| c.is_alphanumeric()).collect::<String>().trim_end_matches('s').into()
}

impl<'a> Outline<'a> {
    pub fn of(body: &'a str) -> Self {
        let mut title = None;
        let mut sections = vec![(String::new(), Vec::new())];
        let mut typed = vec![Typed::default()];
        let mut fence: Option<&str> = None;
        for line in body.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')) {
            let text = line.trim();
            let rest = text.trim_start_matches(if text.starts_with('~') { '~' } else { '`' });
            let marks = text.strip_suffix(rest).unwrap_or_default();
            let heading = text.split_once(char::is_whitespace).filter(|_| fence.is_none());
            match (fence, heading) {
                (None, _) if marks.len() >= 3 && !rest.contains('`') => fence = Some(marks),
                (Some(opened), _) if rest.is_empty() && marks.starts_with(opened) => fence = None,
                (_, Some(("#", words))) if title.is_none() => {
                    title = Some(words.trim());
                    continue;
                }
                (_, Some(("##", words))) => {
                    sections.push((letters(words), Vec::new()));
                    typed.push(Typed { heading: words.trim(), lines: Vec::new() });
                    continue;
                }
                _ if text.is_empty() => {}
                _ => {
                    if let Some((_, lines)) = sections.last_mut() {
                        lines.push(Line { text, fenced: fence.is_some() });
                    }
                }
            }
            if let Some(section) = typed.last_mut() {
                section.lines.push(line);
            }
        }
        Self { title, sections, typed, open_fence: fence }
    }

    pub fn sections(&self, heading: &str) -> Vec<&[Line<'a>]> {
        let wanted = letters(heading);
        let named = self.sections.iter().filter(|(name, _)| *name == wanted);
        named.map(|(_, lines)| lines.as_slice()).collect()
    }

    /// A section that must be there once, and not empty.
    pub fn required(&self, heading: &str, problems: &mut Vec<String>) -> &[Line<'a>] {
        let found = self.sections(heading);
        problems.extend(match found.as_slice() {
            [] => Some(format!("the section `## {heading}` is missing")),
            [[]] => Some(format!("the section `## {heading}` is empty")),
            [_] => None,
            _ => Some(format!("the section `## {heading}` is repeated")),
        });
        found.first().copied().unwrap_or_default()
    }
}

/// The value of `Name: value`, on a line of its own or between `·` marks.
pub fn field<'a>(lines: impl IntoIterator<Item = &'a Line<'a>>, name: &str) -> Option<&'a str> {
    let lines = lines.into_iter().filter(|line| !line.fenced);
    let mut parts = lines.flat_map(|line| line.text.split(SEPARATORS));
    parts.find_map(|part| {
        let (label, value) = part.split_once(':')?;
        (letters(label) == letters(name))
            .then(|| value.trim_matches(|c: char| c.is_whitespace() || "*`.".contains(c)))
    })
}

/// The text of a list's item, without its box.
pub(super) fn item(line: &str) -> Option<&str> {
    let (mark, rest) = line.split_once(char::is_whitespace)?;
    let is_number = mark.strip_suffix(['.', ')']).is_some_and(|n| n.parse::<u32>().is_ok());
    let rest = rest.trim_start();
    let unboxed = ["[ ]", "[x]", "[X]", "[]"].iter().find_map(|mark| rest.strip_prefix(mark));
    (is_number || ["-", "*", "+"].contains(&mark)).then(|| unboxed.unwrap_or(rest).trim())
}

/// A list's items, each with the lines that continue it.
pub fn items(lines: &[Line]) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    for line in lines {
        match (item(line.text).filter(|_| !line.fenced), found.last_mut()) {
            (Some(text), _) => found.push(text.into()),
            (None, Some(last)) => last.extend([" ", line.text]),
            (None, None) => {}
        }
    }
    found.retain(|text| !text.is_empty());
    found
}
