//! Reads a ticket's body: what it asks for, and what is wrong with it.

mod fields;
mod outline;

pub use fields::{Fields, completed, is_plain_issue, ticket_of_issue};
pub use outline::{Line, Outline, field, items};
use outline::{SEPARATORS, item, letters};

use crate::shapes;
use crate::story::{self, Part, Witness};

const SUMMARY: &str = "Summary";
const CRITERIA: &str = "Acceptance criteria";
const COMMANDS: &str = "Verify command(s)";
const ESTIMATE: &str = "Estimate & dependencies";
const MOST_ITEMS: usize = 200;
const BLANK_CRITERION: &str = "Given …, when …, then …";

/// A ticket to fill in.
pub const TEMPLATE: &str = "# Title\n\n## Summary\n\nWhat is to change, and why.\n\n## Acceptance criteria\n\n\
    - [ ] Given …, when …, then … (tests/test_example.py)\n\n## Verify command(s)\n\n```\nmake test\n```\n\n\
    ## Estimate & dependencies\n\nEstimate: 20 min · Depends on: none\n";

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
        bakeoff: Vec<String>,
        /// These make it a story.
        witnesses: Option<Vec<Witness>>,
        /// Its place in a story.
        part: Option<Part>,
    }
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
        let outline = Outline::of(body);
        let mut problems = Vec::new();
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
        if criteria.iter().any(|text| text.starts_with(BLANK_CRITERION)) {
            problems.push("a criterion is still the template's: say what must hold".into());
        }
        let lines =
            if witnesses.is_some() { &[] } else { outline.required(COMMANDS, &mut problems) };
        let mut commands = commands(lines);
        if commands.is_empty() && !lines.is_empty() {
            problems.push("there is no verify command: write one on each line".into());
        }
        let witnessing = witnesses.iter().flatten().map(|witness| &witness.command);
        if let Some(command) = commands.iter().chain(witnessing).find(|one| one.contains('\u{a0}'))
        {
            problems.push(format!(
                "`{}` holds a no-break space, which the shell takes for a letter: type its spaces again",
                crate::cut(command, 80)
            ));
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
            title: crate::cut(&crate::one_line(outline.title.unwrap_or("Untitled")), 300),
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
