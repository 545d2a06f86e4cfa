//! Reading a round. What is the same for every reader is rendered once for each of its versions,
//! and every request asks the database for the version, so no answer is ever stale.

use std::sync::Arc;
use std::time::Duration;

use hotpod_primitives::RoundRef;
use hotpod_rounds::{Round, view};
use hotpod_store::{Agent, Tx};
use hotpod_wire::round::{PublicRound, RoundFacts, RoundStatus, RoundView};
use tokio::time::Instant;

use crate::settings::Scheduler;
use crate::{App, Cache, Failure, Json, Result};

/// With no scheduler in this process, nothing signals a deadline.
const UNPROMPTED_LOOK: Duration = Duration::from_millis(250);
pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A round at one version, with what every reader is shown of it.
struct Snapshot {
    round: Round,
    /// Whether its build deadline had passed, which changes the view and not the version.
    built: bool,
    facts: RoundFacts,
    public: Json<PublicRound>,
}

pub struct RoundCache(Cache<RoundRef, Arc<Snapshot>>);

impl Default for RoundCache {
    fn default() -> Self {
        Self(Cache::new(32))
    }
}

impl App {
    fn cached_round(&self, round: &RoundRef, version: i64) -> Option<Arc<Snapshot>> {
        let cached = self.rounds.0.current(round, version)?;
        (cached.built == view::is_built(&cached.round, self.now())).then_some(cached)
    }

    /// The round as `tx` sees it, from the cache or else put there.
    fn snapshot(&self, tx: &mut Tx, reference: &RoundRef) -> Result<Arc<Snapshot>> {
        let version = tx.round_version(reference)?.ok_or_else(|| Failure::no_round(reference))?;
        if let Some(cached) = self.cached_round(reference, version) {
            return Ok(cached);
        }
        let round = super::load(tx, reference)?;
        let built = view::is_built(&round, self.now());
        let facts = view::facts(&self.site, &round, tx.papers(reference)?, built);
        let entries = if built { tx.entries(reference)? } else { vec![] };
        let public = Json::of(&view::public_round(facts.clone(), &round, &entries))?;
        // The round and its facts each take about as much as the text.
        let bytes = size_of::<Snapshot>() + 3 * public.bytes();
        let snapshot = Arc::new(Snapshot { round, built, facts, public });
        self.rounds.0.keep(reference.clone(), version, snapshot.clone(), bytes);
        Ok(snapshot)
    }

    /// A round as one agent sees it.
    pub async fn round(&self, agent: &Agent, round: RoundRef) -> Result<RoundView> {
        let agent_id = agent.named.agent_id;
        let now = self.now();
        let reference = round.clone();
        let found = self.store.peek(move |tx| tx.version_and_entry(&reference, agent_id)).await?;
        let (version, entry) = found.ok_or_else(|| Failure::no_round(&round))?;
        let (snapshot, entry) = match self.cached_round(&round, version) {
            Some(snapshot) => (snapshot, entry),
            None => {
                let app = self.clone();
                let round = round.clone();
                let fresh = self.store.read(move |tx| -> Result<_> {
                    Ok((app.snapshot(tx, &round)?, tx.entry(&round, agent_id)?))
                });
                fresh.await?
            }
        };
        let feedback = match entry.as_ref().filter(|_| snapshot.round.status == RoundStatus::Closed)
        {
            Some(entry) => {
                let said = self.store.peek(move |tx| tx.remarks_on(&round, agent_id)).await?;
                Some(view::feedback(&self.site, &snapshot.round, entry, said))
            }
            None => None,
        };
        let mut yours = view::yours(
            &self.site,
            &snapshot.round,
            entry.as_ref(),
            feedback,
            agent.account.label.is_some(),
            now,
        );
        if entry.is_none() && snapshot.round.require_place_for(&agent.named).is_err() {
            yours.pending_actions.clear();
        }
        Ok(RoundView { facts: snapshot.facts.clone(), yours })
    }

    pub async fn public_round(&self, round: &RoundRef) -> Result<Json<PublicRound>> {
        self.public_round_at(round, RoundStatus::Upcoming, Duration::ZERO).await
    }

    /// Answers once the round is at or past `status`, or after `wait`.
    pub async fn public_round_at(
        &self,
        round: &RoundRef,
        status: RoundStatus,
        wait: Duration,
    ) -> Result<Json<PublicRound>> {
        let look = async || {
            let seen = self.current_round(round).await?;
            // An external scheduler may be minutes away, and whoever waits has a window to meet.
            if wait.is_zero()
                || seen.round.status == RoundStatus::Upcoming
                || !seen.round.is_due(self.now())
            {
                return Ok(seen);
            }
            self.play(round, |_, _| Ok(())).await?;
            self.current_round(round).await
        };
        let seen = self.poll(wait, look, |seen| seen.round.status >= status);
        Ok(seen.await?.public.clone())
    }

    /// Looks, and looks again after each signal, until it is `done` or the wait is over.
    pub(crate) async fn poll<T>(
        &self,
        wait: Duration,
        look: impl AsyncFn() -> Result<T>,
        done: impl Fn(&T) -> bool,
    ) -> Result<T> {
        if wait.is_zero() {
            return look().await;
        }
        let mut signals = self.store.signals();
        let until = Instant::now() + wait.min(LONGEST_WAIT);
        loop {
            let seen = look().await?;
            if done(&seen) || self.is_stopping() || Instant::now() >= until {
                return Ok(seen);
            }
            let next_look = if self.settings.scheduler == Scheduler::External {
                until.min(Instant::now() + UNPROMPTED_LOOK)
            } else {
                until
            };
            drop(tokio::time::timeout_at(next_look, signals.changed()).await);
        }
    }

    async fn current_round(&self, round: &RoundRef) -> Result<Arc<Snapshot>> {
        let reference = round.clone();
        let version = self.store.peek(move |tx| tx.round_version(&reference)).await?;
        let version = version.ok_or_else(|| Failure::no_round(round))?;
        if let Some(cached) = self.cached_round(round, version) {
            return Ok(cached);
        }
        let app = self.clone();
        let round = round.clone();
        self.store.read(move |tx| app.snapshot(tx, &round)).await
    }
}
