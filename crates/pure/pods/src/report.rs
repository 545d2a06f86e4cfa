//! The tests in a check's report: our own JSON, vitest's and jest's, or JUnit XML.

use std::cmp::Ordering;

use hotpod_wire::transcript::{CheckResult, TestResult, TestStatus};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use serde_json::Value;

/// A larger report counts as unreadable.
pub const MOST_BYTES: u64 = 8 << 20;
/// The room that a transcript has for its tests.
pub const MOST_LISTED_BYTES: usize = 64 << 10;

/// The report's tests, sorted by name. An unreadable report has none.
pub fn tests(report: &[u8]) -> Vec<TestResult> {
    let (text, _, _) = encoding_rs::UTF_8.decode(report);
    let tests = if text.trim_start().starts_with('<') { junit(&text) } else { json(&text) };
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

/// As a statement holds them: JSON inside a JSON string.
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

/// Tests of one name may finish in any order, and the transcript must not show it.
fn sorted(mut tests: Vec<TestResult>) -> Vec<TestResult> {
    tests.sort_by(|a, b| by_utf16(&a.name, &b.name).then(a.status.cmp(&b.status)));
    tests
}

/// The order of paths and test names: the one that RFC 8785 gives to keys.
pub(crate) fn by_utf16(one: &str, other: &str) -> Ordering {
    one.encode_utf16().cmp(other.encode_utf16())
}

/// A name that was written as a number is that number's text.
pub(crate) fn name_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn json(text: &str) -> Option<Vec<TestResult>> {
    let report: Value = serde_json::from_str(text).ok()?;
    let test = |test: &Value, names: &[&str]| {
        let name = names.iter().find_map(|key| test.get(key).filter(|name| !name.is_null()));
        let status = match test.get("status").and_then(Value::as_str) {
            Some("pass" | "passed") => TestStatus::Passed,
            Some("fail" | "failed") => TestStatus::Failed,
            _ => TestStatus::Skipped,
        };
        TestResult { name: name.map(name_text).unwrap_or_default(), status }
    };
    Some(match list(&report, "testResults") {
        Some(files) => {
            let results = files.iter().filter_map(|file| list(file, "assertionResults"));
            results.flatten().map(|result| test(result, &["fullName", "title"])).collect()
        }
        None => list(&report, "tests")?.iter().map(|result| test(result, &["name"])).collect(),
    })
}

fn list<'a>(object: &'a Value, key: &str) -> Option<&'a Vec<Value>> {
    object.get(key)?.as_array()
}

fn junit(text: &str) -> Option<Vec<TestResult>> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut tests, mut depth) = (Vec::new(), 0_usize);
    let mut open: Option<TestResult> = None;
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                depth += 1;
                match (tag.local_name().as_ref(), &mut open) {
                    ("testcase", None) => {
                        open =
                            Some(TestResult { name: case_name(&tag)?, status: TestStatus::Passed });
                    }
                    ("failure" | "error", Some(test)) => test.status = TestStatus::Failed,
                    ("skipped", Some(test)) if test.status == TestStatus::Passed => {
                        test.status = TestStatus::Skipped;
                    }
                    _ => {}
                }
            }
            Event::End(tag) => {
                depth = depth.checked_sub(1)?;
                tests.extend(open.take_if(|_| tag.local_name().as_ref() == "testcase"));
            }
            // A report that was cut off may have lost its failures.
            Event::Eof => return (depth == 0).then_some(tests),
            _ => {}
        }
    }
}

fn case_name(tag: &BytesStart) -> Option<String> {
    let name = tag.try_get_attribute("name").ok()??;
    Some(name.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}
