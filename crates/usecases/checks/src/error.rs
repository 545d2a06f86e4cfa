//! Why nothing could be checked.

use std::io;
use std::path::{Path, PathBuf};

use hotpod_git::GitError;
use hotpod_primitives::words::thousands;
use hotpod_sandbox::{End, Unavailable};
use hotpod_verdicts::{BadGlob, EnvironmentFault};

/// Why nothing could be checked.
#[derive(Debug, thiserror::Error)]
pub enum CheckError {
    #[error("The check cannot run here, because {fault}")]
    Environment { fault: EnvironmentFault, refused_hosts: Vec<String> },
    #[error("A test needs the network, which checks do not have: {line}\nThese fail: {:.400}", .failed.join(", "))]
    TestsNeedNetwork { line: String, failed: Vec<String> },
    #[error("The check did not finish before any change: {0}.")]
    BaseStopped(End),
    #[error("The set-up command failed: {end}.\n{log}")]
    Setup { end: End, log: String, refused_hosts: Vec<String> },
    #[error("The check cannot pass: on the reference commit, {why}.\n{log}")]
    Reference { why: String, log: String },
    #[error(
        "The disk that holds {} has {} MB free, and {} MB are needed.",
        .folder.display(), thousands(.free_bytes >> 20), thousands(.needed_bytes.div_ceil(1 << 20))
    )]
    NoRoom { folder: PathBuf, needed_bytes: u64, free_bytes: u64 },
    #[error("The check was stopped.")]
    Stopped,
    #[error(transparent)]
    Glob(#[from] BadGlob),
    #[error(transparent)]
    Sandbox(#[from] Unavailable),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl CheckError {
    /// Fails unless the disk that holds `folder` has this much room.
    pub fn require_room(folder: &Path, needed_bytes: u64) -> Result<(), Self> {
        let free_bytes = hotpod_durable::free_bytes(folder)?;
        if free_bytes < needed_bytes {
            return Err(Self::NoRoom { folder: folder.into(), needed_bytes, free_bytes });
        }
        Ok(())
    }
}

impl From<walkdir::Error> for CheckError {
    fn from(error: walkdir::Error) -> Self {
        Self::Io(error.into())
    }
}
