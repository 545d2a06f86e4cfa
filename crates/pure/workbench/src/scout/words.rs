//! The fixed words of scouts, and how their titles are cut.

use hotpod_primitives::keywords;

use crate::shortened;

keywords! {
    pub enum ScoutKind {
        Bug = "bug",
        Research = "research",
        Recon = "recon",
        Guardrails = "guardrails",
    }
}

keywords! {
    pub enum ScoutPhase {
        Queued = "queued",
        Planning = "planning",
        Swarming = "swarming",
        Synthesizing = "synthesizing",
        Answering = "answering",
        Done = "done",
        Failed = "failed",
        Stopped = "stopped",
    }
}

keywords! {
    pub enum TaskPhase {
        Queued = "queued",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Stopped = "stopped",
    }
}

keywords! {
    pub enum TaskMode {
        Read = "read",
        Run = "run",
    }
}

keywords! {
    pub enum SubjectKind {
        Run = "run",
        Defect = "defect",
        Ticket = "ticket",
        Pull = "pr",
    }
}

keywords! {
    pub enum MessageMode {
        Ask = "ask",
        Steer = "steer",
        Answer = "answer",
    }
}

keywords! {
    pub enum Certainty {
        Confirmed = "confirmed",
        Partial = "partial",
        Unconfirmed = "unconfirmed",
    }
}

keywords! {
    pub enum ActionKind {
        Fix = "fix",
        Test = "test",
        Investigate = "investigate",
        Decide = "decide",
        Revise = "revise",
        Guardrail = "guardrail",
    }
}

keywords! {
    /// The ladder of corrections, strongest first.
    pub enum Layer {
        Impossible = "impossible",
        Static = "static",
        Witness = "witness",
        Guidance = "guidance",
        Review = "review",
    }
}

keywords! {
    pub enum StillTrue {
        Holds = "holds",
        Fixed = "fixed",
        Unchecked = "unchecked",
    }
}

/// The ask's first sentence.
pub fn title_of_ask(ask: &str) -> String {
    let line = ask.trim().split(['\n', '\r']).next().unwrap_or_default();
    let mut sentence = String::new();
    let mut rest = line.chars().peekable();
    while let Some(letter) = rest.next() {
        sentence.push(letter);
        if ".?!".contains(letter) && rest.peek().is_none_or(|next| next.is_whitespace()) {
            break;
        }
    }
    shortened(sentence.strip_suffix('.').unwrap_or(&sentence), 70)
}

/// The question's first clause.
pub fn title_of_question(question: &str) -> String {
    let marks = [':', ';', ',', '(', '.'];
    let clause = question.split(marks).next().and_then(|text| text.split_inclusive('?').next());
    let words: Vec<_> = clause.unwrap_or_default().split_whitespace().take(9).collect();
    match words.get(..8).filter(|_| words.len() > 8) {
        Some(first) => shortened(&format!("{}…", first.join(" ")), 60),
        None => shortened(&words.join(" "), 60),
    }
}

/// Why a task failed, from its excerpt.
pub fn reason_in(excerpt: &str) -> String {
    let unstarted =
        excerpt.lines().find_map(|line| line.split_once("could not launch: ")).map(|(_, why)| {
            let is_unset =
                why.contains("implementer credential variable ") && why.contains(" is not set");
            format!(
                "could not start: {}",
                if is_unset { "implementer credential not set" } else { why }
            )
        });
    let last = excerpt.lines().rfind(|line| !line.trim().is_empty());
    shortened(unstarted.as_deref().or(last).unwrap_or("no output"), 100)
}
