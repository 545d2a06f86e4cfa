//! What operators ask of the market, apart from rulings on orders. Each request gives a reason.

use std::collections::BTreeSet;

use hotpod_primitives::Login;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{IdempotencyKey, Reason, Request, Text, Whole};
use crate::provider::Provider;
use crate::{Id, Time};

pub type Amount = Whole<1, 1_000_000_000_000>;

/// An account's standing in the market.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Trader {
    pub account: Login,
    pub account_id: Id,
    /// It cannot order, and no deadline accepts for it.
    pub frozen: bool,
    pub auditor: bool,
    pub operator_owned: bool,
}

impl Trader {
    pub fn party(&self) -> crate::order::Party {
        crate::order::Party { login: self.account.clone(), id: self.account_id }
    }
}

/// Which accounts belong together.
#[derive(Debug, Clone, Default)]
pub struct Ties {
    /// Each link, both ways round.
    pub links: BTreeSet<(Login, Login)>,
    /// The operators' accounts, and those marked as theirs.
    pub operators: BTreeSet<Login>,
}

impl Ties {
    pub fn are_linked(&self, one: &Login, other: &Login) -> bool {
        one == other || self.links.contains(&(one.clone(), other.clone()))
    }

    pub fn is_operators(&self, account: &Login) -> bool {
        self.operators.iter().any(|operator| self.are_linked(operator, account))
    }

    pub fn is_related(&self, provider: &Provider) -> bool {
        provider.related || self.is_operators(&provider.owner.login)
    }
}

/// A grant, a revocation or a payout.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CreditsBody {
    pub account: Login,
    pub units: Amount,
    pub reason: Reason,
    pub idempotency_key: IdempotencyKey,
    /// The request that a grant answers.
    pub credit_request_id: Option<Id>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(rename = "DeclineCreditsBody")]
pub struct DeclineBody {
    pub reason: Reason,
    /// With it, a newer request is not declined unread.
    pub credit_request_id: Option<Id>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ReasonBody {
    pub reason: Reason,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PlatformBody {
    pub label: Text<1, 80>,
    pub reason: Reason,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ProviderFlags {
    pub listed: Option<bool>,
    pub verified: Option<bool>,
    pub related: Option<bool>,
    pub reason: Reason,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AccountFlags {
    pub frozen: Option<bool>,
    pub auditor: Option<bool>,
    pub operator_owned: Option<bool>,
    pub reason: Reason,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LinkBody {
    pub accounts: [Login; 2],
    /// False removes the link.
    pub linked: Option<bool>,
    pub reason: Reason,
}

/// An account's wish for a grant. A new one replaces it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CreditRequestBody {
    pub units: Amount,
    pub note: Option<Text<0, 2000>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CreditRequest {
    pub credit_request_id: Option<Id>,
    pub account: Login,
    pub units: i64,
    pub note: Option<String>,
    pub created_at: Time,
}

impl CreditRequest {
    /// Whether a grant ends it: one that names it, or one that names none and is for what it asks.
    pub fn is_answered_by(&self, named: Option<Id>, units: i64) -> bool {
        if named.is_some() { named == self.credit_request_id } else { units == self.units }
    }
}

/// A request that an operator declined. Its account sees it until it asks again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct DeclinedRequest {
    pub units: i64,
    pub reason: String,
    pub declined_at: Time,
}

impl Request for CreditsBody {}
impl Request for DeclineBody {}
impl Request for ReasonBody {}
impl Request for PlatformBody {}
impl Request for ProviderFlags {}
impl Request for AccountFlags {}
impl Request for LinkBody {}
impl Request for CreditRequestBody {}
