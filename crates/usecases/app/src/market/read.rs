//! Reading orders.

use std::sync::Arc;

use hotpod_market::answers::{
    Can, OrderPage, Orders, ProviderName, Seeds, StoredManifest, UnitCheck, View,
};
use hotpod_market::event::Event;
use hotpod_market::manifest::File;
use hotpod_market::order::{Counts, Deal, Role};
use hotpod_market::provider::Provider;
use hotpod_market::seed::Seed;
use hotpod_market::unit::Unit;
use hotpod_market::{Id, Refusal};
use hotpod_store::{Lists, OrderRows, Tx, Window};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::checks::results;
use super::save::load;
use super::{PAGE, Who};
use crate::lists::has_more;
use crate::{App, Failure, Result};

/// An order that a reader may see. While its `role`, `can` and `version` are the same, so is the view.
#[derive(Debug, Clone)]
pub struct OrderAccess {
    pub role: Role,
    pub can: Can,
    /// The order's plus its provider's, which covers the provider's name and ties. Both only rise.
    pub version: i64,
    pub counts: Counts,
    order: Id,
    provider: Arc<Provider>,
}

/// So many rows of a list are read at once.
const FEW: i64 = 32;

impl OrderAccess {
    fn longest_list(&self) -> i64 {
        self.counts.events.max(self.counts.seeds).max(self.counts.messages)
    }

    /// A small order is made anew for each of its few readers, so that thousands of such orders
    /// push nothing dearer out of memory.
    pub fn is_worth_keeping(&self) -> bool {
        self.longest_list() > FEW
    }
}

pub(crate) fn role_of(who: &Who, deal: &Deal) -> Result<Role> {
    if who.robot().is_some() {
        return if who.may_see(deal) { Ok(Role::Provider) } else { Err(Refusal::Forbidden.into()) };
    }
    let side = who.account().ok().and_then(|account| deal.side_of(account));
    Ok(side.or(who.is_admin().then_some(Role::Admin)).ok_or(Refusal::Forbidden)?)
}

pub(crate) fn as_provider(tx: &mut Tx, who: &Who, id: Id) -> Result<Deal> {
    let deal = load(tx, id)?;
    if !deal.is(Role::Provider, who.account()?) || !who.may_see(&deal) {
        return Err(Refusal::Forbidden.into());
    }
    Ok(deal)
}

