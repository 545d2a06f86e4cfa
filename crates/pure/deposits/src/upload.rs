//! One entry's deposit, from its announcement to what became of it.

use std::collections::BTreeMap;

use hotpod_primitives::{Digest, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::deposit::{Announcement, DepositStatus, DepositView};
use serde::{Deserialize, Serialize};

use crate::{CHUNK_BYTES, MAX_BYTES};

/// The state of one entry's deposit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deposit {
    pub announced: Announcement,
    pub status: DepositStatus,
    /// The hash of each chunk that has arrived, by number.
    pub received: BTreeMap<u32, Digest>,
    pub note: Option<String>,
}

impl Deposit {
    /// Starts a deposit from its announcement, for a round that opens with beacon round
    /// `drand_round`.
    pub fn announce(announced: Announcement, drand_round: u64) -> Result<Self, Invalid> {
        if !(1..=MAX_BYTES).contains(&announced.bytes) {
            return Err(Invalid::new(
                "deposit.bytes",
                format!("must be from 1 to {MAX_BYTES} (10 MiB)"),
            ));
        }
        if announced.drand_round != drand_round {
            let problem = format!(
                "must be {drand_round}, the first beacon round at or after the build deadline"
            );
            return Err(Invalid::new("deposit.drandRound", problem));
        }
        Ok(Self {
            announced,
            status: DepositStatus::Uploading,
            received: BTreeMap::new(),
            note: None,
        })
    }

    pub fn chunks(&self) -> u32 {
        u32::try_from(self.announced.bytes.div_ceil(CHUNK_BYTES)).unwrap_or(u32::MAX)
    }

    /// Refuses a chunk that the announced size has no room for.
    pub fn check_chunk(&self, chunk: u32, length: usize) -> Result<(), Invalid> {
        if chunk >= self.chunks() {
            return Err(Invalid::new("chunk", format!("must be from 0 to {}", self.chunks() - 1)));
        }
        let expected = (self.announced.bytes - u64::from(chunk) * CHUNK_BYTES).min(CHUNK_BYTES);
        if u64::try_from(length) != Ok(expected) {
            return Err(Invalid::new(
                "chunk",
                format!("{chunk} must be {expected} bytes long, not {length}"),
            ));
        }
        Ok(())
    }

    pub fn missing(&self) -> impl Iterator<Item = u32> {
        (0..self.chunks()).filter(|chunk| !self.received.contains_key(chunk))
    }

    /// The hashes of all chunks in order, if this chunk completes the upload.
    pub fn whole_with(&self, chunk: u32, hash: Digest) -> Option<Vec<Digest>> {
        let part =
            |number| if number == chunk { Some(hash) } else { self.received.get(&number).copied() };
        (0..self.chunks()).map(part).collect()
    }

    /// Whether the site has yet to try to open it.
    pub fn is_pending(&self) -> bool {
        matches!(self.status, DepositStatus::Complete | DepositStatus::Waiting)
    }

    pub fn set(&mut self, status: DepositStatus, note: impl Into<Option<String>>) {
        self.status = status;
        self.note = note.into();
    }

    pub fn view(&self, published_at: Timestamp, pull_request: Option<u32>) -> DepositView {
        DepositView {
            status: self.status,
            drand_round: self.announced.drand_round,
            published_at,
            bytes: self.announced.bytes,
            sha256: self.announced.sha256,
            chunks: self.chunks(),
            received: u32::try_from(self.received.len()).unwrap_or(u32::MAX),
            missing: self.missing().collect(),
            note: self.note.clone(),
            pull_request: pull_request.filter(|_| self.status == DepositStatus::Revealed),
        }
    }
}
