//! What the checks on a unit's files and its audits give their readers.

use hotpod_inspection::{Audience, Row, Status, shown, status};
use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::admin::Ties;
use crate::document::{Reason, Request};
use crate::order::{Deal, Role};
use crate::provider::UnitType;
use crate::terms::Terms;
use crate::unit::{Unit, UnitStatus, Verdict};
use crate::{Id, Randomness, Time};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnitResult {
    pub unit_id: Id,
    pub seq: i64,
    pub status: Status,
    pub checks: Vec<Row>,
}

impl UnitResult {
    /// `rows` are none until the checks have run.
    pub fn new(unit: &Unit, rows: Option<&[Row]>, audience: Audience) -> Self {
        let checks = rows.map(|rows| shown(rows, audience));
        let status = checks.as_deref().map_or(Status::Pending, status);
        Self { unit_id: unit.unit_id, seq: unit.seq, status, checks: checks.unwrap_or_default() }
    }
}

keywords! {
    pub enum PauseCause {
        Checks = "checks",
        Audit = "audit",
    }
}

/// A unit that waits for an operator's review.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    pub order_id: Id,
    pub seq: i64,
    pub status: UnitStatus,
    pub paused_at: Time,
    /// The failed checks, and the auditors' reasons for rejecting.
    pub reasons: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Pauses {
    pub pauses: Vec<Pause>,
    pub has_more: bool,
}

/// A unit as its auditor sees it, which is without the buyer's decision.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditCase")]
pub struct Case {
    pub order_id: Id,
    pub seq: i64,
    pub unit_type: UnitType,
    pub platform: String,
    pub terms: Terms,
    #[schemars(with = "serde_json::Value")]
    pub manifest: Box<RawValue>,
    pub evidence_url: Option<String>,
    /// None for files that the provider hosts.
    pub result: Option<UnitResult>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Audits {
    pub audits: Vec<Case>,
    pub has_more: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct VerdictBody {
    pub verdict: Verdict,
    pub reason: Reason,
}

impl Request for VerdictBody {}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditVerdict")]
pub struct Audited {
    pub verdict: Verdict,
    pub reason: String,
    pub created_at: Time,
}

/// A reject gets a second opinion, since any accept would overturn it.
pub fn needs_another(verdicts: &[Audited]) -> bool {
    verdicts.len() < 2 && verdicts.iter().all(|given| given.verdict == Verdict::Reject)
}

impl Deal {
    pub fn audience(&self, role: Role, ties: &Ties) -> Audience {
        match role {
            Role::Admin | Role::System => Audience::Staff,
            Role::Buyer if !ties.are_linked(&self.buyer.login, &self.provider.login) => {
                Audience::Buyer
            }
            _ => Audience::Provider,
        }
    }

    /// Whether a new unit in custody falls into the audits' sample. Neither party can foresee it.
    pub fn samples(&self, percent: u8, randomness: &mut Randomness) -> bool {
        !self.order.practice && u128::from_be_bytes(randomness.throw()) % 100 < percent.into()
    }
}
