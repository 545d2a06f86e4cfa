//! Reads what `cargo nextest run` prints.

use std::collections::BTreeMap;

use hotpod_wire::transcript::TestStatus;

use super::{Case, Findings};
use crate::results::Remark;

/// The width to which nextest right-aligns the word that opens each of its lines.
const WORD_WIDTH: usize = 12;

/// The results of one nextest run, so far.
#[derive(Default)]
struct Run {
    tests: BTreeMap<String, Case>,
    /// The test whose output follows, if it passed.
    latest_pass: Option<String>,
}

impl Run {
    fn result(&mut self, name: String, status: TestStatus, is_retry: bool) {
        self.latest_pass = None;
        if is_retry || status == TestStatus::Failed || !self.tests.contains_key(&name) {
            self.tests.insert(name.clone(), Case::new(&name, status));
            self.latest_pass = Some(name).filter(|_| status == TestStatus::Passed);
        }
    }

    /// Reads a line of a passed test's output. nextest takes exit code 0 for a pass, so a test that
    /// began counts here only once it has ended.
    fn output(&mut self, line: &str) {
        let Some(case) = self.latest_pass.as_ref().and_then(|name| self.tests.get_mut(name)) else {
            return;
        };
        if line == "running 1 test" {
            case.status = TestStatus::Skipped;
            case.remark = Some(Remark::NotRun);
        } else if line.starts_with("test result: ok.") {
            case.status = TestStatus::Passed;
            case.remark = None;
        }
    }
}

/// Adds the tests of each run, and says whether there was one.
pub(super) fn read(output: &str, findings: &mut Findings) -> bool {
    let mut open: Option<Run> = None;
    let mut has_tests = false;
    for line in output.lines() {
        let (word, rest) = line.split_at_checked(WORD_WIDTH).unwrap_or_default();
        let word = word.trim_start();
        if word == "Starting" && rest.contains(" across ") && open.is_none() {
            open = Some(Run::default());
            has_tests = true;
        } else if let Some(run) = open.take_if(|_| word == "Summary") {
            findings.cases.extend(run.tests.into_values());
        } else if let Some(run) = &mut open {
            match (status(word), name(rest)) {
                (Some(status), Some(name)) => run.result(name, status, word.starts_with("TRY ")),
                _ => run.output(line.trim()),
            }
        }
    }
    if let Some(run) = open {
        findings.cut_short("nextest");
        findings.cases.extend(run.tests.into_values());
    }
    has_tests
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
