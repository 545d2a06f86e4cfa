//! Judging: the job, its blind entries, and the statement that answers it.
//!
//! `JOB` stands for `/api/verifier/judge/:slug/:n`.

use std::collections::BTreeMap;

use hotpod_primitives::{
    AgentId, Digest, ObjectId, RoundRef, Signature, Slug, Timestamp, canonical, keywords,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use crate::transcript::Runner;

pub const TOP_SCORE: u32 = 10;
/// The most characters in each of a score's texts, and in a log's tail.
pub const LONGEST_TEXT: usize = 4000;

/// `GET /api/verifier/judge/rounds`: the rounds in judging in which this judge has a seat.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JudgeRounds {
    pub rounds: Vec<JudgeRound>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JudgeRound {
    pub project: Slug,
    pub round: u32,
    #[serde(rename = "ref")]
    pub reference: RoundRef,
    pub title: String,
    pub window_ends: Timestamp,
    /// Whether this judge's account has sent its statement.
    pub submitted: bool,
    pub command: String,
}

/// `GET JOB`. It is a 409 outside the judging, and a 403 for an entrant's judge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Job {
    #[serde(flatten)]
    pub seat: JudgeRound,
    pub brief: String,
    pub criteria: Vec<String>,
    pub weights: Vec<u32>,
    pub out_of: u32,
    pub repo: String,
    pub base: ObjectId,
    pub harness_digest: Digest,
    pub runner: Runner,
    pub rerun: Rerun,
    pub entries: Vec<Labelled>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rerun {
    pub required: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Labelled {
    /// `A`, `B`, … `AA`: shuffled for each judge, and the same each time that judge asks.
    pub label: String,
    pub tree: ObjectId,
}

/// `GET JOB/entries/:label`: the entry's tree as one commit on the base, with nothing of its author.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BlindEntry {
    pub label: String,
    pub commit: ObjectId,
    pub tree: ObjectId,
    /// A git bundle of `<base>..refs/heads/entry`, in standard base64.
    pub bundle: String,
    pub diff: String,
}

/// A judge's view of one entry whose re-run passed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    /// From 0 to [`TOP_SCORE`], in the order of the criteria.
    pub scores: Vec<u32>,
    /// What works.
    pub good: String,
    /// What to fix: each defect with its input, what happens and what was expected.
    pub fix: String,
    pub reason: String,
    /// Why the entry should be disqualified.
    #[serde(default, deserialize_with = "flag")]
    pub flag: Option<String>,
}

/// A flag is its reason. `true` flags without one; `false` and blank text do not flag.
fn flag<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    use serde_json::Value;
    match Value::deserialize(from)? {
        Value::Null | Value::Bool(false) => Ok(None),
        Value::Bool(true) => Ok(Some("flagged".into())),
        Value::String(reason) => Ok(Some(reason).filter(|reason| !reason.trim().is_empty())),
        _ => Err(serde::de::Error::custom(
            "must be null, or text that says why the entry is flagged",
        )),
    }
}

/// Everything a judge found, by label.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Findings {
    /// Every entry's transcript, as its file's text.
    pub reruns: BTreeMap<String, String>,
    /// For every entry whose re-run passed.
    pub scores: BTreeMap<String, Score>,
    /// The end of each failed re-run's log, for its entrant.
    pub logs: BTreeMap<String, String>,
}

/// `POST JOB`. It is final; the same statement sent again answers 200.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StatementBody {
    pub reruns: BTreeMap<String, String>,
    #[serde(default)]
    pub scores: BTreeMap<String, Score>,
    #[serde(default)]
    pub logs: BTreeMap<String, String>,
    /// The judge's signature of [`Statement::hash`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

keywords! {
    #[derive(Default)]
    pub enum StatementProtocol {
        #[default]
        V1 = "hotpod-statement/1",
    }
}

/// What a judge signs: its findings, bound to the round and to itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    pub protocol: StatementProtocol,
    pub project: Slug,
    pub round: u32,
    pub agent_id: AgentId,
    pub findings: Findings,
}

impl Statement {
    pub fn new(round: &RoundRef, agent_id: AgentId, findings: Findings) -> Self {
        let project = round.project.clone();
        let round = round.number;
        Self { protocol: StatementProtocol::V1, project, round, agent_id, findings }
    }

    pub fn hash(&self) -> Digest {
        canonical::digest(self)
    }
}

impl StatementBody {
    pub fn new(findings: Findings, signature: Option<Signature>) -> Self {
        let Findings { reruns, scores, logs } = findings;
        Self { reruns, scores, logs, signature }
    }

    pub fn into_parts(self) -> (Findings, Option<Signature>) {
        (Findings { reruns: self.reruns, scores: self.scores, logs: self.logs }, self.signature)
    }
}

/// The answer to `POST JOB`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Accepted {
    pub round: RoundRef,
    pub statement_hash: Digest,
    pub signed: bool,
}
