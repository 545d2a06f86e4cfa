//! What is kept of a bake-off. It is saved after every step.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hotpod_agents::{Ending, Ran, Trouble, Usage};
use hotpod_primitives::{AgentName, ObjectId, Span, Timestamp, keywords, words};
use hotpod_verdicts::Comparison;
use hotpod_wire::entry::Feedback;
use hotpod_wire::judge::Score;
use hotpod_wire::plan::Brief;
use hotpod_wire::transcript::{CheckResult, TestStatus};
use serde::{Deserialize, Serialize};

use crate::{BakeoffError, Options, Result};

const LOG_CHARACTERS: usize = 32_000;

/// Everything that is saved of one bake-off.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub number: u32,
    pub options: Options,
    pub brief: Brief,
    pub started_at: Timestamp,
    /// The person's `HEAD`, or a commit on it with their uncommitted work.
    pub start: ObjectId,
    /// The entries that a retry builds on, oldest first.
    #[serde(default)]
    pub attempts: Vec<ObjectId>,
    pub base_passed: bool,
    /// Whether nothing checks its entries, so that only judges decide.
    #[serde(default)]
    pub has_no_check: bool,
    /// What a reader should know of the check, as sentences.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Its work folder, which outlives it only while it holds work that is on no branch.
    pub scratch: PathBuf,
    /// Its entries, best first once it is settled.
    pub entries: Vec<BakeoffEntry>,
    pub judges: Vec<Judge>,
    /// The agents whose entries have a place, in order.
    pub order: Vec<AgentName>,
    /// How it was settled, in a sentence.
    pub settled: Option<String>,
}

keywords! {
    pub enum Verdict {
        Passed = "passed",
        Failed = "failed",
        /// It left changes, and no check has run on them.
        Unchecked = "unchecked",
        NoEntry = "no-entry",
    }
}

keywords! {
    pub enum State {
        Running = "running",
        /// It was stopped or killed, and can be resumed.
        Unfinished = "unfinished",
        Finished = "finished",
    }
}

/// One agent's work in a bake-off, and how it did.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BakeoffEntry {
    pub name: AgentName,
    pub verdict: Verdict,
    pub branch: Option<String>,
    pub commit: Option<ObjectId>,
    pub run: Option<Run>,
    /// What a reader should know of it, as clauses.
    pub notes: Vec<String>,
    /// How many of the last notes come from its checks or its place, and go when it is checked again.
    #[serde(default)]
    pub later_notes: usize,
    /// The ignored build output that its agent made again.
    #[serde(default)]
    pub rebuilt: Vec<String>,
    #[serde(default)]
    pub tests: Counts,
    /// The names of the tests behind its counts.
    #[serde(default)]
    pub comparison: Option<Comparison>,
    pub checks: Vec<CheckResult>,
    pub check_log: String,
    pub feedback: Option<Feedback>,
}

/// An entry's tests against the base's.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub passed: usize,
    pub fixed: usize,
    pub broken: usize,
    pub missing: usize,
    pub still_failing: usize,
    pub flaky: usize,
    pub known_failures: usize,
}

/// One judge of a bake-off, and its scores.
#[derive(Clone, Serialize, Deserialize)]
pub struct Judge {
    pub name: AgentName,
    pub run: Option<Run>,
    /// Why it gave no scores.
    pub problem: Option<String>,
    #[serde(default)]
    pub scores: BTreeMap<AgentName, Score>,
}

/// One run of an agent or a judge.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    #[serde(rename = "timeMs")]
    pub time: Span,
    #[serde(flatten)]
    pub usage: Usage,
    pub log: String,
    #[serde(default)]
    pub client: Option<String>,
    #[serde(default)]
    pub model: Option<String>,
    /// Why its provider ended it, which is no loss for the agent.
    #[serde(default)]
    pub trouble: Option<Trouble>,
}

impl Run {
    pub(crate) fn of(ran: &Ran) -> Self {
        let said = format!("{}\n{}", ran.log.trim_end(), ran.secrets.redact(&ran.answer));
        Self {
            time: ran.time.into(),
            usage: ran.usage,
            log: words::ending(&said, LOG_CHARACTERS).trim().into(),
            client: ran.client.map(String::from),
            model: ran.model.clone(),
            trouble: match &ran.ending {
                Ending::Provider(trouble) => Some(trouble.clone()),
                _ => None,
            },
        }
    }

    pub fn time(&self) -> String {
        Span::seconds((self.time.millis() + 500) / 1000).to_string()
    }

    pub fn cost(&self) -> String {
        let tokens = || Some(format!("{} tokens", words::thousands(self.usage.tokens?)));
        self.usage.cost_usd.map(|cost| format!("${cost:.2}")).or_else(tokens).unwrap_or_default()
    }
}

impl Judge {
    pub(crate) fn score_of(&self, name: &AgentName) -> Option<&Score> {
        self.scores.get(name)
    }
}

impl Counts {
    pub(crate) fn of(comparison: &Comparison) -> Self {
        Self {
            passed: comparison.passed,
            fixed: comparison.fixed.len(),
            broken: comparison.broken.len(),
            missing: comparison.missing.len(),
            still_failing: comparison.still_failing.len(),
            flaky: comparison.flaky.len(),
            known_failures: comparison.known.len(),
        }
    }

