//! Finds the tests in what a run left behind, with one reader for each format.

mod cargo;
mod go;
pub mod jest;
pub mod junit;
mod nextest;
mod records;
mod summary;
mod tap;

use hotpod_wire::transcript::TestStatus;
use serde::Deserialize;

use crate::results::Remark;
use crate::{Observed, plain_text};

/// One test's result, as a runner reported it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Case {
    pub name: String,
    pub status: TestStatus,
    pub remark: Option<Remark>,
}

impl Case {
    pub fn new(name: impl Into<String>, status: TestStatus) -> Self {
        Self { name: name.into(), status, remark: None }
    }

    /// A failure that is not one test's.
    pub fn error(name: impl Into<String>, remark: Remark) -> Self {
        Self { name: name.into(), status: TestStatus::Failed, remark: Some(remark) }
    }
}

/// What the readers have found so far.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    pub cases: Vec<Case>,
    /// How many times a runner was started.
    pub runners: usize,
    pub unfinished: Option<String>,
    pub unnamed_passes: Option<usize>,
}

impl Findings {
    /// Notes that a runner did not come to its end. The first by name is kept, in whatever order
    /// the reports are read.
    fn cut_short(&mut self, runner: &str) {
        if self.unfinished.as_deref().is_none_or(|other| runner < other) {
            self.unfinished = Some(runner.to_owned());
        }
    }

    fn count_unnamed(&mut self, passes: usize) {
        self.unnamed_passes = Some(self.unnamed_passes.unwrap_or(0).saturating_add(passes));
    }
}

/// Reads our own recordings if there are any. What the project writes or prints would repeat them,
/// and is easier for an entry to imitate.
pub(crate) fn findings(observed: &Observed) -> Findings {
    let mut findings = Findings::default();
    let mut others = Vec::new();
    let mut cargo_runs = 0;
    for (path, bytes) in observed.reports {
        let text = String::from_utf8_lossy(bytes);
        match recording_kind(path) {
            Some("records") => records::read(&text, &mut findings),
            Some("jest") => jest::read(&text, observed.root, &mut findings),
            Some("tap") => tap::read_recording(&plain_text(&text), &mut findings),
            Some("ava") => tap::read_ava(&plain_text(&text), &mut findings),
            Some("go-marked") => go::read(&text, go::Lines::Marked, &mut findings),
            Some("go-plain") => go::read(&text, go::Lines::Plain, &mut findings),
            Some("go-json") => go::read_json(&text, &mut findings),
            Some("cargo") => cargo_runs += 1,
            _ => {
                others.push((path, text));
                continue;
            }
        }
        findings.runners += 1;
    }
    if findings.runners == 0 || cargo_runs > 0 {
        let output = plain_text(observed.output);
        let has_tests = nextest::read(&output, &mut findings) | cargo::read(&output, &mut findings);
        if has_tests && findings.runners == 0 {
            findings.runners = 1;
        }
        if findings.runners == 0 {
            read_unrecorded(&others, &output, &mut findings);
        }
    }
    // A folder's name is the same in every check of a bake-off, but not on another day or machine.
    let root = format!("{}/", observed.root.trim_end_matches('/'));
    for case in findings.cases.iter_mut().filter(|_| root.len() > 1) {
        case.name = case.name.replace(&root, "");
    }
    findings
}

fn read_unrecorded(reports: &[(&String, impl AsRef<str>)], output: &str, findings: &mut Findings) {
    for (path, text) in reports {
        let is_report = if path.ends_with(".tap") {
            tap::read(text.as_ref(), findings)
        } else {
            junit::read(text.as_ref(), findings)
        };
        findings.runners += usize::from(is_report);
    }
    if findings.runners == 0 && tap::read(output, findings) {
        findings.runners = 1;
    }
    if findings.runners == 0 {
        summary::read(output, findings);
    }
}

/// The `KIND` of a file named `launchpad-KIND-RANDOM`.
fn recording_kind(path: &str) -> Option<&str> {
    let name = path.rsplit('/').next().filter(|name| !name.contains('.'))?;
    Some(name.strip_prefix("launchpad-")?.rsplit_once('-')?.0)
}

/// The number before `word` in a summary such as `3 passed, 1 failed`.
fn number_before(line: &str, word: &str) -> Option<usize> {
    let (before, _) = line.split_once(word)?;
    before.split_whitespace().next_back()?.parse().ok()
}
