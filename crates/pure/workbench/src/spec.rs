//! Reads a ticket's body: what it asks for, and what is wrong with it.

use crate::shapes;
use crate::story::{self, Part, Witness};

const SUMMARY: &str = "Summary";
const CRITERIA: &str = "Acceptance criteria";
const COMMANDS: &str = "Verify command(s)";
const ESTIMATE: &str = "Estimate & dependencies";
const SEPARATORS: [char; 4] = ['·', '|', ';', '•'];
const MOST_ITEMS: usize = 200;

shapes! {
    pub struct Criterion { id: String, text: String, }

    #[derive(Default)]
    pub struct Spec {
        title: String,
        criteria: Vec<Criterion>,
        commands: Vec<String>,
        estimate_min: Option<u32>,
        depends_on: Vec<String>,
        /// The profile that is to implement it.
        implementer: Option<String>,
        /// The profiles that are to compete for it.
#[serde(default)]
bakeoff: Vec<String>,
/// These make it a story.
        witnesses: Option<Vec<Witness>>,
        /// Its place in a story.
        part: Option<Part>,
    }
}

/// A body's title and its `##` sections. A heading inside a fence is text.
pub struct Outline<'a> {
    pub title: Option<&'a str>,
    sections: Vec<(String, Vec<Line<'a>>)>,
}

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub text: &'a str,
    pub fenced: bool,
}

/// A heading, whatever its case, spacing and plural.
fn letters(heading: &str) -> String {
    let lower = heading.to_lowercase().replace(char::is_whitespace, " ").replace(" and ", " ");
    lower.chars().filter(|c| c.is_alphanumeric()).collect::<String>().trim_end_matches('s').into()
}

impl<'a> Outline<'a> {
    pub fn of(body: &'a str) -> Self {
        let (mut title, mut sections) = (None, vec![(String::new(), Vec::new())]);
        let mut fence: Option<&str> = None;
        for text in body.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim) {
            let rest = text.trim_start_matches(if text.starts_with('~') { '~' } else { '`' });
            let marks = text.strip_suffix(rest).unwrap_or_default();
            let heading = text.split_once(char::is_whitespace).filter(|_| fence.is_none());
            match (fence, heading) {
                (None, _) if marks.len() >= 3 && !rest.contains('`') => fence = Some(marks),
                (Some(opened), _) if rest.is_empty() && marks.starts_with(opened) => fence = None,
                (_, Some(("#", words))) if title.is_none() => title = Some(words.trim()),
                (_, Some(("##", words))) => sections.push((letters(words), Vec::new())),
                _ if text.is_empty() => {}
                _ => sections
                    .last_mut()
                    .into_iter()
                    .for_each(|(_, lines)| lines.push(Line { text, fenced: fence.is_some() })),
            }
        }
        Self { title, sections }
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
fn item(line: &str) -> Option<&str> {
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

fn commands(lines: &[Line]) -> Vec<String> {
    let has_fence = lines.iter().any(|line| line.fenced);
    let texts = lines.iter().filter(|line| line.fenced == has_fence).map(|line| {
        let bare = item(line.text).unwrap_or(line.text);
        let quoted = bare.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        if has_fence { line.text } else { quoted.unwrap_or(bare) }
    });
    let mut found: Vec<String> = Vec::new();
    for text in texts.filter(|text| !text.starts_with('#')) {
        match found.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => last.extend(["\n", text]),
            None => found.push(text.strip_prefix("$ ").unwrap_or(text).into()),
        }
    }
    found
}

/// What follows `Depends on:`, on its line and in a list below it, up to the next label.
fn dependencies<'a>(lines: &[Line<'a>]) -> Result<Vec<&'a str>, &'static str> {
    let parts = || {
        // A line of prose ends the list, as a label does.
        let prose =
            |line: &Line| (item(line.text).is_none() && !line.text.contains(':')).then_some(":");
        lines.iter().flat_map(move |line| {
            prose(line).into_iter().chain(item(line.text).unwrap_or(line.text).split(SEPARATORS))
        })
    };
    let value = |part: &'a str| {
        part.split_once(':')
            .filter(|(label, _)| letters(label) == "dependson")
            .map(|(_, value)| value)
    };
    let mut rest = parts().skip_while(|part| value(part).is_none());
    match rest.next().and_then(value) {
        Some(first) => {
            Ok([first].into_iter().chain(rest.take_while(|part| !part.contains(':'))).collect())
        }
        None if parts().any(|part| part.to_lowercase().contains("depend")) => {
            Err("write the dependencies as `Depends on: KEY, KEY` or `Depends on: none`")
        }
        None => Ok(vec![]),
    }
}

fn estimate(text: &str) -> Option<u32> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: u32 = text.strip_suffix(unit)?.parse().ok()?;
    let minutes = match letters(unit).as_str() {
        "" | "m" | "min" | "minute" => number,
        "h" | "hr" | "hour" => number.checked_mul(60)?,
        _ => return None,
    };
    Some(minutes).filter(|minutes| (1..=480).contains(minutes))
}

