//! A ticket's text as a form's fields, and a plain issue as a ticket's text.

use std::collections::BTreeSet;

use super::outline::{Typed, item, letters};
use super::{COMMANDS, CRITERIA, ESTIMATE, Outline, SUMMARY, Spec, field};
use crate::{one_line, shapes, shortened};

const REQUIRED: [&str; 4] = [SUMMARY, CRITERIA, COMMANDS, ESTIMATE];
const LONGEST_ISSUE_TITLE: usize = 100;

shapes! {
    /// The parts of a ticket, as a person types them into a form.
    #[derive(Default)]
    #[serde(default)]
    pub struct Fields {
        title: String,
        summary: String,
        /// One on each line.
        criteria: String,
        /// One on each line.
        commands: String,
        /// Minutes, or a time with its unit.
        estimate: String,
        /// Tickets' keys, with commas between.
        depends_on: String,
        /// Any other sections, in Markdown.
        more: String,
    }
}

impl Typed<'_> {
    fn is(&self, heading: &str) -> bool {
        letters(self.heading) == letters(heading)
    }

    fn is_required(&self) -> bool {
        REQUIRED.iter().any(|heading| self.is(heading))
    }

    fn text(&self) -> String {
        self.lines.join("\n").trim_start_matches('\n').trim_end().into()
    }
}

/// Nothing for a section with no text.
fn section(heading: &str, text: &str) -> String {
    match (heading, text.trim_end()) {
        (_, "") => String::new(),
        ("", text) => format!("\n{text}\n"),
        (heading, text) => format!("\n## {heading}\n\n{text}\n"),
    }
}

/// Markdown that stays inside one section: its headings are lowered, and its fences closed.
fn contained(text: &str) -> String {
    let titled = format!("# Title\n{text}");
    let outline = Outline::of(&titled);
    let mut lines = Vec::new();
    for typed in &outline.typed {
        if !typed.heading.is_empty() {
            lines.push(format!("### {}", typed.heading));
        }
        lines.extend(typed.lines.iter().map(|line| (*line).to_owned()));
    }
    lines.extend(outline.open_fence.map(String::from));
    lines.join("\n").trim_matches('\n').into()
}

fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1);
    words.map(str::to_lowercase).collect()
}

impl Fields {
    /// `None` if the form would lose some of the text, which must then be edited as it is.
    pub fn of(body: &str) -> Option<Self> {
        let outline = Outline::of(body);
        let (spec, _) = Spec::read(body, &[]);
        let summary = outline.typed.iter().find(|typed| typed.is(SUMMARY));
        let others = outline.typed.iter().filter(|typed| !typed.is_required());
        let more: String = others.map(|typed| section(typed.heading, &typed.text())).collect();
        let criteria: Vec<_> = spec.criteria.iter().map(|one| one.text.as_str()).collect();
        let estimate = field(outline.sections(ESTIMATE).into_iter().flatten(), "Estimate");
        let fields = Self {
            title: outline.title.unwrap_or_default().into(),
            summary: summary.map(Typed::text).unwrap_or_default(),
            criteria: criteria.join("\n"),
            commands: spec.commands.join("\n"),
            estimate: estimate.unwrap_or_default().into(),
            depends_on: spec.depends_on.join(", "),
            more: more.trim().into(),
        };
        let written = fields.body();
        let kept = words(&format!("{written} {} commands and none", REQUIRED.join(" ")));
        let is_whole = Spec::read(&written, &[]).0 == spec && words(body).is_subset(&kept);
        is_whole.then_some(fields)
    }

    /// The ticket's text. A field that is blank leaves its section out.
    pub fn body(&self) -> String {
        let mut body = format!("# {}\n", one_line(&self.title));
        body += &section(SUMMARY, &contained(&self.summary));
        for (heading, text) in self.terms() {
            body += &section(heading, &text);
        }
        // Bare lines, such as `Implementer: NAME`, need a section that takes any text.
        let more = self.more.trim();
        body + &section(if more.starts_with("## ") { "" } else { "Notes" }, more)
    }

