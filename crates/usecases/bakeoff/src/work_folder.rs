//! The folder on disk in which one bake-off works. An agent's folder in it is deleted only once its
//! work is on a branch.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use hotpod_home::children;
use hotpod_primitives::AgentName;
use hotpod_sandbox::remove_all;

const PREFIX: &str = "bakeoff-";
const AGENTS: &str = "agents";
const TEMPORARY: &str = "tmp";

/// A bake-off's work folder, locked while it is in use.
pub(crate) struct WorkFolder {
    dir: PathBuf,
    _in_use: File,
}

impl WorkFolder {
    /// Makes a new work folder in `parent`. It removes what killed bake-offs left there, unless
    /// that is an agent's work.
    pub fn new(parent: &Path) -> io::Result<Self> {
        hotpod_durable::create_dir(parent)?;
        // Nobody else may find the new one before it is locked.
        let guard = File::open(parent)?;
        guard.lock()?;
        let new = Self::take(&tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?.keep())?;
        let stale: Vec<_> =
            children(parent).iter().filter_map(|dir| Self::take(dir).ok()).collect();
        drop(guard);
        drop(stale);
        Ok(new)
    }

    /// Reuses the work folder at `dir` if it holds an agent's work, or else makes a new one.
    pub fn again(dir: &Path, parent: &Path) -> io::Result<Self> {
        if holds_work(dir) { Self::take(dir) } else { Self::new(parent) }
    }

    /// Puts all later temporary files of this process here, so that none outlives the folder, and
    /// none needs room elsewhere.
    pub fn gather_temporary_files(self) -> io::Result<Self> {
        fs::create_dir_all(self.path(TEMPORARY))?;
        let _ = tempfile::env::override_temp_dir(&self.path(TEMPORARY));
        Ok(self)
    }

    /// Deletes an agent's folder, all at once. Half of one would pass for work in which files were
    /// deleted.
    pub fn discard(&self, name: &AgentName) -> io::Result<()> {
        let doomed = self.path(&format!("stored-{name}"));
        hotpod_durable::if_present(fs::rename(self.agent(name), &doomed))?;
        remove_all(&doomed)
    }

    fn take(dir: &Path) -> io::Result<Self> {
        if !is_work_folder(dir) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let in_use = File::open(dir)?;
        in_use.try_lock()?;
        Ok(Self { dir: dir.canonicalize()?, _in_use: in_use })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    pub fn agent(&self, name: &AgentName) -> PathBuf {
        self.dir.join(AGENTS).join(name.as_str())
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        let doomed = if holds_work(&self.dir) {
            children(&self.dir).into_iter().filter(|child| !child.ends_with(AGENTS)).collect()
        } else {
            vec![self.dir.clone()]
        };
        doomed.iter().for_each(|path| drop(remove_all(path)));
    }
}

/// Whether a record's work folder is one of ours. A record that was edited could name any folder.
pub(crate) fn is_work_folder(dir: &Path) -> bool {
    dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(PREFIX))
}

/// Whether an agent's work in `dir` is on no branch yet.
pub(crate) fn holds_work(dir: &Path) -> bool {
    is_work_folder(dir) && !children(&dir.join(AGENTS)).is_empty()
}
