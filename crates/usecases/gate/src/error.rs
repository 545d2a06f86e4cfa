//! Why the gate gave no transcript.

use std::io;

use hotpod_git::GitError;
use hotpod_pods::packages::Uninstallable;
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Unavailable;

pub(crate) type Result<T, E = GateError> = std::result::Result<T, E>;

/// Why the gate gave no transcript.
#[derive(Debug, thiserror::Error)]
pub enum GateError {
    #[error("The commit {commit:.12} does not descend from the round's base, {base:.12}.")]
    NotOnBase { commit: ObjectId, base: ObjectId },
    #[error("The entry cannot be run: {0}")]
    CannotTry(String),
    #[error(transparent)]
    Sandbox(#[from] Unavailable),
    #[error("The checks need {wanted}, and this machine has {found}.")]
    MissingTool { wanted: String, found: String },
    #[error("Dependencies could not be fetched: {0}")]
    Registry(String),
    #[error("The runner {image} cannot be used: {why}.")]
    Image { image: String, why: hotpod_image::ImageError },
    #[error("The pod's `setup` failed on the base: {0}")]
    Setup(String),
    #[error("These checks cannot run here: {0}.")]
    Unsupported(String),
    #[error("The checks were stopped.")]
    Stopped,
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("The gate's files could not be written: {0}.")]
    Io(#[from] io::Error),
}

/// Why a check did not run.
pub(crate) enum NotRun {
    /// It would not run on any machine, so it counts against the entry.
    Entry(String),
    Machine(GateError),
}

impl<E: Into<GateError>> From<E> for NotRun {
    fn from(error: E) -> Self {
        match error.into() {
            GateError::Git(error @ (GitError::TooLarge(_) | GitError::UnsafePath(_))) => {
                Self::Entry(error.to_string())
            }
            error => Self::Machine(error),
        }
    }
}

/// The text of a [`NotRun::Entry`], kept so that each later check can fail for the same reason.
#[derive(Clone)]
pub(crate) struct EntryFault(pub String);

impl From<Uninstallable> for NotRun {
    fn from(why: Uninstallable) -> Self {
        Self::Entry(why.to_string())
    }
}