impl App {
    /// Thousands of rows take tens of megabytes, so those readings take turns.
    async fn read_order<T: Send + 'static>(
        &self,
        order_access: &OrderAccess,
        lists: Lists,
        read: impl FnOnce(&mut Tx, &OrderAccess, OrderRows) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let limit = lists.units.limit.max(lists.seeds.limit).max(lists.messages.limit);
        let rows = order_access.longest_list().min(limit.into());
        let order_access = order_access.clone();
        let read = move |tx: &mut Tx| {
            let rows = tx.order_rows(order_access.order, lists)?.ok_or(Refusal::OrderNotFound)?;
            read(tx, &order_access, rows)
        };
        if rows <= FEW {
            return self.store.read(read).await;
        }
        let _turn = if rows > 1000 { Some(self.reading_large_order.lock().await) } else { None };
        self.store.scan(read).await
    }

    pub async fn orders(&self, who: &Who, as_provider: bool, before: Option<Id>) -> Result<Orders> {
        let account = who.account()?.clone();
        let who = who.clone();
        let read = move |tx: &mut Tx| -> Result<_> {
            let mut deals = vec![];
            let mut before = before;
            loop {
                let page = tx.deals_of(&account, as_provider, before, PAGE + 1)?;
                before = page.get(PAGE).map(|last| last.order.order_id);
                deals.extend(page.into_iter().filter(|deal| who.may_see(deal)));
                if before.is_none() || deals.len() > PAGE {
                    return Ok(deals);
                }
            }
        };
        let mut deals = self.store.peek(read).await?;
        let has_more = has_more(&mut deals, PAGE);
        Ok(Orders { orders: deals.into_iter().map(|deal| deal.order).collect(), has_more })
    }

    pub async fn order_access(&self, who: &Who, order: Id) -> Result<OrderAccess> {
        let found = self.store.peek(move |tx| tx.deal_with_provider(order)).await?;
        let (deal, provider, provider_version) = found.ok_or(Refusal::OrderNotFound)?;
        let role = role_of(who, &deal)?;
        let version = deal.version + provider_version;
        let can = Can::new(&deal, role, false, self.market_now());
        Ok(OrderAccess {
            role,
            can,
            version,
            counts: deal.counts,
            order,
            provider: provider.into(),
        })
    }

    pub async fn order_page(&self, order_access: &OrderAccess, units: Window) -> Result<OrderPage> {
        let lists = Lists { units, ..Lists::NONE };
        self.read_order(order_access, lists, |tx, order_access, OrderRows { deal, units, .. }| {
            Ok(OrderPage {
                role: order_access.role,
                provider: ProviderName::of(&order_access.provider),
                results: results(tx, &deal, order_access.role, &units)?,
                units,
                counts: deal.counts,
                order: deal.order,
            })
        })
        .await
    }

    /// It leaves out a manifest whose unit it does not list.
    pub async fn order_view(&self, order_access: &OrderAccess, lists: Lists) -> Result<View> {
        #[derive(Deserialize)]
        struct Listed {
            files: Vec<File>,
        }
        let now = self.market_now();
        self.read_order(order_access, lists, move |tx, OrderAccess { role, provider, .. }, rows| {
            let OrderRows { deal, units, manifests: stored, seeds, events, messages } = rows;
            let related = tx.ties(Some(&provider.owner.login))?.is_related(provider);
            let mut manifests = vec![];
            let mut checks = vec![];
            for (seq, canonical, rows) in stored {
                let place = units.binary_search_by_key(&seq, |unit| unit.seq).ok();
                let Some(unit @ &Unit { unit_id, manifest_sha256, .. }) =
                    place.and_then(|at| units.get(at))
                else {
                    continue;
                };
                let Listed { files } = serde_json::from_str(&canonical).map_err(Failure::bug)?;
                let manifest = RawValue::from_string(canonical).map_err(Failure::bug)?;
                manifests.push(StoredManifest { unit_id, seq, manifest_sha256, manifest, files });
                checks.extend(rows.into_iter().map(|check| UnitCheck {
                    unit_id,
                    seq,
                    check: unit.current(check),
                }));
            }
            Ok(View {
                role: *role,
                provider: ProviderName::of(provider),
                provider_listed: provider.listed,
                related_to_latent: related,
                counts: deal.counts,
                head: deal.head,
                results: results(tx, &deal, *role, &units)?,
                units,
                seeds,
                manifests,
                checks,
                events,
                messages,
                reviews: deal.reviews_for(*role),
                can: Can::new(&deal, *role, related, now),
                buyer: deal.buyer.login,
                order: deal.order,
            })
        })
        .await
    }

    pub async fn order_events(
        &self,
        &OrderAccess { order, .. }: &OrderAccess,
        window: Window,
    ) -> Result<Vec<Event>> {
        Ok(self.store.scan(move |tx| tx.order_events(order, window)).await?)
    }

    /// The number of the first undecided unit after one, or else of the first of all.
    pub async fn next_undecided(
        &self,
        &OrderAccess { order, .. }: &OrderAccess,
        after: i64,
    ) -> Result<Option<i64>> {
        let find = move |tx: &mut Tx| match tx.next_undecided_unit(order, after)? {
            None if after > 0 => tx.next_undecided_unit(order, 0),
            later => Ok(later),
        };
        Ok(self.store.scan(find).await?.map(|unit| unit.seq))
    }

    pub async fn order_seeds(
        &self,
        who: &Who,
        order_access: &OrderAccess,
        seeds: Window,
    ) -> Result<Seeds> {
        let id = order_access.order;
        let now = self.market_now();
        if order_access.provider.owner.login != *who.account()? {
            return Err(Refusal::Forbidden.into());
        }
        let lists = Lists { seeds, ..Lists::NONE };
        self.read_order(order_access, lists, move |tx, _, OrderRows { deal, seeds, .. }| {
            let open = tx.open_seeds(id, now)?;
            let room = if deal.may_record().is_ok() { deal.seed_room(open) } else { 0 };
            Ok(Seeds { seeds, open, delivered: deal.counts.delivered, room, now })
        })
        .await
    }

    /// One seed, for its card.
    pub async fn order_seed(&self, who: &Who, id: Id, seed: Id) -> Result<Seed> {
        let who = who.clone();
        self.store
            .read(move |tx| {
                role_of(&who, &load(tx, id)?)?;
                Ok(tx.seed(id, seed)?.ok_or(Refusal::SeedNotFound)?)
            })
            .await
    }
}
