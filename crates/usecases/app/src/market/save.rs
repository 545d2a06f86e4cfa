//! The one way in which an order changes: load it, let a rule decide, and save all that it decided.

use hotpod_market::credits::Move;
use hotpod_market::order::{Deal, Role};
use hotpod_market::turn::{Actor, Changes};
use hotpod_market::unit::Unit;
use hotpod_market::{Id, OrderTurn, Refusal, Time, count, timestamp};
use hotpod_notifications::Notice;
use hotpod_store::{Placement, Tx};

use super::{Moment, Who, trader};
use crate::{App, Failure, Result};

pub(crate) const EITHER: &[Role] = &[Role::Buyer, Role::Provider];

impl App {
    /// Runs `act` as the first of `sides` that the caller is.
    pub(crate) async fn take_turn<T: Send + 'static>(
        &self,
        who: &Who,
        order: Id,
        sides: &'static [Role],
        act: impl FnOnce(&mut Tx, &mut OrderTurn) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let who = who.clone();
        self.trade(move |tx, mut moment| {
            let deal = load(tx, order)?;
            let actor = actor(tx, &who, &deal, sides, &mut moment)?;
            let mut turn = OrderTurn::new(deal, actor, moment.now, moment.randomness);
            let answer = act(tx, &mut turn)?;
            save(tx, &mut turn, None).map(|()| answer)
        })
        .await
    }
}

fn actor(
    tx: &mut Tx,
    who: &Who,
    deal: &Deal,
    sides: &[Role],
    moment: &mut Moment,
) -> Result<Actor> {
    if sides == [Role::Admin] {
        who.require_admin()?;
        let Ok(account) = who.account() else { return Ok(Actor::Admin(None)) };
        if deal.side_of(account).is_some() {
            return Err(Refusal::OwnOrder.into());
        }
        return Ok(Actor::Admin(Some(trader(tx, account, &mut moment.randomness)?.account_id)));
    }
    let account = who.account()?;
    if !who.may_see(deal) {
        return Err(Refusal::Forbidden.into());
    }
    match sides.iter().find(|side| deal.is(**side, account)) {
        Some(Role::Buyer) => Ok(Actor::Buyer),
        Some(_) => Ok(Actor::Provider),
        None => Err(Refusal::Forbidden.into()),
    }
}

pub(crate) fn load(tx: &mut Tx, order: Id) -> Result<Deal> {
    Ok(tx.deal(order)?.ok_or(Refusal::OrderNotFound)?)
}

pub(crate) fn unit(tx: &mut Tx, deal: &Deal, seq: i64) -> Result<Unit> {
    Ok(tx.unit(deal.order.order_id, seq)?.ok_or(Refusal::UnitNotFound)?)
}

/// Whether an order's provider is related to the operator.
pub(crate) fn is_related(tx: &mut Tx, deal: &Deal) -> Result<bool> {
    let provider = super::providers::own(tx, &deal.provider.login)?;
    Ok(tx.ties(Some(&provider.owner.login))?.is_related(&provider))
}

/// Saves the deal with its units, seeds, events, credits and notifications. A new order has a `placement`.
pub(crate) fn save(tx: &mut Tx, turn: &mut OrderTurn, placement: Option<&Placement>) -> Result<()> {
    let Changes { events, moves, units, mut delivered, seeds, message, reputation } =
        std::mem::take(&mut turn.changes);
    if events.is_empty() && units.is_empty() && message.is_none() {
        return Ok(());
    }
    turn.deal.version += 1;
    let deal = &turn.deal;
    let now = turn.now;
    match placement {
        Some(placement) => tx.add_deal(deal, placement)?,
        None => tx.save_deal(deal)?,
    }
    for unit in &units {
        tx.save_unit(deal, unit, delivered.take_if(|seq| *seq == unit.seq).is_some())?;
    }
    seeds.iter().try_for_each(|seed| tx.save_seed(seed))?;
    moves.into_iter().try_for_each(|moved| move_credits(tx, moved, None, now))?;
    if reputation {
        tx.touch_provider(deal.order.provider_id)?;
    }
    for (place, event) in (deal.counts.events - count(events.len()) + 1..).zip(&events) {
        tx.add_order_event(place, event)?;
        tell(tx, deal, event.actor_role, &event.kind, event.unit_id, now)?;
    }
    if let Some(message) = message {
        tx.add_message(deal.order.order_id, deal.counts.messages, &message)?;
        tell(tx, deal, message.author_role, "message", None, now)?;
    }
    Ok(())
}

pub(super) fn move_credits(tx: &mut Tx, moved: Move, once: Option<&str>, now: Time) -> Result<()> {
    let record = hotpod_ledger::append(&mut tx.lock_credits()?, timestamp(now), moved.transfer());
    Ok(tx.append_credits(&record.map_err(Failure::bug)?, once)?)
}

/// Notifies the parties other than the one who acted.
fn tell(tx: &mut Tx, deal: &Deal, by: Role, kind: &str, unit: Option<Id>, now: Time) -> Result<()> {
    let actor = deal.party(by).map(|party| &party.login);
    let mut told = vec![&deal.buyer.login, &deal.provider.login];
    told.retain(|account| Some(*account) != actor);
    told.dedup();
    if told.is_empty() {
        return Ok(());
    }
    let notice = Notice::of_order(kind, &deal.order, unit, timestamp(now)).map_err(Failure::bug)?;
    Ok(tx.tell(&notice, &told)?)
}
