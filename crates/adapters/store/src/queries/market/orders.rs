//! Orders, with their events and messages.

use diesel::dsl::{max, min};
use hotpod_market::event::Event;
use hotpod_market::order::{Deal, Message, Status};
use hotpod_market::provider::Provider;
use hotpod_market::{Id, Time};

use super::schema::{
    order_events as events, order_messages as messages, orders, provider_versions as versions,
    providers,
};
use super::{Window, id_of, key};
use crate::queries::prelude::*;

/// How an order was placed.
#[derive(Debug, Clone)]
pub struct Placement {
    pub idempotency_key: String,
    pub api_key: Option<Id>,
}

#[diesel::dsl::auto_type]
fn changing(deal: &Deal, state: String) -> _ {
    let disputed_at: Option<i64> = deal
        .dispute
        .filter(|_| deal.order.status == Status::Disputed)
        .map(|dispute| dispute.opened_at);
    let booked: i64 = deal.booked();
    let wake_after: Option<i64> = deal.wake_after();
    (
        orders::booked.eq(booked),
        orders::wake_after.eq(wake_after),
        orders::disputed_at.eq(disputed_at),
        orders::state.eq(state),
    )
}

impl Tx<'_> {
    pub fn deal(&mut self, id: Id) -> Result<Option<Deal>> {
        one!(self, orders::table.find(key(id)).select(orders::state))
    }

    /// With its provider, and that provider's version.
    pub fn deal_with_provider(&mut self, id: Id) -> Result<Option<(Deal, Provider, i64)>> {
        let found = orders::table
            .inner_join(providers::table.on(providers::account.eq(orders::provider)))
            .inner_join(versions::table.on(versions::provider.eq(providers::id)))
            .filter(orders::id.eq(key(id)))
            .select((orders::state, providers::state, versions::version));
        let row = query!(self, |c| found.get_result::<(String, String, i64)>(c).optional())?;
        row.map(|(deal, provider, version)| Ok((decode(deal)?, decode(provider)?, version)))
            .transpose()
    }

    /// The order that a buyer placed with this idempotency key.
    pub fn deal_placed_with(&mut self, buyer: &Login, once: &str) -> Result<Option<Deal>> {
        let placed = orders::buyer.eq(buyer.as_str()).and(orders::idempotency_key.eq(once));
        one!(self, orders::table.filter(placed).select(orders::state))
    }

    /// A number above that of every order of this second that has the same buyer or provider.
    fn next_order_number(&mut self, deal: &Deal) -> Result<i64> {
        let same_second = orders::table.filter(orders::requested_at.eq(deal.order.requested_at));
        let last = same_second.select(max(orders::number));
        let bought = last.filter(orders::buyer.eq(deal.buyer.login.as_str()));
        let sold = last.filter(orders::provider.eq(deal.provider.login.as_str()));
        let bought: Option<i64> = query!(self, |c| bought.get_result(c))?;
        let sold: Option<i64> = query!(self, |c| sold.get_result(c))?;
        Ok(bought.max(sold).unwrap_or(0) + 1)
    }

    pub fn add_deal(&mut self, deal: &Deal, placement: &Placement) -> Result<()> {
        let order = &deal.order;
        let row = (
            orders::id.eq(key(order.order_id)),
            orders::buyer.eq(deal.buyer.login.as_str()),
            orders::provider.eq(deal.provider.login.as_str()),
            orders::requested_at.eq(order.requested_at),
            orders::number.eq(self.next_order_number(deal)?),
            orders::idempotency_key.eq(&placement.idempotency_key),
            orders::api_key.eq(placement.api_key.map(|id| id.to_string())),
            orders::hold.eq(order.hold_units),
            orders::listing.eq(order.listing_id.to_string()),
            changing(deal, encode(deal)?),
        );
        execute!(self, insert_into(orders::table).values(row))
    }

    pub fn save_deal(&mut self, deal: &Deal) -> Result<()> {
        let row = orders::table.find(key(deal.order.order_id));
        let changes = changing(deal, encode(deal)?);
        execute!(self, update(row).set(changes))
    }

    /// An account's orders on one side, newest first. Those `before` one order are older than it.
    pub fn deals_of(
        &mut self,
        account: &Login,
        as_provider: bool,
        before: Option<Id>,
        limit: usize,
    ) -> Result<Vec<Deal>> {
        let place =
            |id: Id| orders::table.find(key(id)).select((orders::requested_at, orders::number));
        let (at, number): (i64, i64) = match before {
            Some(id) => query!(self, |c| place(id).get_result(c).optional())?.unwrap_or_default(),
            None => (i64::MAX, 0),
        };
        let older = orders::requested_at
            .le(at)
            .and(orders::requested_at.lt(at).or(orders::number.lt(number)));
        let page =
            orders::table.filter(older).order((orders::requested_at.desc(), orders::number.desc()));
        let page = page.limit(big(limit)).select(orders::state);
        if as_provider {
            all!(self, page.filter(orders::provider.eq(account.as_str())))
        } else {
            all!(self, page.filter(orders::buyer.eq(account.as_str())))
        }
    }

    /// The orders whose id starts with these eight hex digits. It reads every order's key.
    pub fn deals_starting(&mut self, digits: u32, limit: usize) -> Result<Vec<Deal>> {
        // A key has the id's last twelve digits first.
        let pattern = format!("________-____-{:04x}-{:04x}-%", digits >> 16, digits & 0xffff);
        let found = orders::table.filter(orders::id.like(pattern)).order(orders::id.desc());
        all!(self, found.limit(big(limit)).select(orders::state))
    }

    /// The longest disputed first.
    pub fn disputed_deals(&mut self, limit: usize) -> Result<Vec<Deal>> {
        let disputed =
            orders::table.filter(orders::disputed_at.is_not_null()).order(orders::disputed_at);
        all!(self, disputed.limit(big(limit)).select(orders::state))
    }

    /// The units that a listing took on after a time.
    pub fn booked_after(&mut self, provider: &Login, listing: Id, after: Time) -> Result<i64> {
        let recent = orders::table
            .filter(orders::provider.eq(provider.as_str()).and(orders::requested_at.gt(after)));
        let own =
            recent.filter(orders::listing.eq(listing.to_string())).select(super::total("booked"));
        query!(self, |c| own.get_result(c))
    }

    /// The credits that a key's orders held after a time.
    pub fn held_after(&mut self, buyer: &Login, api_key: Id, after: Time) -> Result<i64> {
        let recent = orders::table
            .filter(orders::buyer.eq(buyer.as_str()).and(orders::requested_at.gt(after)));
        let own =
            recent.filter(orders::api_key.eq(api_key.to_string())).select(super::total("hold"));
        query!(self, |c| own.get_result(c))
    }

    /// The longest overdue first.
    pub fn orders_due(&mut self, now: Time, limit: usize) -> Result<Vec<Id>> {
        let due = orders::table.filter(orders::wake_after.lt(now)).order(orders::wake_after);
        query!(self, |c| due.limit(big(limit)).select(orders::id).load::<String>(c))?
            .into_iter()
            .map(id_of)
            .collect()
    }

    /// Keeps an order whose waking failed from holding up the others.
    pub fn put_off_order(&mut self, id: Id, until: Time) -> Result<()> {
        let row = orders::table.find(key(id)).filter(orders::wake_after.lt(until));
        query!(self, |c| update(row).set(orders::wake_after.eq(until)).execute(c)).map(drop)
    }

    pub fn next_order_wake(&mut self) -> Result<Option<Time>> {
        let waiting = orders::table.filter(orders::wake_after.is_not_null());
        query!(self, |c| waiting.select(min(orders::wake_after)).get_result(c))
    }

    pub fn add_order_event(&mut self, place: i64, event: &Event) -> Result<()> {
        let row = (
            events::order_id.eq(key(event.order_id)),
            events::place.eq(place),
            events::state.eq(encode(event)?),
        );
        execute!(self, insert_into(events::table).values(row))
    }

    pub fn order_events(&mut self, order: Id, window: Window) -> Result<Vec<Event>> {
        let own = events::order_id
            .eq(key(order))
            .and(events::place.between(window.first(), window.last()));
        all!(self, events::table.filter(own).order(events::place).select(events::state))
    }

    pub fn add_message(&mut self, order: Id, place: i64, message: &Message) -> Result<()> {
        let row = (
            messages::order_id.eq(key(order)),
            messages::place.eq(place),
            messages::state.eq(encode(message)?),
        );
        execute!(self, insert_into(messages::table).values(row))
    }
}
