//! What a change to an order reads first, each in one statement: every other change waits for these.

use diesel::dsl::max;
use hotpod_market::admin::Trader;
use hotpod_market::order::Deal;
use hotpod_market::seed::Seed;
use hotpod_market::unit::Unit;
use hotpod_market::{Id, Time, credits};
use hotpod_wire::ledger::Asset;
use serde::Deserialize;

use super::key;
use super::schema::{duplicate_refusals as refusals, orders, providers, seeds, traders, units};
use crate::queries::events::inbox_of;
use crate::queries::prelude::*;
use crate::schema::balances;
use crate::tx::Inbox;

pub struct AroundPlacing {
    /// The order that has this idempotency key.
    pub earlier: Option<Deal>,
    pub buyer: Option<Trader>,
    pub available_units: i64,
    /// Above that of every order of this second that has its buyer or its provider.
    pub number: i64,
}

pub struct AroundDelivery {
    pub seed: Option<Seed>,
    /// As its provider lists it.
    pub latency_ms: Option<i64>,
    /// When its provider was refused for duplicates.
    pub refusals: Vec<Time>,
}

impl Tx<'_> {
    pub fn around_placing(
        &mut self,
        buyer: &Login,
        provider: Option<&Login>,
        once: &str,
        second: Time,
    ) -> Result<AroundPlacing> {
        struct Around;
        self.lock_log()?;
        let (holder, buyer) = (credits::available(buyer), buyer.as_str());
        let seller = provider.map_or("", Login::as_str);
        let placed = orders::buyer.eq(buyer).and(orders::idempotency_key.eq(once));
        let available = balances::table.find((Asset::Credits.as_str(), holder.as_str()));
        let last =
            orders::table.filter(orders::requested_at.eq(second)).select(max(orders::number));
        let all = diesel::select((
            orders::table.filter(placed).select(orders::state).single_value(),
            traders::table.find(buyer).select(traders::state).single_value(),
            available.select(balances::amount).single_value(),
            last.filter(orders::buyer.eq(buyer)).single_value(),
            last.filter(orders::provider.eq(seller)).single_value(),
            inbox_of!(seller),
        ));
        type Row = (Option<String>, Option<String>, Option<i64>, Option<i64>, Option<i64>, Inbox);
        let (earlier, trader, available, bought, sold, inbox): Row =
            read!(self, |c| all.prepared_as::<Around>().get_result(c))?;
        self.inboxes.extend(provider.map(|provider| (provider.clone(), inbox)));
        Ok(AroundPlacing {
            earlier: earlier.map(decode).transpose()?,
            buyer: trader.map(decode).transpose()?,
            available_units: available.unwrap_or(0),
            number: bought.max(sold).unwrap_or(0) + 1,
        })
    }

    /// An order, and its unit of that number. It also reads the parties' inboxes, for [`Self::tell`].
    pub fn around_turn(&mut self, id: Id, seq: i64) -> Result<Option<(Deal, Option<Unit>)>> {
        self.lock_log()?;
        let unit = units::table.filter(units::order_id.eq(orders::id).and(units::seq.eq(seq)));
        let all = orders::table.find(key(id)).select((
            orders::state,
            unit.select(units::state).single_value(),
            inbox_of!(orders::buyer),
            inbox_of!(orders::provider),
        ));
        let row: Option<(String, Option<String>, Inbox, Inbox)> =
            read!(self, |c| all.get_result(c).optional())?;
        let Some((deal, unit, buyers, providers)) = row else { return Ok(None) };
        let deal: Deal = decode(deal)?;
        self.inboxes.insert(deal.buyer.login.clone(), buyers);
        self.inboxes.insert(deal.provider.login.clone(), providers);
        Ok(Some((deal, unit.map(decode).transpose()?)))
    }

    pub fn around_delivery(&mut self, deal: &Deal, seed: Option<Id>) -> Result<AroundDelivery> {
        #[derive(Deserialize)]
        struct Listed {
            profile: Latency,
        }
        #[derive(Deserialize)]
        struct Latency {
            latency_ms: Option<i64>,
        }
        struct Around;
        let (order, account) = (key(deal.order.order_id), deal.provider.login.as_str());
        let seed =
            seeds::table.find(seed.map(key).unwrap_or_default()).filter(seeds::order_id.eq(order));
        let all = providers::table.filter(providers::account.eq(account)).select((
            providers::state,
            seed.select(seeds::state).single_value(),
            refusals::table.find(account).select(refusals::times).single_value(),
        ));
        let (provider, seed, times): (String, Option<String>, Option<String>) =
            read!(self, |c| all.prepared_as::<Around>().get_result(c))?;
        Ok(AroundDelivery {
            seed: seed.map(decode).transpose()?,
            latency_ms: decode::<Listed>(provider)?.profile.latency_ms,
            refusals: times.map(decode).transpose()?.unwrap_or_default(),
        })
    }
}
