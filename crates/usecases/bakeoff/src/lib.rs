//! A bake-off: one task, built by several of the person's own agents, checked and judged on their
//! machine.
//!
//! [`Bakeoff::start`] spends nothing. [`Bakeoff::play`] then does whatever its [`Record`] still lacks,
//! so the same steps also finish one that was cut off, and decide one again. The order comes from the
//! rules of a round. A site is started only to [`export`] the evidence.

mod afterwards;
mod build;
mod checker;
mod error;
mod export;
mod judge;
mod options;
mod play;
mod progress;
mod record;
pub mod report;
mod secrets;
mod settle;
mod shelf;
mod site;
mod summary;
mod task;
mod work_folder;

pub use afterwards::{Applied, Cleaned, Comparing, Retry};
pub use error::BakeoffError;
pub use export::export;
pub use options::{CheckOptions, Lineup, Options};
pub use play::{Bakeoff, Machine};
pub use progress::{Progress, Watcher};
pub use record::{BakeoffEntry, Counts, Judge, Record, Run, State, Verdict};
pub use shelf::{EXPORT, REPORT, Shelf};
pub use task::{brief_of_task, command_in, roomy_settings};

pub type Result<T, E = BakeoffError> = std::result::Result<T, E>;

/// Who makes a bake-off's commits.
const AUTHOR: (&str, &str) = ("Hotpod bake-off", "bakeoff@hotpod.invalid");
