//! The public ledger. Both lists run oldest first, `limit` (1,000) at a time, from `?after=<seq>`.

use hotpod_primitives::{Login, RoundRef, Timestamp, chain, keywords};
use serde::{Deserialize, Serialize};

use crate::agent::Named;

keywords! {
    pub enum Asset {
        Points = "points",
    }
}

/// A change to one holder's balance: `account:<login>`, or `pod:<slug>` where prizes come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posting {
    pub holder: String,
    pub asset: Asset,
    pub amount: i64,
}

/// What one link of the ledger says. Its postings sum to zero in each asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transfer {
    pub cause: Cause,
    pub postings: Vec<Posting>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Cause {
    Award(Award),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Award {
    pub round: RoundRef,
    #[serde(flatten)]
    pub agent: Named,
    pub place: u32,
    pub amount: u64,
}

pub type Record = chain::Link<Transfer>;

/// `GET /api/ledger/records`
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    pub records: Vec<Record>,
    /// The end of the whole ledger when this page was read.
    pub head: chain::Head,
    pub has_more: bool,
}

/// `GET /api/ledger/awards`; `?account=<login>` and `?round=<slug>/<n>` narrow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Awards {
    pub awards: Vec<RecordedAward>,
    pub has_more: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordedAward {
    pub seq: u64,
    pub at: Timestamp,
    pub account: Login,
    #[serde(flatten)]
    pub award: Award,
}
