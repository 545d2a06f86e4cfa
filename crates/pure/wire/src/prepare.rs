//! Preparing a round: its checks, and the proof that they fail until it is built.

use hotpod_primitives::{Digest, ObjectId, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::round::RoundFacts;
use crate::transcript::TestSummary;

keywords! {
    #[derive(Default)]
    pub enum ProofStatus {
        #[default]
        None = "none",
        /// The default branch has moved on since.
        Stale = "stale",
        /// The checks fail on the base.
        Attested = "attested",
        /// They also pass on a reference solution.
        Proven = "proven",
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub status: ProofStatus,
    /// The commit that it binds.
    pub head: Option<ObjectId>,
    pub sent_at: Option<Timestamp>,
    pub on_base: Option<ProofRun>,
    pub on_reference: Option<ProofRun>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProofRun {
    pub commit: ObjectId,
    pub transcript_hash: Digest,
    #[serde(flatten)]
    pub summary: TestSummary,
}

/// `POST ROUND/prepare`: transcripts, as their files' text.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrepareBody {
    pub on_base: String,
    pub on_reference: Option<String>,
}

/// `GET ROUND/prepare`, and the answer to its `POST`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Preparation {
    pub round: RoundFacts,
    pub brief: String,
    pub repo: PreparedRepo,
    pub readiness: Readiness,
    pub proof: Proof,
    pub commands: PrepareCommands,
    /// The one thing to do now.
    pub next: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreparedRepo {
    pub url: String,
    pub branch: String,
    pub head: ObjectId,
    pub previous_winner_commit: Option<ObjectId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub checks_committed: bool,
    /// What keeps the round from opening.
    pub missing: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PrepareCommands {
    pub kit: String,
    pub gate_on_base: String,
    pub gate_on_reference: String,
    pub send: String,
}

impl Proof {
    pub fn holds(&self) -> bool {
        matches!(self.status, ProofStatus::Attested | ProofStatus::Proven)
    }

    /// The proof as it stands once the default branch is at `head`.
    pub fn at(mut self, head: ObjectId) -> Self {
        if self.holds() && self.head != Some(head) {
            self.status = ProofStatus::Stale;
        }
        self
    }
}
