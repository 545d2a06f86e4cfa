//! How an order ends: completed, cancelled, or by way of a dispute.

use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, json};

use super::{Actor, OrderTurn};
use crate::document::{Reason, Request};
use crate::order::{Deal, Dispute, REVIEW_WINDOW, Role, ShortClose, Status};
use crate::unit::{DecidedBy, Unit};
use crate::{DAY, Refusal, Result, Time};

/// After this long without a delivery, a buyer's cancel counts against the provider.
const IDLE: Time = 7 * DAY;
const UNDER_WAY: [Status; 3] = [Status::Accepted, Status::InProgress, Status::Delivered];

keywords! {
    pub enum Shortfall {
        Provider = "provider",
        Buyer = "buyer",
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct CloseBody {
    pub reason: Reason,
    /// Whose fault it is that units were never delivered. The provider's, unless it says otherwise.
    pub shortfall: Option<Shortfall>,
}

impl Request for CloseBody {}

impl Deal {
    pub(super) fn is_all_decided(&self) -> bool {
        self.counts.delivered == self.order.quantity && self.counts.undecided() == 0
    }

    fn require_decided(&self) -> Result<()> {
        let undecided = self.counts.undecided();
        if undecided != 0 {
            return Err(Refusal::DecideUnitsFirst { undecided });
        }
        Ok(())
    }

    pub fn may_cancel(&self, by: Role, now: Time) -> Result<()> {
        match (self.order.status, by) {
            (Status::Requested, Role::Buyer) => Ok(()),
            (Status::Requested, _) => self.may_respond(now),
            (_, Role::Buyer) => self.require(&UNDER_WAY).and(self.require_decided()),
            _ => self.require(&UNDER_WAY),
        }
    }

    pub fn may_dispute(&self, by: Role, related: bool, now: Time) -> Result<()> {
        if by != Role::Buyer && related {
            return Err(Refusal::LatentProviderCannotDispute);
        }
        let again =
            self.dispute.is_some_and(|earlier| earlier.previous_status == Status::Completed);
        match (self.order.status, self.order.completed_at) {
            (Status::Completed, Some(at)) if by == Role::Provider && !again => {
                let clawback_sec = self.order.clawback_sec;
                if now > at + clawback_sec {
                    return Err(Refusal::ClawbackWindowClosed { clawback_sec });
                }
                Ok(())
            }
            _ => self.require(&UNDER_WAY),
        }
    }

    pub fn may_close_dispute(&self) -> Result<()> {
        self.require(&[Status::Disputed]).and(self.require_decided())
    }
}

impl OrderTurn {
    pub(super) fn complete(&mut self) {
        let released = self.release();
        let order = &mut self.deal.order;
        order.status = Status::Completed;
        order.completed_at = Some(self.now);
        order.review_closes_at = Some(self.now + REVIEW_WINDOW);
        let payload = json!({ "charged_units": order.charged_units, "released_units": released });
        self.record_as(Actor::System, "order_completed", None, payload);
    }

    /// Closes it as cancelled, and says how much that released.
    fn end_early(&mut self, is_short: bool, awaits_audit: bool) -> i64 {
        let released = self.release();
        let Deal { order, counts, short_close, .. } = &mut self.deal;
        order.status = Status::Cancelled;
        order.cancelled_at = Some(self.now);
        order.review_closes_at = (order.charged_units > 0).then_some(self.now + REVIEW_WINDOW);
        let units_left = order.quantity - counts.accepted - counts.rejected - counts.reversed;
        *short_close = is_short.then_some(ShortClose { at: self.now, units_left, awaits_audit });
        released
    }

    /// `undecided` are the order's units that wait for a decision.
    pub fn cancel(&mut self, undecided: Vec<Unit>) -> Result<()> {
        self.deal.may_cancel(self.actor.role(), self.now)?;
        let by_provider = self.actor == Actor::Provider;
        if by_provider && self.deal.order.status == Status::Requested {
            return self.decline();
        }
        for unit in undecided {
            self.deal.counts.extended -= i64::from(unit.extended_once);
            self.void(unit, DecidedBy::ProviderCancel);
            self.deal.counts.voided += 1;
        }
        let active_at = self.deal.last_delivered_at.or(self.deal.order.responded_at);
        let is_short = by_provider || active_at.is_some_and(|at| self.now > at + IDLE);
        let released = self.end_early(is_short, by_provider && self.deal.counts.rejected > 0);
        let payload =
            json!({ "voided_units": self.deal.counts.voided, "released_units": released });
        self.record("order_cancelled", None, payload);
        Ok(())
    }

    pub fn dispute(&mut self, reason: &str, related: bool) -> Result<()> {
        self.deal.may_dispute(self.actor.role(), related, self.now)?;
        let previous_status = std::mem::replace(&mut self.deal.order.status, Status::Disputed);
        self.deal.dispute = Some(Dispute { opened_at: self.now, previous_status });
        self.changes.reputation = true;
        self.record(
            "dispute_opened",
            None,
            json!({ "reason": reason, "previous_status": previous_status }),
        );
        Ok(())
    }

    /// An order that was not completed before its dispute completes on its last decision, so what
    /// is closed here is either completed already or short of units.
    pub fn close_dispute(&mut self, shortfall: Option<Shortfall>) -> Result<()> {
        self.deal.may_close_dispute()?;
        let mut payload = Map::new();
        let mut released = 0;
        if self.deal.is_all_decided() {
            let lasted = self.deal.dispute.map_or(0, |dispute| self.now - dispute.opened_at);
            let order = &mut self.deal.order;
            order.status = Status::Completed;
            order.review_closes_at = order.review_closes_at.map(|last| last + lasted);
            self.changes.reputation = true;
        } else {
            let shortfall = shortfall.unwrap_or(Shortfall::Provider);
            released = self.end_early(shortfall == Shortfall::Provider, false);
            let undelivered = self.deal.order.quantity - self.deal.counts.delivered;
            payload.insert("undelivered".into(), undelivered.into());
            payload.insert("shortfall".into(), json!(shortfall));
        }
        payload.insert("status".into(), json!(self.deal.order.status));
        payload.insert("released_units".into(), released.into());
        payload.extend(
            self.deal.order.review_closes_at.map(|at| ("review_closes_at".into(), at.into())),
        );
        self.record("dispute_closed", None, payload.into());
        Ok(())
    }
}
