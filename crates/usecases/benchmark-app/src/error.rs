//! Why a benchmark's command stopped.

use std::io;
use std::path::{Path, PathBuf};

use hotpod_agents::AgentError;
use hotpod_benchmark::Rejection;
use hotpod_checks::CheckError;
use hotpod_durable::FileError;
use hotpod_git::GitError;
use hotpod_primitives::AgentName;
use hotpod_primitives::words::counted;

pub type Result<T, E = BenchmarkError> = std::result::Result<T, E>;

/// Why a benchmark's command stopped.
#[derive(Debug, thiserror::Error)]
pub enum BenchmarkError {
    #[error("{} is not in a git repository.", .0.display())]
    NoRepository(PathBuf),
    #[error("Another command is mining or running this benchmark.")]
    Busy,
    #[error("This clone is shallow, and the history that it has gives no task.")]
    Shallow,
    #[error("Of {}, none changes both tests and other code.", counted(*.commits, "commit"))]
    NoCandidates { commits: usize },
    #[error("No commit makes a task.\n{reasons}")]
    AllRejected { reasons: String, logs: PathBuf },
    #[error("This repository has no tasks.")]
    NoTasks,
    #[error("There is no task {0}.")]
    UnknownTask(String),
    #[error("The task in {} cannot be read: {problem}.", folder.display())]
    BadTask { folder: PathBuf, problem: String },
    #[error("The task in {} does not hold: {why}.\n{log}", folder.display())]
    Unproven { folder: PathBuf, why: Rejection, log: String },
    #[error("The task in {} can no longer be solved here: its own fix fails the check.\n{log}", folder.display())]
    Drifted { folder: PathBuf, log: String },
    #[error("The tasks need the variable {0}, which is not set.")]
    UnsetVariable(String),
    #[error("Two are named {0}.")]
    SameName(AgentName),
    #[error("No agent has attempted these tasks.")]
    NoAttempts,
    #[error("No agent here is named {name}.")]
    UnknownAgent { name: AgentName, known: Vec<AgentName> },
    #[error("{} is not empty.", .0.display())]
    NotEmpty(PathBuf),
    #[error("The benchmark was stopped.")]
    Interrupted,
    #[error(transparent)]
    Check(CheckError),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<CheckError> for BenchmarkError {
    fn from(error: CheckError) -> Self {
        match error {
            CheckError::Stopped => Self::Interrupted,
            error => Self::Check(error),
        }
    }
}

/// Names the file that an error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        Ok(self.map_err(FileError::at(path))?)
    }
}
