//! Compares an entry's tests with the base's, and so decides whether it passes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use hotpod_wire::transcript::TestStatus::{self, Failed, Passed, Skipped};
use serde::{Deserialize, Serialize};

use crate::results::Remark;
use crate::{KnownFailures, Results};

/// The codes with which runners, and `make` above them, say that a test failed.
const FAILED_TEST_CODES: [i32; 4] = [1, 2, 100, 101];

/// An entry's tests against the base's. Each list holds names, sorted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    /// How many tests pass, the fixed ones included.
    pub passed: usize,
    /// The tests that pass, and failed or could not start on the base.
    pub fixed: Vec<String>,
    /// The tests that fail, and passed on the base.
    pub broken: Vec<String>,
    /// The tests that should have run, and did not or were skipped.
    pub missing: Vec<String>,
    /// The tests that fail, and did not pass on the base either.
    pub still_failing: Vec<String>,
    /// The tests that passed in one run and failed in another.
    pub flaky: Vec<String>,
    /// The tests that fail or are missing, and are excused.
    pub known: Vec<String>,
    /// Why the entry fails although no test says so, as a clause.
    pub problem: Option<String>,
}

impl Comparison {
    /// Compares one or two `runs` of an entry with the base.
    pub fn of(
        base: &Results,
        reference: Option<&Results>,
        runs: &[Results],
        known: &KnownFailures,
    ) -> Self {
        let reference =
            reference.filter(|results| results.is_per_test && results.count(Passed) > 0);
        let is_per_test = base.is_per_test || runs.iter().any(|run| run.is_per_test);
        let base_stopped_short = !base.passed()
            && (!base.is_per_test
                || base.tests.is_empty()
                || base.unfinished.is_some()
                || base.remarks.values().any(|remark| *remark == Remark::NotATest));
        let sides = Sides { base, reference, runs, is_per_test, base_stopped_short };
        let mut comparison = Self::default();
        let mut stand_ins = sides.stand_ins();
        for name in sides.names() {
            let before = sides.status(base, name);
            let list = match sides.outcome(name) {
                Outcome::Flaky => &mut comparison.flaky,
                Outcome::Passed => {
                    comparison.passed += 1;
                    if !sides.was_failing(name) {
                        continue;
                    }
                    &mut comparison.fixed
                }
                Outcome::Failed if known.contains(name) => &mut comparison.known,
                Outcome::Failed if sides.was_passing(name) => &mut comparison.broken,
                Outcome::Failed => &mut comparison.still_failing,
                Outcome::Skipped | Outcome::Absent if !sides.is_due(name) => continue,
                Outcome::Absent
                    if sides.is_real(name) && take_one(&mut stand_ins, &sides.family(name)) =>
                {
                    continue;
                }
                _ if known.contains(name) => &mut comparison.known,
                _ if before.is_some() && sides.reference_drops(name) => &mut comparison.known,
                _ => &mut comparison.missing,
            };
            list.push(name.to_owned());
        }
        comparison.problem = sides.problem();
        comparison
    }

    pub fn passes(&self) -> bool {
        self.broken.is_empty()
            && self.missing.is_empty()
            && self.still_failing.is_empty()
            && self.problem.is_none()
    }

    /// Why the entry fails, as a clause. `None` if it passes.
    pub fn failure(&self) -> Option<String> {
        let lists = [
            ("broken", &self.broken),
            ("still failing", &self.still_failing),
            ("missing", &self.missing),
        ];
        let counts = lists.into_iter().filter_map(|(kind, names)| match names.as_slice() {
            [] => None,
            [only] => Some(format!("{only} is {kind}")),
            [first, others @ ..] => Some(format!("{first} and {} more are {kind}", others.len())),
        });
        let parts: Vec<_> = counts.chain(self.problem.clone()).collect();
        if parts.is_empty() { None } else { Some(parts.join("; ")) }
    }

    /// Whether it failed in a way that flakiness could explain: tests fail, but the entry is not
    /// simply one that fixed nothing.
    pub fn deserves_second_run(&self) -> bool {
        if self.still_failing.is_empty() { !self.broken.is_empty() } else { !self.fixed.is_empty() }
    }
}

/// What became of one test over all of an entry's runs.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Failed,
    Flaky,
    Skipped,
    Absent,
}

