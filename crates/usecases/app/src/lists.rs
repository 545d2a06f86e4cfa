//! What the site's lists and tables show.

use std::collections::BTreeSet;

use hotpod_primitives::{Login, Slug};
use hotpod_rounds::{Round, view};
use hotpod_store::{Account, Viewer};
use hotpod_wire::access::Visibility;
use hotpod_wire::stats::SetupStats;

use crate::{App, Failure, Result, pods};

const SETUPS_LISTED: usize = 100;

impl App {
    /// Changes whenever any round's stage, terms or deadlines do.
    pub async fn board_version(&self) -> Result<i64> {
        Ok(self.store.peek(|tx| tx.board_version()).await?.cast_signed())
    }

    pub async fn ledger_length(&self) -> Result<u64> {
        Ok(self.store.peek(|tx| tx.ledger_head()).await?.length)
    }

    pub async fn pod_version(&self, slug: Slug) -> Result<i64> {
        self.store
            .peek(move |tx| tx.pod_version(&slug)?.ok_or_else(|| Failure::no_project(slug)))
            .await
    }

    /// The title and current round of each pod that a viewer can see, unless that round is closed.
    pub async fn live_rounds(&self, viewer: Viewer) -> Result<Vec<(String, Round)>> {
        Ok(self.store.scan(move |tx| tx.live_rounds_seen_by(&viewer)).await?)
    }

    /// Those of these pods that are public, and so have pages that anyone can be sent to.
    pub async fn public_among(&self, pods: BTreeSet<Slug>) -> Result<BTreeSet<Slug>> {
        let found = self.store.read(move |tx| {
            let mut public = BTreeSet::new();
            for slug in pods {
                if tx.project(&slug)?.is_some_and(|pod| {
                    pod.launched_at.is_some() && pod.visibility == Visibility::Public
                }) {
                    public.insert(slug);
                }
            }
            Ok(public)
        });
        found.await
    }

    pub async fn own_pods(&self, login: Login) -> Result<Vec<(Slug, Option<Round>)>> {
        Ok(self.store.peek(move |tx| tx.pods_of(&login)).await?)
    }

    pub async fn is_watching(&self, login: Login, slug: Slug) -> Result<bool> {
        self.store
            .peek(move |tx| Ok(tx.watched_by(&login)?.contains(&pods::launched(tx, &slug)?.slug)))
            .await
    }

    pub async fn leaders(&self, limit: usize) -> Result<Vec<(Login, i64)>> {
        Ok(self.store.scan(move |tx| tx.leaders(limit)).await?)
    }

    pub async fn unpaid_accounts(&self) -> Result<Vec<Account>> {
        Ok(self.store.peek(|tx| tx.unpaid_accounts()).await?)
    }

    pub async fn setup_stats(&self, skip: usize) -> Result<SetupStats> {
        let mut tally = view::SetupTally::new(skip..skip.saturating_add(SETUPS_LISTED));
        let stats = self.store.scan(move |tx| {
            tx.settled_setups(|round, settled_at, entry| tally.add(round, settled_at, entry))?;
            Ok(tally.finish())
        });
        stats.await
    }
}

/// Cuts a list that was asked for with one row more than `limit`, and says whether that row came.
pub(crate) fn has_more<T>(rows: &mut Vec<T>, limit: usize) -> bool {
    rows.drain(limit.min(rows.len())..).count() > 0
}
