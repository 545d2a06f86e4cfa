//! Reads the JSON report of jest, which vitest writes too.

use hotpod_wire::transcript::TestStatus;
use serde_json::Value;

use super::{Case, Findings};
use crate::results::Remark;

/// Lists each test in a report, with the object that describes its file. `None` if it is no such
/// report.
pub fn tests(report: &Value) -> Option<impl Iterator<Item = (&Value, &Value)>> {
    let files = report.get("testResults")?.as_array()?;
    Some(files.iter().flat_map(|file| list(file, "assertionResults").map(move |test| (file, test))))
}

/// The status of one test. Whatever is not a pass or a failure is a skip.
pub fn status(test: &Value) -> TestStatus {
    match text(test, "status") {
        "pass" | "passed" => TestStatus::Passed,
        "fail" | "failed" => TestStatus::Failed,
        _ => TestStatus::Skipped,
    }
}

pub(super) fn read(report: &str, root: &str, findings: &mut Findings) {
    // With `--json` alone, the report is the last line that jest prints.
    let last_line = report.lines().next_back().unwrap_or_default();
    let report: Value = serde_json::from_str(last_line).unwrap_or_default();
    let Some(tests) = tests(&report) else { return findings.cut_short("jest") };
    let path = |file| text(file, "name").trim_start_matches(root).trim_start_matches('/');
    for (file, test) in tests {
        let groups = list(test, "ancestorTitles").filter_map(Value::as_str);
        let parts: Vec<_> =
            [path(file)].into_iter().chain(groups).chain([text(test, "title")]).collect();
        findings.cases.push(Case::new(parts.join(" > "), status(test)));
    }
    for file in list(&report, "testResults").filter(|file| status(file) == TestStatus::Failed) {
        let mut tests = list(file, "assertionResults").peekable();
        if tests.peek().is_none() {
            findings.cases.push(Case::error(path(file), Remark::NotLoaded));
        } else if tests.all(|test| status(test) != TestStatus::Failed) {
            findings.cases.push(Case::error(path(file), Remark::NotATest));
        }
    }
}

fn list<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    object.get(key).and_then(Value::as_array).into_iter().flatten()
}

fn text<'a>(object: &'a Value, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}
