//! One pod's place in the forge, and what can be read from it.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hotpod_durable::{if_present, sync_dir};
use hotpod_git::{Branch, Git, GitError};
use hotpod_primitives::{ObjectId, Slug};
use tempfile::TempDir;

use crate::{ForgeError, Journal, Result};

/// One pod's repository in the forge.
#[derive(Clone)]
pub struct Repo {
    pub(crate) slug: Slug,
    pub(crate) dir: PathBuf,
    pub(crate) scratch: PathBuf,
    pub(crate) journal: Arc<dyn Journal>,
}

impl Repo {
    /// Replaces the copy, if there is one, with an empty one.
    pub(crate) fn start_afresh(&self) -> Result<()> {
        let bin = self.workspace()?;
        let staged = self.workspace()?;
        if_present(fs::rename(&self.dir, bin.path().join("removed")))?;
        let git = Git::init_bare(&staged.path().join("public.git"))?;
        fs::create_dir(staged.path().join("entries"))?;
        for name in ["HEAD", "config", "objects", "refs", ".", ".."] {
            fs::File::open(git.dir().join(name))?.sync_all()?;
        }
        Ok(settle(staged, &self.dir)?)
    }

    /// The copy's default branch, chosen now if it has branches and none is.
    pub(crate) fn default_branch(&self) -> Result<Option<Branch>> {
        let git = self.public();
        if let Some(branch) = git.branch()? {
            return Ok(Some(branch));
        }
        let names = git.call(["for-each-ref", "--format=%(refname)", "refs/heads/"]).line()?;
        let usual =
            names.lines().find(|name| ["refs/heads/main", "refs/heads/master"].contains(name));
        let Some(name) = usual.or(names.lines().next()) else { return Ok(None) };
        self.set_default_branch(name)?;
        Ok(git.branch()?)
    }

    pub(crate) fn set_default_branch(&self, name: &str) -> Result<()> {
        let path = self.public().dir().join("HEAD");
        Ok(hotpod_durable::write(&path, format!("ref: {name}\n").as_bytes())?)
    }

    /// Reads one file. One that is larger than `limit_bytes` is refused.
    pub fn file(&self, commit: ObjectId, path: &str, limit_bytes: u64) -> Result<Option<Vec<u8>>> {
        self.sync()?;
        self.seeing([commit])
            .file(commit, path, limit_bytes)
            .map_err(|error| too_large(error, path))
    }

    /// Each file under `dir`, with its path from the root. More than a pod's checks may hold is refused.
    pub fn files_under(&self, commit: ObjectId, dir: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.sync()?;
        let files = self.seeing([commit]).files_under(commit, dir, hotpod_pods::CHECKS_BYTES);
        files.map_err(|error| too_large(error, dir))
    }

    /// Whether `commit` is `ancestor` or descends from it.
    pub fn contains(&self, commit: ObjectId, ancestor: ObjectId) -> Result<bool> {
        self.sync()?;
        let git = self.seeing([commit]);
        Ok(git.commit(&ancestor.to_string())?.is_some() && git.descends_from(commit, ancestor)?)
    }

    pub(crate) fn public(&self) -> Git {
        Git::at(self.dir.join("public.git"))
            .with_env("GIT_DIR", ".")
            .with_config(&[("core.fsync", "objects,pack-metadata,reference")])
            .with_author("Hotpod", "hotpod@invalid")
    }

    pub(crate) fn objects(&self) -> PathBuf {
        self.dir.join("public.git/objects")
    }

    /// Where the entry with this commit or tree keeps its objects.
    pub(crate) fn entry(&self, id: ObjectId) -> PathBuf {
        self.dir.join(format!("entries/{id}"))
    }

    /// The public repository, with these entries' objects in view.
    pub(crate) fn seeing(&self, ids: impl IntoIterator<Item = ObjectId>) -> Git {
        let entries = ids.into_iter().map(|id| self.entry(id));
        self.public().borrowing(entries.filter(|entry| entry.exists()))
    }

    pub(crate) fn workspace(&self) -> io::Result<TempDir> {
        TempDir::new_in(&self.scratch)
    }
}

/// Moves a finished folder to its permanent name, unless another process got there first.
pub(crate) fn settle(mut staged: TempDir, path: &Path) -> io::Result<()> {
    match fs::rename(&staged, path) {
        Ok(()) => staged.disable_cleanup(true),
        Err(error)
            if matches!(error.kind(), ErrorKind::DirectoryNotEmpty | ErrorKind::AlreadyExists) => {}
        Err(error) => return Err(error),
    }
    path.parent().map_or(Ok(()), sync_dir)
}

fn too_large(error: GitError, path: &str) -> ForgeError {
    match error {
        GitError::TooLarge(reason) => ForgeError::Refused(format!("{path} is too large: {reason}")),
        other => other.into(),
    }
}
