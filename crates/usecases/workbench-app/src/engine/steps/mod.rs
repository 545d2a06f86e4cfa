//! Does one step of a run. What follows from it is the rules' to say.

mod bakeoff;
mod reading;
mod turns;
mod verify;

use std::time::Duration;

use hotpod_agents::{End, Reach, Secrets};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Mount;
use hotpod_workbench::records::Entry;
use hotpod_workbench::review::Reply;
use hotpod_workbench::{Built, Done, FailureKind, LedgerKind, Orders, Role, Source, Step};
use turns::Turned;

use super::{Brief, Control};
use crate::repository::{Checkout, Landing, Merged, Worktree};
use crate::sweep::unless_ended;
use crate::{Desk, Failure, Result};

pub(super) struct Worker<'a> {
    pub desk: &'a Desk,
    pub control: &'a Control,
    pub worktree: &'a Worktree,
    pub orders: &'a Orders,
}

/// How the step ends if the branch holds a credential that its agent was given.
fn leaked(worktree: &Worktree, head: ObjectId, given: &Secrets) -> Result<Option<Done>> {
    Ok(worktree.leak(head, given)?.map(|name| {
        let branch = worktree.branch();
        let why = format!(
            "a commit on {branch} quotes a credential ({name}): drop that commit, and requeue"
        );
        Done::Failed(FailureKind::Unclassified, why)
    }))
}

