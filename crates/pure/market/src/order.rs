//! An order as its parties see it, and the deal that the site keeps around it.

use hotpod_primitives::{Digest, Login, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::provider::UnitType;
use crate::review::Sealed;
use crate::terms::Terms;
use crate::{DAY, Id, Refusal, Result, Time};

pub const CLAWBACK: Time = 14 * DAY;
pub const REVIEW_WINDOW: Time = 14 * DAY;

keywords! {
    pub enum Status {
        Requested = "requested",
        Accepted = "accepted",
        Declined = "declined",
        InProgress = "in_progress",
        Delivered = "delivered",
        Completed = "completed",
        Cancelled = "cancelled",
        Disputed = "disputed",
    }
}

keywords! {
    pub enum Role {
        Buyer = "buyer",
        Provider = "provider",
        Admin = "admin",
        System = "system",
    }
}

impl Role {
    /// What people call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Admin => "operator",
            Self::System => "site",
            side => side.as_str(),
        }
    }
}

/// An account, and the id that events name it by.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Party {
    pub login: Login,
    pub id: Id,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MarketOrder")]
pub struct Order {
    pub order_id: Id,
    pub status: Status,
    pub provider_id: Id,
    pub listing_id: Id,
    pub task_id: Option<Id>,
    pub unit_type: UnitType,
    pub platform: String,
    pub unit_price_units: i64,
    pub quantity: i64,
    pub hold_units: i64,
    /// Less what was reversed.
    pub charged_units: i64,
    pub released_units: i64,
    pub reversed_units: i64,
    pub provider_units: i64,
    pub fee_units: i64,
    pub note: Option<String>,
    /// From one's own profile, at no price, and outside every statistic.
    pub practice: bool,
    pub terms: Terms,
    pub terms_sha256: Digest,
    /// The robots that may deliver. Empty for every robot of the provider.
    pub robots: Vec<String>,
    pub decide_within_sec: i64,
    pub clawback_sec: i64,
    pub review_closes_at: Option<Time>,
    pub requested_at: Time,
    pub respond_by: Time,
    pub responded_at: Option<Time>,
    pub completed_at: Option<Time>,
    pub cancelled_at: Option<Time>,
}

/// Numbers of things. A reversed unit is no longer among the accepted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "OrderCounts")]
pub struct Counts {
    pub seeds: i64,
    pub delivered: i64,
    pub accepted: i64,
    pub rejected: i64,
    pub reversed: i64,
    pub voided: i64,
    /// Of the undecided.
    pub extended: i64,
    pub events: i64,
    pub messages: i64,
}

impl Counts {
    pub fn undecided(&self) -> i64 {
        self.delivered - self.accepted - self.rejected - self.reversed - self.voided
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dispute {
    pub opened_at: Time,
    pub previous_status: Status,
}

/// An accepted order that closed with units missing, by its provider's fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortClose {
    pub at: Time,
    pub units_left: i64,
    /// The provider cancelled after rejects, so it counts only once an audit upholds one.
    pub awaits_audit: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Deal {
    pub order: Order,
    pub buyer: Party,
    pub provider: Party,
    pub unit_fee_units: i64,
    /// Of the request that placed it, to tell a retry from a conflict.
    pub request_sha256: Digest,
    /// Rises with every change to the order or to anything under it.
    pub version: i64,
    /// The hash of its last event.
    pub head: Option<Digest>,
    pub counts: Counts,
    pub first_delivered_at: Option<Time>,
    pub last_delivered_at: Option<Time>,
    /// The latest, open or closed.
    pub dispute: Option<Dispute>,
    pub short_close: Option<ShortClose>,
    pub reviews: Vec<Sealed>,
}

impl Deal {
    /// A practice order's one account is its buyer first.
    pub fn side_of(&self, account: &Login) -> Option<Role> {
        [Role::Buyer, Role::Provider].into_iter().find(|side| self.is(*side, account))
    }

    pub fn is(&self, side: Role, account: &Login) -> bool {
        self.party(side).is_some_and(|party| party.login == *account)
    }

    pub fn party(&self, side: Role) -> Option<&Party> {
        match side {
            Role::Buyer => Some(&self.buyer),
            Role::Provider => Some(&self.provider),
            Role::Admin | Role::System => None,
        }
    }

    pub fn require(&self, allowed: &[Status]) -> Result<()> {
        let status = self.order.status;
        if !allowed.contains(&status) {
            return Err(Refusal::BadState { status });
        }
        Ok(())
    }

    pub fn reserved_units(&self) -> i64 {
        let order = &self.order;
        order.hold_units - order.charged_units - order.released_units - order.reversed_units
    }

    /// What an accepted unit earns its provider.
    pub fn unit_earning(&self) -> i64 {
        self.order.unit_price_units - self.unit_fee_units
    }

    /// How many units it takes from its listing's weekly capacity.
    pub fn booked(&self) -> i64 {
        match self.order.status {
            _ if self.order.practice => 0,
            Status::Declined | Status::Cancelled => self.counts.delivered - self.counts.voided,
            _ => self.order.quantity,
        }
    }

    /// The last second before the tick expires the request, or publishes a lone review.
    pub fn wake_after(&self) -> Option<Time> {
        let lone = self.reviews.iter().find(|sealed| sealed.review.published_at.is_none());
        match self.order.status {
            Status::Requested => Some(self.order.respond_by),
            Status::Disputed => None,
            _ => Some((lone?.review.created_at + REVIEW_WINDOW).max(self.order.review_closes_at?)),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub message_id: Id,
    pub author_role: Role,
    pub body: String,
    pub created_at: Time,
}
