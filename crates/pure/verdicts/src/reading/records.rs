//! Reads the lines of JSON that our own recorders write from inside a runner.

use std::collections::BTreeSet;

use hotpod_wire::transcript::TestStatus;
use serde::Deserialize;

use super::{Case, Findings};
use crate::results::Remark;

/// One line that a recorder wrote.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Record {
    /// A runner with this name started.
    Started(String),
    /// The tests that it is about to run.
    Planned(Vec<String>),
    Test(Case),
    /// The start of the names of planned tests that are skipped together.
    Skipped(String),
    Finished(bool),
}

pub(super) fn read(text: &str, findings: &mut Findings) {
    let mut runner = "the runner".to_owned();
    let mut planned = BTreeSet::new();
    let mut skipped_groups = Vec::new();
    let mut is_finished = false;
    for record in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
        match record {
            Record::Started(name) => runner = name,
            Record::Planned(names) => planned.extend(names),
            Record::Test(case) => {
                planned.remove(&case.name);
                findings.cases.push(case);
            }
            Record::Skipped(group) => skipped_groups.push(group),
            Record::Finished(finished) => is_finished = finished,
        }
    }
    for name in planned {
        let is_meant = skipped_groups.iter().any(|group| name.starts_with(group));
        let remark = if is_meant { None } else { Some(Remark::NotRun) };
        findings.cases.push(Case { name, status: TestStatus::Skipped, remark });
    }
    if !is_finished {
        findings.cut_short(&runner);
    }
}
