//! Custody. A file is stored as parts, each a blob, so a transfer, a backup or a restore holds only
//! a few parts in memory, and an upload resumes from its last part on any server.

mod download;
mod link;
mod playback;
mod purge;
mod receive;
mod uploads;

use std::collections::HashMap;
use std::sync::Arc;

pub use download::Sending;
pub(crate) use download::files_in_custody;
use hotpod_primitives::{Digest, Login};
use parking_lot::Mutex;
pub(super) use purge::discard;
pub use receive::Receiving;
use ring::hmac;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{Failure, Result};

/// More wait for their turn, and hold no memory meanwhile.
const TRANSFERS_PER_ACCOUNT: usize = 8;

pub(crate) struct Custody {
    links: hmac::Key,
    /// The admin token's are under no account.
    transfers: Mutex<HashMap<Option<Login>, Arc<Semaphore>>>,
}

impl Custody {
    pub fn new(site_secret: &[u8]) -> Self {
        let secret = Digest::of_parts([b"custody links", site_secret]);
        Self { links: hmac::Key::new(hmac::HMAC_SHA256, &secret.0), transfers: Mutex::default() }
    }

    async fn turn_of(&self, account: Option<Login>) -> Result<OwnedSemaphorePermit> {
        let fresh = || Arc::new(Semaphore::new(TRANSFERS_PER_ACCOUNT));
        let own = self.transfers.lock().entry(account).or_insert_with(fresh).clone();
        own.acquire_owned().await.map_err(Failure::bug)
    }
}
