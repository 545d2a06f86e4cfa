//! Every call to git. A call ignores the person's configuration, hooks and `GIT_*` variables, so it
//! gives the same answer on every machine, and only a bounded number run at once.

mod apply;
mod call;
mod history;
mod import;
mod listing;
mod merge;
mod persons_files;
mod slots;
mod snapshot;
mod transfer;
mod tree;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use call::Call;
pub use history::{Branch, id_lines};
pub use import::Import;
pub use merge::Merged;
pub use persons_files::{Changes, Stored};
pub use transfer::{ENTRY_REF, OLD_SLIPS, Remote};
pub use tree::{Kind, TreeEntry};

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git is not installed, or not on PATH")]
    NotInstalled,
    /// Git ran and said no, in these words.
    #[error("git {command}: {message}")]
    Rejected { command: String, message: String },
    #[error("git {0} ran out of time")]
    TimedOut(String),
    #[error("{0}")]
    TooLarge(String),
    /// A tree that cannot be written out safely.
    #[error("the commit holds a path that cannot be checked out: {0:?}")]
    UnsafePath(String),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl GitError {
    /// Whether a clone or push failed because the server said no, and would again.
    pub fn is_refusal(&self) -> bool {
        const SIGNS: [&str; 4] = ["rejected]", "error: 403", "error: 409", "error: 413"];
        matches!(self, Self::Rejected { message, .. } if SIGNS.iter().any(|sign| message.contains(sign)))
    }
}

pub type Result<T> = std::result::Result<T, GitError>;

/// A repository, bare or not, named by any folder in it.
#[derive(Debug, Clone)]
pub struct Git {
    dir: PathBuf,
    env: Vec<(&'static str, OsString)>,
    configuration: Vec<(String, String)>,
}

impl Git {
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), env: Vec::new(), configuration: Vec::new() }
    }

    /// The repository whose working tree holds `dir`, named by the top of that tree.
    pub fn discover(dir: &Path) -> Result<Option<Self>> {
        match Self::at(dir).call(["rev-parse", "--show-toplevel"]).line() {
            Ok(top) => Ok(Some(Self::at(top))),
            Err(GitError::Rejected { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Makes a repository with a working tree, on the branch `main`.
    pub fn init(dir: &Path) -> Result<Self> {
        Self::create(dir, "--no-bare")
    }

    pub fn init_bare(dir: &Path) -> Result<Self> {
        Self::create(dir, "--bare")
    }

    fn create(dir: &Path, kind: &str) -> Result<Self> {
        std::fs::create_dir_all(dir)?;
        let git = Self::at(dir);
        git.call(["init", "--quiet", "--template=", "--initial-branch=main", kind, "."]).run()?;
        Ok(git)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The same repository, with a variable set for every call.
    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((name, value.into()));
        self
    }

    /// The same repository, with settings for every call.
    pub fn with_config(mut self, settings: &[(&'static str, &'static str)]) -> Self {
        self.configuration.extend(settings.iter().map(|&(key, value)| (key.into(), value.into())));
        self
    }

    pub fn with_setting(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.configuration.push((key.into(), value.into()));
        self
    }

    /// The same repository, also reading objects from these folders.
    pub fn borrowing(self, folders: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut list = Vec::new();
        for folder in folders {
            // Quoted, because a path may hold the colon that separates them.
            list.push(b'"');
            for &byte in folder.as_ref().as_os_str().as_bytes() {
                if matches!(byte, b'"' | b'\\') {
                    list.push(b'\\');
                }
                list.push(byte);
            }
            list.extend(b"\":");
        }
        self.with_env("GIT_ALTERNATE_OBJECT_DIRECTORIES", OsStr::from_bytes(&list))
    }

    /// The same repository, making commits as `name`.
    pub fn with_author(self, name: &str, email: &str) -> Self {
        self.with_env("GIT_AUTHOR_NAME", name)
            .with_env("GIT_AUTHOR_EMAIL", email)
            .with_env("GIT_COMMITTER_NAME", name)
            .with_env("GIT_COMMITTER_EMAIL", email)
    }

    /// Any git command. No argument may come unchecked from a stranger.
    pub fn call<'a>(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Call<'a> {
        Call::new(self, arguments)
    }
}
