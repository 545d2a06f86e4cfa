//! Reading orders.

use hotpod_market::answers::{
    Can, OrderPage, Orders, ProviderName, Seeds, StoredManifest, UnitCheck, View,
};
use hotpod_market::event::Event;
use hotpod_market::manifest::File;
use hotpod_market::order::{Deal, Message, Role};
use hotpod_market::seed::Seed;
use hotpod_market::{Id, Refusal};
use hotpod_store::{Tx, Window};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::checks::results;
use super::save::{is_related, load, provider_of};
use super::{PAGE, Who, has_more};
use crate::{App, Failure, Result};

/// All that a reader's view of an order depends on. While it is the same, so is the view.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sight {
    pub role: Role,
    pub can: Can,
    /// The order's plus its provider's, which covers the provider's name and ties. Both only rise.
    pub version: i64,
}

pub(crate) fn role_of(who: &Who, deal: &Deal) -> Result<Role> {
    if who.robot().is_some() {
        return Ok(Refusal::Forbidden.unless(who.may_see(deal)).map(|()| Role::Provider)?);
    }
    let side = who.account().ok().and_then(|account| deal.side_of(account));
    Ok(side.or(who.is_admin().then_some(Role::Admin)).ok_or(Refusal::Forbidden)?)
}

pub(crate) fn as_provider(tx: &mut Tx, who: &Who, id: Id) -> Result<Deal> {
    let deal = load(tx, id)?;
    Refusal::Forbidden.unless(deal.is(Role::Provider, who.account()?) && who.may_see(&deal))?;
    Ok(deal)
}

impl App {
    /// A few rows are read at once. Thousands take tens of megabytes, so those readings take turns.
    async fn read_order<T: Send + 'static>(
        &self,
        id: Id,
        window: Window,
        read: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let counts = self.store.peek(move |tx| load(tx, id)).await?.counts;
        match counts.events.max(counts.seeds).max(counts.messages).min(window.limit.into()) {
            ..=32 => self.store.read(read).await,
            33..=1000 => self.store.scan(read).await,
            _ => {
                let _turn = self.reading_large_order.lock().await;
                self.store.scan(read).await
            }
        }
    }

    pub async fn orders(&self, who: &Who, as_provider: bool, before: Option<Id>) -> Result<Orders> {
        let (account, who) = (who.account()?.clone(), who.clone());
        let read = move |tx: &mut Tx| -> Result<_> {
            let (mut deals, mut before) = (vec![], before);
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
        let has_more = has_more(&mut deals);
        Ok(Orders { orders: deals.into_iter().map(|deal| deal.order).collect(), has_more })
    }

    pub async fn order_sight(&self, who: &Who, id: Id) -> Result<Sight> {
        let (who, now) = (who.clone(), self.market_now());
        self.store
            .peek(move |tx| {
                let deal = load(tx, id)?;
                let role = role_of(&who, &deal)?;
                let can = Can::new(&deal, role, false, now);
                Ok(Sight {
                    role,
                    can,
                    version: deal.version + tx.provider_version(deal.order.provider_id)?,
                })
            })
            .await
    }

    pub async fn order_page(&self, who: &Who, id: Id, window: Window) -> Result<OrderPage> {
        let who = who.clone();
        self.read_order(id, window, move |tx| {
            let deal = load(tx, id)?;
            let (role, provider) =
                (role_of(&who, &deal)?, ProviderName::of(&provider_of(tx, &deal)?));
            let units = tx.units(id, window)?;
            Ok(OrderPage {
                role,
                provider,
                results: results(tx, &deal, role, &units)?,
                units,
                counts: deal.counts,
                order: deal.order,
            })
        })
        .await
    }

    /// `window` cuts each list by its own numbering.
    pub async fn order_view(&self, who: &Who, id: Id, window: Window) -> Result<View> {
        #[derive(Deserialize)]
        struct Listed {
            files: Vec<File>,
        }
        let (who, now) = (who.clone(), self.market_now());
        self.read_order(id, window, move |tx| {
            let deal = load(tx, id)?;
            let (role, related) = (role_of(&who, &deal)?, is_related(tx, &deal)?);
            let (units, mut manifests, mut checks) = (tx.units(id, window)?, vec![], vec![]);
            for (unit, (canonical, rows)) in units.iter().zip(tx.manifests(id, window)?) {
                let (unit_id, seq, manifest_sha256) =
                    (unit.unit_id, unit.seq, unit.manifest_sha256);
                let Listed { files } = serde_json::from_str(&canonical).map_err(Failure::bug)?;
                let manifest = RawValue::from_string(canonical).map_err(Failure::bug)?;
                manifests.push(StoredManifest { unit_id, seq, manifest_sha256, manifest, files });
                checks.extend(rows.into_iter().map(|check| UnitCheck { unit_id, seq, check }));
            }
            Ok(View {
                role,
                provider: ProviderName::of(&provider_of(tx, &deal)?),
                related_to_latent: related,
                counts: deal.counts,
                head: deal.head,
                results: results(tx, &deal, role, &units)?,
                units,
                seeds: tx.seeds(id, window)?,
                manifests,
                checks,
                events: tx.order_events(id, window)?,
                messages: tx.messages(id, window)?,
                reviews: deal.reviews_for(role),
                can: Can::new(&deal, role, related, now),
                buyer: deal.buyer.login,
                order: deal.order,
            })
        })
        .await
    }

    pub async fn order_events(&self, who: &Who, id: Id, window: Window) -> Result<Vec<Event>> {
        self.of_order(who, id, move |tx| Ok(tx.order_events(id, window)?)).await
    }

    pub async fn order_messages(&self, who: &Who, id: Id, window: Window) -> Result<Vec<Message>> {
        self.of_order(who, id, move |tx| Ok(tx.messages(id, window)?)).await
    }

    pub async fn first_undecided(&self, who: &Who, id: Id) -> Result<Option<i64>> {
        self.of_order(who, id, move |tx| Ok(tx.first_undecided_unit(id)?.map(|unit| unit.seq)))
            .await
    }

    /// Reads for one who may see the order.
    async fn of_order<T: Send + 'static>(
        &self,
        who: &Who,
        id: Id,
        read: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let who = who.clone();
        self.store.scan(move |tx| role_of(&who, &load(tx, id)?).and_then(|_| read(tx))).await
    }

    pub async fn order_seeds(&self, who: &Who, id: Id, window: Window) -> Result<Seeds> {
        let (who, now) = (who.clone(), self.market_now());
        self.read_order(id, window, move |tx| {
            let (deal, open) = (as_provider(tx, &who, id)?, tx.open_seeds(id, now)?);
            let room = if deal.may_record().is_ok() { deal.seed_room(open) } else { 0 };
            Ok(Seeds {
                seeds: tx.seeds(id, window)?,
                open,
                delivered: deal.counts.delivered,
                room,
                now,
            })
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
