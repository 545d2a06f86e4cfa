//! The loop: it claims tickets, and gives each run a thread that takes it from step to step.

mod confined;
mod control;
mod drafts;
mod errands;
mod remote;
mod seats;
mod settle;
mod steps;
mod witness;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

pub use confined::{Brief, Spoken};
pub use control::Control;
pub(crate) use errands::{Errand, Errands};
use hotpod_workbench::PullState;
use hotpod_workbench::answers::status::admission;
use hotpod_workbench::config::label;
use hotpod_workbench::records::Hold;
use hotpod_workbench::{
    Admission, Approve, Done, FailureKind, Lane, Orders, ParkKind, Push, Refusal, Role, Run, Step,
    Ticket, count,
};
pub use seats::Seats;
pub(crate) use settle::{after_merge, release_dependants};
use steps::Worker;

use crate::failure::NoAgent;
use crate::repository::Worktree;
use crate::sweep::unless_ended;
use crate::workspace::{change, ticket_of_run};
use crate::{Failure, Project, Result, Workspace, report};

/// The loop also looks this often unasked, as a probe's pause may be over or a file mended.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How far down the queue it looks for a ticket whose seats are up.
const LOOKED_AT: i64 = 100;
/// How many questions about pull requests are answered at once.
const MOST_ANSWERS: u32 = 4;

impl Project {
    pub(crate) fn keep_claiming(self: Arc<Self>) {
        while !self.shared.draining.load(Ordering::SeqCst) {
            // A project that cannot be opened says so in every answer.
            let claimed = self.workspace().ok().and_then(|workspace| {
                report("an errand could not start", workspace.start_errands());
                report("a pull request could not go on", workspace.approve_by_setting());
                report("a ticket could not start", workspace.claim_next())
            });
            if claimed != Some(true) {
                self.sleep(LOOK_EVERY);
            }
        }
    }
}

impl Workspace {
    /// The label of the ticket's implementer, once every seat that it needs has passed a probe.
    fn staff(&self, ticket: &Ticket) -> Result<Option<String>, NoAgent> {
        let profile = ticket.current.spec.implementer.as_deref();
        if let Some(name) =
            profile.filter(|name| !self.config.agents.implementer_profiles.contains_key(*name))
        {
            return Err(NoAgent::NoProfile {
                ticket: ticket.key.to_string(),
                profile: name.into(),
            });
        }
        let (_, implementer) = self.fill(&self.seat(Role::Implement, profile))?;
        self.fill(&self.seat(Role::Review, None))?;
        self.fill(&self.seat(Role::Adjudicate, None))?;
        Ok(label(&implementer))
    }

    /// Sends on the pull requests that wait for an approval which the project no longer asks for.
    fn approve_by_setting(&self) -> Result<()> {
        let settings = &self.config.merge;
        if settings.approve == Approve::Human || self.admission()?.0 == Admission::Disabled {
            return Ok(());
        }
        for run in self.read(|tx| Ok(tx.open_runs()?))? {
            let is_with_team = settings.push == Push::Branch && run.published_at().is_some();
            let is_draft =
                run.work.pull.as_ref().is_some_and(|pull| pull.state == PullState::Draft);
            let needs_person = is_with_team || is_draft || run.work.needs_person;
            if run.is_parked_on(ParkKind::PullRequest) && !needs_person {
                unless_ended(self.write(move |tx, config| {
                    let ticket = ticket_of_run(tx, run.id)?;
                    change(tx, config, ticket, |_, case| {
                        Ok(case.newest(run.id)?.approve_by_setting()?)
                    })
                }))?;
            }
        }
        Ok(())
    }

    fn has_room(&self, lane: Lane) -> bool {
        let room = match lane {
            Lane::Worker => self.config.r#loop.workers,
            // A second merge would only have to run its checks again after the first.
            Lane::Merge => 1,
            Lane::Answer => MOST_ANSWERS,
        };
        let controls = self.project.controls.lock();
        count(controls.values().filter(|control| control.lane() == lane).count()) < room
    }

    /// The tickets that can start, in order, each with its newest run.
    fn queue(&self) -> Result<Vec<(Ticket, Option<Run>)>> {
        self.read(|tx| {
            let mut queue = Vec::new();
            for ticket in tx.queue(LOOKED_AT)? {
                let last = tx.last_run(&ticket)?;
                queue.push((ticket, last));
            }
            Ok(queue)
        })
    }

