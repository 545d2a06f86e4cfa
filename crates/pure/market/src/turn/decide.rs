//! Accepting and rejecting units, their deadlines, and taking an accept back.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Actor, OrderTurn};
use crate::credits::MoveKind;
use crate::document::{Reason, Request, filled};
use crate::order::{Deal, Role, Status};
use crate::unit::{DecidedBy, RejectCode, Unit, UnitStatus, Verdict};
use crate::{Refusal, Result};

const CODE_REQUIRED: Refusal = Refusal::RejectCodeRequired { allowed: RejectCode::ALL };

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct DecideBody {
    pub decision: Verdict,
    pub reject_code: Option<RejectCode>,
    pub rubric_step: Option<String>,
    pub reason: Reason,
}

impl Request for DecideBody {
    fn blame(field: &str) -> Option<Refusal> {
        match field {
            "decision" => Some(Refusal::BadDecision { allowed: &["accept", "reject"] }),
            "reject_code" => Some(CODE_REQUIRED),
            "rubric_step" => Some(Refusal::BadRubricStep),
            _ => None,
        }
    }
}

impl DecideBody {
    fn reject_reason(&self) -> Result<Option<String>> {
        let reason = filled(self.reason.clone());
        let Some(step) = self.rubric_step.as_deref().filter(|step| !step.is_empty()) else {
            return Ok(reason);
        };
        let is_plain = step.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if !is_plain || step.len() > 40 {
            return Err(Refusal::BadRubricStep);
        }
        let reason = reason.map(|reason| format!(": {reason}")).unwrap_or_default();
        Ok(Some(format!("rubric step {step}{reason}")))
    }
}

impl Deal {
    /// In a dispute an operator decides. The buyer of a `related` provider still does.
    pub fn may_decide(&self, by: Role, related: bool) -> Result<()> {
        self.require(match by {
            Role::Admin => &[Status::Disputed],
            Role::Buyer if related => &[Status::InProgress, Status::Delivered, Status::Disputed],
            _ => &[Status::InProgress, Status::Delivered],
        })
    }
}

fn undecided(&Unit { status, .. }: &Unit) -> Result<()> {
    if status != UnitStatus::Delivered {
        return Err(Refusal::UnitAlreadyDecided { status });
    }
    Ok(())
}

impl OrderTurn {
    pub fn decide(&mut self, mut unit: Unit, body: &DecideBody, related: bool) -> Result<Unit> {
        let accepts = body.decision == Verdict::Accept;
        let by_admin = self.actor != Actor::Buyer;
        if !accepts && !by_admin && body.reject_code.is_none() {
            return Err(CODE_REQUIRED);
        }
        let reason = body.reject_reason()?;
        undecided(&unit)?;
        self.deal.may_decide(self.actor.role(), related)?;
        if accepts && by_admin && related {
            return Err(Refusal::LatentUnitBuyerDecides);
        }
        let by = if by_admin { DecidedBy::Admin } else { DecidedBy::Buyer };
        if accepts {
            return Ok(self.accept(unit, by));
        }
        unit.status = UnitStatus::Rejected;
        unit.access_revoked_at = Some(self.now);
        unit.reject_code = body.reject_code;
        unit.reject_reason = reason;
        self.deal.counts.rejected += 1;
        let payload = json!({
            "seq": unit.seq, "decided_by": by, "reject_code": unit.reject_code, "reason": unit.reject_reason,
        });
        self.record("unit_rejected", Some(&unit), payload);
        Ok(self.decided(unit, by))
    }

    /// Accepts a unit whose deadline has passed, and says whether it did.
    pub fn accept_overdue(&mut self, unit: Unit, buyer_is_frozen: bool) -> bool {
        let is_due = unit.due_after().is_some_and(|last| self.now > last);
        let accepts =
            is_due && !buyer_is_frozen && self.deal.may_decide(Role::System, false).is_ok();
        if accepts {
            self.accept(unit, DecidedBy::Auto);
        }
        accepts
    }

    fn accept(&mut self, mut unit: Unit, by: DecidedBy) -> Unit {
        let price = self.deal.order.unit_price_units;
        unit.status = UnitStatus::Accepted;
        self.deal.counts.accepted += 1;
        self.move_credits(MoveKind::Charge, price, Some(&unit));
        let payload = json!({ "seq": unit.seq, "decided_by": by, "charged_units": price });
        self.record("unit_accepted", Some(&unit), payload);
        self.decided(unit, by)
    }

    fn decided(&mut self, unit: Unit, by: DecidedBy) -> Unit {
        self.changes.reputation = true;
        self.deal.counts.extended -= i64::from(unit.extended_once);
        if self.deal.is_all_decided() {
            self.complete();
        }
        self.keep(Unit { decided_by: Some(by), decided_at: Some(self.now), ..unit })
    }

    pub fn extend(&mut self, unit: Unit, related: bool) -> Result<Unit> {
        undecided(&unit)?;
        self.deal.may_decide(Role::Buyer, related)?;
        let decide_by =
            unit.deadline().ok_or(Refusal::NoDeadline)? + self.deal.order.decide_within_sec;
        if unit.extended_once {
            return Err(Refusal::AlreadyExtended);
        }
        self.deal.counts.extended += 1;
        self.record(
            "decision_extended",
            Some(&unit),
            json!({ "seq": unit.seq, "decide_by": decide_by }),
        );
        Ok(self.keep(Unit { decide_by: Some(decide_by), extended_once: true, ..unit }))
    }

    /// Gives the buyer a whole window from now. It never shortens one.
    pub fn restart_window(&mut self, unit: Unit) -> Unit {
        let fresh = self.now + self.deal.order.decide_within_sec;
        self.keep(Unit { decide_by: unit.decide_by.map(|last| last.max(fresh)), ..unit })
    }

    /// Refunds the buyer directly. The hold is not refilled, and the unit keeps its slot.
    pub fn reverse(&mut self, unit: Unit, reason: String) -> Result<Unit> {
        let price = self.deal.order.unit_price_units;
        let clawback_sec = self.deal.order.clawback_sec;
        if unit.status != UnitStatus::Accepted {
            return Err(Refusal::UnitNotAccepted { status: unit.status });
        }
        if unit.decided_at.is_none_or(|at| self.now > at + clawback_sec) {
            return Err(Refusal::ClawbackWindowClosed { clawback_sec });
        }
        self.deal.counts.accepted -= 1;
        self.deal.counts.reversed += 1;
        self.changes.reputation = true;
        self.move_credits(MoveKind::Reversal, price, Some(&unit));
        let payload = json!({ "seq": unit.seq, "units": price, "reason": reason });
        self.record("unit_reversed", Some(&unit), payload);
        Ok(self.void(Unit { reject_reason: Some(reason), ..unit }, DecidedBy::Admin))
    }

    pub(super) fn void(&mut self, unit: Unit, by: DecidedBy) -> Unit {
        let now = Some(self.now);
        self.keep(Unit {
            status: UnitStatus::Voided,
            decided_by: Some(by),
            decided_at: unit.decided_at.or(now),
            voided_at: now,
            access_revoked_at: now,
            ..unit
        })
    }
}
