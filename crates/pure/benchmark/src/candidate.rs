//! Which commits are worth trying as tasks, and why one is turned down.

use std::ops::BitOrAssign;
use std::path::Path;

use hotpod_verdicts::{inline_tests, is_test_file};

use crate::paths::is_code;

/// The most files that a task's commit may change. One that changes more is a release or a move.
pub const MOST_CHANGED_FILES: usize = 200;

/// Whether a change touches code, and whether it touches tests. A commit that touches both is a
/// candidate.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Touch {
    pub tests: bool,
    pub code: bool,
}

impl Touch {
    pub fn of_path(path: &str) -> Self {
        let tests = is_test_file(Path::new(path));
        Self { tests, code: !tests && is_code(path) }
    }

    /// Classifies a change to a Rust source file, whose test modules count as tests.
    pub fn of_rust(before: &str, after: &str) -> Self {
        let code_alone = Self { tests: false, code: true };
        if !after.contains("test") {
            return code_alone;
        }
        match (inline_tests::split(before), inline_tests::split(after)) {
            (Some(before), Some(after)) => {
                Self { tests: before.tests != after.tests, code: before.code != after.code }
            }
            _ => code_alone,
        }
    }

    pub fn is_both(self) -> bool {
        self.tests && self.code
    }
}

impl BitOrAssign for Touch {
    fn bitor_assign(&mut self, other: Self) {
        self.tests |= other.tests;
        self.code |= other.code;
    }
}

/// Whether the file is Rust source, in which code and tests can lie side by side.
pub fn may_hold_inline_tests(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "rs") && !is_test_file(path)
}

/// Why a candidate commit, or an edited task, cannot be a task.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("it changes over {MOST_CHANGED_FILES} files")]
    TooLarge,
    #[error("its message does not say what it does")]
    NoText,
    #[error("its tests pass without the fix")]
    PassesBefore,
    #[error("no test that fails without the fix passes with it")]
    NothingFixed,
    #[error("the tests that it fixes are flaky")]
    Flaky,
    #[error("the check fails even with the fix: {0}")]
    FailsAfter(String),
    #[error("its fix does not apply: {0}")]
    BadFix(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_module_counts_as_tests_and_the_rest_as_code() {
        let file =
            |code, test| format!("fn one() {{ {code} }}\n#[cfg(test)]\nmod tests {{ {test} }}\n");
        let touch = |code, test| Touch::of_rust(&file("a", "a"), &file(code, test));
        assert_eq!(touch("b", "a"), Touch { tests: false, code: true });
        assert_eq!(touch("a", "b"), Touch { tests: true, code: false });
        assert!(touch("b", "b").is_both());
    }
}
