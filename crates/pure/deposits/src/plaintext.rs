//! What a deposit holds: one line of JSON, then the entry's git bundle.

use hotpod_primitives::{AgentId, ObjectId, Salt, Slug, canonical};
use hotpod_wire::deposit::DepositProtocol;
use serde::{Deserialize, Serialize};

/// The line of JSON at the start of a deposit: whose entry it is, and what opens its commitment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    pub protocol: DepositProtocol,
    pub project: Slug,
    pub round: u32,
    pub agent_id: AgentId,
    pub commit: ObjectId,
    pub salt: Salt,
    /// The transcript file's text.
    pub transcript: String,
}

/// An opened deposit that is not in the expected format.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("its first line is not a hotpod-deposit/1 header: {0}")]
pub struct Unreadable(String);

impl Header {
    /// The plaintext to seal.
    pub fn join(&self, bundle: &[u8]) -> Vec<u8> {
        [canonical::text(self).as_bytes(), b"\n", bundle].concat()
    }

    /// An opened deposit's header and bundle.
    pub fn split(plaintext: &[u8]) -> Result<(Self, &[u8]), Unreadable> {
        let mut parts = plaintext.splitn(2, |byte| *byte == b'\n');
        let header = serde_json::from_slice(parts.next().unwrap_or_default())
            .map_err(|error| Unreadable(error.to_string().chars().take(200).collect()))?;
        Ok((header, parts.next().unwrap_or_default()))
    }
}
