//! Why a recording was not described, delivered or fetched.

use std::io;
use std::path::PathBuf;

use hotpod_client::ClientError;
use hotpod_durable::FileError;
use hotpod_market::manifest::paths::BadPath;
use hotpod_market::manifest::{Check, MOST_FILES};
use hotpod_primitives::Malformed;

pub type Result<T = ()> = std::result::Result<T, RecordingError>;

#[derive(Debug, thiserror::Error)]
pub enum RecordingError {
    #[error("{} {problem}.", path.display())]
    BadFile { path: PathBuf, problem: FileProblem },
    #[error(transparent)]
    BadFolder(#[from] FolderProblem),
    #[error("episode.start_timestamp {0}.")]
    BadStart(Malformed),
    #[error("A manifest has no field {}.", .0.join(", "))]
    UnknownFields(Vec<String>),
    /// What only the provider knows was not said.
    #[error("The episode lacks {}.", fields.join(", "))]
    EpisodeIncomplete { fields: Vec<&'static str>, dir: PathBuf },
    #[error("The manifest fails its checks.")]
    FailedChecks(Vec<Check>),

    #[error("The order has no seed {0:?}.")]
    NoSuchSeed(String),
    #[error("The order has {0} open seeds.")]
    SeveralSeeds(i64),
    #[error("The order has no open seed, and a recording starts after its seed is drawn.")]
    NoOpenSeed,
    #[error("Another take used this seed.")]
    SeedUsed,
    #[error("No order of this robot has a seed of that name.")]
    UnknownTake,
    #[error("Another process watches {}.", .0.display())]
    AlreadyWatched(PathBuf),

    #[error("The order has no unit {0}.")]
    NoSuchUnit(i64),
    #[error("Its provider hosts its files.")]
    NotInCustody,
    #[error("{} is there already, with other bytes.", .0.display())]
    FileExists(PathBuf),
    #[error(transparent)]
    Mismatch(#[from] Mismatch),

    /// A transfer failed again after each pause. A later one goes on from where it stopped.
    #[error(transparent)]
    GaveUp(ClientError),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What is wrong with a JSON file, as a clause that follows its name.
#[derive(Debug, thiserror::Error)]
pub enum FileProblem {
    #[error("cannot be read: {0}")]
    Unreadable(io::Error),
    #[error("is larger than 8 MiB")]
    TooLarge,
    #[error("{0}")]
    NotText(Malformed),
    #[error("is not JSON: {0}")]
    NotJson(String),
    #[error("must hold one JSON object")]
    NotAnObject,
}

/// Why a folder cannot be a unit.
#[derive(Debug, thiserror::Error)]
pub enum FolderProblem {
    #[error("{} is not a folder.", .0.display())]
    NotAFolder(PathBuf),
    #[error("{0}.")]
    Unreadable(walkdir::Error),
    #[error("{} is a link or a device.", .0.display())]
    NotAFile(PathBuf),
    #[error("{} is empty.", .0.display())]
    EmptyFile(PathBuf),
    #[error("{} has more than {MOST_FILES} files.", .0.display())]
    TooManyFiles(PathBuf),
    #[error("{} has no files to deliver.", .0.display())]
    NoFiles(PathBuf),
    #[error("In {}, {path}.", dir.display())]
    BadPath { dir: PathBuf, path: BadPath },
}

/// How what the site sent differs from what was delivered.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("The manifest of unit {0} does not give its hash.")]
    Manifest(i64),
    #[error("In unit {unit}, {path}.")]
    BadPath { unit: i64, path: BadPath },
    #[error("The site does not offer {0}.")]
    NotOffered(String),
    #[error("The bytes of {0} do not give its hash, and were not kept.")]
    Bytes(String),
}

impl RecordingError {
    /// The site's answer, if that is the cause.
    pub fn from_site(&self) -> Option<&ClientError> {
        match self {
            Self::Site(error) | Self::GaveUp(error) => Some(error),
            _ => None,
        }
    }

    /// Whether the market refused with one of these codes.
    pub fn has_code(&self, codes: &[&str]) -> bool {
        self.from_site().is_some_and(|error| error.has_code(codes))
    }

    /// Whether the site or this computer is at fault, so that trying again may work.
    pub fn is_temporary(&self) -> bool {
        matches!(self, Self::File(_) | Self::Io(_))
            || self.from_site().is_some_and(ClientError::is_temporary)
    }
}
