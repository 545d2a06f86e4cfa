//! Reads the sections that make a ticket a story, or a story's child.

use hotpod_primitives::keywords;

use crate::spec::{Line, Outline, field, items};
use crate::{cut, shapes};

const MOST_WITNESSES: usize = 100;

keywords! {
    pub enum PartRole {
        Completes = "completes",
        Advances = "advances",
        Scaffolding = "scaffolding",
    }
}

shapes! {
    /// A criterion of a story, with the command that shows it on main.
    pub struct Witness {
        key: String,
        criterion: String,
        command: String,
    }

    /// A child's place in its story.
    pub struct Part {
        parent: String,
        role: PartRole,
        witness_keys: Vec<String>,
    }
}

/// `W1`, however it is typed.
fn key(text: &str) -> Option<String> {
    let digits = text.trim_matches(['*', '`', ' ', '\t']).strip_prefix(['W', 'w'])?;
    Some(format!("W{}", digits.parse::<u32>().ok()?))
}

fn witness(line: &str) -> Option<Witness> {
    let (name, rest) = line.split_once(':')?;
    let rest = rest.trim_end_matches(['.', ' ']).strip_suffix('`')?;
    // The mark is hard to type. Without it, the command is the last thing in backticks.
    let (criterion, command) = rest.split_once("· `").or(rest.rsplit_once('`'))?;
    let criterion = criterion.trim_matches(['·', '•', '|', '-', '—', '*', ' ', '\t']);
    let key = key(name)?;
    let command = command.trim();
    (!criterion.is_empty() && !command.is_empty()).then(|| Witness {
        key,
        criterion: criterion.into(),
        command: command.into(),
    })
}

/// `None` unless the body is a story's.
pub fn witnesses(outline: &Outline, problems: &mut Vec<String>) -> Option<Vec<Witness>> {
    outline.sections("Witnesses").first()?;
    let lines = outline.required("Witnesses", problems);
    let mut found = Vec::<Witness>::new();
    let listed = items(lines);
    let form = "write each as - W1: criterion · `command`";
    if listed.is_empty() && !lines.is_empty() {
        problems.push(format!("there is no witness: {form}"));
    } else if listed.len() > MOST_WITNESSES {
        problems.push(format!("a story takes at most {MOST_WITNESSES} witnesses"));
    }
    for line in listed.iter().take(MOST_WITNESSES) {
        match witness(line) {
            None => problems.push(format!("“{}” is not a witness: {form}", cut(line, 60))),
            Some(one) if found.iter().any(|known| known.key == one.key) => {
                problems.push(format!("the witness {} is repeated", one.key));
            }
            Some(one) => found.push(one),
        }
    }
    for heading in ["Acceptance criteria", "Verify command(s)", "Story"] {
        if !outline.sections(heading).is_empty() {
            problems
                .push(format!("`## Witnesses` makes this a story, which takes no `## {heading}`"));
        }
    }
    Some(found)
}

fn place(lines: &[Line]) -> Option<Part> {
    let parent = field(lines, "Parent")?;
    let role = field(lines, "Role")?;
    let mut words = role.split([' ', ',', '\t']).filter(|word| !["", "and"].contains(word));
    let role = words.next()?.parse().ok()?;
    let witness_keys: Vec<_> = words.take(MOST_WITNESSES).map(key).collect::<Option<_>>()?;
    (!parent.is_empty() && witness_keys.is_empty() == (role == PartRole::Scaffolding))
        .then(|| Part { parent: parent.to_uppercase(), role, witness_keys })
}

pub fn part(outline: &Outline, problems: &mut Vec<String>) -> Option<Part> {
    outline.sections("Story").first()?;
    let found = place(outline.required("Story", problems));
    if found.is_none() {
        let form = "`Parent: KEY · Role: completes W1`, or `advances W1`, or `scaffolding`";
        problems.push(format!("`## Story` must read {form}"));
    }
    found
}
