//! Reads a lead's result: a wave of tasks, or a report. Keys that are not defined here are dropped.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ActionKind, Certainty, Layer, StillTrue, TaskMode};
use crate::AnswerError;
use crate::review::last_block;
use crate::shortened;
use crate::{cut, shapes};

const MOST_ITEMS: usize = 200;
const LONGEST_TEXT: usize = 8000;
const LONGEST_BODY: usize = 50_000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
pub enum Evidence {
    File { file: String, line: Option<u32>, verified: bool, why: Option<String> },
    Command { command: String, output: String },
    Url { url: String },
    Text { text: String },
}

shapes! {
    pub struct Errand {
        title: Option<String>,
        question: String,
        paths: Vec<String>,
        mode: TaskMode,
    }

    pub struct ScoutFinding {
        title: String,
        status: Certainty,
        evidence: Vec<Evidence>,
    }

    pub struct Proposal {
        title: String,
        why: String,
        kind: ActionKind,
        body: String,
        layer: Option<Layer>,
        covers: Option<Vec<String>>,
    }

    pub struct Hypothesis { hypothesis: String, separates: String, verdict: String, }
    pub struct Reproduction { level: String, hypotheses: Vec<Hypothesis>, }
    pub struct Prior { scout: i64, finding: u32, verdict: StillTrue, why: String, }

    pub struct ScoutReport {
        headline: Option<String>,
        summary: String,
        bullets: Option<Vec<String>>,
        findings: Vec<ScoutFinding>,
        actions: Vec<Proposal>,
        reproduction: Option<Reproduction>,
        /// The helpers' questions that the time budget cut short.
        cut: Option<Vec<String>>,
        prior: Option<Vec<Prior>>,
    }
}

/// What the lead is given beside the ask, and so what its report may speak of.
#[derive(Debug, Clone, Default)]
pub struct Offer {
    /// The subject, in words.
    pub subject: String,
    /// The ticket that it may rewrite.
    pub revises: Option<String>,
    /// For a guardrails scout: each mistake that nothing guards against, after its id.
    pub digest: Vec<(String, String)>,
    /// Earlier findings about the same paths: the scout, the number and the title.
    pub prior: Vec<(i64, u32, String)>,
}

#[derive(Debug, Clone)]
pub enum Said {
    Tasks(Vec<Errand>),
    Report {
        title: Option<String>,
        report: Box<ScoutReport>,
        /// What is wrong with it, and was left out.
        faults: Vec<String>,
    },
}

fn whole(value: &Value, most: usize) -> Option<String> {
    let text = match value {
        Value::Number(number) => number.to_string(),
        other => other.as_str()?.trim().to_owned(),
    };
    Some(cut(&text, most)).filter(|text| !text.is_empty())
}

fn text(value: &Value, name: &str) -> Option<String> {
    whole(value.get(name)?, LONGEST_TEXT)
}

fn word<T: std::str::FromStr>(value: &Value, name: &str) -> Option<T> {
    text(value, name)?.parse().ok()
}

/// One thing alone counts as a list of it.
fn list<'a>(value: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let items = match value.get(name) {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items.as_slice(),
        Some(one) => std::slice::from_ref(one),
    };
    items.iter().take(MOST_ITEMS)
}

fn texts(value: &Value, name: &str) -> Vec<String> {
    list(value, name).filter_map(|item| whole(item, 500)).collect()
}

fn evidence(item: &Value) -> Option<Evidence> {
    let file = text(item, "file").map(|file| Evidence::File {
        file: file.trim_start_matches("./").into(),
        line: word(item, "line"),
        verified: false,
        why: Some("it was not checked".into()),
    });
    let output = text(item, "output").unwrap_or_default();
    file.or(text(item, "command").map(|command| Evidence::Command { command, output }))
        .or(text(item, "url").map(|url| Evidence::Url { url }))
        .or(text(item, "text").or(whole(item, LONGEST_TEXT)).map(|text| Evidence::Text { text }))
}

fn finding(item: &Value) -> Option<ScoutFinding> {
    let status = match text(item, "status").unwrap_or_default().to_lowercase().as_str() {
        "shown" | "confirmed" => Certainty::Confirmed,
        "likely" | "partial" => Certainty::Partial,
        _ => Certainty::Unconfirmed,
    };
    let evidence = list(item, "evidence").filter_map(evidence).collect();
    Some(ScoutFinding { title: text(item, "title")?, status, evidence })
}