impl Worker<'_> {
    pub fn perform(&self) -> Result<Done> {
        let (run, worktree) = (&self.orders.run, self.worktree);
        match run.step {
            Step::Prepare => self.prepare(),
            Step::Implement | Step::Address | Step::Reconcile => self.build(Role::Implement),
            Step::Compete => self.compete(),
            Step::Screen => self.screen(),
            Step::Judge => self.judge(),
            Step::Crown => self.crown(),
            Step::Trim => self.build(Role::Trim),
            Step::Verify | Step::Reverify => self.verify(),
            Step::Review => self.review(Role::Review),
            Step::Adjudicate => self.review(Role::Adjudicate),
            Step::Title => self.title(),
            Step::Answer => self.answer(),
            Step::Integrate if worktree.has_left_main(run.work.main, self.candidate()?)? => {
                Ok(Done::MainRewritten)
            }
            Step::Integrate => Ok(match worktree.integrate(self.candidate()?)? {
                (Merged::Clean(head), main) => {
                    Done::Integrated { head, main, size: worktree.size(head)? }
                }
                (Merged::Conflict { what, .. }, _) => Done::Conflicted(what),
            }),
            Step::Commit => {
                let title = run.work.pull.as_ref().map_or(&run.spec.title, |pull| &pull.title);
                let message = format!("Merge {}: {title}", run.key);
                Ok(Done::Committed(worktree.merge_commit(
                    self.known(run.work.main)?,
                    self.candidate()?,
                    &message,
                )?))
            }
            Step::Land => {
                let _turn = self.desk.project.merge_lock.lock();
                Ok(
                    match worktree
                        .land(self.known(run.work.main)?, self.known(run.work.merge_commit)?)?
                    {
                        Landing::Landed => {
                            worktree.close(run);
                            Done::Landed
                        }
                        Landing::MainMoved => Done::MainMoved,
                        Landing::Refused(why) => Done::Failed(FailureKind::MergeLock, why),
                    },
                )
            }
        }
    }

    fn known(&self, commit: Option<ObjectId>) -> Result<ObjectId> {
        commit.ok_or_else(|| {
            Failure::Broken(format!("the run reached `{}` with no commit", self.orders.run.step))
        })
    }

    fn candidate(&self) -> Result<ObjectId> {
        self.known(self.orders.run.work.candidate)
    }

    fn brief<'a>(
        &self,
        role: &str,
        folder: &'a std::path::Path,
        mounts: Vec<Mount>,
        time: Duration,
    ) -> Brief<'a> {
        let run = &self.orders.run;
        let variables = vec![
            ("WORKBENCH_ROLE", role.into()),
            ("WORKBENCH_TICKET", run.key.clone()),
            ("WORKBENCH_RUN", run.id.to_string()),
        ];
        let reach = if run.step == Step::Judge { Reach::Nothing } else { Reach::Public };
        Brief { variables, prompt: "", folder, mounts, time, builds: false, reach }
    }

    /// Stops at the first command that fails. The `Err` is how the step ends.
    fn run_each(
        &self,
        what: &str,
        lines: &[String],
        head: ObjectId,
        seconds: u32,
        failed: impl Fn(String) -> Done,
    ) -> Result<Result<(), Done>> {
        if lines.is_empty() {
            return Ok(Ok(()));
        }
        let checkout = Checkout::over(self.worktree, head)?;
        let brief = self.brief(
            what,
            &self.worktree.dir,
            checkout.mounts.clone(),
            Duration::from_secs(seconds.into()),
        );
        for line in lines {
            match self.desk.shell(line, brief.clone(), self.control)? {
                (End::Exited(0), _) => {}
                (End::Stopped, _) => return Ok(Err(Done::Interrupted)),
                (end, output) => {
                    let line = self.desk.secrets().redact(line);
                    return Ok(Err(failed(
                        format!("{what} failed: {line}\n{end}\n{output}").trim().into(),
                    )));
                }
            }
        }
        Ok(Ok(()))
    }

    fn prepare(&self) -> Result<Done> {
        if self.worktree.close_if_landed(&self.orders.run)? {
            return Ok(Done::Landed);
        }
        let (head, settings) = (self.worktree.open()?, &self.desk.config.worktree);
        self.worktree.missing_lfs_files()?.map_or(Ok(()), |note| self.note(note))?;
        let set_up =
            self.run_each("setup", &settings.setup, head, settings.setup_timeout_sec, |why| {
                Done::Failed(FailureKind::Infra, why)
            })?;
        Ok(set_up.err().unwrap_or(Done::Prepared { head, size: self.worktree.size(head)? }))
    }

    fn note(&self, text: String) -> Result<()> {
        unless_ended(self.desk.change_run(self.orders.run.id, move |going| {
            going.record(Entry::new(LedgerKind::Note, Source::Loop, text));
            Ok(())
        }))
    }

    /// Tells the person of work that an agent left off its branch, and gives those words.
    fn note_aside(&self, worktree: &Worktree) -> Result<Option<String>> {
        let refs = worktree.set_aside()?;
        if refs.is_empty() {
            return Ok(None);
        }
        let words =
            format!("work left in a stash or on another branch is kept at {}", refs.join(", "));
        self.note(format!("Not part of {}: {words}", worktree.branch())).map(|()| Some(words))
    }

    fn build(&self, role: Role) -> Result<Done> {
        let (run, worktree) = (&self.orders.run, self.worktree);
        let mounts = worktree.lend(run.step == Step::Reconcile)?;
        let mut given = Secrets::default();
        let turned = self.turn(role, &worktree.dir, mounts, "", &mut given);
        // Whatever became of the turn, its work is kept.
        let (head, aside) = (worktree.take_back()?, self.note_aside(worktree)?);
        if let Some(failed) = leaked(worktree, head, &given)? {
            return Ok(failed);
        }
        let (reply, trouble) = match turned? {
            Turned::Spoke(spoken, _) => (Reply::read(&spoken.answer), spoken.trouble()),
            Turned::Over(done) => return Ok(done),
            Turned::Vacant(why) if role == Role::Trim => (Reply::default(), Some(why)),
            Turned::Vacant(why) => return Ok(Done::Failed(FailureKind::Infra, why)),
        };
        let trouble = trouble.or(aside);
        Ok(Done::Built(Built { head, size: worktree.size(head)?, reply, trouble }))
    }
}