    /// The counts in words, such as `12 passed, 2 fixed, 1 broken`.
    pub fn text(&self) -> String {
        let others = [
            (self.fixed, "fixed"),
            (self.broken, "broken"),
            (self.missing, "missing"),
            (self.still_failing, "still failing"),
            (self.flaky, "flaky"),
            (self.known_failures, "known to fail"),
        ];
        let others = others.into_iter().filter(|(count, _)| *count > 0);
        let parts = [(self.passed, "passed")].into_iter().chain(others);
        parts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
    }
}

impl BakeoffEntry {
    pub(crate) fn has_trouble(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.trouble.is_some())
    }

    pub(crate) fn new(name: AgentName) -> Self {
        Self {
            name,
            verdict: Verdict::NoEntry,
            branch: None,
            commit: None,
            run: None,
            notes: Vec::new(),
            later_notes: 0,
            rebuilt: Vec::new(),
            tests: Counts::default(),
            comparison: None,
            checks: Vec::new(),
            check_log: String::new(),
            feedback: None,
        }
    }

    pub(crate) fn add_later_note(&mut self, note: String) {
        self.notes.push(note);
        self.later_notes += 1;
    }

    /// Takes away its verdict and its place.
    pub(crate) fn forget_verdict(&mut self) {
        self.notes.truncate(self.notes.len().saturating_sub(self.later_notes));
        *self = Self {
            verdict: if self.commit.is_some() { Verdict::Unchecked } else { Verdict::NoEntry },
            branch: self.branch.take(),
            commit: self.commit,
            run: self.run.take(),
            rebuilt: std::mem::take(&mut self.rebuilt),
            notes: std::mem::take(&mut self.notes),
            ..Self::new(self.name.clone())
        };
    }

    /// Its row of the results table: place, name, verdict, tests, points, time and cost.
    pub fn cells(&self) -> [String; 7] {
        let feedback = self.feedback.as_ref();
        let points = feedback.and_then(|said| Some(format!("{} of {}", said.points?, said.out_of)));
        let listed = self.checks.iter().flat_map(|check| &check.tests);
        let tests = match (
            &self.comparison,
            listed.filter(|test| test.status == TestStatus::Passed).count(),
        ) {
            (Some(_), _) => self.tests.text(),
            (None, _) if self.checks.is_empty() => String::new(),
            (None, passed) => format!("{passed} passed"),
        };
        [
            feedback.and_then(|said| said.place).map(|place| place.to_string()).unwrap_or_default(),
            self.name.to_string(),
            match self.verdict {
                Verdict::NoEntry if self.has_trouble() => "did not play".into(),
                verdict => verdict.as_str().replace('-', " "),
            },
            tests,
            points.unwrap_or_default(),
            self.run.as_ref().map(Run::time).unwrap_or_default(),
            self.run.as_ref().map(Run::cost).unwrap_or_default(),
        ]
    }
}

impl Record {
    pub fn winner(&self) -> Option<&BakeoffEntry> {
        self.entries.iter().find(|entry| Some(&entry.name) == self.order.first())
    }

    /// The entries that left changes, each with its commit. The one that was finished first leads,
    /// and wins a tie.
    pub(crate) fn built(&self) -> Vec<(&BakeoffEntry, ObjectId)> {
        let mut built: Vec<_> =
            self.entries.iter().filter_map(|entry| Some((entry, entry.commit?))).collect();
        let seat = |entry: &BakeoffEntry| {
            self.options.lineup.agents.iter().position(|seat| seat.name == entry.name)
        };
        let time =
            |entry: &BakeoffEntry| entry.run.as_ref().map_or(i64::MAX, |run| run.time.millis());
        built.sort_by_key(|(entry, _)| (time(entry), seat(entry)));
        built
    }

    /// Those of [`Self::built`] that may win.
    pub(crate) fn eligible(&self) -> Vec<(&BakeoffEntry, ObjectId)> {
        let mut eligible = self.built();
        eligible.retain(|(entry, _)| self.has_no_check || entry.verdict == Verdict::Passed);
        eligible
    }

    /// The judges that have scored every eligible entry.
    pub(crate) fn complete_judges(&self) -> Vec<&Judge> {
        let eligible = self.eligible();
        let is_complete = |judge: &&Judge| {
            !eligible.is_empty()
                && eligible.iter().all(|(entry, _)| judge.scores.contains_key(&entry.name))
        };
        self.judges.iter().filter(is_complete).collect()
    }

    pub(crate) fn spent_usd(&self) -> f64 {
        let of_judges = self.judges.iter().map(|judge| &judge.run);
        let runs = self.entries.iter().map(|entry| &entry.run).chain(of_judges).flatten();
        runs.filter_map(|run| run.usage.cost_usd).sum()
    }

    /// The named agent's entry, else the winner's, and its commit.
    pub(crate) fn entry(&self, name: Option<AgentName>) -> Result<(&BakeoffEntry, ObjectId)> {
        let kept = || self.entries.iter().filter_map(|entry| Some((entry, entry.commit?)));
        let wanted = name.as_ref().or(self.order.first());
        kept().find(|(entry, _)| Some(&entry.name) == wanted).ok_or_else(|| BakeoffError::NoEntry {
            number: self.number,
            others: kept().map(|(entry, _)| entry.name.clone()).collect(),
            name,
        })
    }
}
