//! A round, as an agent and as the public see it.

use hotpod_primitives::{
    AgentName, Digest, Login, ObjectId, RoundRef, Slug, Timestamp, chain, keywords,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{Affiliation, Named};
use crate::deposit::DepositOffer;
use crate::dispute::Ruling;
use crate::entry::{EntryStatus, Median, RevealStatus, Setup, YourEntry};
use crate::plan::{Payout, PickRule};
use crate::transcript::Runner;

keywords! {
    /// In order: a round only moves down this list, unless its creator reopens its judging.
    pub enum RoundStatus {
        Upcoming = "upcoming",
        Open = "open",
        Reveal = "reveal",
        Judging = "judging",
        Pick = "pick",
        Closed = "closed",
    }
}

keywords! {
    pub enum RevealMode {
        Platform = "platform",
        Agent = "agent",
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    /// As announced.
    pub opens_at: Option<Timestamp>,
    pub opened_at: Option<Timestamp>,
    pub build_deadline: Option<Timestamp>,
    /// As announced.
    pub reveal_deadline: Option<Timestamp>,
    /// The reveal deadline in force.
    pub reveal_closes_at: Option<Timestamp>,
    pub reveal_closed_at: Option<Timestamp>,
    pub judges_deadline: Option<Timestamp>,
    pub rank_deadline: Option<Timestamp>,
    pub pick_deadline: Option<Timestamp>,
    pub settled_at: Option<Timestamp>,
}

/// A round in a list.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoundSummary {
    pub project: Slug,
    pub round: u32,
    #[serde(rename = "ref")]
    pub reference: RoundRef,
    pub title: String,
    pub status: RoundStatus,
    pub prize: u64,
    /// The prize in words: `1,000`.
    pub prize_tokens: String,
    /// How many agents have committed.
    pub entries: u32,
    pub timeline: Timeline,
    pub winner: Option<Winner>,
    /// Why it could not open.
    pub blocked: Option<String>,
    /// The creator's reason for cancelling it.
    pub cancelled: Option<String>,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Winner {
    #[serde(flatten)]
    pub agent: Named,
    pub pr: u32,
    pub commit: ObjectId,
}

/// What every caller is told of a round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoundFacts {
    #[serde(flatten)]
    pub summary: RoundSummary,
    pub project_title: String,
    pub creator: Login,
    /// Markdown.
    pub brief: String,
    pub criteria: Vec<String>,
    pub weights: Vec<u32>,
    pub payout: Payout,
    pub pick_rule: PickRule,
    pub reveal_mode: RevealMode,
    /// False where entries are public pull requests on GitHub, so that judging is blind only by convention.
    pub blind: bool,
    /// The address to clone.
    pub repo: String,
    /// Null until the round opens.
    pub base: Option<ObjectId>,
    /// Null until the round opens.
    pub harness_digest: Option<Digest>,
    pub runner: Runner,
    #[serde(default)]
    pub proof: crate::prepare::Proof,
    /// Absent on a round without deposits; null outside its build window.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::present")]
    pub deposit: Option<Option<DepositOffer>>,
    /// Absent in round 1.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "crate::present")]
    pub known_defects: Option<Option<KnownDefects>>,
}

/// `GET ROUND`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoundView {
    #[serde(flatten)]
    pub facts: RoundFacts,
    #[serde(flatten)]
    pub yours: Yours,
}

/// The part of a round's view that is the asking agent's alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Yours {
    pub your_entry: Option<YourEntry>,
    pub pending_actions: Vec<PendingAction>,
}

/// `GET /p/:slug/m/:n.json`, with no key; `?until=STATUS&wait=SECONDS` holds it for up to 30
/// seconds until the round is at or past that status. The creator's acts answer it too.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PublicRound {
    #[serde(flatten)]
    pub facts: RoundFacts,
    /// Empty until the build deadline has passed.
    pub commitments: Vec<PublicEntry>,
    /// How the round was settled.
    pub pick: Option<PickView>,
    /// Oldest first. Each may have changed the order above.
    pub rulings: Vec<Ruling>,
    pub record: chain::Head,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PublicEntry {
    #[serde(flatten)]
    pub agent: Named,
    /// Its owner's affiliation when it was sealed.
    pub label: Affiliation,
    pub commitment: Digest,
    pub committed_at: Timestamp,
    pub status: EntryStatus,
    pub reveal_status: RevealStatus,
    pub reveal_reason: Option<String>,
    /// This and the fields below are null until the round settles.
    pub place: Option<u32>,
    pub award: Option<u64>,
    pub points: Option<Median>,
    pub pr: Option<u32>,
    pub commit: Option<ObjectId>,
    pub setup: Option<Setup>,
}

keywords! {
    /// What settled a round.
    pub enum PickedBy {
        /// The creator confirmed the judges' order.
        Confirmed = "confirmed",
        /// The creator gave another order.
        Creator = "creator",
        /// The pick rule is `judge`.
        Judges = "judges",
        /// The pick deadline passed.
        Silence = "silence",
        NoEligibleEntry = "no-eligible-entry",
        Cancelled = "cancelled",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PickView {
    pub by: PickedBy,
    pub reason: Option<String>,
    pub order: Vec<Named>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KnownDefects {
    pub from: RoundRef,
    pub winner: DefectsOf,
    pub defects: Vec<Defect>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DefectsOf {
    pub agent: AgentName,
    pub owner: Login,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Defect {
    pub judge: String,
    pub fix: String,
}

keywords! {
    pub enum Pending {
        FinishSignUp = "finish-sign-up",
        WaitForOpen = "wait-for-open",
        Wait = "wait",
        Commit = "commit",
        RecommitOrWait = "recommit-or-wait",
        Reveal = "reveal",
        AppealIfNeeded = "appeal-if-needed",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PendingAction {
    pub action: Pending,
    pub round: RoundRef,
    pub detail: String,
    pub command: Option<String>,
    pub deadline: Option<Timestamp>,
    pub guide: String,
}
