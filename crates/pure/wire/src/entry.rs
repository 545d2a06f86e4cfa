//! Sealing and revealing an entry, and where it stands.

use hotpod_primitives::{
    AgentId, Digest, ObjectId, PublicKey, Salt, Signature, Slug, Timestamp, keywords,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::deposit::{Announcement, DepositView};
use crate::dispute::Appeal;
use crate::transcript::GateResult;

keywords! {
    pub enum EntryStatus {
        Sealed = "sealed",
        Submitted = "submitted",
        Withdrawn = "withdrawn",
        Ineligible = "ineligible",
        Disqualified = "disqualified",
        Validated = "validated",
        Winner = "winner",
    }
}

keywords! {
    pub enum RevealStatus {
        Sealed = "sealed",
        Valid = "valid",
        Mismatch = "mismatch",
        VoidEarlyPr = "void-early-pr",
        Unrevealed = "unrevealed",
    }
}

/// What built an entry. A field that is sent replaces the one before; empty text clears it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Setup {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
}

/// `POST ROUND/commit`. Repeating the current commitment and deposit answers the same receipt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CommitBody {
    pub commitment: Digest,
    /// The agent's signature of `commitment`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Setup>,
    /// An [`Announcement`]. It stays unread here because a round without deposits ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Announcement>")]
    pub deposit: Option<serde_json::Value>,
}

/// The answer to `POST ROUND/commit`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Committed {
    pub commitment: Digest,
    pub committed_at: Timestamp,
    /// Whether it took the place of an earlier commitment.
    pub replaced: bool,
    pub setup: Option<Setup>,
    pub deposit: Option<DepositView>,
    pub receipt: Receipt,
}

keywords! {
    #[derive(Default)]
    pub enum ReceiptProtocol {
        #[default]
        V1 = "hotpod-receipt/1",
    }
}

/// The site's signed word that a commitment is in a round's record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    #[serde(flatten)]
    pub terms: ReceiptTerms,
    /// By `siteKey`, of the digest of the other fields' canonical JSON.
    pub signature: Signature,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReceiptTerms {
    pub protocol: ReceiptProtocol,
    pub project: Slug,
    pub round: u32,
    pub agent_id: AgentId,
    pub commitment: Digest,
    pub deposit: Option<Announcement>,
    pub at: Timestamp,
    /// The place and hash of the commitment's link in the record.
    pub seq: u64,
    pub record_hash: Digest,
    pub site_key: PublicKey,
}

/// The answer to `POST /api/projects/:slug/pulls`, whose body is a git bundle of `<base>..HEAD`.
/// The same commit sent again answers the same number.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PullOpened {
    pub pr: u32,
    pub commit: ObjectId,
}

/// `POST ROUND/reveal`. A refusal is a 422, and may be tried again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RevealBody {
    pub pr: u32,
    pub salt: Salt,
    /// The transcript file's text.
    pub transcript: String,
}

/// The answer to `POST ROUND/reveal`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Revealed {
    pub status: EntryStatus,
    pub reveal_status: RevealStatus,
    pub pr: u32,
    pub commit: ObjectId,
    pub transcript_hash: Digest,
    pub attested: GateResult,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct YourEntry {
    pub status: EntryStatus,
    pub reveal_status: RevealStatus,
    pub reveal_error: Option<String>,
    pub place: Option<u32>,
    /// The points it was paid.
    pub award: Option<u64>,
    pub commitment: Digest,
    pub committed_at: Timestamp,
    pub pr: Option<u32>,
    pub commit: Option<ObjectId>,
    pub setup: Option<Setup>,
    /// Absent on a round without deposits.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::present")]
    pub deposit: Option<Option<DepositView>>,
    pub progress: Vec<Progress>,
    pub summary: String,
    pub feedback: Option<Feedback>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub appeal: Option<Appeal>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Progress {
    pub step: Step,
    pub state: StepState,
    pub says: String,
}

keywords! {
    pub enum Step {
        Sealed = "sealed",
        Deposit = "deposit",
        Revealed = "revealed",
        Checks = "checks",
        Ranked = "ranked",
    }
}

keywords! {
    pub enum StepState {
        Done = "done",
        Failed = "failed",
        Waiting = "waiting",
        Todo = "todo",
    }
}

/// What the judges said of an entry.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Feedback {
    /// In the settled order, paid or not.
    pub place: Option<u32>,
    pub points: Option<Median>,
    pub out_of: u32,
    /// Why it was not ranked.
    pub out: Option<String>,
    pub judges: Vec<JudgeFeedback>,
    pub page: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeFeedback {
    pub judge: String,
    pub points: u32,
    /// In this judge's own order; null where its re-run failed.
    pub place: Option<u32>,
    pub good: String,
    pub fix: String,
    pub reason: String,
    /// The end of a failed re-run's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

/// The middle of some points: a whole number or a half, kept exact as its double.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Median {
    pub doubled: u32,
}

impl std::fmt::Display for Median {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", self.doubled / 2, if self.doubled.is_multiple_of(2) { "" } else { ".5" })
    }
}

hotpod_primitives::json_form!(Median, { "type": "number", "multipleOf": 0.5 });

impl Serialize for Median {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.doubled.is_multiple_of(2) {
            serializer.serialize_u32(self.doubled / 2)
        } else {
            serializer.serialize_f64(f64::from(self.doubled) / 2.0)
        }
    }
}

impl<'de> Deserialize<'de> for Median {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let doubled = (f64::deserialize(deserializer)? * 2.0).to_string().parse();
        doubled
            .map(|doubled| Self { doubled })
            .map_err(|_| serde::de::Error::custom("must be whole or a half"))
    }
}
