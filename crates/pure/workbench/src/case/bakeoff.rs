//! A bake-off's steps. Its winner is then verified, reviewed and gated like any other change.

use super::{ActiveRun, Built};
use crate::bakeoff::{Bakeoff, ContestEntry, Sheet, weights};
use crate::{FailureKind, LedgerKind, Step};

/// How one of those steps came out.
#[derive(Debug, Clone)]
pub enum Contest {
    Entered(Vec<ContestEntry>),
    /// The same entries, with each one's failure.
    Screened(Vec<ContestEntry>),
    Judged(Vec<Sheet>),
}

impl ActiveRun<'_> {
    /// Where work on the ticket starts. A bake-off is held once.
    pub(super) fn first_step(&self) -> Step {
        let is_won = self.run.work.bakeoff.as_ref().is_some_and(|bakeoff| bakeoff.winner.is_some());
        if self.run.spec.bakeoff.is_empty() || is_won { Step::Implement } else { Step::Compete }
    }

    pub(super) fn contested(&mut self, contest: Contest) {
        match contest {
            Contest::Entered(entries) => self.entered(entries),
            Contest::Screened(entries) => {
                let mut bakeoff = Bakeoff { entries, ..Bakeoff::default() };
                let passing: Vec<_> = bakeoff.passing().map(|entry| entry.n).collect();
                if passing.len() > 1 {
                    self.run.work.bakeoff = Some(bakeoff);
                    return self.go(Step::Judge);
                }
                bakeoff.winner = passing.first().copied();
                self.settle(bakeoff, FailureKind::Verify, "no entry passed the ticket's commands");
            }
            Contest::Judged(sheets) => {
                let mut bakeoff = self.run.work.bakeoff.take().unwrap_or_default();
                let silence =
                    sheets.iter().map(|sheet| sheet.error.clone()).collect::<Option<Vec<_>>>();
                bakeoff.tally(sheets, &weights(&self.run.spec));
                match silence {
                    Some(why) => self.settle(
                        bakeoff,
                        FailureKind::ReviewRoute,
                        &format!("no judge gave scores ({})", why.join("; ")),
                    ),
                    None => self.settle(
                        bakeoff,
                        FailureKind::Unclassified,
                        "the judges disqualified every entry",
                    ),
                }
            }
        }
    }

    /// A question or a contradiction stops the run only if no entrant got past it.
    fn entered(&mut self, entries: Vec<ContestEntry>) {
        let bakeoff = Bakeoff { entries, ..Bakeoff::default() };
        let is_stopped = |entry: &&ContestEntry| {
            entry.reply.question.is_some() || entry.reply.contradiction.is_some()
        };
        let stopped = bakeoff.entries.iter().find(is_stopped);
        let work = &mut self.run.work;
        work.bakeoff = Some(bakeoff.clone());
        match stopped.zip(work.candidate) {
            _ if bakeoff.passing().next().is_some() => {
                self.run.reading.clear();
                self.go(Step::Screen);
            }
            Some((entry, head)) => {
                let size = work.size;
                let reply = entry.reply.clone();
                self.built(Built { head, size, reply, trouble: None, undone: None });
            }
            None => self.settle(bakeoff, FailureKind::NoCommits, "no entrant changed anything"),
        }
    }

    /// With no winner, the run fails.
    fn settle(&mut self, bakeoff: Bakeoff, kind: FailureKind, why: &str) {
        let summary = bakeoff.summary();
        let won =
            bakeoff.winning().map(|entry| format!("entry {} ({}) won", entry.n, entry.profile));
        self.run.work.bakeoff = Some(bakeoff);
        let Some(won) = won else { return self.fail(kind, format!("{why}: {summary}")) };
        self.ledger(LedgerKind::Note, format!("Bake-off: {won}. {summary}"));
        self.event("bakeoff", won);
        self.go(Step::Crown);
    }
}
