//! Every provider's card, kept in memory. Each reading checks the database's version, and works
//! out again only the cards that changed or that have something falling out of their twelve months.

use std::collections::BTreeMap;
use std::sync::Arc;

use hotpod_market::admin::Ties;
use hotpod_market::answers::ProviderPage;
use hotpod_market::directory::{Card, Search};
use hotpod_market::provider::Provider;
use hotpod_market::reputation::{Rater, Standing, WINDOW};
use hotpod_market::{Refusal, Time};
use hotpod_primitives::{Login, Slug};
use hotpod_store::Tx;
use parking_lot::Mutex;

use crate::{App, Result};

/// Time alone changes a card once in this many seconds at most.
const STEP: Time = 60;

#[derive(Default)]
pub struct DirectoryCache {
    current: Mutex<Arc<Directory>>,
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub struct ListedProvider {
    pub provider: Provider,
    pub page: ProviderPage,
    holds_until: Time,
}

#[derive(Default)]
pub struct Directory {
    /// Another whenever anything in it may differ.
    pub edition: i64,
    version: i64,
    made_at: Time,
    entries: BTreeMap<Slug, Arc<ListedProvider>>,
}

impl ListedProvider {
    fn new(
        tx: &mut Tx,
        provider: Provider,
        ties: &Ties,
        raters: &BTreeMap<Login, Rater>,
        now: Time,
    ) -> Result<Self> {
        let owner = &provider.owner.login;
        let deals = tx.deals_of(owner, true, None, usize::MAX)?;
        let decided = tx.decided_since(owner, now - WINDOW)?;
        let standing = Standing::new(&provider, &deals, &decided, ties, raters, now);
        let mut card = Card::new(&provider, &standing, ties.is_related(&provider));
        if super::is_frozen(tx, owner)? {
            card.listings.clear();
            card.stats.price_from_units = None;
        }
        let Standing { reviews, reviews_not_listed, holds_until, .. } = standing;
        let page = ProviderPage { provider: card, reviews, reviews_not_listed };
        Ok(Self { provider, page, holds_until })
    }

    /// Without the rest of the directory, which a command would have to work out first.
    pub(super) fn alone(tx: &mut Tx, provider: Provider, now: Time) -> Result<Self> {
        let ties = tx.ties(None)?;
        let raters = raters(tx, &ties)?;
        Self::new(tx, provider, &ties, &raters, now)
    }

    /// With its inactive listings too.
    pub fn own_card(&self) -> Card {
        Card { listings: self.provider.listings.clone(), ..self.page.provider.clone() }
    }
}

impl Directory {
    /// By slug, listed or not.
    pub fn entries(&self) -> impl Iterator<Item = &ListedProvider> {
        self.entries.values().map(|entry| &**entry)
    }

    pub fn entry(&self, slug: &Slug) -> Option<&ListedProvider> {
        self.entries.get(slug).map(|entry| &**entry)
    }

    pub fn search(&self, search: &Search) -> Vec<&Card> {
        search.run(self.entries().map(|entry| &entry.page.provider))
    }

    pub fn page(&self, slug: &str) -> Result<&ProviderPage> {
        let entry = slug.parse().ok().and_then(|slug: Slug| self.entries.get(&slug));
        Ok(&entry.filter(|entry| entry.provider.listed).ok_or(Refusal::ProviderNotFound)?.page)
    }

    fn is_current(&self, version: i64, now: Time) -> bool {
        self.version >= version && (self.made_at..self.made_at + STEP).contains(&now)
    }

    fn renewed(&self, tx: &mut Tx, now: Time) -> Result<Self> {
        let made_at = if self.is_current(0, now) { self.made_at } else { now };
        let version = tx.directory_version()?;
        let mut entries = self.entries.clone();
        let aged =
            self.entries().filter(|entry| entry.holds_until < made_at || made_at < self.made_at);
        let mut stale = BTreeMap::from_iter(
            aged.map(|entry| (entry.provider.provider_id, entry.provider.clone())),
        );
        stale.extend(
            tx.providers_changed_since(self.version)?.into_iter().map(|one| (one.provider_id, one)),
        );
        if made_at != self.made_at {
            entries.values_mut().for_each(|entry| {
                Arc::make_mut(entry).page.provider.track_record.since = made_at - WINDOW
            });
        }
        let ties = tx.ties(None)?;
        let raters = raters(tx, &ties)?;
        for provider in stale.into_values() {
            let entry = ListedProvider::new(tx, provider, &ties, &raters, made_at)?;
            entries.insert(entry.provider.profile.slug.clone(), Arc::new(entry));
        }
        Ok(Self { edition: self.edition + 1, version, made_at, entries })
    }
}

fn raters(tx: &mut Tx, ties: &Ties) -> Result<BTreeMap<Login, Rater>> {
    let mut raters = BTreeMap::<_, Rater>::new();
    for ((buyer, provider, verdict), count) in tx.audited_rejects()? {
        if Rater::is_judged_on(&buyer, &super::providers::own(tx, &provider)?, ties) {
            raters.entry(buyer).or_default().count(verdict, count);
        }
    }
    Ok(raters)
}

impl App {
    pub async fn directory(&self) -> Result<Arc<Directory>> {
        let version = self.store.peek(|tx| tx.directory_version()).await?;
        let kept = || self.providers.current.lock().clone();
        if let Some(current) =
            Some(kept()).filter(|kept| kept.is_current(version, self.market_now()))
        {
            return Ok(current);
        }
        let _alone = self.providers.renewing.lock().await;
        let old = kept();
        let now = self.market_now();
        if old.is_current(version, now) {
            return Ok(old);
        }
        let renewed = Arc::new(self.store.scan(move |tx| old.renewed(tx, now)).await?);
        *self.providers.current.lock() = renewed.clone();
        Ok(renewed)
    }
}
