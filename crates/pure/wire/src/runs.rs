//! Runs from the site: what a computer reports, and what its person asks of it.

use hotpod_primitives::{RoundRef, Slug, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::Named;

keywords! {
    pub enum RunKind {
        Enter = "enter",
        Judge = "judge",
        Launch = "launch",
    }
}

keywords! {
    pub enum RunStatus {
        Queued = "queued",
        Taken = "taken",
        Running = "running",
        Done = "done",
        Failed = "failed",
        Cancelled = "cancelled",
        /// Nobody took it in time.
        Expired = "expired",
    }
}

/// `POST /api/me/runner`. A field that is out of shape is dropped, so that a report always counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Report {
    pub label: Value,
    pub platform: Value,
    pub tool: Value,
    pub version: Value,
    pub plan: Value,
    pub capabilities: Value,
    /// Seconds between reports.
    pub every: Value,
    pub busy: Value,
}

/// What a computer's client can run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capabilities {
    pub at: Option<Timestamp>,
    pub models: Vec<Model>,
    /// The models that the client refused at a run's start.
    #[serde(default)]
    pub unavailable: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Model {
    pub id: String,
    pub name: Option<String>,
    #[serde(default)]
    pub default: bool,
    #[serde(default)]
    pub efforts: Vec<String>,
    pub default_effort: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Computer {
    pub label: Option<String>,
    pub platform: Option<String>,
    pub tool: Option<String>,
    pub version: Option<String>,
    pub plan: Option<String>,
    pub capabilities: Option<Capabilities>,
    pub every: Option<u32>,
    pub busy: bool,
    pub first_seen_at: Timestamp,
    pub last_seen_at: Timestamp,
    pub online: bool,
}

/// A model and an effort. Each is absent for Auto.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
}

/// The pod that a launch is to prepare.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Idea {
    pub idea: String,
    /// `owner/name` on GitHub, or a name for a new one.
    pub repo: Option<String>,
    /// Where the agent's key may push the draft, while the run lasts.
    pub slug: Slug,
}

/// A run as a computer is asked for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRequest {
    pub id: u32,
    pub kind: RunKind,
    pub round: Option<RoundRef>,
    pub deadline: Timestamp,
    pub asked_at: Timestamp,
    #[serde(flatten)]
    pub choice: Choice,
    #[serde(flatten)]
    pub idea: Option<Idea>,
}

/// The answer to a report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Asked {
    /// Oldest first.
    pub requests: Vec<RunRequest>,
    pub cancel: Vec<u32>,
    /// The pods on which the account has a standing order, whose runs the site asks for.
    #[serde(default)]
    pub ordered: Vec<Slug>,
    /// The pods that the account watches.
    #[serde(default)]
    pub watched: Vec<Slug>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: u32,
    pub kind: RunKind,
    pub round: Option<RoundRef>,
    pub status: RunStatus,
    pub asked_at: Timestamp,
    pub deadline: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub exit_code: Option<i32>,
    pub note: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    #[serde(flatten)]
    pub idea: Option<Idea>,
    /// Whether its person has cancelled it.
    pub cancel_asked: bool,
    /// The standing order that queued it.
    #[serde(rename = "order_id")]
    pub order_id: Option<u32>,
}

/// `GET /api/me/runner`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Runner {
    pub computer: Option<Computer>,
    /// The latest five, newest first.
    pub runs: Vec<Run>,
}

/// An item of `GET /api/person/runners`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnRunner {
    #[serde(flatten)]
    pub agent: Named,
    #[serde(flatten)]
    pub runner: Runner,
    pub orders: Vec<Order>,
}

/// `POST /api/me/requests/:id`
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StepBody {
    /// `taken`, `running`, `done`, `failed` or `cancelled`.
    #[serde(default)]
    pub status: Value,
    pub exit_code: Option<i32>,
    pub note: Option<String>,
    /// Any name for this computer. With it, a step whose answer was lost can be sent again.
    pub by: Option<String>,
}

/// `POST /api/person/runs`: `round` to enter or judge; `idea`, and perhaps `repo`, to launch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunBody {
    pub agent: String,
    pub kind: RunKind,
    pub round: Option<RoundRef>,
    pub idea: Option<String>,
    pub repo: Option<String>,
    #[serde(flatten)]
    pub choice: Choice,
}

/// `POST /api/person/projects/:slug/order`. It replaces the account's order on that pod.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OrderBody {
    pub agent: String,
    /// `enter` or `judge`.
    pub kind: RunKind,
    #[serde(flatten)]
    pub choice: Choice,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Order {
    pub id: u32,
    pub project: Slug,
    pub agent: Named,
    pub kind: RunKind,
    #[serde(flatten)]
    pub choice: Choice,
}
