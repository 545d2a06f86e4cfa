//! The API's answers, and how each is computed from tickets, runs and records.

pub mod attention;
pub mod board;
pub mod history;
pub mod host;
pub mod ledger;
pub mod merge;
pub mod pull;
pub mod report;
pub mod run;
pub mod scout;
pub mod status;
pub mod story;

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use crate::{Checks, PullState, Run, Verdict};

/// Declares answers: public fields, with JSON and a schema of the same names.
#[macro_export]
macro_rules! answers {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $kind:ty,)*
    })+) => {$(
        #[derive(Debug, Clone, serde::Serialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* pub $field: $kind,)*
        }
    )+};
}

/// From where and when a project is seen.
#[derive(Debug, Clone, Copy)]
pub struct Viewpoint<'a> {
    pub now: i64,
    /// The host's label.
    pub host: &'a str,
    /// A pull request's address, up to its number.
    pub pulls: &'a str,
}

impl Viewpoint<'_> {
    pub fn pr_url(&self, run: &Run) -> Option<String> {
        run.work.pull.as_ref().map(|_| format!("{}{}", self.pulls, run.ticket))
    }
}

/// An object of counts: the most frequent first, and ties by name.
#[derive(Debug, Clone, Default)]
pub struct Counts(BTreeMap<String, u32>);

hotpod_primitives::json_form!(Counts, { "type": "object", "additionalProperties": { "type": "integer" } });

impl Counts {
    pub fn zeroed(names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self(names.into_iter().map(|name| (name.to_string(), 0)).collect())
    }

    pub fn add(&mut self, name: &str, count: u32) {
        *self.0.entry(name.into()).or_default() += count;
    }

    pub fn get(&self, name: &str) -> u32 {
        self.0.get(name).copied().unwrap_or_default()
    }

    pub fn total(&self) -> u32 {
        self.0.values().sum()
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut counts: Vec<_> = self.0.iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        serializer.collect_map(counts)
    }
}

answers! {
    /// Measured work. Each is null when none was measured.
    pub struct Spent { working_ms: Option<i64>, agent_ms: Option<i64>, verify_ms: Option<i64>, }

    /// When the open span of work began.
    pub struct Spans { work_started_ms: Option<i64>, verify_started_ms: Option<i64>, }

    pub struct Media { caption: String, url: String, }

    pub struct PullFacts {
        number: i64,
        checks: Checks,
        review: &'static str,
        threads: u32,
        open_threads: u32,
        title: String,
        state: PullState,
        additions: u32,
        deletions: u32,
        changed_files: u32,
        preview_url: Option<String>,
        screenshots: Vec<Media>,
        videos: Vec<Media>,
        /// The remote that has its branch as it is now, for the team to review.
        pushed_to: Option<String>,
    }

    pub struct Acted {
        action: String,
        ok: bool,
        detail: String,
        /// The intervention's id.
        recorded: Option<i64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ticket: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        run: Option<i64>,
    }
}

impl Spent {
    pub fn over<'a>(runs: impl IntoIterator<Item = &'a Run>, now: i64) -> Self {
        let each = runs.into_iter().filter_map(|run| run.spent_at(now));
        let sum = each.reduce(|sum, one| (sum.0 + one.0, sum.1 + one.1));
        let (agent_ms, verify_ms) = sum.unzip();
        Self { working_ms: sum.map(|(agent, verify)| agent + verify), agent_ms, verify_ms }
    }
}

impl Spans {
    pub fn of(run: &Run) -> Self {
        Self {
            work_started_ms: run.busy_since,
            verify_started_ms: run.busy_since.filter(|_| run.is_verifying()),
        }
    }
}

impl PullFacts {
    pub fn of(run: &Run) -> Option<Self> {
        let pull = run.work.pull.as_ref()?;
        Some(Self {
            number: run.ticket,
            checks: pull.checks,
            review: if pull.verdict == Verdict::Pass { "approved" } else { "changes_requested" },
            threads: pull.threads,
            open_threads: pull.open_threads,
            title: pull.title.clone(),
            state: pull.state,
            additions: pull.size.additions,
            deletions: pull.size.deletions,
            changed_files: pull.size.changed_files,
            preview_url: None,
            screenshots: vec![],
            videos: vec![],
            pushed_to: run.published_at().map(String::from),
        })
    }
}

impl Run {
    fn elapsed_ms(&self, now: i64) -> i64 {
        self.ended_ms.unwrap_or(now) - self.started_ms
    }

    fn heartbeat_age_ms(&self, now: i64) -> Option<i64> {
        self.ended_ms.is_none().then_some((now - self.heartbeat_ms).max(0))
    }

    fn short_reason(&self) -> Option<String> {
        self.outcome_reason.as_deref().map(|reason| crate::cut(reason, 400))
    }

    pub fn merge_text(&self) -> Option<String> {
        self.merge_sha().map(|commit| commit.to_string())
    }
}
