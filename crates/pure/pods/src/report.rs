//! The tests in a check's report: our own JSON, vitest's and jest's, or JUnit XML.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use hotpod_verdicts::{jest, junit};
use hotpod_wire::transcript::{CheckResult, TestResult, TestStatus};
use serde_json::Value;

/// The largest report. A larger one counts as unreadable.
pub const MOST_BYTES: u64 = 8 << 20;
/// The most bytes that a transcript's list of tests may take.
pub const MOST_LISTED_BYTES: usize = 64 << 10;

/// The report's tests, sorted by name. An unreadable report has none.
pub fn tests(report: &[u8]) -> Vec<TestResult> {
    tests_as_listed(report, &BTreeSet::new())
}

/// Like [`tests`], but a JUnit test is named with its class or file if `listed` names it so.
pub(crate) fn tests_as_listed(report: &[u8], listed: &BTreeSet<String>) -> Vec<TestResult> {
    let (text, _, _) = encoding_rs::UTF_8.decode(report);
    let tests = if text.trim_start().starts_with('<') { xml(&text, listed) } else { json(&text) };
    sorted(tests.unwrap_or_default())
}

/// Folds the longest lists of tests until all fit [`MOST_LISTED_BYTES`]. No status changes.
///
/// A judge's one statement carries every entry's transcript, so no entry may fill it.
pub fn fit(checks: &mut [CheckResult]) {
    let mut sizes: Vec<_> =
        checks.iter_mut().map(|check| (listed_bytes(&check.tests), check)).collect();
    let mut total: usize = sizes.iter().map(|(bytes, _)| bytes).sum();
    sizes.sort_by_key(|(bytes, _)| std::cmp::Reverse(*bytes));
    for (bytes, check) in sizes {
        let folded = folded(&check.tests);
        if total > MOST_LISTED_BYTES && listed_bytes(&folded) < bytes {
            total -= bytes - listed_bytes(&folded);
            check.tests = folded;
        }
    }
}

/// The size of these tests in a statement, which holds them as JSON inside a JSON string.
fn listed_bytes(tests: &[TestResult]) -> usize {
    Value::from(serde_json::json!(tests).to_string()).to_string().len()
}

/// The first few failures by name, and one row that counts the rest of each status.
fn folded(tests: &[TestResult]) -> Vec<TestResult> {
    let with = |status| tests.iter().filter(move |test| test.status == status);
    let named = with(TestStatus::Failed).take(5).map(|test| TestResult {
        name: test.name.chars().filter(|c| !c.is_control()).take(100).collect(),
        status: test.status,
    });
    let rest = [(TestStatus::Failed, 5), (TestStatus::Passed, 0), (TestStatus::Skipped, 0)];
    let counted = rest.into_iter().filter_map(|(status, named)| {
        let count = with(status).skip(named).count();
        (count > 0).then(|| TestResult { name: format!("({count} {status}, not listed)"), status })
    });
    sorted(named.chain(counted).collect())
}

/// Sorts tests. Those with the same name may finish in any order, and the transcript must not show
/// it.
pub(crate) fn sorted(mut tests: Vec<TestResult>) -> Vec<TestResult> {
    tests.sort_by(|a, b| by_utf16(&a.name, &b.name).then(a.status.cmp(&b.status)));
    tests
}

/// The order of paths and test names: the one that RFC 8785 gives to keys.
pub(crate) fn by_utf16(one: &str, other: &str) -> Ordering {
    one.encode_utf16().cmp(other.encode_utf16())
}

/// Reads a test's name. One that was written as a number becomes that number's text.
pub(crate) fn name_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn json(text: &str) -> Option<Vec<TestResult>> {
    let report: Value = serde_json::from_str(text).ok()?;
    let result = |test: &Value, names: &[&str]| {
        let name = names.iter().find_map(|key| test.get(key).filter(|name| !name.is_null()));
        TestResult { name: name.map(name_text).unwrap_or_default(), status: jest::status(test) }
    };
    if let Some(tests) = jest::tests(&report) {
        return Some(tests.map(|(_, test)| result(test, &["fullName", "title"])).collect());
    }
    Some(report.get("tests")?.as_array()?.iter().map(|test| result(test, &["name"])).collect())
}

fn xml(text: &str, listed: &BTreeSet<String>) -> Option<Vec<TestResult>> {
    let report = junit::parse(text)?;
    let tests = report.tests.into_iter().map(|test| {
        let spellings = [test.full_name(), format!("{}::{}", test.group, test.name)];
        let name = spellings.into_iter().find(|name| listed.contains(name));
        TestResult { name: name.unwrap_or(test.name), status: test.status }
    });
    let errors = report
        .failed_suites
        .iter()
        .map(|suite| TestResult { name: junit::error_name(suite), status: TestStatus::Failed });
    Some(tests.chain(errors).collect())
}
