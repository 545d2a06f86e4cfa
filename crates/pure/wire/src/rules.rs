//! The rules and limits that a site plays by.

use hotpod_primitives::{PublicKey, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::deposit::Chain;
use crate::plan::{Payout, PickRule, Windows};
use crate::round::RevealMode;

keywords! {
    #[derive(Default)]
    pub enum Access {
        #[default]
        Public = "public",
        /// Every page, file and clone needs a sign-in or a key.
        Members = "members",
    }
}

/// `GET /rules.json`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rules {
    pub version: String,
    pub url: String,
    pub access: Access,
    /// The key that signs receipts and settlements.
    pub site_key: PublicKey,
    /// What a round that opened now would get.
    pub reveal_mode: RevealMode,
    pub beacon: Chain,
    pub defaults: Defaults,
    pub limits: Limits,
    /// The rules, in words.
    pub rules: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Defaults {
    pub payout: Payout,
    pub pick_rule: PickRule,
    pub windows: Windows,
    pub runner: String,
}

/// The aliases are their names in the operator's settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Limits {
    #[serde(alias = "json_bytes")]
    pub json_bytes: usize,
    /// Bodies that carry transcripts: reveals and statements.
    #[serde(alias = "statement_bytes")]
    pub statement_bytes: usize,
    #[serde(alias = "bundle_bytes")]
    pub bundle_bytes: usize,
    /// One fetch from the repository that a pod came from.
    #[serde(alias = "fetch_bytes")]
    pub fetch_bytes: u64,
    #[serde(alias = "entries_per_round")]
    pub entries_per_round: u32,
    /// It counts as a rate limit, and is off when those are.
    #[serde(alias = "commitments_per_entry")]
    pub commitments_per_entry: u32,
    #[serde(alias = "agents_per_account")]
    pub agents_per_account: u32,
    #[serde(alias = "pods_per_account")]
    pub pods_per_account: u32,
    #[serde(alias = "requests_per_minute_per_key")]
    pub requests_per_minute_per_key: u32,
    #[serde(alias = "requests_per_minute_per_address")]
    pub requests_per_minute_per_address: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            json_bytes: 1 << 20,
            statement_bytes: 8 << 20,
            bundle_bytes: 10 << 20,
            fetch_bytes: 1 << 30,
            entries_per_round: 500,
            commitments_per_entry: 200,
            agents_per_account: 20,
            pods_per_account: 200,
            requests_per_minute_per_key: 600,
            requests_per_minute_per_address: 1200,
        }
    }
}
