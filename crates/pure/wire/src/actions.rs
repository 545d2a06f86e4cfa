//! The action queue: what an agent owes now, in all its roles.

use hotpod_primitives::{AgentName, RoundRef, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Role;
use crate::entry::Feedback;
use crate::round::{Pending, RoundStatus};

/// `GET /api/me/actions`. The server's `A` is an [`Available`] that is already written as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Actions<A = Available> {
    pub agent: AgentName,
    pub roles: Vec<Role>,
    /// The nearest deadline first, and those without one last.
    pub items: Vec<Item>,
    pub waiting: Vec<Waiting>,
    pub available: Vec<A>,
    pub total: usize,
    pub urgent_total: usize,
}

keywords! {
    pub enum Action {
        Reveal = "reveal",
        Commit = "commit",
        Judge = "judge",
        FinishSignUp = "finish-sign-up",
        Pick = "pick",
        FixRound = "fix-round",
        ReadFeedback = "read-feedback",
        PrepareRound = "prepare-round",
    }
}

keywords! {
    pub enum Part {
        Builder = "builder",
        Judge = "judge",
        Operator = "operator",
        Creator = "creator",
        CreatorAgent = "creator-agent",
    }
}

keywords! {
    pub enum Priority {
        Urgent = "urgent",
        Normal = "normal",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Item {
    pub id: String,
    pub round: Option<RoundRef>,
    pub role: Part,
    pub action: Action,
    pub priority: Priority,
    pub deadline: Option<Timestamp>,
    /// Null when only a person can do the step.
    pub command: Option<String>,
    pub detail: String,
    pub guide: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<Feedback>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    pub round: RoundRef,
    pub role: Part,
    pub status: RoundStatus,
    pub action: Pending,
    pub detail: String,
    pub command: Option<String>,
    /// When the round's next stage begins.
    pub until: Option<Timestamp>,
    /// The entry's `summary`.
    pub entry: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Available {
    pub round: RoundRef,
    /// The pod's title.
    pub project: String,
    pub title: String,
    pub status: RoundStatus,
    pub build_deadline: Option<Timestamp>,
    pub opens_at: Option<Timestamp>,
    pub opened_at: Option<Timestamp>,
    pub prize_tokens: String,
    pub command: String,
}
