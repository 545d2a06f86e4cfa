//! Proves that a task fails before its fix and passes after, and grades attempts by that proof.

use std::collections::BTreeSet;

use hotpod_verdicts::{Comparison, KnownFailures, Results};
use hotpod_wire::transcript::TestStatus::{Failed, Passed};
use serde::{Deserialize, Serialize};

use crate::Rejection;

/// The most tests that a grade names among those that did not pass.
const MOST_NAMED: usize = 20;

/// Whether a run had the fix. Both sides have the hidden tests.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Side {
    Before,
    After,
}

/// The evidence that a task fails before its fix and passes after it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Proof {
    /// The tests that always failed before the fix, and always passed after.
    pub hidden: BTreeSet<String>,
    /// The tests that decide nothing: they are flaky, or fail with the fix.
    pub excused: BTreeSet<String>,
    before: Results,
    after: Results,
}

/// How one attempt did against a task's tests.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grade {
    pub solved: bool,
    /// How many hidden tests there are.
    pub hidden: usize,
    /// How many of them passed.
    pub fixed: usize,
    /// How many other tests should have passed, and did not.
    pub broken: usize,
    /// The first tests of either kind that did not pass.
    pub failing: Vec<String>,
    /// Why the run counts as failed, where no test says so.
    pub problem: Option<String>,
}

impl Proof {
    /// Proves a task with as few calls of `run` as will do: one to turn most down, four at most.
    pub fn make<E>(
        mut run: impl FnMut(Side) -> Result<Results, E>,
    ) -> Result<Result<Self, Rejection>, E> {
        let before = run(Side::Before)?;
        if before.passed() {
            return Ok(Err(Rejection::PassesBefore));
        }
        let after = run(Side::After)?;
        let mut proof = Self::from_first_runs(before, after);
        if let Some(problem) = proof.grade(std::slice::from_ref(&proof.after)).problem {
            return Ok(Err(Rejection::FailsAfter(problem)));
        }
        if proof.hidden.is_empty() {
            return Ok(Err(Rejection::NothingFixed));
        }
        let again = run(Side::After)?;
        proof.excuse(unsteady(&proof.after, &again));
        // Tests that cannot even be compiled or imported will not pass next time.
        if proof.hidden.iter().any(|name| proof.before.tests.contains_key(name)) {
            let again = run(Side::Before)?;
            let passed = again.named(Passed).filter(|name| proof.hidden.contains(*name));
            proof.excuse(passed.map(str::to_owned).collect());
        }
        if proof.hidden.is_empty() || !proof.grade(&[again]).solved {
            return Ok(Err(Rejection::Flaky));
        }
        Ok(Ok(proof))
    }

    fn from_first_runs(before: Results, after: Results) -> Self {
        let runs = std::slice::from_ref(&after);
        let fixed = Comparison::of(&before, None, runs, &KnownFailures::default()).fixed;
        Self {
            // An example in the fix's documentation is part of the fix.
            hidden: fixed.into_iter().filter(|name| !after.is_example(name)).collect(),
            excused: after.named(Failed).map(str::to_owned).collect(),
            before,
            after,
        }
    }

    fn excuse(&mut self, names: BTreeSet<String>) {
        self.hidden.retain(|name| !names.contains(name));
        self.excused.extend(names);
    }

    /// Whether the check's exit code alone tells a solution: it is 0 with the fix, and not without.
    pub fn exit_code_decides(&self) -> bool {
        self.before.code != Some(0) && self.after.code == Some(0) && self.excused.is_empty()
    }

    /// Grades one or two runs of an attempt. A hidden test counts only if it passed, by name, in
    /// each run.
    pub fn grade(&self, runs: &[Results]) -> Grade {
        let known = KnownFailures::default().with_names(self.excused.iter().cloned());
        let comparison = Comparison::of(&self.before, Some(&self.after), runs, &known);
        let passed = |name: &str| {
            !runs.is_empty() && runs.iter().all(|run| run.tests.get(name) == Some(&Passed))
        };
        let unfixed: Vec<_> = self.hidden.iter().filter(|name| !passed(name)).collect();
        let broken: Vec<_> = [&comparison.broken, &comparison.missing, &comparison.still_failing]
            .into_iter()
            .flatten()
            .filter(|name| !self.hidden.contains(*name))
            .collect();
        Grade {
            solved: unfixed.is_empty() && comparison.passes(),
            hidden: self.hidden.len(),
            fixed: self.hidden.len() - unfixed.len(),
            broken: broken.len(),
            failing: unfixed.into_iter().chain(broken).take(MOST_NAMED).cloned().collect(),
            problem: comparison.problem,
        }
    }
}

