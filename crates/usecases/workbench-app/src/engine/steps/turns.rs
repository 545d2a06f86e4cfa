//! Gives a seat its turn in a run, falls back if its command is down, and records what was said.

use std::path::Path;

use hotpod_agents::{Ending, Secrets};
use hotpod_sandbox::Mount;
use hotpod_workbench::config::{Seat, label, model};
use hotpod_workbench::{
    Done, FailureKind, MINUTE_MS, Revision, Role, Route, Step, duration, prompt,
};
use hotpod_workbench_store::Among;

use super::Worker;
use crate::engine::{Brief, Spoken};
use crate::{Failure, Result, now};

/// For a title or an answer, which the time box does not stop.
const ASIDE_MS: i64 = 10 * MINUTE_MS;

/// How a seat's turn went.
pub(super) enum Turned {
    /// With the model that spoke.
    Spoke(Box<Spoken>, Option<String>),
    /// The step has its result already.
    Over(Done),
    /// No command can fill the seat.
    Vacant(String),
}

impl Worker<'_> {
    pub(super) fn claimed_body(&self) -> Result<String> {
        let run = &self.orders.run;
        let tag = self.orders.run.revision.to_string();
        let among = Among { ticket: Some(run.ticket), tag: Some(&tag), ..Among::default() };
        let revision = self.workspace.read(|tx| Ok(tx.among::<Revision>(among)?))?.pop();
        Ok(revision
            .ok_or_else(|| Failure::Broken("the claimed revision is not in the store".into()))?
            .item
            .body)
    }

    pub(super) fn turn(
        &self,
        role: Role,
        folder: &Path,
        mounts: Vec<Mount>,
        diff: &str,
        given: &mut Secrets,
    ) -> Result<Turned> {
        let run = &self.orders.run;
        let prompt = prompt::of(self.orders, &self.claimed_body()?, diff);
        let time_ms = if matches!(run.step, Step::Title | Step::Answer) {
            ASIDE_MS
        } else {
            run.agent_time_left(now())
        };
        self.turn_in(
            &self.workspace.seat(role, run.profile()),
            role,
            &prompt,
            (folder, mounts),
            time_ms,
            given,
        )
    }

    /// A turn that fails has its command probed again. If that fails too, the fallback takes the turn.
    /// `given` gains the credentials of each command that ran.
    pub(super) fn turn_in(
        &self,
        seat: &Seat,
        role: Role,
        prompt: &str,
        (folder, mounts): (&Path, Vec<Mount>),
        time_ms: i64,
        given: &mut Secrets,
    ) -> Result<Turned> {
        let workspace = self.workspace;
        let until = now().saturating_add(time_ms);
        let name = if self.orders.run.step == Step::Judge { "judge" } else { role.as_str() };
        let mut filled = workspace.fill(seat);
        loop {
            let (route, command) = match filled {
                Ok(filled) => filled,
                Err(why) => return Ok(Turned::Vacant(why.to_string())),
            };

            let builds = matches!(role, Role::Implement | Role::Trim);
            let brief = Brief {
                prompt,
                builds,
                ..self.brief(name, folder, mounts.clone(), duration(until - now()))
            };
            let Some(spoken) = workspace.speak(&command, brief, self.control)? else {
                return Ok(Turned::Over(Done::Interrupted));
            };
            given.extend(&spoken.credentials);
            self.record(&spoken, role, route)?;
            match spoken.end {
                Ending::Stopped => return Ok(Turned::Over(Done::Interrupted)),
                Ending::TimedOut => {
                    return Ok(Turned::Over(Done::Failed(FailureKind::Budget, String::new())));
                }
                Ending::Finished => {}
                _ => workspace.project.seats.doubt(&command),
            }
            filled = workspace.fill(seat);
            if spoken.end == Ending::Finished
                || filled.as_ref().is_ok_and(|(next, _)| *next <= route)
            {
                return Ok(Turned::Spoke(
                    spoken.into(),
                    model(&command).map(String::from).or(label(&command)),
                ));
            }
        }
    }

    fn record(&self, spoken: &Spoken, role: Role, route: Route) -> Result<()> {
        let turn = spoken.turn(role, route);
        let folder = self.workspace.project.dir.join("turns");
        hotpod_durable::create_dir(&folder)?;
        let file = tempfile::NamedTempFile::new_in(&folder)?;
        std::fs::write(&file, serde_json::json!(spoken.transcript).to_string())?;
        self.workspace.change_run(self.orders.run.id, move |active_run| {
            active_run.run.turn_count += 1;
            if let Some(cost_usd) = turn.cost_usd {
                *active_run.run.work.cost_usd.get_or_insert_default() += cost_usd;
            }
            if role == Role::Implement {
                active_run.run.implementer.clone_from(&turn.label);
            }
            let id = active_run.record(turn).id;
            Ok(file
                .persist(folder.join(format!("{id}.json")))
                .map(drop)
                .map_err(|failed| failed.error)?)
        })
    }
}
