//! Where a repository's benchmark is kept: `benchmark/` in its git folder, which no agent sees.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use hotpod_git::Git;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{At, BenchmarkError, Result};
use crate::task::Task;

/// A repository's benchmark on disk.
pub struct Store {
    pub(crate) repo: Git,
    root: PathBuf,
}

impl Store {
    /// The benchmark of the repository that holds `dir`. All its work trees share one.
    pub fn open(dir: &Path) -> Result<Self> {
        let found = if dir.is_dir() { Git::discover(dir)? } else { None };
        let repo = found.ok_or_else(|| BenchmarkError::NoRepository(dir.into()))?;
        let git_folder =
            repo.call(["rev-parse", "--path-format=absolute", "--git-common-dir"]).line()?;
        Ok(Self { repo, root: Path::new(&git_folder).join("benchmark") })
    }

    /// The top of the work tree.
    pub fn work_tree(&self) -> &Path {
        self.repo.dir()
    }

    pub(crate) fn git_folder(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    pub fn tasks_folder(&self) -> PathBuf {
        self.path("tasks")
    }

    pub(crate) fn task_folder(&self, id: &str) -> PathBuf {
        self.tasks_folder().join(id)
    }

    /// Every task, in the order of their names.
    pub(crate) fn tasks(&self) -> Result<Vec<Task>> {
        let folders = folders_in(&self.tasks_folder())?;
        folders.iter().map(|folder| Task::read(folder, &self.repo)).collect()
    }

    /// Keeps other commands from mining or running here, until the file is dropped.
    pub(crate) fn lock(&self) -> Result<File> {
        hotpod_durable::create_dir(&self.root).at(&self.root)?;
        let path = self.path("lock");
        let file = File::create(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(BenchmarkError::Busy),
            Err(TryLockError::Error(error)) => Err(error).at(&path),
        }
    }
}

/// The folders in `parent`, in order, without hidden ones. None if it is absent.
pub(crate) fn folders_in(parent: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for found in hotpod_durable::if_present(fs::read_dir(parent)).at(parent)?.into_iter().flatten()
    {
        let found = found.at(parent)?;
        if found.path().is_dir() && !found.file_name().as_encoded_bytes().starts_with(b".") {
            folders.push(found.path());
        }
    }
    folders.sort();
    Ok(folders)
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = hotpod_durable::if_present(fs::read(path)).at(path)? else {
        return Ok(None);
    };
    serde_json::from_slice(&bytes).map_err(io::Error::from).at(path)
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec_pretty(value).map_err(io::Error::from).at(path)?;
    hotpod_durable::write(path, &bytes).at(path)
}
