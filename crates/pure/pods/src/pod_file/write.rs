//! Writes a plan as a pod file.

use hotpod_primitives::Span;
use hotpod_wire::plan::{Brief, Plan, Settings};

use super::field::unquoted;

/// The text as a field's value, which is one line and loses one pair of quotes.
fn value(text: &str) -> String {
    let line = text.replace(['\n', '\r'], " ");
    let line = line.trim();
    if unquoted(line) == line { line.into() } else { format!("“{line}”") }
}

fn hours(span: Span) -> String {
    let hour = Span::hours(1).millis();
    if span.millis() % hour == 0 { (span.millis() / hour).to_string() } else { span.to_string() }
}

fn front_matter(title: &str, settings: &Settings) -> String {
    let fields = [
        ("title", Some(value(title))),
        ("payout", Some(settings.payout.to_string())),
        ("pick", Some(settings.pick_rule.to_string())),
        ("build_hours", Some(hours(settings.windows.build))),
        ("reveal_hours", Some(hours(settings.windows.reveal))),
        ("rank_hours", Some(hours(settings.windows.rank))),
        ("pick_hours", Some(hours(settings.windows.pick))),
        ("opens_at", settings.opens_at.map(|at| at.to_string())),
        ("open_next", Some(settings.open_next.to_string())),
        ("runner", settings.runner.clone()),
        ("memory", settings.memory.clone()),
        ("timeout", settings.timeout_seconds.map(|seconds| seconds.to_string())),
    ];
    let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value?)));
    format!("---\n{}---\n", String::from_iter(lines))
}

/// Markdown that is quoted if it would be read as the file's own headings, or leaves a fence open.
fn prose(text: &str) -> String {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if super::outline::is_plain(&text) {
        return text;
    }
    Vec::from_iter(text.lines().map(|line| format!("> {line}"))).join("\n")
}

fn section(number: usize, brief: &Brief) -> String {
    let title = value(&brief.title);
    let prize = brief.prize;
    let weights = Vec::from_iter(brief.weights.iter().map(u32::to_string)).join(", ");
    let criteria =
        String::from_iter(brief.criteria.iter().map(|one| format!("- {}\n", value(one))));
    let text = prose(&brief.text);
    format!(
        "\n# Round {number}: {title}\n\nprize: {prize}\nweights: {weights}\ncriteria:\n{criteria}\n{text}\n"
    )
}

/// The pod file that reads as this valid plan.
pub fn write(plan: &Plan) -> String {
    let mut file = front_matter(&plan.title, &plan.settings);
    file += &format!("\n# Pitch\n\n{}\n", prose(&plan.pitch));
    file.extend(plan.rounds.iter().zip(1..).map(|(brief, number)| section(number, brief)));
    file
}