impl Grade {
    /// Whether only other tests stand in the way, so that a flaky one could be to blame.
    pub fn deserves_second_run(&self) -> bool {
        !self.solved && self.fixed == self.hidden
    }
}

/// The tests whose results differ between two runs of the same code.
fn unsteady(first: &Results, second: &Results) -> BTreeSet<String> {
    let names = first.tests.keys().chain(second.tests.keys());
    names.filter(|name| first.tests.get(*name) != second.tests.get(*name)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use hotpod_wire::transcript::TestStatus::Skipped;

    use super::*;

    /// Each letter is a test: a capital passed, a small one failed, and one after `-` was skipped.
    fn results(run: &str) -> Results {
        let (ran, skipped) = run.split_once('-').unwrap_or((run, ""));
        let status = |letter: char| if letter.is_uppercase() { Passed } else { Failed };
        let ran = ran.chars().map(|letter| (letter.to_lowercase().to_string(), status(letter)));
        let tests: Vec<_> =
            ran.chain(skipped.chars().map(|letter| (letter.into(), Skipped))).collect();
        let failed = tests.is_empty() || tests.iter().any(|(_, status)| *status == Failed);
        Results::from_tests(tests, Some(failed.into()))
    }

    /// It must use every run that it is given, and no more.
    fn prove(before: &[&str], after: &[&str]) -> Result<Proof, Rejection> {
        let mut before = before.iter();
        let mut after = after.iter();
        let proof = Proof::make(|side| {
            let run = if side == Side::Before { before.next() } else { after.next() };
            Ok::<_, Infallible>(results(run.unwrap()))
        });
        assert_eq!(before.len() + after.len(), 0);
        proof.unwrap()
    }

    #[test]
    fn a_commit_is_turned_down_as_soon_as_that_is_certain() {
        assert_eq!(prove(&["AB"], &[]).unwrap_err(), Rejection::PassesBefore);
        assert_eq!(prove(&["Ab"], &["Ab"]).unwrap_err(), Rejection::NothingFixed);
        assert_eq!(prove(&["Ab"], &["AB", "Ab"]).unwrap_err(), Rejection::Flaky);
        assert_eq!(prove(&["Ab", "AB"], &["AB", "AB"]).unwrap_err(), Rejection::Flaky);
        assert!(matches!(prove(&[""], &[""]), Err(Rejection::FailsAfter(_))));
    }

    #[test]
    fn hidden_tests_must_pass_and_those_that_passed_both_ways_too() {
        // `b` is fixed, `c` always fails, and `d` is flaky.
        let proof = prove(&["Abcd", "Abcd"], &["ABcD", "ABcd"]).unwrap();
        assert_eq!(Vec::from_iter(&proof.hidden), ["b"]);
        assert!(!proof.exit_code_decides());
        let solved = |runs: &[&str]| {
            proof.grade(&runs.iter().map(|run| results(run)).collect::<Vec<_>>()).solved
        };
        assert!(solved(&["ABcd"]) && solved(&["ABCD"]) && solved(&["aBcd", "ABcd"]));
        for runs in [&["Abcd"][..], &["aBcd"], &["Acd"], &["Acd-b"], &["Bcd"], &[""], &[]] {
            assert!(!solved(runs), "{runs:?}");
        }
        assert!(!solved(&["aBcd", "Abcd"]), "a hidden test must pass every time");
        assert!(proof.grade(&[results("aBcd")]).deserves_second_run());
    }

    #[test]
    fn tests_that_did_not_compile_are_all_hidden() {
        let proof = prove(&[""], &["AB", "AB"]).unwrap();
        assert!(proof.exit_code_decides());
        let grade = proof.grade(&[results("A")]);
        assert_eq!((grade.solved, grade.fixed, grade.failing), (false, 1, vec!["b".to_owned()]));
    }
}