fn proposal(item: &Value, offer: &Offer, faults: &mut Vec<String>) -> Option<Proposal> {
    let title = text(item, "title")?;
    let layer = word(item, "layer");
    let covers = texts(item, "covers");
    let body = item.get("body").and_then(|body| whole(body, LONGEST_BODY)).unwrap_or_default();
    let is_row = |id: &String| offer.digest.iter().any(|(row, _)| row == id);
    let kind = word(item, "kind").unwrap_or(ActionKind::Investigate);
    let fault = match kind {
        ActionKind::Revise if offer.revises.is_none() => Some("no ticket is offered to revise"),
        ActionKind::Revise if body.is_empty() => {
            Some("its body must be the whole ticket, rewritten")
        }
        ActionKind::Guardrail
            if layer.is_none() || covers.is_empty() || !covers.iter().all(is_row) =>
        {
            Some("a guardrail needs a layer, and must cover rows of the digest")
        }
        _ => None,
    };
    faults.extend(fault.map(|fault| format!("the action “{}”: {fault}", shortened(&title, 70))));
    let kind = if fault.is_some() { ActionKind::Investigate } else { kind };
    let (layer, covers) =
        layer.map(|layer| (layer, covers)).filter(|_| kind == ActionKind::Guardrail).unzip();
    Some(Proposal { title, why: text(item, "why").unwrap_or_default(), kind, body, layer, covers })
}

fn reproduction(said: &Value) -> Option<Reproduction> {
    let hypothesis = |one: &Value| {
        let [separates, verdict] =
            ["separates", "verdict"].map(|name| text(one, name).unwrap_or_default());
        Some(Hypothesis { hypothesis: text(one, "hypothesis")?, separates, verdict })
    };
    let hypotheses = list(said, "hypotheses").filter_map(hypothesis).collect();
    Some(Reproduction { level: text(said, "level")?, hypotheses })
}

/// One for each finding that was offered, whether or not the lead judged it.
fn prior(said: &Value, offer: &Offer) -> Vec<Prior> {
    let judge = |&(scout, finding, _): &(i64, u32, String)| {
        let is_it = |one: &&Value| {
            (word(one, "scout"), word(one, "finding")) == (Some(scout), Some(finding))
        };
        let judged = list(said, "prior").find(is_it).unwrap_or(&Value::Null);
        let verdict = word(judged, "verdict").unwrap_or(StillTrue::Unchecked);
        Prior { scout, finding, verdict, why: text(judged, "why").unwrap_or_default() }
    };
    offer.prior.iter().map(judge).collect()
}

fn report(said: &Value, offer: &Offer) -> Result<Said, AnswerError> {
    let mut faults = Vec::new();
    let bullets = texts(said, "bullets");
    if !(3..=5).contains(&bullets.len()) && !bullets.is_empty() {
        faults.push("bullets must be 3 to 5 short lines".into());
    }
    let report = ScoutReport {
        headline: text(said, "headline"),
        summary: text(said, "summary").ok_or(AnswerError::NoSummary)?,
        bullets: (bullets.len() >= 3).then(|| bullets.into_iter().take(5).collect()),
        findings: list(said, "findings").filter_map(finding).collect(),
        actions: list(said, "actions")
            .filter_map(|item| proposal(item, offer, &mut faults))
            .collect(),
        reproduction: said.get("reproduction").and_then(reproduction),
        cut: None,
        prior: Some(prior(said, offer)).filter(|prior| !prior.is_empty()),
    };
    if report.findings.len() + report.actions.len()
        < list(said, "findings").chain(list(said, "actions")).count()
    {
        faults.push("every finding and action needs a title".into());
    }
    let title = text(said, "title").map(|title| shortened(&title, 70));
    Ok(Said::Report { title, report: report.into(), faults })
}

impl Said {
    pub fn read(answer: &str, offer: &Offer) -> Result<Self, AnswerError> {
        let block: Value = last_block(answer)?;
        if let Some(said) = block.get("report").filter(|said| !said.is_null()) {
            return report(said, offer);
        }
        let errand = |one: &Value| {
            let title = text(one, "title").map(|title| shortened(&title, 100));
            let mode = word(one, "mode");
            let question = text(one, "question")?;
            let paths = texts(one, "paths");
            Some(Errand { title, question, paths, mode: mode.unwrap_or(TaskMode::Read) })
        };
        let tasks = list(&block, "tasks").map(errand).collect::<Option<Vec<_>>>();
        let tasks = tasks.filter(|tasks| !tasks.is_empty());
        tasks.map(Self::Tasks).ok_or(AnswerError::NoReportOrTasks)
    }
}

impl ScoutReport {
    /// Marks which citations hold. `lines_of` counts the lines of a file that the base commit has.
    pub fn verify(&mut self, mut lines_of: impl FnMut(&str) -> Option<u32>) {
        for item in self.findings.iter_mut().flat_map(|finding| &mut finding.evidence) {
            let Evidence::File { file, line, verified, why } = item else { continue };
            *why = match (lines_of(file), *line) {
                (Some(lines), Some(line)) if !(1..=lines).contains(&line) => {
                    Some(format!("the file has no line {line} in the base commit"))
                }
                (Some(_), _) => None,
                (None, _) => Some("the base commit has no such file".into()),
            };
            *verified = why.is_none();
        }
    }
}
