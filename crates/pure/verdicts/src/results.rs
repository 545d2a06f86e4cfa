//! What one run of a test command showed.

use std::collections::BTreeMap;

use hotpod_wire::transcript::TestStatus;
use serde::{Deserialize, Serialize};

use crate::reading::{self, Case, Findings};

/// Everything that a run of a command left behind.
#[derive(Debug, Clone, Copy)]
pub struct Observed<'a> {
    pub command: &'a str,
    /// The repository's path, as the command saw it.
    pub root: &'a str,
    /// The exit code, or `None` if a cap stopped the command.
    pub code: Option<i32>,
    /// The whole of stdout and stderr, merged.
    pub output: &'a str,
    /// Names and contents of the files in [`crate::recording::REPORTS`], and of the `.xml` and
    /// `.tap` files that the run wrote in the project.
    pub reports: &'a [(String, Vec<u8>)],
}

/// Each test's result in one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Results {
    pub tests: BTreeMap<String, TestStatus>,
    /// False if no runner was recognised, so that the command is the one test.
    pub is_per_test: bool,
    /// The exit code, or `None` if a cap stopped the command.
    pub code: Option<i32>,
    pub(crate) remarks: BTreeMap<String, Remark>,
    /// A runner that started and never came to its end.
    pub(crate) unfinished: Option<String>,
    /// How many tests or assertions passed that the runner counted without naming them.
    pub(crate) unnamed_passes: Option<usize>,
    /// The steps of the command that a failing test keeps from running.
    pub(crate) steps_left: Option<String>,
}

/// What a status alone does not say about a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Remark {
    /// A file, class or package whose tests could not start. Their names begin with its name.
    NotLoaded,
    /// An error outside any test, such as in a hook. It is listed only while it fails.
    NotATest,
    /// A test that the runner did not reach.
    NotRun,
    /// A test that was skipped by the code under test, not by the tests.
    SkippedByCode,
    /// An example in the documentation, which each entry words in its own way.
    Example,
}

impl Results {
    pub fn read(observed: &Observed) -> Self {
        let findings = reading::findings(observed);
        let is_per_test = findings.runners > 0;
        let steps_left = steps_left(observed.command, findings.runners);
        let mut results = Self { is_per_test, steps_left, ..Self::of(findings, observed.code) };
        if !is_per_test {
            let passed = observed.code == Some(0);
            let status = if passed { TestStatus::Passed } else { TestStatus::Failed };
            results.tests = BTreeMap::from([(observed.command.to_owned(), status)]);
        }
        results
    }

    pub fn from_tests(
        tests: impl IntoIterator<Item = (String, TestStatus)>,
        code: Option<i32>,
    ) -> Self {
        let cases = tests.into_iter().map(|(name, status)| Case::new(name, status)).collect();
        Self::of(Findings { cases, ..Findings::default() }, code)
    }

    /// Whether the run passed, taken alone: it exited with 0, reached its end and no test failed.
    pub fn passed(&self) -> bool {
        self.code == Some(0) && self.unfinished.is_none() && self.count(TestStatus::Failed) == 0
    }

    pub fn count(&self, status: TestStatus) -> usize {
        self.named(status).count()
    }

    /// The names of the tests with this status.
    pub fn named(&self, status: TestStatus) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(move |(_, its)| **its == status).map(|(name, _)| name.as_str())
    }

    /// Whether a test is an example in the documentation, which each entry words in its own way.
    pub fn is_example(&self, name: &str) -> bool {
        self.remark(name) == Some(Remark::Example)
    }

    pub(crate) fn remark(&self, name: &str) -> Option<Remark> {
        self.remarks.get(name).copied()
    }

    /// Works out the results of a run. Tests of one name are numbered by status, since they may
    /// finish in any order.
    fn of(findings: Findings, code: Option<i32>) -> Self {
        let mut cases = findings.cases;
        cases.sort();
        let mut tests = BTreeMap::new();
        let mut remarks = BTreeMap::new();
        for namesakes in cases.chunk_by(|one, other| one.name == other.name) {
            for (index, case) in namesakes.iter().enumerate() {
                let name = match (index, case.remark) {
                    (0, _) => case.name.clone(),
                    (_, Some(Remark::NotLoaded)) if remarks.contains_key(&case.name) => continue,
                    _ => format!("{} ({})", case.name, index + 1),
                };
                if let Some(remark) = case.remark {
                    remarks.insert(name.clone(), remark);
                }
                let status = tests.entry(name).or_insert(case.status);
                if case.status == TestStatus::Failed {
                    *status = TestStatus::Failed;
                }
            }
        }
        Self {
            tests,
            is_per_test: true,
            code,
            remarks,
            unfinished: findings.unfinished,
            unnamed_passes: findings.unnamed_passes,
            steps_left: None,
        }
    }
}

/// What follows in a chain of `&&` after `runners` steps, counted from the first that runs tests.
fn steps_left(command: &str, runners: usize) -> Option<String> {
    const RUNS_TESTS: [&str; 9] =
        ["test", "pytest", "unittest", "nextest", "jest", "vitest", "mocha", "ava", "--test"];
    let runs_tests = |step: &&str| {
        let mut words = crate::words(step).peekable();
        let is_preparation = words.peek().is_some_and(|first| ["cd", "test"].contains(first));
        !is_preparation && words.any(|word| RUNS_TESTS.contains(&word))
    };
    let steps = command.split("&&").map(str::trim).skip_while(|step| !runs_tests(step));
    let left: Vec<_> = steps.skip(runners.max(1)).collect();
    if left.is_empty() { None } else { Some(left.join(" && ")) }
}