    /// The sections that follow the summary.
    fn terms(&self) -> [(&'static str, String); 3] {
        let criteria = filled_lines(&self.criteria)
            .map(|line| format!("- [ ] {}\n", item(line).unwrap_or(line)))
            .collect();
        let commands: String = filled_lines(&self.commands)
            .filter(|line| !line.starts_with("```"))
            .map(|line| format!("{line}\n"))
            .collect();
        let commands = if commands.is_empty() { commands } else { format!("```\n{commands}```") };
        let estimate = one_line(&self.estimate);
        let unit = if estimate.ends_with(|c: char| c.is_ascii_digit()) { " min" } else { "" };
        let timing = match (estimate.as_str(), one_line(&self.depends_on).as_str()) {
            ("", "") => String::new(),
            ("", keys) => format!("Depends on: {keys}"),
            (_, "") => format!("Estimate: {estimate}{unit} · Depends on: none"),
            (_, keys) => format!("Estimate: {estimate}{unit} · Depends on: {keys}"),
        };
        [(CRITERIA, criteria), (COMMANDS, commands), (ESTIMATE, timing)]
    }
}

/// Whether a text says something, and has no section on how the work is to be judged.
pub fn is_plain_issue(text: &str) -> bool {
    let outline = Outline::of(text);
    let is_term = |typed: &Typed| [CRITERIA, COMMANDS, "Witnesses"].iter().any(|one| typed.is(one));
    outline.sections.iter().any(|(_, lines)| !lines.is_empty())
        && !outline.typed.iter().any(is_term)
}

/// An issue as a ticket's text. Its first line is the title, and what follows is the summary, up
/// to any section that a ticket has too.
pub fn ticket_of_issue(issue: &str) -> String {
    let issue = issue.trim_start_matches('\u{feff}').trim();
    let (first, rest) = issue.split_once(['\n', '\r']).unwrap_or((issue, ""));
    let named = first.trim_start_matches('#').trim();
    let is_section = REQUIRED.iter().any(|heading| letters(heading) == letters(named));
    let title = shortened(if is_section { "Untitled" } else { named }, LONGEST_ISSUE_TITLE);
    let is_only_title = title == one_line(named) && !first.starts_with("```");
    let whole = format!("# {title}\n{}", if is_only_title { rest } else { issue });
    let outline = Outline::of(&whole);
    let mut summary = String::new();
    let mut own = String::new();
    for typed in &outline.typed {
        let is_kept = typed.is_required() || typed.is("Story") || typed.is("Witnesses");
        if typed.is(SUMMARY) {
            summary += &section("", &typed.text());
        } else if is_kept {
            own += &section(typed.heading, &typed.text());
        } else {
            summary += &section(typed.heading, &typed.text());
        }
    }
    if summary.is_empty() {
        summary.clone_from(&title);
    }
    format!("# {title}\n{}{own}", section(SUMMARY, &contained(&summary)))
}

/// A ticket's text, with each section that it lacks taken from `proposed`. Nothing in it is reworded.
pub fn completed(body: &str, proposed: &Fields) -> String {
    let outline = Outline::of(body);
    let (spec, _) = Spec::read(body, &[]);
    let mut whole = format!("# {}\n", outline.title.unwrap_or(&proposed.title));
    let has = |heading: &str| outline.sections(heading).iter().any(|lines| !lines.is_empty());
    if !has(SUMMARY) {
        whole += &section(SUMMARY, &contained(&proposed.summary));
    }
    for typed in outline.typed.iter().filter(|typed| !typed.is_required() || has(typed.heading)) {
        let mut text = typed.text();
        if typed.is(ESTIMATE)
            && field(outline.sections(ESTIMATE).concat().iter(), "Estimate").is_none()
        {
            text = format!("Estimate: {} min\n{text}", proposed.estimate);
        }
        whole += &section(typed.heading, &text);
    }
    if let Some(marks) = outline.open_fence {
        whole += &format!("{marks}\n");
    }
    for (heading, text) in proposed.terms() {
        if !has(heading) && (heading == ESTIMATE || spec.witnesses.is_none()) {
            whole += &section(heading, &text);
        }
    }
    whole
}
