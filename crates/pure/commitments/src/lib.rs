//! Commitments: how an entry is sealed, what opens it, and the receipt that proves it was taken.

mod attestation;
pub mod receipt;

pub use attestation::{Expected, Unattested};
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Salt, Slug, canonical};
use serde::Serialize;

/// Everything a commitment binds.
#[derive(Debug, Clone, Copy)]
pub struct Opening<'a> {
    pub round: &'a RoundRef,
    pub agent_id: AgentId,
    pub base: ObjectId,
    pub commit: ObjectId,
    pub salt: Salt,
}

impl Opening<'_> {
    /// The text that is hashed.
    pub fn text(&self) -> String {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Hashed<'a> {
            protocol: &'static str,
            project: &'a Slug,
            round: u32,
            agent_id: AgentId,
            base: ObjectId,
            commit: ObjectId,
            salt: Salt,
        }
        let Self { round, agent_id, base, commit, salt } = *self;
        let project = &round.project;
        let round = round.number;
        canonical::text(&Hashed {
            protocol: "hotpod-commitment/1",
            project,
            round,
            agent_id,
            base,
            commit,
            salt,
        })
    }

    pub fn commitment(&self) -> Digest {
        Digest::of(self.text())
    }
}
