//! A person's actions. One that the state refuses answers `ok: false`, and writes nothing.

use hotpod_workbench::answers::{Acted, status};
use hotpod_workbench::asked::{
    AbortBody, AskBody, EmptyBody, Id, NoteBody, RequeueBody, ResumeBody, RunBody, RunNoteBody,
    SteerBody, TicketBody, WithdrawBody, Words, said,
};
use hotpod_workbench::records::{Hold, Intervention};
use hotpod_workbench::{ActiveRun, Admission, By, Case, Refusal};

use crate::repository::Worktree;
use crate::workspace::{change, ticket_of_run};
use crate::{Failure, Result, Workspace, now};

/// An intervention's id, and what happened.
type Deed = Result<(i64, String), Refusal>;

pub(crate) fn acted(action: &str, done: Result<(i64, String)>) -> Result<Acted> {
    let (recorded, detail) = match done {
        Ok((recorded, detail)) => (Some(recorded), detail),
        Err(Failure::Refused(why)) => (None, why),
        Err(failure) => return Err(failure),
    };
    Ok(Acted {
        action: action.into(),
        ok: recorded.is_some(),
        detail,
        recorded,
        ticket: None,
        run: None,
    })
}

impl Workspace {
    pub fn act_on_ticket(
        &self,
        action: &str,
        Words(key): Words,
        act: impl FnOnce(&mut Case) -> Deed + Send + 'static,
    ) -> Result<Acted> {
        let wanted = key.clone();
        let done = self.write(move |tx, config| {
            let ticket = tx
                .ticket_named(&wanted)?
                .ok_or_else(|| Refusal(format!("{wanted} is not a ticket of this project")))?;
            change(tx, config, ticket, |_, case| Ok((case.ticket.id, act(case)?)))
        });
        let done = done.inspect(|(ticket, _)| self.nudge(*ticket)).map(|(_, deed)| deed);
        Ok(Acted { ticket: Some(key), ..acted(action, done)? })
    }

    /// Refused unless the run is its ticket's newest.
    pub fn act_on_run(
        &self,
        action: &str,
        Id(run): Id,
        act: impl FnOnce(&mut ActiveRun) -> Deed + Send + 'static,
    ) -> Result<Acted> {
        let done = self.write(move |tx, config| {
            let ticket = ticket_of_run(tx, run)?;
            change(tx, config, ticket, |_, case| Ok((case.ticket.id, act(&mut case.newest(run)?)?)))
        });
        let done = done.inspect(|(ticket, _)| self.nudge(*ticket)).map(|(_, deed)| deed);
        Ok(Acted { run: Some(run), ..acted(action, done)? })
    }

    pub fn requeue(
        &self,
        RequeueBody { ticket, note, force }: RequeueBody,
        by: By,
    ) -> Result<Acted> {
        self.act_on_ticket("requeue", ticket, move |case| case.requeue(said(&note), force, &by))
    }

    pub fn resume(&self, ResumeBody { ticket, note }: ResumeBody, by: By) -> Result<Acted> {
        self.act_on_ticket("resume", ticket, move |case| case.resume(&note.0, &by))
    }

    pub fn steer(&self, SteerBody { ticket, note, hint, now }: SteerBody, by: By) -> Result<Acted> {
        self.act_on_ticket("steer", ticket, move |case| case.steer(&note, hint, now, &by))
    }

    pub fn withdraw_steer(
        &self,
        WithdrawBody { ticket, id }: WithdrawBody,
        by: By,
    ) -> Result<Acted> {
        self.act_on_ticket("steer-withdraw", ticket, move |case| case.withdraw_steer(id.0, &by))
    }

    /// Has the writer propose the sections that a draft lacks.
    pub fn complete_draft(&self, TicketBody { ticket }: TicketBody, _: By) -> Result<Acted> {
        self.act_on_ticket("complete-draft", ticket, |case| {
            case.ticket.ask_writer()?;
            let id =
                case.note("draft", "The writer was asked for its missing sections.", "console");
            Ok((id, format!("the writer is completing {}", case.ticket.key)))
        })
    }

    pub fn pause(&self, RunNoteBody { run, note }: RunNoteBody, by: By) -> Result<Acted> {
        self.act_on_run("pause", run, move |active_run| active_run.pause(&note.0, &by))
    }

