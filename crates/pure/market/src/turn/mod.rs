//! One change to an order: the rules that allow it, and everything that it decides.

mod close;
mod decide;
mod deliver;
mod pause;
mod place;
mod speak;

pub use close::{CloseBody, Shortfall};
pub use decide::DecideBody;
pub use deliver::{DeliverBody, Delivery, SeedsBody};
use hotpod_primitives::Digest;
pub use place::{OrderBody, Placing, RespondBody, Response, Wanted};
use serde_json::Value;
pub use speak::MessageBody;

use crate::credits::{Move, MoveKind};
use crate::event::Event;
use crate::order::{Deal, Message, Role};
use crate::seed::Seed;
use crate::unit::Unit;
use crate::{Id, Randomness, Time};

/// Who acts on an order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Buyer,
    Provider,
    /// An operator's account, or none for the admin token.
    Admin(Option<Id>),
    System,
}

impl Actor {
    pub fn role(self) -> Role {
        match self {
            Self::Buyer => Role::Buyer,
            Self::Provider => Role::Provider,
            Self::Admin(_) => Role::Admin,
            Self::System => Role::System,
        }
    }
}

/// What is saved together with the deal.
#[derive(Debug, Clone, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    pub moves: Vec<Move>,
    pub units: Vec<Unit>,
    /// The number of the one among them that is new.
    pub delivered: Option<i64>,
    pub seeds: Vec<Seed>,
    pub message: Option<Message>,
    /// Whether the provider's public numbers may differ now.
    pub reputation: bool,
}

/// One change to an order: its state, and what is to be saved. A method that refuses has changed nothing.
#[derive(Debug, Clone)]
pub struct OrderTurn {
    pub deal: Deal,
    pub changes: Changes,
    pub actor: Actor,
    pub now: Time,
    pub randomness: Randomness,
}

impl OrderTurn {
    pub fn new(deal: Deal, actor: Actor, now: Time, randomness: Randomness) -> Self {
        Self { deal, changes: Changes::default(), actor, now, randomness }
    }

    /// Saves a changed unit with this turn.
    pub fn keep(&mut self, unit: Unit) -> Unit {
        self.changes.units.push(unit.clone());
        unit
    }

    pub fn record(&mut self, kind: &str, unit: Option<&Unit>, payload: Value) {
        self.record_as(self.actor, kind, unit, payload);
    }

    fn record_as(&mut self, actor: Actor, kind: &str, unit: Option<&Unit>, payload: Value) {
        let mut event = Event {
            event_id: self.randomness.id(),
            order_id: self.deal.order.order_id,
            unit_id: unit.map(|unit| unit.unit_id),
            actor_account_id: match actor {
                Actor::Buyer => format!("account:{}", self.deal.buyer.id),
                Actor::Provider => format!("account:{}", self.deal.provider.id),
                Actor::Admin(Some(id)) => format!("account:{id}"),
                Actor::Admin(None) => "admin:token".into(),
                Actor::System => "system".into(),
            },
            actor_role: actor.role(),
            kind: kind.into(),
            payload,
            prev_hash: self.deal.head,
            hash: Digest::ZERO,
            created_at: self.now,
        };
        event.hash = event.right_hash();
        self.deal.head = Some(event.hash);
        self.deal.counts.events += 1;
        self.changes.events.push(event);
    }

    /// Moves the buyer's credits. With a `unit`, the provider's earnings and the fee move too.
    fn move_credits(&mut self, kind: MoveKind, units: i64, unit: Option<&Unit>) {
        let deal = &mut self.deal;
        let moved = Move {
            kind,
            units,
            buyer: Some(deal.buyer.login.clone()),
            earner: unit.map(|_| deal.provider.login.clone()),
            order_id: Some(deal.order.order_id),
            unit_seq: unit.map(|unit| unit.seq),
            fee_units: unit.map_or(0, |_| deal.unit_fee_units),
            reason: None,
        };
        let order = &mut deal.order;
        let spent = moved.change().spent_units;
        order.charged_units += spent;
        order.provider_units += moved.earned();
        order.fee_units += spent - moved.earned();
        match kind {
            MoveKind::Hold => order.hold_units += units,
            MoveKind::Release => order.released_units += units,
            MoveKind::Reversal => order.reversed_units += units,
            _ => {}
        }
        if units != 0 {
            self.changes.moves.push(moved);
        }
    }

    /// Gives the buyer back what is still held, and says how much that was.
    fn release(&mut self) -> i64 {
        let units = self.deal.reserved_units();
        self.move_credits(MoveKind::Release, units, None);
        self.changes.reputation = true;
        units
    }
}
