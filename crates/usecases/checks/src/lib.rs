//! Runs a person's own test command on any commit of their repository, as their shell would, in a
//! sandbox. Agents work in the same environment. Nothing that either writes reaches the person's files.
//!
//! A [`Snapshot`] holds one commit's files on disk, once. Each run sees it as one of several layers,
//! from the top: what the run writes, the entry's changes, kept [`Layer`]s such as the result of
//! `--setup`, the snapshot, and those ignored files of the person's work tree that it may see.

mod base;
mod changes;
mod check;
mod error;
mod faults;
mod file_copy;
mod ignored;
mod kept;
mod programs;
mod snapshot;
mod stage;
mod view;
mod workspace;

pub use base::{Base, Checked, Step};
pub use check::{Caps, Check};
pub use error::CheckError;
pub use hotpod_environments::ignored::Kind as IgnoredKind;
pub use kept::{Layer, LayerCache};
pub use snapshot::{Showing, Snapshot};
pub use stage::{CheckRun, Stage};
pub use workspace::{Work, Workspace};

pub type Result<T, E = CheckError> = std::result::Result<T, E>;
