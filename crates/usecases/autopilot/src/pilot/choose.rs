//! Which job the pilot takes next.

use std::collections::BTreeSet;

use hotpod_primitives::{RoundRef, Span};
use hotpod_wire::actions::Action;
use hotpod_wire::round::RoundStatus;
use hotpod_wire::runs::{Asked, RunKind};

use super::Pilot;
use crate::journal::{Assignment, Stage};
use crate::{Follow, Result, now};

impl Pilot<'_> {
    /// Whether what the inbox told of is still to be done.
    fn is_owed(&self, kind: RunKind, round: &RoundRef) -> Result<bool> {
        let owed = match kind {
            RunKind::Judge => self.autopilot.site.actions().map(|owed| {
                owed.items
                    .iter()
                    .any(|item| item.action == Action::Judge && item.round.as_ref() == Some(round))
            }),
            _ => self.autopilot.site.round(round).map(|view| {
                // A round has no step for an agent outside its closed field, or for a named judge.
                view.facts.summary.status == RoundStatus::Open
                    && view.yours.your_entry.is_none()
                    && !view.yours.pending_actions.is_empty()
            }),
        };
        Ok(owed.or_else(|error| if error.status() == Some(404) { Ok(false) } else { Err(error) })?)
    }

    /// The inbox tells only of rounds that open after a watch begins. This finds one that is open then.
    pub(super) fn look_at_new_pods(&mut self, asked: &Asked) -> Result {
        let watched: BTreeSet<_> = asked.watched.iter().cloned().collect();
        if watched == self.journal.watched
            || !matches!(self.options.follow, Follow::All | Follow::Enter)
        {
            return Ok(());
        }
        for pod in &watched - &self.journal.watched {
            let rounds = match self.autopilot.site.project(&pod) {
                Err(error) if error.status() == Some(404) => continue,
                project => project?.rounds,
            };
            for round in rounds.iter().filter(|round| round.status == RoundStatus::Open) {
                let reference = RoundRef::new(pod.clone(), round.round);
                self.journal.want(RunKind::Enter, &reference, round.timeline.build_deadline);
            }
        }
        self.journal.watched = watched;
        self.journal.save(&self.dir)
    }

    /// The job with the nearest deadline, saved as about to be claimed.
    pub(super) fn next(&mut self, asked: &Asked) -> Result<Option<Assignment>> {
        if self.tickets.map(|tickets| tickets.0.admits()).transpose()? == Some(false) {
            return Ok(None);
        }
        let requested = asked.requests.iter().cloned().map(Assignment::from);
        let is_new =
            |job: &Assignment| self.journal.jobs.iter().all(|known| known.name != job.name);
        let heard = self.journal.jobs.iter().filter(|job| job.stage == Stage::Waiting).cloned();
        let mut waiting: Vec<_> = requested.filter(is_new).chain(heard).collect();
        waiting.sort_by_key(|job| job.deadline);
        for job in waiting {
            if let (None, Some(round)) = (job.request, &job.round) {
                let same = |kind, other: &Option<RoundRef>| (kind, other) == (job.kind, &job.round);
                let covered = asked.ordered.contains(&round.project)
                    || asked.requests.iter().any(|request| same(request.kind, &request.round))
                    || self
                        .journal
                        .jobs
                        .iter()
                        .any(|other| other.request.is_some() && same(other.kind, &other.round));
                if covered || job.deadline <= now() || !self.is_owed(job.kind, round)? {
                    self.set(&Assignment { stage: Stage::Closed, ..job })?;
                    continue;
                }
            }
            if self.journal.started_since(now() - Span::days(1)) >= self.options.max_runs {
                self.say_once(format!(
                    "{} waits: --max-runs allows {} runs a day.",
                    job.name, self.options.max_runs
                ));
                return Ok(None);
            }
            if self.tickets.map(|tickets| tickets.claim(&job, &self.options)).transpose()?
                == Some(false)
            {
                continue;
            }
            let job = Assignment { stage: Stage::Claiming, ..job };
            return self.set(&job).map(|()| Some(job));
        }
        Ok(None)
    }
}
