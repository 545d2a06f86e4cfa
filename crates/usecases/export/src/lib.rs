//! A settled round's evidence, which is its six files and its code: from a site, or in one file.

mod archive;
mod check;
mod code;
mod save;

use std::io;
use std::path::PathBuf;

use hotpod_client::{Client, ClientError};
use hotpod_durable::FileError;
use hotpod_evidence::{Evidence, File, Flaw};
use hotpod_git::GitError;
use hotpod_primitives::RoundRef;
use hotpod_wire::round::RoundStatus;

pub use archive::{Export, read, read_file, write};
pub use check::{check_files, check_site};
pub use code::{Code, fetch_settled};
pub use save::{Existing, save};

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error("{round} is not settled: its status is {status}.")]
    NotSettled { round: RoundRef, status: RoundStatus },
    /// With why, as a clause.
    #[error("The evidence does not hold: {0}.")]
    Unverified(String),
    /// Something is missing, so nothing is shown either way. With what, as a clause.
    #[error("The evidence is incomplete: {0}.")]
    Incomplete(String),
    /// The files are saved all the same, without the code: signed by the site, they are the proof
    /// against it.
    #[error("The evidence does not hold: {why}.")]
    SavedUnverified { why: String, file: PathBuf },
    #[error("{} must name a file in a folder that exists.", .0.display())]
    BadPlace(PathBuf),
    #[error("{} exists, and differs from this export.", .0.display())]
    FileExists(PathBuf),
    #[error(transparent)]
    Fetch(GitError),
    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<Flaw> for ExportError {
    fn from(flaw: Flaw) -> Self {
        match flaw {
            Flaw::Missing(_) => Self::Incomplete(flaw.to_string()),
            _ => Self::Unverified(flaw.to_string()),
        }
    }
}

pub type Result<T> = std::result::Result<T, ExportError>;

/// What is about to happen.
#[derive(Debug, Clone, Copy)]
pub enum Progress {
    FetchingFiles,
    FetchingCode,
    Packing,
}

/// Evidence that does not hold. `why` is a clause.
pub fn unverified(why: impl Into<String>) -> ExportError {
    ExportError::Unverified(why.into())
}

/// A settled round's six files, as the site serves them.
pub fn download(
    site: &Client,
    round: &RoundRef,
    tell: &mut dyn FnMut(Progress),
) -> Result<Evidence> {
    let status = site.public_round(round)?.facts.summary.status;
    if status != RoundStatus::Closed {
        return Err(ExportError::NotSettled { round: round.clone(), status });
    }
    tell(Progress::FetchingFiles);
    File::ALL.iter().map(|file| Ok((*file, site.evidence(round, file.as_str())?))).collect()
}
