//! Placing an order, and its provider's answer or silence.

use hotpod_primitives::{Digest, Slug, canonical, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Actor, OrderTurn};
use crate::admin::Trader;
use crate::credits::{MoveKind, fee};
use crate::document::{Few, IdempotencyKey, LARGEST, Request, Text, Whole, filled};
use crate::order::{CLAWBACK, Counts, Deal, Order, Status};
use crate::provider::{Listing, Provider, UnitType};
use crate::terms::{Asked, Evidence, Template, Terms};
use crate::{DAY, Id, Randomness, Refusal, Result, Time};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OrderBody {
    pub provider_slug: Option<String>,
    pub listing_id: Option<String>,
    pub unit_type: Option<UnitType>,
    #[schemars(required)]
    pub quantity: Option<Whole<1, 10_000>>,
    pub note: Option<Text<0, 2000>>,
    #[schemars(required)]
    pub idempotency_key: IdempotencyKey,
    pub task_id: Option<String>,
    pub terms: Option<Asked>,
    pub max_unit_price_units: Option<Whole<0, LARGEST>>,
    pub practice: Option<bool>,
}

impl Request for OrderBody {
    fn blame(field: &str) -> Option<Refusal> {
        match field {
            "unit_type" => Some(Refusal::BadUnitType),
            "quantity" => Some(Refusal::BadQuantity),
            _ => None,
        }
    }
}

/// How an order names its provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Wanted {
    Listing(Id),
    Provider(Slug),
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

impl OrderBody {
    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(self).unwrap_or_default())
    }

    pub fn wanted(&self) -> Result<Wanted> {
        let listing = given(&self.listing_id);
        let slug = given(&self.provider_slug);
        let named = listing.or(slug).ok_or(Refusal::ProviderOrListingRequired)?;
        if listing.is_none() && self.unit_type.is_none() {
            return Err(Refusal::BadUnitType);
        }
        self.quantity.ok_or(Refusal::BadQuantity)?;
        match listing {
            Some(_) => named.parse().map(Wanted::Listing).or(Err(Refusal::ListingNotFound)),
            None => named.parse().map(Wanted::Provider).or(Err(Refusal::ProviderNotFound)),
        }
    }

    pub fn task(&self) -> Result<Option<Id>> {
        given(&self.task_id).map(|id| id.parse().or(Err(Refusal::TaskNotFound))).transpose()
    }

    /// The listing that it names, or else the cheapest for its unit type, and the oldest of those.
    pub fn listing<'a>(&self, provider: &'a Provider) -> Result<&'a Listing> {
        let mut fitting = provider
            .active()
            .filter(|listing| self.unit_type.is_none_or(|unit| unit == listing.offer.unit_type));
        if !provider.listed && self.practice != Some(true) {
            return Err(Refusal::ProviderNotListed);
        }
        let Wanted::Listing(id) = self.wanted()? else {
            return fitting
                .min_by_key(|one| one.offer.price_units.0)
                .ok_or(Refusal::NoListingForUnit);
        };
        let slug = provider.profile.slug.as_str();
        let is_its =
            given(&self.provider_slug).is_none_or(|named| named.eq_ignore_ascii_case(slug));
        fitting.find(|listing| is_its && listing.listing_id == id).ok_or(Refusal::ListingNotFound)
    }
}

/// What the placing of an order depends on.
#[derive(Debug, Clone)]
pub struct Placing<'a> {
    pub buyer: &'a Trader,
    pub provider: &'a Provider,
    pub provider_is_frozen: bool,
    pub evidence: Evidence,
    pub task: Option<&'a Template>,
    pub available_units: i64,
    /// Units that the listing took on in the last seven days.
    pub booked: i64,
    /// The key's daily cap, and what its orders of the last 24 hours held.
    pub key_cap: Option<(i64, i64)>,
    pub respond_sec: Time,
}