/// The test files that a criterion names, as in `tests/test_lease.py::test_expiry`.
pub fn test_files(criterion: &str) -> Vec<&str> {
    let words = criterion.split(|c: char| c.is_whitespace() || "`'\"(),;".contains(c));
    let paths = words.filter_map(|word| Some(word.split(':').next()?.trim_end_matches('.')));
    let is_test = |path: &&str| {
        let lower = path.to_lowercase();
        path.contains('.') && (lower.contains("test") || lower.contains("spec"))
    };
    paths.filter(is_test).map(|path| path.trim_start_matches("./")).collect()
}

pub fn holds_private_key(body: &str) -> bool {
    body.lines().any(|line| line.contains("-----BEGIN") && line.contains("PRIVATE KEY"))
}

impl Spec {
    /// With the body's problems. Criteria are numbered by position.
    pub fn read(body: &str, profiles: &[String]) -> (Self, Vec<String>) {
        let (outline, mut problems) = (Outline::of(body), Vec::new());
        if outline.title.is_none() {
            problems.push("the title is missing: start with `# Title`".into());
        }
        outline.required(SUMMARY, &mut problems);
        let witnesses = story::text::witnesses(&outline, &mut problems);
        let part = story::text::part(&outline, &mut problems).filter(|_| witnesses.is_none());
        let lines =
            if witnesses.is_some() { &[] } else { outline.required(CRITERIA, &mut problems) };
        let mut criteria = items(lines);
        if criteria.is_empty() && !lines.is_empty() {
            problems.push(
                "there is no criterion: write each as `- [ ] Given …, when …, then …`".into(),
            );
        }
        let lines =
            if witnesses.is_some() { &[] } else { outline.required(COMMANDS, &mut problems) };
        let mut commands = commands(lines);
        if commands.is_empty() && !lines.is_empty() {
            problems.push("there is no verify command: write one on each line".into());
        }
        let lines = outline.required(ESTIMATE, &mut problems);
        let estimate_min = field(lines, "Estimate").and_then(estimate);
        if estimate_min.is_none() && !lines.is_empty() {
            problems.push(
                "the estimate must be from 1 to 480 minutes, as in `Estimate: 20 min`".into(),
            );
        }
        let named = dependencies(lines).unwrap_or_else(|problem| {
            problems.push(problem.into());
            vec![]
        });
        let named =
            named.iter().flat_map(|part| part.split(|c: char| c == ',' || c.is_whitespace()));
        let mut depends_on = Vec::new();
        for key in
            named.map(|key| key.trim_matches(['`', '*', '.']).to_uppercase()).take(4 * MOST_ITEMS)
        {
            if !["", "NONE", "AND", "-"].contains(&key.as_str()) && !depends_on.contains(&key) {
                depends_on.push(key);
            }
        }
        if criteria.len().max(commands.len()).max(depends_on.len()) > MOST_ITEMS {
            problems.push(format!(
                "a ticket takes at most {MOST_ITEMS} criteria, commands and dependencies"
            ));
            [&mut criteria, &mut commands, &mut depends_on]
                .into_iter()
                .for_each(|list| list.truncate(MOST_ITEMS));
        }
        let is_none = |lines: &&[Line]| matches!(lines, [only] if letters(only.text) == "none");
        if !outline.sections("Open questions").iter().all(is_none) {
            problems.push("`## Open questions` must read `None` before work starts".into());
        }
        let implementer =
            field(outline.sections.iter().flat_map(|(_, lines)| lines), "Implementer");
        if let Some(name) = implementer.filter(|name| !profiles.iter().any(|known| known == name)) {
            problems
                .push(format!("the implementer `{name}` is not in [agents.implementer_profiles]"));
        }
        let line = field(outline.sections.iter().flat_map(|(_, lines)| lines), "Bake-off");
        let bakeoff = crate::bakeoff::entrants(line, profiles, &mut problems);
        if line.and(implementer).is_some() {
            problems.push("a ticket takes `Bake-off:` or `Implementer:`, not both".into());
        }
        let criteria = (1..).zip(criteria).map(|(n, text)| Criterion { id: format!("C{n}"), text });
        let spec = Self {
            title: crate::cut(outline.title.unwrap_or("Untitled"), 300),
            criteria: criteria.collect(),
            commands,
            estimate_min,
            depends_on,
            implementer: implementer.map(String::from),
            bakeoff,
            witnesses,
            part,
        };
        (spec, problems)
    }

    pub fn advisories(&self) -> Vec<String> {
        let mut found = Vec::new();
        if self.criteria.len() > 5 {
            found.push("there are over five criteria: consider splitting the ticket".into());
        }
        if self.estimate_min > Some(30) && self.witnesses.is_none() {
            found.push("the estimate is over 30 minutes: consider splitting the ticket".into());
        }
        for command in &self.commands {
            let mut words = command.split(|c: char| c.is_whitespace() || "'\"=<>".contains(c));
            if words.any(|word| word.starts_with('/') && !word.starts_with("/dev/")) {
                found.push(format!("`{command}` names an absolute path, outside the worktree"));
            }
        }
        let unwitnessed = self.criteria.iter().filter(|one| test_files(&one.text).is_empty());
        found.extend(unwitnessed.map(|one| format!("criterion {} names no test file", one.id)));
        found
    }

    /// Differs whenever the criteria or the commands do.
    pub fn terms(&self) -> String {
        let texts: Vec<_> = self.criteria.iter().map(|one| &one.text).collect();
        hotpod_primitives::Digest::of(serde_json::json!([texts, self.commands]).to_string())
            .to_string()
    }
}
