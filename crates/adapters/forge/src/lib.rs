//! The built-in forge. Every call blocks, and every one is safe to run twice or from two processes.
//! Its folder is a cache of the [`Journal`]:
//!
//! ```text
//! <slug>/public.git         what anyone may clone
//! <slug>/entries/<commit>   one entry's objects, which nothing in public.git can reach
//! <slug>/entries/<tree>     a link to the same
//! <slug>/stamp              how much of the journal is here
//! <slug>/sum                what the steps read so far add up to
//! .scratch                  work in progress
//! ```
//!
//! An entry's objects stay out of the public repository until they are published, so they cannot be
//! fetched even by id. Entries cannot see each other either.

mod admit;
mod browse;
mod bundle;
mod http;
mod journal;
mod own_commits;
mod propose;
mod publish;
mod push;
mod repo;
mod review;
mod shared_history;
mod upstream;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

pub use admit::{Admitted, vet};
pub use browse::Found;
pub use hotpod_git::{Branch, Kind as EntryKind, Remote, TreeEntry};
use hotpod_git::{Git, GitError};
use hotpod_primitives::Slug;
pub use http::Service;
pub use journal::{Journal, pieces_of};
pub use own_commits::Edit;
pub use publish::Merge;
pub use repo::Repo;
pub use review::{CutPatch, StandIn};
pub use upstream::Upstream;

/// The first git that can merge without a working tree.
const OLDEST_GIT: [u32; 2] = [2, 38];
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// The input is at fault. The words are for whoever sent it.
    #[error("{0}")]
    Refused(String),
    /// The site is at fault.
    #[error(transparent)]
    Failed(#[from] GitError),
}

impl From<io::Error> for ForgeError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}

pub type Result<T> = std::result::Result<T, ForgeError>;

#[derive(Clone)]
pub struct Forge {
    dir: PathBuf,
    journal: Arc<dyn Journal>,
}

impl Forge {
    pub fn open(dir: impl AsRef<Path>, journal: Arc<dyn Journal>) -> Result<Self> {
        let forge = Self { dir: std::path::absolute(dir)?, journal };
        hotpod_durable::create_dir(&forge.scratch())?;
        let version = Git::at(&forge.dir).call(["version"]).line()?;
        let numbers: Vec<u32> =
            version.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
        if numbers.as_slice() < OLDEST_GIT.as_slice() {
            let [major, minor] = OLDEST_GIT;
            let message = format!("Hotpod needs git {major}.{minor} or newer, and found {version}");
            return Err(io::Error::other(message).into());
        }
        // What a crash left behind. Anything newer may belong to another running process.
        for left in fs::read_dir(forge.scratch())?.flatten() {
            let age = left.metadata().and_then(|about| about.modified()).map(|at| at.elapsed());
            if matches!(age, Ok(Ok(age)) if age > ABANDONED_AFTER) {
                let _ = fs::remove_dir_all(left.path());
            }
        }
        Ok(forge)
    }

    pub fn repo(&self, slug: &Slug) -> Repo {
        let dir = self.dir.join(slug.as_str());
        let journal = self.journal.clone();
        Repo { slug: slug.clone(), dir, scratch: self.scratch(), journal }
    }

    fn scratch(&self) -> PathBuf {
        self.dir.join(".scratch")
    }
}

/// Sorts the failure of a git call that read a stranger's bytes. Git exits alike for bad input and
/// for a full disk, but ends the second kind with the system's own words.
fn blame_input(error: GitError, what: &str) -> ForgeError {
    const MACHINE_FAULTS: [&str; 5] = [
        "Input/output error",
        "Read-only file system",
        "Permission denied",
        "Too many open files",
        "Cannot allocate memory",
    ];
    match error {
        GitError::Rejected { message, .. }
            if !MACHINE_FAULTS.iter().any(|fault| message.ends_with(fault)) =>
        {
            let line = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
            let reason: String = line.chars().filter(|c| !c.is_control()).take(600).collect();
            ForgeError::Refused(format!("{what}: {reason}"))
        }
        GitError::TooLarge(reason) => ForgeError::Refused(format!("{what}: {reason}")),
        other => other.into(),
    }
}