    pub fn abort(&self, AbortBody { run, note, close }: AbortBody, by: By) -> Result<Acted> {
        self.act_on_run("abort", run, move |active_run| active_run.abort(&note.0, close, &by))
    }

    pub fn send_back(&self, RunNoteBody { run, note }: RunNoteBody, by: By) -> Result<Acted> {
        self.act_on_run("send-back", run, move |active_run| active_run.send_back(&note.0, &by))
    }

    pub fn mark_ready(&self, RunBody { run, .. }: RunBody, by: By) -> Result<Acted> {
        let acted =
            self.act_on_run("mark-ready", run, move |active_run| active_run.mark_ready(&by))?;
        Ok(if acted.ok { acted } else { Acted { detail: Refusal::no_draft(run.0).0, ..acted } })
    }

    pub fn mark_merged(&self, RunBody { run, .. }: RunBody, by: By) -> Result<Acted> {
        self.fetch_main()?;
        let main = self.trunk().main()?;
        let acted = self
            .act_on_run("mark-merged", run, move |active_run| active_run.mark_merged(main, &by))?;
        if acted.ok
            && let Some(ended) = self.read(|tx| Ok(tx.run(run.0)?))?
        {
            Worktree::of(self, &ended).close(&ended);
        }
        Ok(acted)
    }

    pub fn ask(&self, AskBody { run, question }: AskBody, by: By) -> Result<Acted> {
        self.act_on_run("ask", run, move |active_run| active_run.ask(&question.0, &by))
    }

    /// Approves the head that is found ready now.
    pub fn merge(&self, RunBody { run, note }: RunBody, by: By) -> Result<Acted> {
        let readiness = match self.readiness(&run.0.to_string()) {
            Err(Failure::Missing(_)) => None,
            found => Some(found?),
        };
        self.act_on_run("merge", run, move |active_run| {
            let head = readiness
                .as_ref()
                .filter(|found| found.ready)
                .and_then(|found| found.head_sha.as_ref()?.parse().ok());
            let why = readiness.and_then(|found| found.reason.zip(found.detail));
            let unready = || {
                Refusal(why.map_or("it is not ready".into(), |(reason, detail)| {
                    format!("{reason}: {detail}")
                }))
            };
            active_run.approve(head.ok_or_else(unready)?, said(&note), &by)
        })
    }

    pub(crate) fn change_admission(
        &self,
        action: &'static str,
        note: &str,
        by: By,
        allowed: fn(Admission) -> Result<(), Refusal>,
    ) -> Result<i64> {
        let note = Some(note.to_owned());
        self.write(move |tx, _| {
            allowed(status::admission(tx.newest::<Hold>()?.as_ref()))?;
            let mut log = tx.log(now())?;
            log.add(
                None,
                None,
                Hold { action: action.into(), note: note.clone(), actor: by.actor },
            );
            let recorded = log.intervene(
                None,
                None,
                Intervention { action: action.into(), actor: by.actor, note },
                None,
            );
            Ok(tx.save_log(log).map(|()| recorded)?)
        })
    }

    pub fn hold(&self, NoteBody { note }: NoteBody, by: By) -> Result<Acted> {
        let held = self.change_admission("hold", &note.0, by, |now| {
            if now != Admission::Enabled {
                return Err(Refusal(format!("the project is already {now}")));
            }
            Ok(())
        });
        acted("hold", held.map(|id| (id, "held: no ticket starts, and live runs finish".into())))
    }

    pub fn release_hold(&self, NoteBody { note }: NoteBody, by: By) -> Result<Acted> {
        let released = self.change_admission("release_hold", &note.0, by, |now| {
            if now != Admission::Held {
                return Err(Refusal(format!("the project is not held: it is {now}")));
            }
            Ok(())
        });
        acted(
            "release-hold",
            released.map(|id| (id, "the hold is lifted: tickets start again".into())),
        )
    }

    pub fn launch_loop(&self, EmptyBody { note }: EmptyBody, by: By) -> Result<Acted> {
        self.project.seats.forget();
        let recorded = self.write(move |tx, _| {
            let mut log = tx.log(now())?;
            let note = said(&note).map(String::from);
            let id = log.intervene(
                None,
                None,
                Intervention { action: "launch_loop".into(), actor: by.actor, note },
                None,
            );
            Ok(tx.save_log(log).map(|()| id)?)
        });
        acted(
            "launch-loop",
            recorded
                .map(|id| (id, "the agents are checked afresh, and ready tickets start".into())),
        )
    }
}
