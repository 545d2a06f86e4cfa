//! Does one step of a run. What follows from it is the rules' to say.

mod bakeoff;
mod landing;
mod reading;
mod turns;
mod verify;

use std::time::Duration;

use hotpod_agents::{End, Reach, Secrets};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Mount;
use hotpod_workbench::records::LedgerLine;
use hotpod_workbench::review::Reply;
use hotpod_workbench::{Built, Done, FailureKind, LedgerKind, Orders, Role, Source, Step};
use turns::Turned;

use super::{Brief, Control};
use crate::repository::{Checkout, Worktree};
use crate::sweep::unless_ended;
use crate::{Failure, Result, Workspace};

pub(super) struct Worker<'a> {
    pub workspace: &'a Workspace,
    pub control: &'a Control,
    pub worktree: &'a Worktree,
    pub orders: &'a Orders,
}

/// How the step ends if the branch holds a credential that its agent was given, or a secret file unencrypted.
fn leaked(worktree: &Worktree, head: ObjectId, given: &Secrets) -> Result<Option<Done>> {
    let fault = match worktree.leak(head, given)? {
        Some(name) => Some(format!("quotes a credential ({name})")),
        None => worktree.unencrypted(head)?.map(|path| format!("holds {path} unencrypted")),
    };
    Ok(fault.map(|fault| {
        let why =
            format!("a commit on {} {fault}: drop that commit, and requeue", worktree.branch());
        Done::Failed(FailureKind::Unclassified, why)
    }))
}

impl Worker<'_> {
    pub fn perform(&self) -> Result<Done> {
        match self.orders.run.step {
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
            Step::Integrate => self.integrate(),
            Step::Commit => self.commit(),
            Step::Land => self.land(),
            Step::Publish => self.publish(),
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
            match self.workspace.shell(line, brief.clone(), self.control)? {
                (End::Exited(0), _) => {}
                (End::Stopped, _) => return Ok(Err(Done::Interrupted)),
                (end, output) => {
                    let line = self.workspace.secrets().redact(line);
                    return Ok(Err(failed(
                        format!("{what} failed: {line}\n{end}\n{output}").trim().into(),
                    )));
                }
            }
        }
        Ok(Ok(()))
    }

    /// Runs the project's `setup` in the worktree, which is at `head`. The `Err` is how the step ends.
    fn set_up(&self, head: ObjectId) -> Result<Result<(), Done>> {
        let settings = &self.workspace.config.worktree;
        if settings.setup.is_empty() {
            return Ok(Ok(()));
        }
        self.worktree.begin_checks()?;
        let failed = |why| Done::Failed(FailureKind::Infra, why);
        let ran =
            self.run_each("setup", &settings.setup, head, settings.setup_timeout_sec, failed)?;
        self.worktree.end_setup()?;
        Ok(ran)
    }

    fn prepare(&self) -> Result<Done> {
        // A question is answered from the branch alone, so the remote may be down.
        if self.orders.run.work.resume_at != Some(Step::Answer) {
            self.workspace.fetch_main()?;
        }
        if self.worktree.close_if_landed(&self.orders.run)? {
            return Ok(Done::Landed);
        }
        let head = self.worktree.open()?;
        if let Some(note) = self.worktree.missing_lfs_files()? {
            self.note(note)?;
        }
        if let Err(done) = self.set_up(head)? {
            return Ok(done);
        }
        Ok(Done::Prepared { head, size: self.worktree.size(head)? })
    }

    fn note(&self, text: String) -> Result<()> {
        unless_ended(self.workspace.change_run(self.orders.run.id, move |active_run| {
            active_run.record(LedgerLine::new(LedgerKind::Note, Source::Loop, text));
            Ok(())
        }))
    }

    /// Tells the person of work that an agent left off its branch, and gives those words.
    fn note_aside(&self, worktree: &Worktree) -> Result<Option<String>> {
        let refs = worktree.set_aside()?;
        if refs.is_empty() {
            return Ok(None);
        }
        let words = format!(
            "work left in a stash, on another branch or half done is kept at {}",
            refs.join(", ")
        );
        self.note(format!("Not part of {}: {words}", worktree.branch())).map(|()| Some(words))
    }

    fn build(&self, role: Role) -> Result<Done> {
        let run = &self.orders.run;
        let worktree = self.worktree;
        let mounts = worktree.lend(run.step == Step::Reconcile)?;
        let mut given = Secrets::default();
        let turned = self.turn(role, &worktree.dir, mounts, "", &mut given);
        // Whatever became of the turn, its work is kept.
        let (head, undone) = worktree.take_back()?;
        let aside = self.note_aside(worktree)?;
        if let Some(failed) = leaked(worktree, head, &given)? {
            return Ok(failed);
        }
        let (reply, trouble) = match turned? {
            Turned::Spoke(spoken, _) => (Reply::read(&spoken.answer), spoken.trouble()),
            Turned::Over(done) => return Ok(done),
            Turned::Vacant(why) if role == Role::Trim => (Reply::default(), Some(why)),
            Turned::Vacant(why) => return Ok(Done::Failed(FailureKind::Infra, why)),
        };
        let size = worktree.size(head)?;
        // With nothing on the branch, the person needs to hear where the work went.
        let trouble = trouble.or(aside.filter(|_| size.changed_files == 0));
        Ok(Done::Built(Built { head, size, reply, trouble, undone }))
    }
}