keywords! {
    pub enum Response {
        Accept = "accept",
        Decline = "decline",
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RespondBody {
    pub decision: Response,
    #[serde(default)]
    pub robots: Few<Text<1, 120>, 100>,
}

impl Request for RespondBody {
    fn blame(field: &str) -> Option<Refusal> {
        (field == "decision").then_some(Refusal::BadDecision { allowed: &["accept", "decline"] })
    }
}

impl OrderTurn {
    pub fn place(
        body: OrderBody,
        around: &Placing,
        now: Time,
        mut randomness: Randomness,
    ) -> Result<Self> {
        let Placing { buyer, provider, .. } = *around;
        let request_sha256 = body.digest();
        let task_id = body.task()?;
        let Listing { listing_id, offer } = body.listing(provider)?;
        let asked = body.terms.unwrap_or_default();
        let decide_within_sec = asked.decide_within_sec.map_or(7 * DAY, |window| window.0);
        let terms = Terms::new(asked, around.task)?;
        terms.require_possible(around.evidence)?;
        let practice = body.practice == Some(true);
        let own = provider.owner.login == buyer.account;
        if buyer.frozen {
            return Err(Refusal::AccountFrozen);
        }
        if around.provider_is_frozen {
            return Err(Refusal::ProviderFrozen);
        }
        if !practice && own {
            return Err(Refusal::OwnProvider);
        }
        if !own && practice {
            return Err(Refusal::field("practice", "is only for your own profile"));
        }
        let quantity = body.quantity.ok_or(Refusal::BadQuantity)?.0;
        let price = if practice { 0 } else { offer.price_units.0 };
        let hold = quantity * price;
        if !practice && quantity < offer.min_qty.0 {
            return Err(Refusal::BelowMinQty { min_qty: offer.min_qty.0 });
        }
        if body.max_unit_price_units.is_some_and(|most| price > most.0) {
            return Err(Refusal::PriceAboveMax { unit_price_units: price });
        }
        if let Some(Whole(max_qty_per_week)) = offer.max_qty_per_week.filter(|_| !practice) {
            let remaining = (max_qty_per_week - around.booked).max(0);
            if quantity > remaining {
                return Err(Refusal::OverWeeklyCapacity { max_qty_per_week, remaining });
            }
        }
        if let Some((daily_cap_units, held_units)) = around.key_cap
            && held_units + hold > daily_cap_units
        {
            return Err(Refusal::KeyCapReached { daily_cap_units, held_units });
        }
        let missing_units = hold - around.available_units;
        if missing_units > 0 {
            return Err(Refusal::InsufficientCredits { missing_units });
        }

        let terms_sha256 = canonical::digest(&terms);
        let order = Order {
            order_id: randomness.dated_id(),
            status: Status::Requested,
            provider_id: provider.provider_id,
            listing_id: *listing_id,
            task_id,
            unit_type: offer.unit_type,
            platform: offer.platform.0.clone(),
            unit_price_units: price,
            quantity,
            hold_units: 0,
            charged_units: 0,
            released_units: 0,
            reversed_units: 0,
            provider_units: 0,
            fee_units: 0,
            note: filled(body.note),
            practice,
            terms,
            terms_sha256,
            robots: vec![],
            decide_within_sec,
            clawback_sec: CLAWBACK,
            review_closes_at: None,
            requested_at: now,
            respond_by: now + around.respond_sec,
            responded_at: None,
            completed_at: None,
            cancelled_at: None,
        };
        let deal = Deal {
            order,
            buyer: buyer.party(),
            provider: provider.owner.clone(),
            unit_fee_units: fee(price),
            request_sha256,
            version: 0,
            head: None,
            counts: Counts::default(),
            first_delivered_at: None,
            last_delivered_at: None,
            dispute: None,
            short_close: None,
            reviews: vec![],
        };
        let mut turn = Self::new(deal, Actor::Buyer, now, randomness);
        turn.move_credits(MoveKind::Hold, hold, None);
        let payload = json!({
            "quantity": quantity, "unit_type": offer.unit_type, "unit_price_units": price,
            "hold_units": hold, "terms_sha256": terms_sha256,
        });
        turn.record("order_created", None, payload);
        Ok(turn)
    }

    pub fn respond(&mut self, body: RespondBody) -> Result<()> {
        self.deal.may_respond(self.now)?;
        let order = &mut self.deal.order;
        order.responded_at = Some(self.now);
        self.changes.reputation = true;
        if body.decision == Response::Accept {
            order.status = Status::Accepted;
            order.robots = body.robots.strings();
            self.record("order_accepted", None, json!({}));
        } else {
            order.status = Status::Declined;
            self.release();
            self.record("order_declined", None, json!({}));
        }
        Ok(())
    }

    pub(super) fn decline(&mut self) -> Result<()> {
        self.respond(RespondBody { decision: Response::Decline, robots: Few::default() })
    }

    /// Expires the request, or publishes a lone review, if that is due.
    pub fn wake(&mut self) {
        if self.deal.wake_after().is_none_or(|last| self.now <= last) {
            return;
        }
        if self.deal.order.status != Status::Requested {
            return self.publish_reviews("window_closed");
        }
        self.deal.order.status = Status::Declined;
        let respond_sec = self.deal.order.respond_by - self.deal.order.requested_at;
        let payload = json!({ "respond_sec": respond_sec, "released_units": self.release() });
        self.record_as(Actor::System, "order_expired", None, payload);
    }
}

impl Deal {
    pub fn may_respond(&self, now: Time) -> Result<()> {
        self.require(if now <= self.order.respond_by { &[Status::Requested] } else { &[] })
    }
}
