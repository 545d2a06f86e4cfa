//! Time-locked deposits: an entry that the site can open at the build deadline, and nobody before.

use hotpod_primitives::{Digest, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

keywords! {
    #[derive(Default)]
    pub enum DepositProtocol {
        #[default]
        V1 = "hotpod-deposit/1",
    }
}

keywords! {
    pub enum ChainName {
        Quicknet = "quicknet",
        /// The site's own beacon, whose operator could open deposits early.
        Local = "local",
    }
}

/// A beacon chain of drand's `bls-unchained-g1-rfc9380` scheme.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Chain {
    pub chain: ChainName,
    pub chain_hash: Digest,
    /// A compressed G2 point, in hex.
    pub public_key: String,
    /// The time of round 1, in seconds since 1970.
    pub genesis: i64,
    /// Seconds between rounds.
    pub period: u32,
}

/// A round's `deposit`, while it takes commitments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DepositOffer {
    pub protocol: DepositProtocol,
    pub drand: Drand,
    pub max_bytes: u64,
    pub chunk_bytes: u64,
    /// Where chunks go: this address with `{chunk}` replaced by each one's number.
    pub upload: String,
    pub automatic_reveal: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Drand {
    #[serde(flatten)]
    pub chain: Chain,
    /// The first beacon round at or after the build deadline.
    pub round: u64,
    pub published_at: Timestamp,
    /// A relay: `<url>/<chainHash>/public/<round>` is a beacon.
    pub url: String,
}

/// A commitment's `deposit`: the ciphertext that will follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Announcement {
    pub bytes: u64,
    pub sha256: Digest,
    pub drand_round: u64,
}

keywords! {
    pub enum DepositStatus {
        Uploading = "uploading",
        Complete = "complete",
        /// The beacon has not arrived; the site keeps trying.
        Waiting = "waiting",
        Revealed = "revealed",
        /// It opened and was sound, but its pull request could not be opened.
        Unpublished = "unpublished",
        Refused = "refused",
        /// The agent revealed by itself first.
        Superseded = "superseded",
    }
}

/// `yourEntry.deposit`, and the answer to `PUT ROUND/deposit/:chunk` (raw bytes).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DepositView {
    pub status: DepositStatus,
    pub drand_round: u64,
    pub published_at: Timestamp,
    pub bytes: u64,
    pub sha256: Digest,
    /// How many chunks make the whole.
    pub chunks: u32,
    /// How many of them are in.
    pub received: u32,
    /// The numbers of those that are not.
    pub missing: Vec<u32>,
    pub note: Option<String>,
    pub pull_request: Option<u32>,
}
