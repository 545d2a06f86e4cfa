//! Starting a run, on the ticket's current revision.

use super::{Case, Refusal};
use crate::config::Config;
use crate::{Limits, MINUTE_MS, Phase, Run, Status, Step, Work, count, scaled};

impl Case {
    /// `implementer` is the label of the command that is to build it.
    pub fn claim(
        &mut self,
        id: i64,
        config: &Config,
        implementer: Option<String>,
    ) -> Result<(), Refusal> {
        let ticket = &mut self.ticket;
        let now = self.log.now;
        let limits = Limits::of(config);
        if ticket.rank().is_none() {
            return Err(Refusal(format!("{} is not ready", ticket.key)));
        }
        let spec = ticket.current.spec.clone();
        let earlier = self.run.take();
        let mut work = earlier.as_ref().map(|run| run.work.clone()).unwrap_or_default();
        let resumes = std::mem::take(&mut ticket.resumes);
        let old_line =
            earlier.as_ref().map(|run| &run.spec.bakeoff).filter(|old| **old != spec.bakeoff);
        if let Some(entrants) = old_line {
            work.bakeoff = None;
            work.dropped_entries = work.dropped_entries.saturating_add(count(entrants.len()));
        }
        // The gate asks a person about a change of terms. Any earlier step starts over with them.
        let at_gate = matches!(work.resume_at, Some(Step::Integrate | Step::Answer));
        let has_changed = work.terms != spec.terms() || old_line.is_some();
        if !resumes || (has_changed && !at_gate) {
            work = Work { resume_at: None, approval: None, ..work };
        }
        // A run that goes on at the gate keeps its candidate, and does not check it from the start.
        let keeps_candidate = at_gate && resumes;
        let precheck =
            earlier.as_ref().filter(|_| keeps_candidate).and_then(|run| run.precheck.clone());
        let run = Run {
            id,
            ticket: ticket.id,
            key: ticket.key.clone(),
            attempt: earlier.as_ref().map_or(1, |run| run.attempt + 1),
            revision: ticket.current.revision,
            limits,
            implementer,
            branch: earlier.as_ref().and_then(|run| run.branch.clone()),
            phase: Phase::Claimed,
            step: Step::Prepare,
            started_ms: now,
            heartbeat_ms: now,
            strikes: 0,
            time_box_ms: spec
                .estimate_min
                .map(|minutes| scaled(i64::from(minutes) * MINUTE_MS, config.agents.budget_scale)),
            spent_ms: None,
            busy_since: None,
            max_rounds: if ticket.from_site { 0 } else { limits.rounds_for(work.size) },
            rounds: vec![],
            turn_count: 0,
            verify_failures: 0,
            gate_fixes: 0,
            precheck,
            stop: None,
            park_kind: None,
            asked_ms: None,
            ended_ms: None,
            outcome: None,
            outcome_reason: None,
            failure_kind: None,
            continued_by: None,
            handover: None,
            reading: vec![],
            main_branch: config.merge.branch.clone(),
            spec,
            work,
        };
        ticket.status = Status::InFlight;
        ticket.last_run = Some(id);
        ticket.active_run = Some(id);
        self.replaced = earlier.map(|run| Run { continued_by: Some(id), ..run });
        self.run = Some(run);
        self.newest(id)?.event("phase_change", Phase::Claimed.as_str());
        Ok(())
    }
}
