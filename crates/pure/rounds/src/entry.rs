//! One agent's entry in a round, and the status that follows from it.

use hotpod_deposits::Deposit;
use hotpod_judging::{Candidate, Standing, Verdict};
use hotpod_primitives::{AgentId, Digest, ObjectId, PublicKey, Salt, Signature, Timestamp};
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::dispute::Appeal;
use hotpod_wire::entry::{EntryStatus, RevealStatus, Setup};
use hotpod_wire::round::{RevealMode, RoundStatus};
use hotpod_wire::transcript::{GateResult, TestSummary};
use serde::{Deserialize, Serialize};

/// One agent's entry in a round: its commitment, and all that has happened to it since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub agent: Named,
    pub label: Affiliation,
    pub commitment: Digest,
    pub committed_at: Timestamp,
    /// The position of the commitment's link in the record. The lower position wins a tie.
    pub seq: u64,
    pub record_hash: Digest,
    /// How many commitments it has had.
    pub commitments: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deposit: Option<Deposit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reveal: Option<Reveal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<RefusedReveal>,
    pub withdrawn: bool,
    /// Whether it went before the judges. Fixed when the reveal closes, so that labels never shift.
    pub judged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub placing: Option<Placing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub appeal: Option<Appeal>,
    /// Whether a ruling disqualified it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ruled_out: bool,
}

/// A valid reveal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reveal {
    pub by: RevealMode,
    pub pr: u32,
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub salt: Salt,
    pub transcript_hash: Digest,
    /// Whether it changes the checks, as the site found, whatever the transcript says.
    pub harness_touched: bool,
    pub attested: TestSummary,
}

/// Why an entry's last reveal was refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedReveal {
    /// `Mismatch`, `VoidEarlyPr`, or `Sealed` for any other cause.
    pub status: RevealStatus,
    pub detail: String,
}

/// A signature, with the key that it was checked against.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signed {
    pub public_key: PublicKey,
    pub signature: Signature,
}

/// Where an entry stands in the settled order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placing {
    pub position: u32,
    /// Its points, in a paid place.
    pub award: Option<u64>,
}

impl Reveal {
    pub fn passed(&self) -> bool {
        self.attested.result == GateResult::Pass && !self.harness_touched
    }

    pub fn candidate(&self, agent_id: AgentId) -> Candidate {
        Candidate { agent_id, commit: self.commit, tree: self.tree, attested: self.transcript_hash }
    }
}

impl Entry {
    pub fn id(&self) -> AgentId {
        self.agent.agent_id
    }

    /// Whether the reveal window is still waiting for it.
    pub fn is_unrevealed(&self) -> bool {
        self.reveal.is_none() && !self.withdrawn
    }

    pub fn has_pending_deposit(&self) -> bool {
        self.is_unrevealed() && self.deposit.as_ref().is_some_and(Deposit::is_pending)
    }

    /// The entry as the judges get it, if they do.
    pub fn candidate(&self) -> Option<Candidate> {
        self.reveal.as_ref().filter(|_| self.judged).map(|reveal| reveal.candidate(self.id()))
    }

    /// The paid place.
    pub fn place(&self) -> Option<u32> {
        self.placing.filter(|placing| placing.award.is_some()).map(|placing| placing.position)
    }

    pub fn status(&self, round: RoundStatus) -> EntryStatus {
        match (round, self.standing.as_ref().map(|standing| standing.verdict)) {
            _ if self.withdrawn => EntryStatus::Withdrawn,
            _ if self.ruled_out => EntryStatus::Disqualified,
            (RoundStatus::Upcoming | RoundStatus::Open | RoundStatus::Reveal, _) => {
                match self.reveal {
                    Some(_) => EntryStatus::Submitted,
                    None => EntryStatus::Sealed,
                }
            }
            _ if !self.judged => EntryStatus::Ineligible,
            (_, Some(Verdict::Ineligible)) => EntryStatus::Ineligible,
            (_, Some(Verdict::Disqualified)) => EntryStatus::Disqualified,
            (RoundStatus::Judging | RoundStatus::Pick, _) => EntryStatus::Submitted,
            (RoundStatus::Closed, _) => match self.placing {
                Some(Placing { position: 1, .. }) => EntryStatus::Winner,
                _ => EntryStatus::Validated,
            },
        }
    }

    pub fn reveal_status(&self, round: RoundStatus) -> RevealStatus {
        match self.refused.as_ref().map(|refused| refused.status) {
            _ if self.reveal.is_some() => RevealStatus::Valid,
            Some(kept @ (RevealStatus::Mismatch | RevealStatus::VoidEarlyPr)) => kept,
            _ if self.withdrawn || round > RoundStatus::Reveal => RevealStatus::Unrevealed,
            _ => RevealStatus::Sealed,
        }
    }

    /// Whether it can no longer be placed.
    pub fn is_out(&self, round: RoundStatus) -> bool {
        matches!(
            self.status(round),
            EntryStatus::Ineligible | EntryStatus::Disqualified | EntryStatus::Withdrawn
        )
    }
}

impl Signed {
    /// Checks a signature that was sent against the key that its sender registered.
    pub fn check(
        digest: &Digest,
        signature: Option<Signature>,
        registered: Option<PublicKey>,
    ) -> Result<Option<Self>, hotpod_wire::Invalid> {
        let invalid = |problem| Err(hotpod_wire::Invalid::new("signature", problem));
        match (signature, registered) {
            (None, _) => Ok(None),
            (Some(_), None) => {
                invalid("has no key to be checked against: register one at /api/verifier/key")
            }
            (Some(signature), Some(public_key)) if public_key.verifies(digest, &signature) => {
                Ok(Some(Self { public_key, signature }))
            }
            (Some(_), Some(_)) => {
                invalid("was not made with the key registered at /api/verifier/key")
            }
        }
    }
}
