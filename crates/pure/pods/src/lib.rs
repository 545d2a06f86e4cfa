//! What a pod's repository says: its pod file, its checks, and what their reports mean.

pub mod advice;
mod check;
mod check_problem;
mod harness;
pub mod packages;
mod pod_file;
pub mod report;
pub mod starter;
pub mod text;
mod tool;

pub use check::{Check, Exit, Recipe, ReportKind};
pub use check_problem::{CheckProblem, UnusableCheck};
pub use harness::{Harness, HarnessFile};
pub use pod_file::{Parsed, PodError, parse, write};
pub use tool::Tool;

/// The folder that a check sees read-only.
pub const POD_DIR: &str = ".launchpad";
pub const POD_FILE: &str = ".launchpad/project.md";
pub const CHECKS_DIR: &str = ".launchpad/checks";
/// A hundred rounds with the longest briefs fit below this.
pub const POD_FILE_BYTES: u64 = 16 << 20;
/// For every file under [`CHECKS_DIR`] together.
pub const CHECKS_BYTES: u64 = 64 << 20;

/// Whether `path` is `folder` itself or lies below it.
pub fn is_within(path: impl AsRef<[u8]>, folder: impl AsRef<[u8]>) -> bool {
    path.as_ref().strip_prefix(folder.as_ref()).is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
}
