//! Work that happens outside transactions. A job is queued with its cause, and may run twice.

use hotpod_primitives::keywords;

use super::prelude::*;
use crate::schema::jobs;

keywords! {
    pub enum JobKind {
        /// Open an announced round.
        Open = "open",
        /// Open a round's deposits.
        Deposits = "deposits",
        /// Seat a round's judges, once the draw's beacon is out.
        Draw = "draw",
        /// Open the winner's pull request on GitHub.
        Propose = "propose",
        /// Write a settled round's evidence files.
        Evidence = "evidence",
        /// Publish a settled round's pull requests and merge its winner.
        Merge = "merge",
        /// Remove a settled round's deposits, once no backup needs them.
        Sweep = "sweep",
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScheduledJob {
    pub kind: JobKind,
    pub subject: String,
    /// While it runs, when its claim runs out.
    pub run_at: Timestamp,
    pub attempts: i64,
    pub last_error: Option<String>,
}

fn from_row(
    (kind, subject, run_at, attempts, last_error): (String, String, i64, i64, Option<String>),
) -> Result<ScheduledJob> {
    Ok(ScheduledJob {
        kind: parse(kind)?,
        subject,
        run_at: Timestamp::from_millis(run_at),
        attempts,
        last_error,
    })
}

impl Tx<'_> {
    /// Queues a job, or moves the one that has this kind and subject.
    pub fn enqueue(&mut self, kind: JobKind, subject: &str, run_at: Timestamp) -> Result<()> {
        let when = (jobs::run_at.eq(run_at.millis()), jobs::attempts.eq(0));
        let row = (jobs::kind.eq(kind.as_str()), jobs::subject.eq(subject), when);
        self.signal();
        query!(self, |c| {
            insert_into(jobs::table)
                .values(row)
                .on_conflict((jobs::kind, jobs::subject))
                .do_update()
                .set(when)
                .execute(c)
        })
        .map(drop)
    }

    /// Soonest first.
    pub fn jobs_due(&mut self, until: Timestamp, limit: usize) -> Result<Vec<ScheduledJob>> {
        let due = jobs::table
            .filter(jobs::run_at.le(until.millis()))
            .order(jobs::run_at)
            .limit(big(limit));
        query!(self, |c| due.load(c))?.into_iter().map(from_row).collect()
    }

    /// The jobs of one kind for a pod's rounds.
    pub fn jobs_of(&mut self, kind: JobKind, project: &Slug) -> Result<Vec<ScheduledJob>> {
        let own = jobs::table
            .filter(jobs::kind.eq(kind.as_str()).and(jobs::subject.like(format!("{project}/%"))));
        query!(self, |c| own.load(c))?.into_iter().map(from_row).collect()
    }

    /// The jobs whose last run failed, the next to be tried first.
    pub fn failing_jobs(&mut self) -> Result<Vec<ScheduledJob>> {
        let failing = jobs::table.filter(jobs::last_error.is_not_null()).order(jobs::run_at);
        query!(self, |c| failing.load(c))?.into_iter().map(from_row).collect()
    }

    pub fn next_job(&mut self) -> Result<Option<Timestamp>> {
        let soonest = jobs::table.select(diesel::dsl::min(jobs::run_at));
        Ok(query!(self, |c| soonest.get_result::<Option<i64>>(c))?.map(Timestamp::from_millis))
    }

    /// Replaces a job with `next`, or removes it, unless someone else changed it first.
    pub fn swap_job(&mut self, job: &ScheduledJob, next: Option<&ScheduledJob>) -> Result<bool> {
        let unchanged = jobs::table
            .find((job.kind.as_str(), &job.subject))
            .filter(jobs::run_at.eq(job.run_at.millis()));
        let rows = match next {
            None => query!(self, |c| delete(unchanged).execute(c))?,
            Some(next) => {
                let changes = (
                    jobs::run_at.eq(next.run_at.millis()),
                    jobs::attempts.eq(next.attempts),
                    jobs::last_error.eq(&next.last_error),
                );
                query!(self, |c| update(unchanged).set(changes).execute(c))?
            }
        };
        Ok(rows == 1)
    }
}
