//! What a run of the gate found, in a transcript and in words.

use std::fmt;

use hotpod_primitives::words::counted;
use hotpod_wire::transcript::{CheckResult, TestStatus, Transcript};

const MOST_FAILURES_NAMED: usize = 20;

/// The result of running the gate on one commit.
#[derive(Debug, Clone)]
pub struct Run {
    pub transcript: Transcript,
    pub checks: Vec<CheckRun>,
}

/// The result of one check, with its log.
#[derive(Debug, Clone)]
pub struct CheckRun {
    pub result: CheckResult,
    /// Why it did not pass.
    pub reason: Option<String>,
    /// Its exit code, if it ended by itself.
    pub code: Option<i32>,
    /// The end of its output.
    pub log: String,
}

impl Run {
    /// What an entrant needs to fix a failure: each failed check's log and verdict.
    pub fn failure_log(&self) -> String {
        let failed = self.checks.iter().filter(|check| check.reason.is_some());
        let mut log: String = failed.map(|check| format!("{}\n", check.account())).collect();
        log.extend(self.other_failure());
        log
    }

    /// Why the entry fails whatever its checks say.
    pub fn other_failure(&self) -> Option<&'static str> {
        if self.transcript.harness_touched {
            return Some(
                "The entry changes .launchpad/checks, which fails it. Restore the base's.",
            );
        }
        self.checks.is_empty().then_some("The base has no checks, so nothing can pass.")
    }
}

impl CheckRun {
    /// The verdict, below the log if it did not pass.
    pub fn account(&self) -> String {
        let log = self.log.trim_end().lines().filter(|_| self.reason.is_some());
        let failed = self.result.tests.iter().filter(|test| test.status == TestStatus::Failed);
        let names =
            failed.take(MOST_FAILURES_NAMED).map(|test| format!("\n  failed: {}", test.name));
        log.map(|line| format!("  | {line}\n")).chain([self.to_string()]).chain(names).collect()
    }
}

impl fmt::Display for CheckRun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let CheckResult { round, name, status, tests } = &self.result;
        let detail = self.reason.clone().unwrap_or_else(|| counted(tests.len(), "test"));
        write!(f, "Round {round}, {name}: {status} ({detail})")
    }
}
