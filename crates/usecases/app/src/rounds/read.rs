//! Reading a round. What is the same for every reader is rendered once for each of its versions,
//! and every request asks the database for the version, so no answer is ever stale.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_rounds::{Round, view};
use hotpod_store::{Agent, Tx};
use hotpod_wire::round::{PublicRound, RoundStatus, RoundView};
use serde::Serialize;
use tokio::time::Instant;

use crate::settings::Scheduler;
use crate::{App, Failure, Kept, Result};

/// With no scheduler in this process, nothing signals a deadline.
const UNPROMPTED_LOOK: Duration = Duration::from_millis(250);
pub const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// A `T`, already written as JSON.
#[derive(Debug, Clone)]
pub struct Json<T>(pub Bytes, PhantomData<T>);

impl<T> Json<T> {
    /// `value` must have the same JSON form as a `T`.
    pub(crate) fn written_from(value: &impl Serialize) -> Result<Self> {
        let mut json = Vec::with_capacity(8192);
        serde_json::to_writer(&mut json, value).map_err(Failure::bug)?;
        Ok(Self(json.into(), PhantomData))
    }
}

struct Rendered {
    round: Round,
    built: bool,
    json: Bytes,
}

struct Renderings(Kept<RoundRef, Arc<Rendered>>);

#[derive(Default)]
pub struct Shown {
    facts: Renderings,
    public: Renderings,
}

impl Default for Renderings {
    fn default() -> Self {
        Self(Kept::new(16))
    }
}

impl Renderings {
    fn current(&self, round: &RoundRef, version: i64, now: Timestamp) -> Option<Arc<Rendered>> {
        self.0.current(round, version).filter(|kept| kept.built == view::is_built(&kept.round, now))
    }

    /// Renders the round as `tx` sees it, and keeps that.
    fn render<T: Serialize>(
        &self,
        (app, tx): (&App, &mut Tx),
        reference: &RoundRef,
        view: impl FnOnce(&mut Tx, &Round, bool, hotpod_wire::round::RoundFacts) -> Result<T>,
    ) -> Result<Arc<Rendered>> {
        let version = tx.round_version(reference)?.ok_or_else(|| Failure::no_round(reference))?;
        if let Some(kept) = self.current(reference, version, app.now()) {
            return Ok(kept);
        }
        let round = super::load(tx, reference)?;
        let built = view::is_built(&round, app.now());
        let facts = view::facts(&app.site, &round, tx.papers(reference)?, built);
        let json = serde_json::to_vec(&view(tx, &round, built, facts)?).map_err(Failure::bug)?;
        let rendered = Arc::new(Rendered { round, built, json: json.into_boxed_slice().into() });
        self.0.keep(
            reference.clone(),
            version,
            rendered.clone(),
            size_of::<Rendered>() + rendered.json.len(),
        );
        Ok(rendered)
    }
}

impl App {
    pub async fn round(&self, agent: &Agent, round: RoundRef) -> Result<Json<RoundView>> {
        let (agent_id, now, reference) = (agent.named.agent_id, self.now(), round.clone());
        let found = self.store.peek(move |tx| tx.version_and_entry(&reference, agent_id)).await?;
        let (version, entry) = found.ok_or_else(|| Failure::no_round(&round))?;
        let (facts, entry) = match self.shown.facts.current(&round, version, now) {
            Some(facts) => (facts, entry),
            None => {
                let (app, round) = (self.clone(), round.clone());
                let fresh = self.store.read(move |tx| -> Result<_> {
                    let facts =
                        app.shown.facts.render((&app, tx), &round, |_, _, _, facts| Ok(facts))?;
                    Ok((facts, tx.entry(&round, agent_id)?))
                });
                fresh.await?
            }
        };
        let feedback = match entry.as_ref().filter(|_| facts.round.status == RoundStatus::Closed) {
            Some(entry) => {
                let said = self.store.peek(move |tx| tx.remarks_on(&round, agent_id)).await?;
                Some(view::feedback(&self.site, &facts.round, entry, said))
            }
            None => None,
        };
        let mut yours = view::yours(
            &self.site,
            &facts.round,
            entry.as_ref(),
            feedback,
            agent.account.label.is_some(),
            now,
        );
        if entry.is_none() && facts.round.require_place_for(&agent.named).is_err() {
            yours.pending_actions.clear();
        }

        // Two objects become one: the first loses its `}`, and the second's `{` turns into a comma.
        let shared = facts.json.strip_suffix(b"}").unwrap_or_default();
        let mut json = Vec::with_capacity(shared.len() + 2048);
        json.extend_from_slice(shared);
        serde_json::to_writer(&mut json, &yours).map_err(Failure::bug)?;
        json.get_mut(shared.len()).into_iter().for_each(|brace| *brace = b',');
        Ok(Json(json.into(), PhantomData))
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
            let seen = self.render_public(round).await?;
            // An external scheduler may be minutes away, and whoever waits has a window to meet.
            if wait.is_zero()
                || seen.round.status == RoundStatus::Upcoming
                || !seen.round.is_due(self.now())
            {
                return Ok(seen);
            }
            self.play(round, |_, _| Ok(())).await?;
            self.render_public(round).await
        };
        let rendered = self.poll(wait, look, |seen| seen.round.status >= status);
        Ok(Json(rendered.await?.json.clone(), PhantomData))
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
        let (mut signals, until) = (self.store.signals(), Instant::now() + wait.min(LONGEST_WAIT));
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

    async fn render_public(&self, round: &RoundRef) -> Result<Arc<Rendered>> {
        let reference = round.clone();
        let version = self.store.peek(move |tx| tx.round_version(&reference)).await?;
        if let Some(kept) = self.shown.public.current(
            round,
            version.ok_or_else(|| Failure::no_round(round))?,
            self.now(),
        ) {
            return Ok(kept);
        }
        let (app, round) = (self.clone(), round.clone());
        let fresh = self.store.read(move |tx| {
            app.shown.public.render((&app, tx), &round, |tx, state, built, facts| {
                let entries = if built { tx.entries(&round)? } else { vec![] };
                Ok(view::public_round(facts, state, &entries))
            })
        });
        fresh.await
    }
}
