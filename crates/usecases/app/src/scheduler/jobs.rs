//! Claiming and running jobs. A server renews its claim while a job runs, so only the job of one that
//! died is run again.

use std::time::Duration;

use hotpod_primitives::{RoundRef, Span};
use hotpod_store::{JobKind, ScheduledJob};
use tokio::sync::Notify;

use crate::{App, Failure, Result};

const CLAIM: Span = Span::seconds(15);
/// A claim is renewed once less than this is left of it.
const RENEW_BEFORE: Span = Span::seconds(10);
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A job that has run for this long is shown with those that fail.
const HANGING: Span = Span::minutes(1);
const JOBS_AT_ONCE: usize = 64;
const LONGEST_BACKOFF: Span = Span::minutes(1);

impl App {
    pub(super) async fn claim_jobs(&self) -> Result<Vec<ScheduledJob>> {
        let now = self.now();
        let mut due = self.store.peek(move |tx| tx.jobs_due(now, JOBS_AT_ONCE)).await?;
        if due.is_empty() {
            return Ok(due);
        }
        // One order for every claimer, against deadlock.
        due.sort_by(|a, b| (a.kind, &a.subject).cmp(&(b.kind, &b.subject)));
        let claimed = self.store.write(move |tx| {
            let mut claimed = Vec::new();
            for job in due {
                let claim = ScheduledJob { run_at: now + CLAIM, ..job.clone() };
                if tx.swap_job(&job, Some(&claim))? {
                    claimed.push(claim);
                }
            }
            Ok(claimed)
        });
        claimed.await
    }

    pub(super) async fn run_job(&self, job: ScheduledJob) {
        let kind = job.kind;
        let work = |app: App, round| async move {
            match kind {
                JobKind::Open => app.open_announced(&round).await,
                JobKind::Deposits => app.open_deposits(&round).await,
                JobKind::Draw => app.draw_seats(round).await,
                JobKind::Propose => app.propose_winner(round).await,
                JobKind::Evidence => app.write_evidence(round).await,
                JobKind::Sweep => app.drop_deposits(round).await,
                JobKind::Merge => app.merge_winner(&round).await,
            }
        };
        self.run_with(job, work).await;
    }

    /// Renews a job's claim until its work has `ended`. Gives the job as it was last saved.
    async fn keep_claim(&self, mut job: ScheduledJob, ended: &Notify) -> ScheduledJob {
        let started = self.now();
        while tokio::time::timeout(LOOK_EVERY, ended.notified()).await.is_err() {
            let now = self.now();
            if job.run_at - now >= RENEW_BEFORE {
                continue;
            }
            let mut renewed = ScheduledJob { run_at: now + CLAIM, ..job.clone() };
            if now - started >= HANGING {
                renewed.last_error.get_or_insert(format!("it has been running since {started}"));
            }
            let held = job.clone();
            let next = renewed.clone();
            match self.store.write(move |tx| tx.swap_job(&held, Some(&next))).await {
                Ok(true) => job = renewed,
                // It was queued anew, or another run has it.
                Ok(false) => break,
                Err(error) => tracing::warn!(%error, "a job's claim was not renewed"),
            }
        }
        job
    }

    /// Does a job's work and removes the job, or notes its failure and tries again later.
    pub(crate) async fn run_with<F: Future<Output = Result<()>>>(
        &self,
        job: ScheduledJob,
        work: impl FnOnce(App, RoundRef) -> F,
    ) {
        let lock = self.scheduler.lock_of(job.kind, &job.subject);
        let round = job.subject.parse();
        let ended = Notify::new();
        let working = async {
            let _alone = lock.lock().await;
            let done = match round {
                Ok(round) => work(self.clone(), round).await,
                Err(error) => Err(Failure::bug(error)),
            };
            ended.notify_one();
            done
        };
        let (done, job) = tokio::join!(working, self.keep_claim(job, &ended));
        let retry = done.err().map(|failure| {
            tracing::warn!(kind = %job.kind, subject = job.subject, %failure, "a job failed, and will be tried again");
            let backoff = (Span::seconds(1) * (1 << job.attempts.clamp(0, 10))).min(LONGEST_BACKOFF);
            ScheduledJob { run_at: self.now() + backoff, attempts: job.attempts + 1, last_error: Some(failure.to_string()), ..job.clone() }
        });
        let noted = self.store.write(move |tx| {
            if retry.is_some() {
                tx.signal();
            }
            tx.swap_job(&job, retry.as_ref())
        });
        if let Err(error) = noted.await {
            tracing::warn!(%error, "a job's end was not noted, so it will run again");
        }
    }
}
