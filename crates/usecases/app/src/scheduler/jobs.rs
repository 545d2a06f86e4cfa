//! Claiming and running jobs. A claim runs out, so the job of a server that died is run again.

use hotpod_primitives::{RoundRef, Span};
use hotpod_store::{Job, JobKind};

use crate::{App, Failure, Result};

const CLAIM: Span = Span::seconds(15);
const JOBS_AT_ONCE: usize = 64;
const LONGEST_BACKOFF: Span = Span::minutes(1);

impl App {
    pub(super) async fn claim_jobs(&self) -> Result<Vec<Job>> {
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
                let claim = Job { run_at: now + CLAIM, ..job.clone() };
                if tx.swap_job(&job, Some(&claim))? {
                    claimed.push(claim);
                }
            }
            Ok(claimed)
        });
        claimed.await
    }

    pub(super) async fn run_job(&self, job: Job) {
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

    /// Does a job's work and removes the job, or notes its failure and tries again later.
    pub(crate) async fn run_with<F: Future<Output = Result<()>>>(
        &self,
        job: Job,
        work: impl FnOnce(App, RoundRef) -> F,
    ) {
        let lock = self.scheduler.lock_of(job.kind, &job.subject);
        let _alone = lock.lock().await;
        let done = match job.subject.parse() {
            Ok(round) => work(self.clone(), round).await,
            Err(error) => Err(Failure::bug(error)),
        };
        let retry = done.err().map(|failure| {
            tracing::warn!(kind = %job.kind, subject = job.subject, %failure, "a job failed, and will be tried again");
            let backoff = (Span::seconds(1) * (1 << job.attempts.clamp(0, 10))).min(LONGEST_BACKOFF);
            Job { run_at: self.now() + backoff, attempts: job.attempts + 1, last_error: Some(failure.to_string()), ..job.clone() }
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
