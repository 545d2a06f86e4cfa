//! Reads what `cargo nextest run` prints.
//!
//! nextest runs each test as a process and takes exit code 0 for a pass.

use std::collections::BTreeMap;

use hotpod_wire::transcript::TestStatus;

use super::{Case, Findings};

/// The width to which nextest right-aligns the word that opens each of its lines.
const WORD_WIDTH: usize = 12;

/// Adds the tests of each run, and says whether there was one.
pub(super) fn read(output: &str, findings: &mut Findings) -> bool {
    let mut run: Option<BTreeMap<String, TestStatus>> = None;
    let mut has_tests = false;
    for line in output.lines() {
        let Some((word, rest)) = line.split_at_checked(WORD_WIDTH) else { continue };
        match (word.trim_start(), &mut run) {
            ("Starting", None) if rest.contains(" across ") => {
                run = Some(BTreeMap::new());
                has_tests = true;
            }
            ("Summary", Some(_)) => list(run.take(), findings),
            (word, Some(tests)) => {
                if let (Some(status), Some(name)) = (status(word), name(rest)) {
                    // A later try replaces an earlier one.
                    let is_retry = word.starts_with("TRY ");
                    let known = tests.entry(name).or_insert(status);
                    if is_retry || status == TestStatus::Failed {
                        *known = status;
                    }
                }
            }
            _ => {}
        }
    }
    if run.is_some() {
        findings.cut_short("nextest");
        list(run, findings);
    }
    has_tests
}

fn list(run: Option<BTreeMap<String, TestStatus>>, findings: &mut Findings) {
    findings.cases.extend(run.into_iter().flatten().map(|(name, status)| Case::new(name, status)));
}

fn status(word: &str) -> Option<TestStatus> {
    match word.rsplit(' ').next()? {
        "LEAK" if word.contains("FAIL") => Some(TestStatus::Failed),
        "PASS" | "LEAK" => Some(TestStatus::Passed),
        "SKIP" => Some(TestStatus::Skipped),
        "FAIL" | "XFAIL" | "TIMEOUT" | "TMT" | "ABORT" | "LEAK-FAIL" => Some(TestStatus::Failed),
        signal if signal.starts_with("SIG") => Some(TestStatus::Failed),
        _ => None,
    }
}

/// The name in ` [ 0.004s] (1/3) program test`.
fn name(rest: &str) -> Option<String> {
    let (_, rest) = rest.strip_prefix(" [")?.split_once("] ")?;
    let rest = match rest.strip_prefix('(') {
        Some(counted) => counted.split_once(") ")?.1,
        None => rest,
    };
    let (program, test) = rest.trim().split_once(' ')?;
    Some(format!("{program}::{}", test.trim_start()))
}
