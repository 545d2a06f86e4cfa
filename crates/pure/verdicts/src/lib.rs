//! What a project's tests showed: each test's result, how an entry compares with the base, and
//! which files an entry may not change. `docs/verdicts.md` gives the rules in words.

mod comparison;
mod faults;
mod globs;
pub mod inline_tests;
mod known;
mod protection;
mod reading;
pub mod recording;
mod results;

pub use comparison::Comparison;
pub use faults::{EnvironmentFault, environment_fault};
pub use globs::{BadGlob, path_globs};
pub use known::KnownFailures;
pub use protection::{Decision, Protection, is_test_file};
pub use reading::{jest, junit};
pub use results::{Observed, Results};

/// A program's output without colour codes and other terminal escapes.
pub fn plain_text(output: &str) -> String {
    anstream::adapter::strip_str(output).to_string()
}

/// The words of a shell command, without quotes and operators.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ";&|()<>='\"`".contains(c);
    command.split(is_separator).filter(|word| !word.is_empty())
}
