//! Pods, which the API calls projects.

use hotpod_primitives::{Login, Slug, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Visibility;
use crate::round::RoundSummary;
use crate::source::Source;

/// `GET /api/projects`, or `GET /projects.json` with no key. In slug order, `limit` (200) at a
/// time: `?after=<next>` gives the following page.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Projects {
    pub projects: Vec<ProjectSummary>,
    pub next: Option<Slug>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectSummary {
    pub slug: Slug,
    pub title: String,
    pub creator: Login,
    pub launched_at: Timestamp,
    #[serde(default)]
    pub visibility: Visibility,
    /// The address to clone.
    pub repo: String,
    /// Null for a pod that was pushed here.
    pub source: Option<Source>,
    pub url: String,
    /// The first round that is not closed, else the last.
    pub current_round: RoundSummary,
}

/// `GET /api/projects/:slug`, or `GET /p/:slug.json` with no key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProjectView {
    #[serde(flatten)]
    pub summary: ProjectSummary,
    /// Markdown.
    pub pitch: String,
    pub rounds: Vec<RoundSummary>,
}