    /// Starts one ticket, if it can. Gives whether there may be more to start.
    fn claim_next(&self) -> Result<bool> {
        if self.admission()?.0 != Admission::Enabled {
            return Ok(false);
        }
        let queue = self.queue()?;
        let busy: Vec<_> = self.project.controls.lock().keys().copied().collect();
        let mut for_workers = Vec::new();
        for (ticket, last) in queue.iter().filter(|(ticket, _)| !busy.contains(&ticket.id)) {
            match last.as_ref().map(|run| (ticket.lane(run), run)) {
                None | Some((Lane::Worker, _)) => for_workers.push(ticket),
                Some((lane, run)) if self.has_room(lane) => {
                    return self.start_run(ticket, run.implementer.clone(), lane);
                }
                Some(_) => {}
            }
        }
        if !self.has_room(Lane::Worker) {
            return Ok(false);
        }
        let mut outage = None;
        let mut staffed = None;
        for ticket in for_workers {
            match self.staff(ticket) {
                Ok(implementer) => {
                    staffed = Some((ticket, implementer));
                    break;
                }
                Err(why) => outage = outage.or(Some(why.to_string())),
            }
        }
        self.project.seats.set_outage(outage);
        let Some((ticket, implementer)) = staffed else { return Ok(false) };
        // Checking an agent takes time, in which the queue or the configuration may have changed.
        if self.queue()? != queue || self.project.config()? != self.config {
            return Ok(true);
        }
        self.start_run(ticket, implementer, Lane::Worker)
    }

    /// Claims a ticket, and gives its run a thread. Gives whether there may be more to start.
    fn start_run(&self, ticket: &Ticket, implementer: Option<String>, lane: Lane) -> Result<bool> {
        if self.project.shared.draining.load(Ordering::SeqCst) {
            return Ok(false);
        }
        let run = match self.claim(ticket, implementer) {
            Err(Failure::Refused(_)) => return Ok(true),
            claimed => claimed?,
        };
        let ticket = ticket.id;
        let control = self.take_control(ticket, run);
        control.move_to(lane);
        let workspace = self.clone();
        let work = move || {
            report("a run was left to the sweep", workspace.work(run, &control));
            workspace.give_up_control(ticket);
        };
        let spawned = std::thread::Builder::new().name(format!("run-{run}")).spawn(work);
        spawned.inspect_err(|_| self.give_up_control(ticket))?;
        Ok(true)
    }

    /// Refused if the project is held, or the ticket is no longer as it was seen.
    pub(crate) fn claim(&self, seen: &Ticket, implementer: Option<String>) -> Result<i64> {
        let id = seen.id;
        let revision = seen.current.revision;
        self.write(move |tx, config| {
            let is_open = admission(tx.newest::<Hold>()?.as_ref()) == Admission::Enabled;
            let ticket =
                tx.ticket(id)?.filter(|ticket| is_open && ticket.current.revision == revision);
            let ticket = ticket.ok_or(Refusal("it cannot be claimed now".into()))?;
            let run = tx.next_run_id()?;
            change(tx, config, ticket, |_, case| {
                Ok(case.claim(run, config, implementer).map(|()| run)?)
            })
        })
    }

    /// One transaction ends a step and opens the next, before that step's side effects.
    fn next_step(&self, run: i64, done: Option<Done>) -> Result<Option<Orders>> {
        let is_halting = self.project.shared.halting.load(Ordering::SeqCst);
        let orders = self.change_run(run, move |active_run| {
            active_run.run.branch = Some(active_run.run.branch_name());
            done.into_iter().for_each(|done| active_run.finish(done));
            if is_halting && active_run.run.is_live() && active_run.run.step != Step::Land {
                active_run.recover(false);
            }
            Ok(active_run.run.is_live().then(|| active_run.begin()).flatten())
        });
        orders.or_else(
            |failure| if matches!(failure, Failure::Refused(_)) { Ok(None) } else { Err(failure) },
        )
    }

    fn work(&self, run: i64, control: &Control) -> Result<()> {
        let mut done = None;
        let mut used = None;
        while let Some(orders) = control.between_steps(|| self.next_step(run, done.take()))? {
            let step = orders.run.step;
            if step.lane() == Lane::Worker && !matches!(step, Step::Prepare | Step::Title) {
                // A merge that needs an agent's fix must not hold up the merges behind it.
                control.move_to(Lane::Worker);
                self.project.wake();
            }
            let worktree = used.get_or_insert_with(|| Worktree::of(self, &orders.run));
            let performed =
                Worker { workspace: self, control, worktree, orders: &orders }.perform();
            done = Some(performed.unwrap_or_else(|why| {
                Done::Failed(FailureKind::Infra, self.secrets().redact(&why.to_string()))
            }));
        }
        used.map_or(Ok(()), |worktree| worktree.tidy())
    }
}
