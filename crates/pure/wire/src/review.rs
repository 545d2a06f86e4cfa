//! All that is known of an entry once the judging is over: its tests, and what each judge found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Named;
use crate::transcript::{TestStatus, TestSummary};

/// One entry's tests and judges, whether or not it can be placed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EntryReview {
    #[serde(flatten)]
    pub agent: Named,
    /// Why it cannot be placed.
    pub out: Option<String>,
    /// The entrant's own run of the checks. Null if the entry was never revealed.
    pub own_run: Option<TestSummary>,
    /// A verifier's re-run, which overrules the judges'.
    pub verifier_run: Option<TestSummary>,
    /// Those that failed for anyone come first.
    pub tests: Vec<TestReview>,
    pub judges: Vec<JudgeReview>,
}

/// One test of one entry, in every run of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestReview {
    /// The round whose check it belongs to.
    pub round: u32,
    pub name: String,
    /// Null if only a judge's re-run has it.
    pub own_run: Option<TestStatus>,
    pub judges_passed: u32,
    pub judges_failed: u32,
}

/// What one judge found in one entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JudgeReview {
    pub judge: Named,
    pub rerun: TestSummary,
    pub points: u32,
    /// One for each criterion, or none where the re-run failed.
    pub scores: Vec<u32>,
    pub good: String,
    pub fix: String,
    pub reason: String,
    /// Why the judge would disqualify the entry.
    pub flag: Option<String>,
    /// The end of a failed re-run's log.
    pub log: Option<String>,
}

impl TestReview {
    /// Whether it failed in any run.
    pub fn has_failed(&self) -> bool {
        self.own_run == Some(TestStatus::Failed) || self.judges_failed > 0
    }
}
