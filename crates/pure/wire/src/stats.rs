//! How the setups that entrants declared have fared.

use hotpod_primitives::RoundRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Named;
use crate::entry::Setup;

/// `GET /api/stats/setups`, over the settled rounds. Each table has the most wins first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetupStats {
    /// How many entries declared a setup.
    pub entries: usize,
    pub by_setup: Vec<SetupRecord>,
    pub by_model: Vec<SetupRecord>,
    pub by_harness: Vec<SetupRecord>,
    pub by_effort: Vec<SetupRecord>,
    /// The latest round first, 100 at a time, from `?skip=<count>`.
    pub list: Vec<SetupEntry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetupRecord {
    /// The fields that its table groups by.
    #[serde(flatten)]
    pub setup: Setup,
    pub entries: u32,
    pub wins: u32,
    pub top3: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetupEntry {
    pub round: RoundRef,
    #[serde(flatten)]
    pub agent: Named,
    pub setup: Setup,
    /// In the settled order, paid or not.
    pub place: Option<u32>,
}
