//! Takes a scout from turn to turn, each in a throwaway checkout of its base commit.

use std::collections::BTreeMap;

use hotpod_agents::{Ending, Reach};
use hotpod_primitives::ObjectId;
use hotpod_workbench::scout::{
    Cost, Heard, OPEN, Offer, Post, Revises, Said, Scout, ScoutPhase, Task, TaskMode, prompt,
};
use hotpod_workbench::{Role, count, duration};
use hotpod_workbench_store::Among;
use parking_lot::Mutex;

use super::{change_scout, offer};
use crate::engine::{Brief, Control, Errand};
use crate::sweep::unless_ended;
use crate::{Failure, Result, Workspace, now};

const STOPPED: &str = "the workbench stopped while the scout was running";
const LARGEST_CITED_BYTES: u64 = 64 << 20;

fn base(scout: &Scout) -> Result<ObjectId> {
    scout
        .base_sha
        .as_ref()
        .and_then(|sha| sha.parse().ok())
        .ok_or(Failure::Broken("the scout has no base".into()))
}

impl Workspace {
    /// Each open scout's id and whether it has started, oldest first.
    fn open_scouts(&self) -> Result<Vec<(i64, bool)>> {
        self.read(|tx| {
            let open = tx.among::<Scout>(Among { tag: Some(OPEN), ..Among::default() })?;
            Ok(open
                .iter()
                .rev()
                .map(|one| (one.item.id, one.item.heartbeat_ms.is_some()))
                .collect())
        })
    }

