//! The loop: it claims tickets, and gives each run a thread that takes it from step to step.

mod confined;
mod control;
mod errands;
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
use hotpod_workbench::answers::status::admission;
use hotpod_workbench::config::label;
use hotpod_workbench::records::Hold;
use hotpod_workbench::{Admission, Done, FailureKind, Orders, Refusal, Role, Step, Ticket};
pub use seats::Seats;
pub(crate) use settle::{after_merge, release_dependants};
use steps::Worker;

use crate::desk::change;
use crate::repository::Worktree;
use crate::{Desk, Failure, Project, Result, report};

/// The loop also looks this often unasked, as a probe's pause may be over or a file mended.
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// How far down the queue it looks for a ticket whose seats are up.
const LOOKED_AT: i64 = 100;

impl Project {
    pub(crate) fn keep_claiming(self: Arc<Self>) {
        while !self.shared.draining.load(Ordering::SeqCst) {
            // A project that cannot be opened says so in every answer.
            let claimed = self.desk().ok().and_then(|desk| {
                report("an errand could not start", desk.start_errands());
                report("a claim failed", desk.claim_next())
            });
            if claimed != Some(true) {
                self.sleep(LOOK_EVERY);
            }
        }
    }
}

impl Desk {
    /// The label of the ticket's implementer, once every seat that it needs has passed a probe.
    fn staff(&self, ticket: &Ticket) -> Result<Option<String>, String> {
        let profile = ticket.current.spec.implementer.as_deref();
        if let Some(name) =
            profile.filter(|name| !self.config.agents.implementer_profiles.contains_key(*name))
        {
            return Err(format!(
                "{} names the profile {name}, which is no longer configured",
                ticket.key
            ));
        }
        let (_, implementer) = self.fill(&self.seat(Role::Implement, profile))?;
        self.fill(&self.seat(Role::Review, None))?;
        self.fill(&self.seat(Role::Adjudicate, None))?;
        Ok(label(&implementer))
    }

    /// Whether there may be more to claim.
    fn claim_next(&self) -> Result<bool> {
        let busy: Vec<_> = self.project.controls.lock().keys().copied().collect();
        if hotpod_workbench::count(busy.len()) >= self.config.r#loop.workers
            || self.admission()?.0 != Admission::Enabled
        {
            return Ok(false);
        }
        let queue = self.kept("queue", |tx| Ok(tx.queue(LOOKED_AT)?))?;
        let mut down = None;
        let staffed = queue.iter().filter(|ticket| !busy.contains(&ticket.id)).find_map(|ticket| {
            Some((ticket, self.staff(ticket).map_err(|why| _ = down.get_or_insert(why)).ok()?))
        });
        self.project.seats.set_outage(down);
        let Some((ticket, implementer)) =
            staffed.filter(|_| !self.project.shared.draining.load(Ordering::SeqCst))
        else {
            return Ok(false);
        };
        // A probe takes time, in which the queue or the configuration may have changed.
        if self.kept("queue", |tx| Ok(tx.queue(LOOKED_AT)?))? != queue
            || self.project.config()? != self.config
        {
            return Ok(true);
        }
        let run = match self.claim(ticket, implementer) {
            Err(Failure::Refused(_)) => return Ok(true),
            claimed => claimed?,
        };
        let (desk, ticket, control) = (self.clone(), ticket.id, self.take_control(ticket.id, run));
        let work = move || {
            report("a run was left to the sweep", desk.work(run, &control));
            desk.give_up_control(ticket);
        };
        let spawned = std::thread::Builder::new().name(format!("run-{run}")).spawn(work);
        spawned.inspect_err(|_| self.give_up_control(ticket))?;
        Ok(true)
    }

    /// Refused if the project is held, or the ticket is no longer as it was seen.
    pub(crate) fn claim(&self, seen: &Ticket, implementer: Option<String>) -> Result<i64> {
        let (id, revision) = (seen.id, seen.current.revision);
        self.write(move |tx, config| {
            let is_open = admission(tx.newest::<Hold>()?.as_ref()) == Admission::Enabled;
            let ticket =
                tx.ticket(id)?.filter(|ticket| is_open && ticket.current.revision == revision);
            let (ticket, run) =
                (ticket.ok_or(Refusal("it cannot be claimed now".into()))?, tx.next_run_id()?);
            change(tx, config, ticket, |_, case| {
                Ok(case.claim(run, config, implementer).map(|()| run)?)
            })
        })
    }

    /// One transaction ends a step and opens the next, before that step's side effects.
    fn next_step(&self, run: i64, done: Option<Done>) -> Result<Option<Orders>> {
        let is_halting = self.project.shared.halting.load(Ordering::SeqCst);
        let orders = self.change_run(run, move |going| {
            going.run.branch = Some(going.run.branch_name());
            done.into_iter().for_each(|done| going.finish(done));
            if is_halting && going.run.is_live() && going.run.step != Step::Land {
                going.recover(false);
            }
            Ok(going.run.is_live().then(|| going.begin()).flatten())
        });
        orders.or_else(
            |failure| if matches!(failure, Failure::Refused(_)) { Ok(None) } else { Err(failure) },
        )
    }

    fn work(&self, run: i64, control: &Control) -> Result<()> {
        let (mut done, mut used) = (None, None);
        while let Some(orders) = control.between_steps(|| self.next_step(run, done.take()))? {
            let worktree = used.get_or_insert_with(|| Worktree::of(self, &orders.run));
            let performed = Worker { desk: self, control, worktree, orders: &orders }.perform();
            done = Some(performed.unwrap_or_else(|why| {
                Done::Failed(FailureKind::Infra, self.secrets().redact(&why.to_string()))
            }));
        }
        used.map_or(Ok(()), |worktree| worktree.tidy())
    }
}
