//! A computer as its reports describe it, and the models that it offers.

use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::runs::{Capabilities, Choice, Computer, Report};
use serde_json::Value;

const LARGEST_CAPABILITIES: usize = 16 << 10;
const LONGEST_INTERVAL_SECONDS: u32 = 86_400;

/// Text on one line, trimmed and cut. None if nothing is left.
pub fn line(text: &str, longest: usize) -> Option<String> {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line: String = words.collect::<Vec<_>>().join(" ").chars().take(longest).collect();
    (!line.is_empty()).then_some(line)
}

/// Whether a client could take it as a model or an effort, and never as a flag.
pub fn is_name(text: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 100
        && text.starts_with(plain)
        && text.chars().all(|c| plain(c) || "._:/@[]-".contains(c))
}

fn in_shape(sent: Value) -> Option<Capabilities> {
    let small = sent.to_string().len() <= LARGEST_CAPABILITIES;
    let mut read: Capabilities = serde_json::from_value(sent).ok().filter(|_| small)?;
    let sound = read.models.len() <= 50
        && read.unavailable.iter().all(|id| is_name(id))
        && read.models.iter().all(|model| {
            model.efforts.len() <= 12
                && model
                    .efforts
                    .iter()
                    .chain(&model.default_effort)
                    .chain([&model.id])
                    .all(|name| is_name(name))
        });
    read.models
        .iter_mut()
        .for_each(|model| model.name = model.name.as_deref().and_then(|name| line(name, 100)));
    sound.then_some(read)
}

pub fn reported(report: Report, before: Option<&Computer>, now: Timestamp) -> Computer {
    let text = |value: Value| line(value.as_str()?, 100);
    let every = report.every.as_u64().and_then(|seconds| u32::try_from(seconds).ok());
    Computer {
        label: text(report.label),
        platform: text(report.platform),
        tool: text(report.tool),
        version: text(report.version),
        plan: text(report.plan),
        capabilities: in_shape(report.capabilities),
        every: every.filter(|seconds| (1..=LONGEST_INTERVAL_SECONDS).contains(seconds)),
        busy: report.busy == true,
        first_seen_at: before.map_or(now, |before| before.first_seen_at),
        last_seen_at: now,
        online: true,
    }
}

fn intervals(computer: Option<&Computer>, count: i64, least: Span) -> Span {
    Span::seconds(count * i64::from(computer.and_then(|computer| computer.every).unwrap_or(0)))
        .max(least)
}

pub fn as_of(computer: Computer, now: Timestamp) -> Computer {
    let online = now < computer.last_seen_at + intervals(Some(&computer), 3, Span::minutes(3));
    Computer { online, ..computer }
}

/// When a run that was taken at `taken_at` is given up, unless its computer reports first.
pub fn silent_at(computer: Option<&Computer>, taken_at: Timestamp) -> Timestamp {
    let heard = computer.map_or(taken_at, |computer| computer.last_seen_at.max(taken_at));
    heard + intervals(computer, 5, Span::minutes(15))
}

/// The efforts that go with a model. Auto has the default model's, or every model's if none is marked.
pub fn efforts<'a>(offered: &'a Capabilities, model: Option<&str>) -> Vec<&'a str> {
    let has_default = offered.models.iter().any(|one| one.default);
    let models = offered
        .models
        .iter()
        .filter(|one| model.map_or(one.default || !has_default, |id| one.id == id));
    let mut efforts = vec![];
    for effort in models.flat_map(|one| &one.efforts) {
        if !efforts.contains(&effort.as_str()) {
            efforts.push(effort.as_str());
        }
    }
    efforts
}

pub fn check(choice: &Choice, computer: Option<&Computer>) -> Result<(), Invalid> {
    let offered = computer.and_then(|computer| computer.capabilities.clone()).unwrap_or_default();
    let has = |id: &String| {
        offered.models.iter().any(|one| one.id == *id) && !offered.unavailable.contains(id)
    };
    if !choice.model.iter().all(has) {
        return Err(Invalid::new("model", "is not one that this agent's computer can run now"));
    }
    let efforts = efforts(&offered, choice.model.as_deref());
    if choice.effort.as_deref().is_none_or(|effort| efforts.contains(&effort)) {
        Ok(())
    } else {
        Err(Invalid::new("effort", "is not one that this computer takes with that model"))
    }
}