    /// Refused unless it is still running. Gives it as it is afterwards.
    fn advance<T: Send + 'static>(
        &self,
        id: i64,
        act: impl FnOnce(&mut Scout, i64) -> T + Send + 'static,
    ) -> Result<(Scout, T)> {
        self.write(move |tx, _| {
            change_scout(tx, id, |_, scout| {
                scout.require_running()?;
                scout.heartbeat_ms = Some(now());
                let answer = act(scout, now());
                Ok((scout.clone(), answer))
            })
        })
    }

    /// Those that the store has as running, and no thread has: the last process left them.
    pub(crate) fn fail_lost_scouts(&self) -> Result<()> {
        for &(id, is_running) in self.open_scouts()?.iter() {
            if is_running && !self.project.errands.has(Errand::Scout(id)) {
                unless_ended(self.advance(id, |scout, now| scout.fail(STOPPED, now)).map(drop))?;
            }
        }
        Ok(())
    }

    pub(crate) fn beat_scouts(&self) -> Result<()> {
        let open = self.open_scouts()?;
        let mut running = open
            .iter()
            .filter(|(id, is_running)| *is_running && self.project.errands.has(Errand::Scout(*id)));
        running.try_for_each(|(id, _)| unless_ended(self.advance(*id, |_, _| {}).map(drop)))
    }

    pub(crate) fn start_scouts(&self) -> Result<()> {
        for &(id, _) in self
            .open_scouts()?
            .iter()
            .filter(|(id, _)| !self.project.errands.has(Errand::Scout(*id)))
        {
            let Some(duty) = self.take_duty(Errand::Scout(id)) else { break };
            duty.spawn(move |duty| unless_ended(duty.workspace.sit(id, &duty.control)))?;
        }
        Ok(())
    }

    /// One pass, or one answer.
    fn sit(&self, id: i64, control: &Control) -> Result<()> {
        let main = self.main();
        let scout = self.write(move |tx, config| {
            change_scout(tx, id, |_, scout| {
                match main {
                    Ok(main) => scout.start(
                        main.to_string(),
                        &config.report.host_label,
                        config.agents.budget_scale,
                        now(),
                    )?,
                    Err(why) if scout.is_open() => scout.fail(&why.to_string(), now()),
                    Err(_) => {}
                }
                Ok(scout.clone())
            })
        })?;
        let why = match self.investigate(scout, control) {
            Ok(()) => STOPPED.into(),
            Err(failure) => self.secrets().redact(&failure.to_string()),
        };
        // This is refused if the scout has ended as it should.
        self.advance(id, move |scout, now| scout.fail(&why, now)).map(drop)
    }

    /// Returns once the scout has ended, or has been interrupted.
    fn investigate(&self, mut scout: Scout, control: &Control) -> Result<()> {
        let mut offer = self.read(|tx| offer::of(tx, &scout, &self.project.pulls))?;
        while scout.is_open() {
            if scout.phase == ScoutPhase::Swarming {
                self.swarm(&scout)?;
                scout = self.advance(scout.id, Scout::end_wave)?.0;
                continue;
            }
            offer.prior = self.read(|tx| offer::prior(tx, &scout, &offer.subject))?;
            let Some(next) = self.lead(&scout, &offer, control)? else { break };
            scout = next;
        }
        Ok(())
    }

    fn lead(&self, scout: &Scout, offer: &Offer, control: &Control) -> Result<Option<Scout>> {
        let room = scout.room(now());
        let Some((heard, cost)) =
            self.hear(scout, None, &prompt::for_lead(scout, offer, room), control)?
        else {
            return Ok(None);
        };
        if scout.phase == ScoutPhase::Answering {
            return Ok(Some(
                self.advance(scout.id, move |scout, now| scout.answered(heard, cost, now))?.0,
            ));
        }
        let mut heard = match heard {
            Heard::Said(answer) => Said::read(&answer, offer)
                .map_or_else(|why| Heard::Failed(why.to_string()), Heard::Said),
            Heard::Failed(words) => Heard::Failed(hotpod_workbench::scout::reason_in(&words)),
            Heard::OutOfTime => Heard::OutOfTime,
        };
        if let Heard::Said(Said::Report { report, .. }) = &mut heard {
            let base = base(scout)?;
            let mut counted = BTreeMap::new();
            report.verify(|path| {
                *counted.entry(path.to_owned()).or_insert_with(|| self.lines_of(base, path))
            });
        }
        let ticket = self
            .read(|tx| Ok(offer.revises.as_ref().map(|key| tx.ticket_named(key)).transpose()?))?
            .flatten();
        let revises =
            ticket.map(|ticket| Revises { revision: ticket.current.revision, ticket: ticket.key });
        Ok(Some(
            self.advance(scout.id, move |scout, now| scout.led(heard, cost, room, revises, now))?.0,
        ))
    }

    fn lines_of(&self, commit: ObjectId, path: &str) -> Option<u32> {
        let content = self.repository.file(commit, path, LARGEST_CITED_BYTES).ok()??;
        Some(count(content.split_inclusive(|byte| *byte == b'\n').count()))
    }

    /// Runs the wave's tasks, `swarm` at a time.
    fn swarm(&self, scout: &Scout) -> Result<()> {
        let queued = Mutex::new(scout.tasks.iter().filter(|task| task.ended_ms.is_none()));
        let next = || queued.lock().next().filter(|_| !self.project.is_halting());
        let helper = || std::iter::from_fn(next).try_for_each(|task| self.help(scout, task.id));
        hotpod_process::together((0..scout.swarm).map(|_| helper)).map(drop)
    }

    fn help(&self, scout: &Scout, task: i64) -> Result<()> {
        // It is in the table before it is running, so that no stop can miss it.
        let duty = self.take_duty(Errand::Task(scout.id, task));
        let begun = self.advance(scout.id, move |scout, now| scout.begin_task(task, now))?.1;
        let Some((duty, begun)) = duty.zip(begun) else { return Ok(()) };
        match self.hear(scout, Some(&begun), &prompt::for_helper(scout, &begun), &duty.control)? {
            Some((heard, cost)) => self
                .advance(scout.id, move |scout, now| scout.end_task(task, heard, cost, now))
                .map(drop),
            None => Ok(()),
        }
    }

    /// A helper's turn at `task`, or else the lead's. `None` if it was interrupted.
    fn hear(
        &self,
        scout: &Scout,
        task: Option<&Task>,
        prompt: &str,
        control: &Control,
    ) -> Result<Option<(Heard<String>, Cost)>> {
        let (post, name) =
            if task.is_some() { (Post::Helper, &scout.helper) } else { (Post::Lead, &scout.lead) };
        let (route, command) = match post
            .seat(&self.config, name, &self.project.shared.client)
            .map_err(Failure::from)
            .and_then(|seat| Ok(self.fill(&seat)?))
        {
            Ok(filled) => filled,
            Err(why) => {
                return Ok(Some((
                    Heard::Failed(format!("could not launch: {why}")),
                    Cost::default(),
                )));
            }
        };
        let checkout = self.throwaway(base(scout)?)?;
        let time_ms = task.map_or(scout.lead_time_ms(now()), |_| scout.deadline_ms - now());
        let brief = Brief {
            variables: vec![
                ("WORKBENCH_ROLE", task.map_or(prompt::role(scout), |_| "help").into()),
                ("WORKBENCH_SCOUT", scout.id.to_string()),
                ("WORKBENCH_TASK", task.map(|task| task.id.to_string()).unwrap_or_default()),
            ],
            prompt,
            folder: &checkout.dir,
            mounts: checkout.mounts.clone(),
            time: duration(time_ms.max(1)),
            builds: task.is_some_and(|task| task.errand.mode == TaskMode::Run),
            reach: Reach::Public,
        };
        let Some(spoken) = self.speak(&command, brief, control)? else { return Ok(None) };
        let turn = spoken.turn(Role::Review, route);
        let tokens = turn
            .input_tokens
            .zip(turn.output_tokens)
            .map(|(read, written)| read.saturating_add(written));
        let heard = match (&spoken.end, spoken.trouble()) {
            (Ending::Stopped, _) => return Ok(None),
            (Ending::TimedOut, _) => Heard::OutOfTime,
            (_, None) => Heard::Said(spoken.answer),
            (_, Some(trouble)) => {
                self.project.seats.doubt(&command);
                Heard::Failed(format!("{}\n{trouble}", spoken.answer))
            }
        };
        Ok(Some((heard, Cost { tokens, cost_usd: turn.cost_usd })))
    }
}
