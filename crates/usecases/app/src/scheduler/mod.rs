//! The scheduler: it advances rounds at their deadlines and runs jobs. Any number may run at once.

mod jobs;
mod uptime;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use hotpod_primitives::{RoundRef, Span};
use hotpod_store::JobKind;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Mutex as AsyncMutex, Notify};
pub(crate) use uptime::outage_since;

use crate::{App, Result};

const ROUNDS_AT_ONCE: usize = 256;
/// The longest sleep, so that a clock that was set is noticed.
const LONGEST_SLEEP: Span = Span::seconds(5);
const AFTER_A_FAULT: Duration = Duration::from_secs(1);

type JobLock = AsyncMutex<()>;

#[derive(Default)]
pub struct State {
    /// A lock for each job that this process is running.
    running: Mutex<HashMap<(JobKind, String), Weak<JobLock>>>,
    /// One pass runs while at most one more waits.
    asked: AtomicBool,
    passing: AsyncMutex<()>,
    stopping: AtomicBool,
    /// This process has taken a unit whose files are to be checked.
    pub(crate) delivered: Notify,
}

/// What one pass did.
#[derive(Debug, Clone, Copy, Default, Serialize, schemars::JsonSchema)]
pub struct Pass {
    pub rounds: usize,
    pub jobs: usize,
    /// Units accepted, requests expired and reviews published.
    pub market: usize,
}

impl State {
    fn lock_of(&self, kind: JobKind, subject: &str) -> Arc<JobLock> {
        let mut running = self.running.lock();
        running.retain(|_, lock| lock.strong_count() > 0);
        let kept = running.entry((kind, subject.to_owned())).or_default();
        kept.upgrade().unwrap_or_else(|| {
            let lock = Arc::default();
            *kept = Arc::downgrade(&lock);
            lock
        })
    }
}

impl App {
    /// Does everything that is due, and whatever that makes due, before it returns.
    pub async fn pass(&self) -> Result<Pass> {
        let market = self.tick_until_done().await;
        let rest = self.rounds_pass().await?;
        // Checks can take minutes, so deadlines and the anchor come first.
        let anchored = self.anchor().await;
        self.check_units().await.and(anchored)?;
        Ok(Pass { market: market?, ..rest })
    }

    async fn tick_until_done(&self) -> Result<usize> {
        let mut done = 0;
        while let more @ 1.. = self.market_tick().await?.total() {
            done += more;
        }
        Ok(done)
    }

    async fn rounds_pass(&self) -> Result<Pass> {
        let mut pass = Pass::default();
        loop {
            let (rounds, fault) = self.advance_due().await?;
            let jobs = join_all(self.claim_jobs().await?.into_iter().map(|job| self.run_job(job)))
                .await
                .len();
            pass = Pass { rounds: pass.rounds + rounds, jobs: pass.jobs + jobs, market: 0 };
            if rounds + jobs == 0 {
                join_all(self.start_deliveries().await?).await;
                return fault.map(|()| pass);
            }
        }
    }

    /// A pass for callers without a secret, which moves no credits. However many ask, one runs and
    /// at most one waits.
    pub async fn coalesced_pass(&self) -> Result<Pass> {
        if self.scheduler.asked.swap(true, Ordering::SeqCst) {
            return Ok(Pass::default());
        }
        let app = self.clone();
        // Its own task, so that a caller who hangs up cannot leave `asked` set.
        let pass = tokio::spawn(async move {
            let _alone = app.scheduler.passing.lock().await;
            app.scheduler.asked.store(false, Ordering::SeqCst);
            app.rounds_pass().await
        });
        pass.await.map_err(crate::Failure::bug)?
    }

    /// Sleeps until the next deadline or signal, for ever. A slow job delays no deadline.
    pub async fn schedule(self) {
        tokio::join!(self.schedule_rounds(), self.schedule_market(), self.schedule_evidence());
    }

    async fn schedule_evidence(&self) {
        loop {
            self.start_evidence();
            let delivered = self.scheduler.delivered.notified();
            tokio::time::timeout(LONGEST_SLEEP.to_duration(), delivered).await.ok();
        }
    }

    /// Starts the checks on files and the anchoring that are due, and waits for neither.
    pub fn start_evidence(&self) {
        let one = self.clone();
        let other = self.clone();
        let log = |failure| tracing::error!(%failure, "checking or anchoring failed");
        tokio::spawn(async move { one.check_units().await.map_err(log) });
        tokio::spawn(async move { other.anchor().await.map_err(log) });
    }

    /// Its deadlines are set days ahead, so it needs no signal.
    async fn schedule_market(&self) {
        loop {
            let next = async {
                self.tick_until_done().await?;
                self.store.peek(crate::market::next_tick).await
            };
            let next = next
                .await
                .inspect_err(|failure| tracing::error!(%failure, "the market's tick failed"));
            let sleep =
                next.ok().flatten().map_or(LONGEST_SLEEP, |at| LONGEST_SLEEP.min(at - self.now()));
            tokio::time::sleep(sleep.to_duration()).await;
        }
    }

    async fn schedule_rounds(&self) {
        let mut signals = self.store.signals();
        loop {
            signals.mark_unchanged();
            match self.start_due().await {
                Ok(sleep) => {
                    drop(tokio::time::timeout(sleep.to_duration(), signals.changed()).await)
                }
                Err(failure) => {
                    tracing::error!(%failure, "a scheduler pass failed");
                    tokio::time::sleep(AFTER_A_FAULT).await;
                }
            }
        }
    }

    async fn start_due(&self) -> Result<Span> {
        let (_, fault) = self.advance_due().await?;
        for job in self.claim_jobs().await? {
            let app = self.clone();
            tokio::spawn(async move { app.run_job(job).await });
        }
        self.start_deliveries().await?;
        fault?;
        let next =
            self.store.peek(|tx| -> Result<_> { Ok([tx.next_wake()?, tx.next_job()?]) }).await?;
        Ok(next.into_iter().flatten().map(|at| at - self.now()).fold(LONGEST_SLEEP, Span::min))
    }

    /// How many rounds were advanced, and the first fault. One round's fault holds up no other.
    async fn advance_due(&self) -> Result<(usize, Result<()>)> {
        let now = self.now();
        let due: Vec<RoundRef> =
            self.store.peek(move |tx| tx.rounds_due(now, ROUNDS_AT_ONCE)).await?;
        let results = join_all(due.iter().map(|round| self.play(round, |_, _| Ok(())))).await;
        Ok((results.iter().flatten().count(), results.into_iter().collect()))
    }

    /// Ends the long polls, so that the server can stop.
    pub fn stop(&self) {
        self.scheduler.stopping.store(true, Ordering::SeqCst);
        self.store.wake();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.scheduler.stopping.load(Ordering::SeqCst)
    }
}