/// The runs that are compared.
struct Sides<'a> {
    base: &'a Results,
    reference: Option<&'a Results>,
    runs: &'a [Results],
    is_per_test: bool,
    /// Whether the base may have failed before it could list some tests, in whichever file.
    base_stopped_short: bool,
}

impl<'a> Sides<'a> {
    /// A command that failed before its runner started is no test beside that runner's.
    fn lists(&self, results: &Results) -> bool {
        results.is_per_test == self.is_per_test
    }

    fn status(&self, results: &Results, name: &str) -> Option<TestStatus> {
        results.tests.get(name).copied().filter(|_| self.lists(results))
    }

    fn names(&self) -> BTreeSet<&'a str> {
        let all = self.runs.iter().chain([self.base]).chain(self.reference);
        let listing = all.filter(|results| self.lists(results));
        listing.flat_map(|results| results.tests.keys()).map(String::as_str).collect()
    }

    fn outcome(&self, name: &str) -> Outcome {
        let was = |status| self.runs.iter().any(|run| self.status(run, name) == Some(status));
        // An error outside the tests has no passing form: it is just gone from a run that passed.
        let is_error = |run: &Results| run.remark(name) == Some(Remark::NotATest);
        let went_away = || self.runs.iter().any(is_error) && self.runs.iter().any(Results::passed);
        match (was(Passed), was(Failed)) {
            (true, true) => Outcome::Flaky,
            (true, false) => Outcome::Passed,
            (false, true) if went_away() => Outcome::Flaky,
            (false, true) => Outcome::Failed,
            (false, false) if was(Skipped) => Outcome::Skipped,
            (false, false) => Outcome::Absent,
        }
    }

    /// Whether a name is a test's, and not that of a file which could not be loaded.
    fn is_real(&self, name: &str) -> bool {
        self.base.remark(name) != Some(Remark::NotLoaded)
    }

    fn was_passing(&self, name: &str) -> bool {
        self.status(self.base, name) == Some(Passed)
    }

    fn was_failing(&self, name: &str) -> bool {
        match self.status(self.base, name) {
            Some(status) => status == Failed,
            None => self.base_could_not_start(name),
        }
    }

    /// Whether the base, which does not list this test, failed before it came to it.
    fn base_could_not_start(&self, name: &str) -> bool {
        let mut splits = (1..name.len()).filter_map(|at| name.split_at_checked(at));
        self.base_stopped_short
            || splits.any(|(group, rest)| {
                is_test_within(rest) && self.base.remark(group) == Some(Remark::NotLoaded)
            })
    }

    /// Whether a test that the entry did not run should have run.
    fn is_due(&self, name: &str) -> bool {
        let is_cut = |run: &Results| {
            matches!(run.remark(name), Some(Remark::NotRun | Remark::SkippedByCode))
        };
        let was_cut = self.runs.iter().any(is_cut);
        let in_reference = self.reference.and_then(|reference| reference.tests.get(name));
        match (self.status(self.base, name), self.base.remark(name)) {
            (Some(_), Some(Remark::NotATest)) => false,
            (Some(_), Some(Remark::NotLoaded)) => {
                !self.runs.iter().any(|run| runs_any_in(run, name))
            }
            (Some(Passed | Failed), _) => true,
            (Some(Skipped), Some(Remark::NotRun)) if self.base.passed() => false,
            (Some(Skipped), Some(Remark::NotRun)) => {
                was_cut || self.outcome(name) == Outcome::Absent || in_reference == Some(&Passed)
            }
            (Some(Skipped), _) => false,
            (None, _) => match (self.reference, in_reference) {
                (Some(reference), Some(status)) => {
                    *status == Passed
                        && self.base_could_not_start(name)
                        && reference.remark(name) != Some(Remark::Example)
                }
                _ => was_cut,
            },
        }
    }

    /// Whether the reference came to its end without this test: the task removes it.
    fn reference_drops(&self, name: &str) -> bool {
        self.reference.is_some_and(|reference| {
            let is_whole = reference.unfinished.is_none()
                && reference.code.is_some()
                && (reference.passed() || !reference.tests.contains_key(name));
            is_whole
                && !matches!(reference.tests.get(name), Some(Passed | Failed))
                && !runs_any_in(reference, name)
        })
    }

    /// How many tests of each family pass under a name that is new. Each stands in for one that is
    /// gone, since a name may hold a time, an address or a value from the entry's code.
    fn stand_ins(&self) -> BTreeMap<String, usize> {
        let is_new = |name: &&str| {
            !self.base.tests.contains_key(*name)
                && !self.reference.is_some_and(|reference| reference.tests.contains_key(*name))
        };
        let mut counts = BTreeMap::new();
        let fullest = self.runs.iter().max_by_key(|run| run.count(Passed));
        for name in fullest.into_iter().flat_map(|run| run.named(Passed)).filter(is_new) {
            *counts.entry(self.family(name)).or_default() += 1;
        }
        counts
    }

    /// The family of a test's name. Examples are one family, since their names change when
    /// documented code is moved.
    fn family(&self, name: &str) -> String {
        let is_example =
            self.runs.iter().chain([self.base]).any(|results| results.is_example(name));
        if is_example { String::new() } else { without_values(name) }
    }

    /// The last run's problem, unless a run had none.
    fn problem(&self) -> Option<String> {
        let mut problem = Some("the check did not run".to_owned());
        for run in self.runs {
            problem = Some(self.problem_of(run)?);
        }
        problem
    }

    fn problem_of(&self, run: &Results) -> Option<String> {
        let Some(code) = run.code else {
            return Some("the check was stopped before its end".into());
        };
        let failed = if self.lists(run) { run.count(Failed) } else { 0 };
        let passed = if self.lists(run) { run.count(Passed) } else { 0 };
        let stands = |name: &str| self.outcome(name) == Outcome::Failed;
        if !self.is_per_test {
            return self.fewer_unnamed(run).filter(|_| code == 0);
        }
        if code != 0 && passed + failed == 0 {
            return Some(format!("the command exited with code {code} before any test ran"));
        }
        if let Some(runner) = &run.unfinished {
            return Some(format!("{runner} stopped before the end of its tests"));
        }
        if code != 0 && failed == 0 {
            return Some(format!("the command exited with code {code}, although no test failed"));
        }
        // Mocha exits with the number of failures.
        let is_explained = code == 0
            || FAILED_TEST_CODES.contains(&code)
            || usize::try_from(code) == Ok(failed.min(255));
        if !is_explained {
            return Some(format!("the command exited with code {code}, which no test explains"));
        }
        if let Some(steps) = run.steps_left.as_ref().filter(|_| code != 0) {
            return Some(format!("a failing test kept `{steps}` from running"));
        }
        let base_has_none = self.base.passed() && self.base.count(Passed) == 0;
        if passed == 0 && !base_has_none {
            return Some("no test passed".into());
        }
        self.fewer_unnamed(run).filter(|_| !run.named(Failed).any(stands))
    }

    fn fewer_unnamed(&self, run: &Results) -> Option<String> {
        let before = self.base.unnamed_passes?;
        match run.unnamed_passes {
            None => Some("the tests stopped before their summary".into()),
            Some(0) if !self.base.passed() => Some("no test passed".into()),
            Some(now) if now < before => {
                Some(format!("the runner counts {now} passes, against {before} on the base"))
            }
            Some(_) => None,
        }
    }
}

/// Whether the rest of a name, after a file's, class's or package's, is that of a test in it.
fn is_test_within(rest: &str) -> bool {
    // What follows a slash is a file of pytest's, or another Go package.
    rest.starts_with([':', '.', ' ']) || (rest.starts_with('/') && rest.contains("::"))
}

/// Whether a test in this file, class or package passed or failed.
fn runs_any_in(run: &Results, group: &str) -> bool {
    let following = run.tests.range::<str, _>((Bound::Excluded(group), Bound::Unbounded));
    following
        .map_while(|(name, status)| Some((name.strip_prefix(group)?, status)))
        .any(|(rest, status)| is_test_within(rest) && *status != Skipped)
}

/// A name without its parameters, and without the words that start with a digit.
fn without_values(name: &str) -> String {
    if let Some((stem, _)) = name.split_once('[').filter(|_| name.ends_with(']')) {
        return format!("{stem}[]");
    }
    let words = name.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    words.map(|word| if is_number(word) { "#" } else { word }).collect()
}

fn take_one(counts: &mut BTreeMap<String, usize>, key: &str) -> bool {
    match counts.get_mut(key) {
        Some(count) if *count > 0 => {
            *count -= 1;
            true
        }
        _ => false,
    }
}
