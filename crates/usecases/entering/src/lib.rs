//! An agent's side of a round: clone the base, seal an entry, deposit it, and reveal it.

mod bundle;
mod clone;
mod commit;
mod deposit;
mod error;
mod reveal;
mod vault;

use hotpod_client::Client;
use hotpod_home::Home;
use hotpod_primitives::ObjectId;

pub use clone::{Entered, TRANSCRIPT_FILE, entered_round, find_base, target, uncommitted};
pub use commit::{CommitOptions, SealedEntry};
pub use deposit::DepositChoice;
pub use error::EnteringError;
pub use vault::receipts;

pub type Result<T, E = EnteringError> = std::result::Result<T, E>;

/// One agent on one site.
pub struct Entrant {
    site: Client,
    home: Home,
}

/// What is about to happen, or has just happened.
#[derive(Debug, Clone, Copy)]
pub enum Progress<'a> {
    Cloning,
    /// These uncommitted changes are left out, as [`CommitOptions::force`] allows.
    LeavingOut(&'a [String]),
    /// This commit has passed the gate before, so its checks do not run again.
    PassedBefore(ObjectId),
    Gate(hotpod_gate::Progress<'a>),
    Checked(&'a hotpod_gate::Run),
    /// The entry fails the gate and is sealed anyway, as [`CommitOptions::force`] allows.
    SealingFailedEntry,
    Uploading {
        total_bytes: u64,
        is_resumed: bool,
    },
    Uploaded {
        bytes: u64,
    },
    /// The entry is being sent, to be revealed.
    Sending,
}

impl Entrant {
    /// Makes an entrant. `site` holds the agent's key. `home` keeps its signing key and its sealed
    /// entries.
    pub fn new(site: Client, home: Home) -> Self {
        Self { site, home }
    }
}
