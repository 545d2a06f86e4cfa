//! Why an agent could not enter, seal or reveal.

use std::io;
use std::path::PathBuf;

use hotpod_client::ClientError;
use hotpod_durable::FileError;
use hotpod_gate::GateError;
use hotpod_git::GitError;
use hotpod_home::KeyError;
use hotpod_primitives::{Digest, ObjectId, RoundRef, Timestamp, words};
use hotpod_tlock::TlockError;
use hotpod_wire::round::RoundStatus;

const MOST_PATHS_NAMED: usize = 5;

/// Why an agent could not enter, seal or reveal.
#[derive(Debug, thiserror::Error)]
pub enum EnteringError {
    #[error("{0} has not opened.")]
    NotOpenYet(RoundRef),
    #[error("{0} has not opened, so it has no base.")]
    NoBaseYet(RoundRef),
    #[error("{round} takes no more entries: its status is {status}.")]
    NoMoreEntries { round: RoundRef, status: RoundStatus },
    #[error("{} exists, and is not an empty folder.", .0.display())]
    FolderInUse(PathBuf),
    #[error(transparent)]
    Clone(GitError),

    #[error("{} is not in a git repository.", dir.display())]
    NotARepository { round: RoundRef, dir: PathBuf },
    #[error("This repository does not have the base, {0}.")]
    BaseMissing(String),
    #[error("HEAD does not descend from the base of {round}, {base:.12}.")]
    WrongBase { round: RoundRef, base: ObjectId },
    #[error("Uncommitted changes are not part of the entry: {}", first_few(.0))]
    Uncommitted(Vec<String>),
    #[error("The entry is over the site's limit of {} bytes.", words::thousands(*limit_bytes))]
    TooLarge { limit_bytes: u64 },
    #[error("The site would refuse this entry: {0}.")]
    Unusable(String),
    #[error("The entry does not pass the gate, so it was not sealed.")]
    GateFailed,
    #[error("The deposit failed: {0}.")]
    Unsealable(TlockError),
    /// The site may or may not hold the commitment. Its salt is saved, so committing again is safe.
    #[error("{cause}")]
    Unconfirmed { round: RoundRef, cause: ClientError },
    #[error("The site's receipt, {}, does not prove this commitment.", .0.display())]
    BadReceipt(PathBuf),
    /// The deposit's upload broke off. Committing again resumes it.
    #[error("The entry is sealed, but its deposit is not complete: {cause}")]
    DepositIncomplete { round: RoundRef, cause: Box<Self> },
    #[error("The site did not take it: {0}.")]
    DepositRefused(String),

    #[error("{agent} has no entry in {round}.")]
    NoEntry { round: RoundRef, agent: String },
    #[error("The salt of the commitment {commitment} is not in {}.", dir.display())]
    NoSalt { commitment: Digest, dir: PathBuf, is_revealed: bool },
    #[error("{} is damaged.", .0.display())]
    DamagedEntry(PathBuf),
    #[error("The reveal of {round} has not opened.")]
    RevealNotOpen { round: RoundRef, opens_at: Option<Timestamp> },
    #[error("The reveal of {round} has closed.")]
    RevealClosed { round: RoundRef, closed_at: Option<Timestamp> },

    #[error(transparent)]
    Site(#[from] ClientError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

fn first_few(paths: &[String]) -> String {
    match paths.split_at_checked(MOST_PATHS_NAMED) {
        Some((named, [_, ..])) => format!("{}, …", named.join(", ")),
        _ => paths.join(", "),
    }
}
