//! Reads JUnit XML.

use hotpod_wire::transcript::TestStatus;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Case, Findings};
use crate::results::Remark;

/// What a report holds.
#[derive(Debug, Default)]
pub struct Report {
    pub tests: Vec<Test>,
    /// The suites that report an error or failure which none of their tests shows.
    pub failed_suites: Vec<String>,
}

/// One test case of a report.
#[derive(Debug)]
pub struct Test {
    /// Its class, else its file, else its suite. It may be empty.
    pub group: String,
    pub name: String,
    pub status: TestStatus,
    /// Whether it stands for a file that pytest could not import.
    is_unloaded: bool,
}

impl Test {
    /// The name with its class or file.
    pub fn full_name(&self) -> String {
        if self.group.is_empty() || self.group == self.name {
            return self.name.clone();
        }
        format!("{}.{}", self.group, self.name)
    }
}

/// A suite that has been opened and not yet closed.
struct Suite {
    name: String,
    has_error: bool,
    /// Whether its own counts say that something in it failed.
    counts_failures: bool,
    failures_before: usize,
}

/// Reads a report. One that is malformed or cut off may have lost its failures, and gives `None`.
pub fn parse(text: &str) -> Option<Report> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut report = Report::default();
    let mut suites: Vec<Suite> = Vec::new();
    let mut open: Option<Test> = None;
    let mut depth = 0_usize;
    let mut failures = 0;
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                depth += 1;
                match (tag.local_name().as_ref(), &mut open) {
                    ("testsuite" | "testsuites", None) => suites.push(suite(&tag, failures)),
                    ("testcase", None) => open = Some(test(&tag, suites.last())?),
                    ("failure" | "error", Some(test)) => {
                        test.status = TestStatus::Failed;
                        test.is_unloaded = attribute(&tag, "message")
                            .is_some_and(|message| message == "collection failure");
                    }
                    ("failure" | "error", None) => match suites.last_mut() {
                        Some(suite) => suite.has_error = true,
                        None => report.failed_suites.push(String::new()),
                    },
                    ("skipped", Some(test)) if test.status == TestStatus::Passed => {
                        test.status = TestStatus::Skipped;
                    }
                    _ => {}
                }
            }
            Event::End(tag) => {
                depth = depth.checked_sub(1)?;
                match (tag.local_name().as_ref(), open.is_some()) {
                    ("testcase", true) => {
                        let test = open.take()?;
                        failures += usize::from(test.status == TestStatus::Failed);
                        report.tests.push(test);
                    }
                    ("testsuite" | "testsuites", false) => {
                        let suite = suites.pop()?;
                        let shows_none = failures == suite.failures_before;
                        if suite.has_error || (suite.counts_failures && shows_none) {
                            failures += 1;
                            report.failed_suites.push(suite.name);
                        }
                    }
                    _ => {}
                }
            }
            Event::Eof if depth == 0 => return Some(report),
            Event::Eof => return None,
            _ => {}
        }
    }
}

/// The name under which a suite's own error is listed among tests.
pub fn error_name(suite: &str) -> String {
    format!("{suite} (error outside its tests)").trim_start().to_owned()
}

fn suite(tag: &BytesStart, failures_before: usize) -> Suite {
    let is_counted = |key| attribute(tag, key).and_then(|n| n.parse::<u64>().ok()) > Some(0);
    Suite {
        name: attribute(tag, "name").unwrap_or_default(),
        has_error: false,
        counts_failures: is_counted("errors") || is_counted("failures"),
        failures_before,
    }
}

fn test(tag: &BytesStart, suite: Option<&Suite>) -> Option<Test> {
    let said = |key| attribute(tag, key).unwrap_or_default().to_lowercase();
    let status = match (said("status").as_str(), said("result").as_str()) {
        ("fail" | "failed" | "failure" | "error", _) => TestStatus::Failed,
        ("disabled" | "notrun" | "not-run" | "skipped" | "skip" | "ignored" | "pending", _)
        | (_, "skipped" | "suppressed") => TestStatus::Skipped,
        _ => TestStatus::Passed,
    };
    let group = attribute(tag, "classname")
        .or_else(|| attribute(tag, "file"))
        .or_else(|| Some(suite?.name.clone()));
    let name = attribute(tag, "name")?;
    Some(Test { group: group.unwrap_or_default(), name, status, is_unloaded: false })
}

fn attribute(tag: &BytesStart, key: &str) -> Option<String> {
    let value = tag.try_get_attribute(key).ok()??;
    Some(value.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Adds a report's tests, and says whether the text is a report at all.
pub(super) fn read(text: &str, findings: &mut Findings) -> bool {
    if !text.contains("<testsuite") {
        return false;
    }
    let Some(report) = parse(text.trim_start_matches('\u{feff}')) else {
        findings.cut_short("the JUnit report");
        return true;
    };
    for test in report.tests {
        let remark = if test.is_unloaded { Some(Remark::NotLoaded) } else { None };
        findings.cases.push(Case { name: test.full_name(), status: test.status, remark });
    }
    for suite in report.failed_suites {
        findings.cases.push(Case::error(error_name(&suite), Remark::NotATest));
    }
    true
}
