//! Why a judge could not go on.

use std::io;
use std::path::PathBuf;

use hotpod_client::ClientError;
use hotpod_durable::FileError;
use hotpod_gate::GateError;
use hotpod_git::GitError;
use hotpod_home::KeyError;
use hotpod_primitives::RoundRef;

/// Why a judge could not go on. A `command` is the one that resumes the work in the judge's folder.
#[derive(Debug, thiserror::Error)]
pub enum JudgeError {
    #[error("{} holds other work than this judge's on {round}.", dir.display())]
    FolderInUse { dir: PathBuf, round: RoundRef },
    #[error("This folder is another judge's, whose labels differ from yours.")]
    AnotherJudges,
    #[error("{} does not hold the entries of {round}.", dir.display())]
    NotStarted { dir: PathBuf, round: RoundRef },
    #[error("There is no entry {label}.")]
    NoSuchEntry { label: String, entries: PathBuf },
    #[error("Entry {label} has not been re-run.")]
    Unfinished { label: String, command: String },
    #[error("There is no {}.", file.display())]
    NoScores { file: PathBuf, command: String },
    #[error("{}: {problem}.", file.display())]
    InvalidScores { file: PathBuf, problem: hotpod_judging::sheet::BadSheet },

    #[error("The site sent a label that cannot name a folder.")]
    BadLabel,
    #[error("The site sent another entry than its job lists as {0}.")]
    WrongEntry(String),
    #[error("The base's checks are not those that the round pinned.")]
    WrongChecks,

    /// A re-run gave no transcript. Those that finished are kept.
    #[error(transparent)]
    Rerun(GateError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}
