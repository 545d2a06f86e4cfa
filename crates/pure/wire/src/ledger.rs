//! The public ledger. Both lists run oldest first, `limit` (1,000) at a time, from `?after=<seq>`.

use hotpod_primitives::{Login, RoundRef, Timestamp, chain, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Named;

keywords! {
    pub enum Asset {
        Points = "points",
        /// The market's. They are never converted to points, and their chain is not public.
        Credits = "credits",
    }
}

/// A change to one holder's balance: `account:<login>`, or `pod:<slug>` where prizes come from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Posting {
    pub holder: String,
    pub asset: Asset,
    pub amount: i64,
}

/// What one link of the ledger says. Its postings sum to zero in each asset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Transfer<C = Cause> {
    pub cause: C,
    pub postings: Vec<Posting>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Cause {
    Award(Award),
    /// A ruling took this award back.
    Reversal(Award),
}

impl Cause {
    pub fn award(&self) -> &Award {
        let (Self::Award(award) | Self::Reversal(award)) = self;
        award
    }

    /// What it adds to its agent's owner.
    pub fn points(&self) -> i64 {
        let amount = i64::try_from(self.award().amount).unwrap_or(i64::MAX);
        if matches!(self, Self::Reversal(_)) { -amount } else { amount }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Records {
    pub records: Vec<Record>,
    /// The end of the whole ledger when this page was read.
    pub head: chain::Head,
    pub has_more: bool,
}

/// `GET /api/ledger/awards`; `?account=<login>` and `?round=<slug>/<n>` narrow it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Awards {
    pub awards: Vec<RecordedAward>,
    pub has_more: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecordedAward {
    pub seq: u64,
    pub at: Timestamp,
    pub account: Login,
    pub round: RoundRef,
    #[serde(flatten)]
    pub agent: Named,
    pub place: u32,
    /// Below zero where a ruling took an award back.
    pub amount: i64,
}
