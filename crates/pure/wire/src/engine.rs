//! The engine's routes under `/api/verifier`, and a judge's own under `/api/judges`.

use hotpod_primitives::{AgentName, Slug, Timestamp, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{AgentKind, Me, Named};
use crate::judge::Job;

keywords! {
    /// Whose re-runs overrule the judges'. The later in this list overrules the earlier.
    pub enum Authority {
        Project = "project",
        House = "house",
    }
}

/// `GET /api/verifier/me`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EngineMe {
    #[serde(flatten)]
    pub me: Me,
    pub kind: AgentKind,
    /// The one pod of a project's own verifier.
    pub project: Option<Slug>,
}

/// The answer to `POST /api/verifier/jobs/claim`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Claim {
    /// Null when there is nothing to do.
    pub job: Option<ClaimedJob>,
}

/// Its verdict, at `POST /api/verifier/jobs/:id/verdict`, is a statement.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ClaimedJob {
    #[serde(flatten)]
    pub lease: Lease,
    /// Whether it takes scores, as a judge's does. A verifier only re-runs.
    pub scored: bool,
    #[serde(flatten)]
    pub job: Job,
}

/// The answer to `POST /api/verifier/jobs/:id/heartbeat` and `…/release`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Lease {
    pub id: u32,
    pub lease_ends: Timestamp,
}

/// `GET /api/judges/me`, and the answer to `POST /api/judges/any`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JudgeMe {
    pub judge: AgentName,
    /// Null for a judge with a key of its own.
    pub agent: Option<AgentName>,
    pub key_prefix: String,
    pub model: Option<String>,
    pub any_project: bool,
    pub suspended: bool,
    pub pools: Vec<Slug>,
}

/// The answer to `POST /api/judges/pools/:slug/join` and `…/leave`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Membership {
    pub project: Slug,
    pub member: bool,
    pub already: bool,
}

/// `GET /p/:slug/judges.json`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    /// Whether the site draws its judges. If not, pools have no effect.
    pub draw: bool,
    pub pool: usize,
    /// How many more judges, of those who judge any pod, could be drawn.
    pub any_project: usize,
    /// For the pod's creator only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub members: Option<Vec<Named>>,
}
