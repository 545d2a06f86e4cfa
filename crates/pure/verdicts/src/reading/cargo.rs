//! Reads what `cargo test` prints.

use std::collections::BTreeSet;

use hotpod_wire::transcript::TestStatus;

use super::{Case, Findings, number_before};
use crate::results::Remark;

/// One test program, or one crate's doc-tests.
struct Program<'a> {
    name: &'a str,
    kind: Kind,
    /// The batch that is running: its size, and its results so far.
    batch: Option<Batch<'a>>,
    has_had_batch: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unit,
    Integration,
    Documentation,
}

/// One `running N tests` section of a program's output.
#[derive(Default)]
struct Batch<'a> {
    size: usize,
    tests: Vec<(&'a str, Option<TestStatus>)>,
    /// Whether the results are over, and what tests printed is being shown.
    shows_output: bool,
    /// The names in the latest list of failures.
    failures: Vec<&'a str>,
}

impl<'a> Batch<'a> {
    fn line(&mut self, line: &'a str) {
        if line == "failures:" || line == "successes:" {
            self.shows_output = true;
            self.failures.clear();
        } else if self.shows_output {
            if let Some(name) = line.strip_prefix("    ") {
                self.failures.push(name);
            }
        } else if let Some((name, result)) = result_line(line) {
            self.tests.push((name.trim_end_matches(" - should panic"), status(result)));
        }
    }

    /// Whether the closing line agrees with the lines before it. What tests print can come between
    /// a name and its result, so the list of failures settles those.
    fn close(&mut self, summary: &str) -> bool {
        let count = |word| number_before(summary, word).unwrap_or(0);
        let has_failures = count(" failed") > 0;
        let failures: BTreeSet<_> = self.failures.iter().collect();
        for (name, status) in &mut self.tests {
            if has_failures && failures.contains(name) {
                *status = Some(TestStatus::Failed);
            }
            status.get_or_insert(TestStatus::Passed);
        }
        let failed = self.tests.iter().filter(|(_, status)| *status == Some(TestStatus::Failed));
        self.tests.len() == self.size && failed.count() == count(" failed")
    }
}

impl<'a> Program<'a> {
    /// Reads `Running tests/a.rs (target/debug/deps/a-0123)`, its verbose form, or `Doc-tests a`.
    fn announced(line: &'a str) -> Option<Self> {
        let (name, kind) = if let Some(name) = line.strip_prefix("   Doc-tests ") {
            (name, Kind::Documentation)
        } else {
            let rest = line.strip_prefix("     Running ")?;
            let path = match rest.strip_prefix('`') {
                Some(command) => command.split([' ', '`']).find(|word| !word.contains('='))?,
                None => rest.strip_suffix(')')?.rsplit_once(" (")?.1,
            };
            let (name, hash) = path.rsplit('/').next()?.rsplit_once('-')?;
            if hash.len() != 16 {
                return None;
            }
            (name, if rest.starts_with("unittests ") { Kind::Unit } else { Kind::Integration })
        };
        Some(Self { name, kind, batch: None, has_had_batch: false })
    }

    fn line(&mut self, line: &'a str, findings: &mut Findings) {
        match (&mut self.batch, line.strip_prefix("test result: ")) {
            (Some(batch), Some(summary))
                if batch.tests.len() >= batch.size || batch.shows_output =>
            {
                // A failing test's output may hold the closing line of a `cargo test` that it ran.
                if batch.close(summary) {
                    self.list(findings);
                }
            }
            (Some(batch), _) => batch.line(line),
            (None, _) => {
                let rest = line.strip_prefix("running ");
                if let Some(size) = rest.and_then(|rest| number_before(rest, " test")) {
                    self.batch = Some(Batch { size, ..Batch::default() });
                    self.has_had_batch = true;
                }
            }
        }
    }

    fn list(&mut self, findings: &mut Findings) {
        for (name, status) in self.batch.take().unwrap_or_default().tests {
            let status = status.unwrap_or(TestStatus::Failed);
            findings.cases.push(match (self.kind, name.rsplit_once("(line ")) {
                // An edit above an example moves its line.
                (Kind::Documentation, Some((place, _))) => {
                    let name = format!("{}::{} (doc-test)", self.name, place.trim_end());
                    Case { name, status, remark: Some(Remark::Example) }
                }
                _ => Case::new(format!("{}::{name}", self.name), status),
            });
        }
    }

    fn end(mut self, has_failed: bool, findings: &mut Findings) {
        if self.batch.is_some() || (!self.has_had_batch && self.kind == Kind::Unit) {
            findings.cut_short(&format!("cargo test in {}", self.name));
            self.list(findings);
        } else if !self.has_had_batch && self.kind == Kind::Integration {
            // A program with `harness = false` is one test.
            let status = if has_failed { TestStatus::Failed } else { TestStatus::Passed };
            findings.cases.push(Case::new(self.name, status));
        }
    }
}

/// The name and the rest of `test NAME ... ok`, which may follow what another test printed.
fn result_line(line: &str) -> Option<(&str, &str)> {
    let (before, result) = line.split_once(" ... ")?;
    let name = before.strip_prefix("test ").or_else(|| Some(before.rsplit_once("test ")?.1))?;
    Some((name, result))
}

fn status(result: &str) -> Option<TestStatus> {
    match result.split([',', ' ']).next()? {
        "ok" | "bench:" => Some(TestStatus::Passed),
        "FAILED" => Some(TestStatus::Failed),
        "ignored" => Some(TestStatus::Skipped),
        _ => None,
    }
}

/// Adds the tests of each program, and says whether there was one.
pub(super) fn read(output: &str, findings: &mut Findings) -> bool {
    let mut open: Option<Program> = None;
    let mut has_tests = false;
    for line in output.lines() {
        let shows_output =
            open.as_ref().and_then(|open| open.batch.as_ref()).is_some_and(|b| b.shows_output);
        let has_failed = line.starts_with("error: test failed, to rerun");
        let next = Program::announced(line).filter(|_| !shows_output);
        if has_failed || next.is_some() {
            if let Some(program) = std::mem::replace(&mut open, next) {
                program.end(has_failed, findings);
            }
            has_tests = true;
        } else if let Some(program) = &mut open {
            program.line(line, findings);
        }
    }
    if let Some(program) = open {
        program.end(false, findings);
    }
    has_tests
}
