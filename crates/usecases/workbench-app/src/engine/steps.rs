//! Does one step of a run. What follows from it is the rules' to say.

mod bakeoff;

use std::time::Duration;

use hotpod_agents::{End, Secrets};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Mount;
use hotpod_workbench::config::{Seat, label, model};
use hotpod_workbench::review::{Reply, Review, last_block};
use hotpod_workbench::{
    Built, Done, FailureKind, MINUTE_MS, Orders, Revision, Role, Step, cut, duration, prompt,
};
use hotpod_workbench_store::Among;

use super::{Brief, Control, Spoken};
use crate::repository::{Checkout, Landing, Merged, Worktree};
use crate::{Desk, Failure, Result, now};

/// For a title or an answer, which the time box does not stop.
const ASIDE_MS: i64 = 10 * MINUTE_MS;

pub(super) struct Worker<'a> {
    pub desk: &'a Desk,
    pub control: &'a Control,
    pub worktree: &'a Worktree,
    pub orders: &'a Orders,
}

/// How a seat's turn went.
enum Turned {
    /// With the model that spoke.
    Spoke(Box<Spoken>, Option<String>),
    /// The step has its result already.
    Over(Done),
    /// No command can fill the seat.
    Vacant(String),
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
        Brief { variables, prompt: "", folder, mounts, time, builds: false }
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
        let set_up =
            self.run_each("setup", &settings.setup, head, settings.setup_timeout_sec, |why| {
                Done::Failed(FailureKind::Infra, why)
            })?;
        Ok(set_up.err().unwrap_or(Done::Prepared { head, size: self.worktree.size(head)? }))
    }

    fn verify(&self) -> Result<Done> {
        let (run, head) = (&self.orders.run, self.candidate()?);
        let is_first = run.precheck.is_none() && run.step == Step::Verify;
        let precheck =
            is_first.then(|| self.worktree.precheck(head, &run.spec.criteria)).transpose()?;
        let verified = |failure| Done::Verified { failure, precheck: precheck.clone() };
        if run.step == Step::Verify
            && let Some(paths) = self.worktree.conflict_markers(head)?
        {
            return Ok(verified(Some(format!(
                "verify failed: conflict markers are left in {paths}"
            ))));
        }
        // What earlier checks wrote is no part of the candidate.
        self.worktree.tidy()?;
        self.worktree.begin_checks()?;
        let seconds = self.desk.config.r#loop.verify_timeout_sec;
        Ok(self
            .run_each("verify", &run.spec.commands, head, seconds, |why| verified(Some(why)))?
            .err()
            .unwrap_or_else(|| verified(None)))
    }

    fn claimed_body(&self) -> Result<String> {
        let (run, tag) = (&self.orders.run, self.orders.run.revision.to_string());
        let among = Among { ticket: Some(run.ticket), tag: Some(&tag), ..Among::default() };
        let revision = self.desk.read(|tx| Ok(tx.among::<Revision>(among)?))?.pop();
        Ok(revision
            .ok_or_else(|| Failure::Broken("the claimed revision is not in the store".into()))?
            .item
            .body)
    }

    fn turn(
        &self,
        role: Role,
        folder: &std::path::Path,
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
            &self.desk.seat(role, run.profile()),
            role,
            &prompt,
            (folder, mounts),
            time_ms,
            given,
        )
    }

    /// A turn that fails has its command probed again. If that fails too, the fallback takes the turn.
    /// `given` gains the credentials of each command that ran.
    fn turn_in(
        &self,
        seat: &Seat,
        role: Role,
        prompt: &str,
        (folder, mounts): (&std::path::Path, Vec<Mount>),
        time_ms: i64,
        given: &mut Secrets,
    ) -> Result<Turned> {
        let (desk, until) = (self.desk, now().saturating_add(time_ms));
        let name = if self.orders.run.step == Step::Judge { "judge" } else { role.as_str() };
        let mut filled = desk.fill(seat);
        loop {
            let (route, command) = match filled {
                Ok(filled) => filled,
                Err(why) => return Ok(Turned::Vacant(why)),
            };

            let builds = matches!(role, Role::Implement | Role::Trim);
            let brief = Brief {
                prompt,
                builds,
                ..self.brief(name, folder, mounts.clone(), duration(until - now()))
            };
            let Some(spoken) = desk.speak(&command, brief, self.control)? else {
                return Ok(Turned::Over(Done::Interrupted));
            };
            given.extend(&spoken.credentials);
            self.record(&spoken, role, route)?;
            match spoken.end {
                End::Stopped => return Ok(Turned::Over(Done::Interrupted)),
                End::TimedOut => {
                    return Ok(Turned::Over(Done::Failed(FailureKind::Budget, String::new())));
                }
                End::Exited(0) => {}
                _ => desk.project.seats.doubt(&command),
            }
            filled = desk.fill(seat);
            if spoken.end == End::Exited(0) || filled.as_ref().is_ok_and(|(next, _)| *next <= route)
            {
                return Ok(Turned::Spoke(
                    spoken.into(),
                    model(&command).map(String::from).or(label(&command)),
                ));
            }
        }
    }

    fn record(&self, spoken: &Spoken, role: Role, route: hotpod_workbench::Route) -> Result<()> {
        let (turn, folder) = (spoken.turn(role, route), self.desk.project.dir.join("turns"));
        hotpod_durable::create_dir(&folder)?;
        let file = tempfile::NamedTempFile::new_in(&folder)?;
        std::fs::write(&file, serde_json::json!(spoken.transcript).to_string())?;
        self.desk.change_run(self.orders.run.id, move |going| {
            going.run.turn_count += 1;
            if role == Role::Implement {
                going.run.implementer.clone_from(&turn.label);
            }
            let id = going.record(turn).id;
            Ok(file
                .persist(folder.join(format!("{id}.json")))
                .map(drop)
                .map_err(|failed| failed.error)?)
        })
    }

    fn build(&self, role: Role) -> Result<Done> {
        let (run, worktree) = (&self.orders.run, self.worktree);
        let mounts = worktree.lend(run.step == Step::Reconcile)?;
        let mut given = Secrets::default();
        let turned = self.turn(role, &worktree.dir, mounts, "", &mut given);
        // Whatever became of the turn, its work is kept.
        let head = worktree.take_back()?;
        if let Some(failed) = leaked(worktree, head, &given)? {
            return Ok(failed);
        }
        let (reply, trouble) = match turned? {
            Turned::Spoke(spoken, _) => (Reply::read(&spoken.answer), spoken.trouble()),
            Turned::Over(done) => return Ok(done),
            Turned::Vacant(why) if role == Role::Trim => (Reply::default(), Some(why)),
            Turned::Vacant(why) => return Ok(Done::Failed(FailureKind::Infra, why)),
        };
        Ok(Done::Built(Built { head, size: worktree.size(head)?, reply, trouble }))
    }

    fn read_change(&self, role: Role) -> Result<Turned> {
        let head = self.candidate()?;
        let checkout = Checkout::throwaway(self.worktree, head)?;
        self.worktree.disarm(head, &checkout.dir)?;
        let diff = self.worktree.diff(head)?;
        self.turn(role, &checkout.dir, checkout.mounts.clone(), &diff, &mut Secrets::default())
    }

    fn review(&self, role: Role) -> Result<Done> {
        Ok(match self.read_change(role)? {
            Turned::Spoke(spoken, model) => {
                let review = spoken.trouble().map_or_else(
                    || Review::read(&spoken.answer, &self.orders.run.spec.criteria),
                    Err,
                );
                Done::Reviewed { review, model }
            }
            Turned::Over(done) => done,
            Turned::Vacant(why) => Done::Reviewed { review: Err(why), model: None },
        })
    }

    /// With no title from the writer, the pull request takes the ticket's.
    fn title(&self) -> Result<Done> {
        let answer = match self.read_change(Role::Write)? {
            Turned::Over(Done::Interrupted) => return Ok(Done::Interrupted),
            Turned::Spoke(spoken, _) if spoken.ending().is_none() => spoken.answer,
            _ => String::new(),
        };
        let block = last_block::<serde_json::Value>(&answer).ok();
        let said =
            block.as_ref().map_or(Some(answer.as_str()), |block| block.get("title")?.as_str());
        let title = said.and_then(|said| {
            said.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with("```"))
        });
        Ok(Done::Titled(title.map(|title| cut(title, 200).replace(char::is_control, " "))))
    }

    fn answer(&self) -> Result<Done> {
        let why = match self.read_change(Role::Adjudicate)? {
            Turned::Over(Done::Interrupted) => return Ok(Done::Interrupted),
            Turned::Spoke(spoken, _) => match spoken.trouble() {
                None => return Ok(Done::Answered(cut(spoken.answer.trim(), 20_000))),
                Some(why) => why,
            },
            Turned::Over(_) => "it ran out of time".into(),
            Turned::Vacant(why) => why,
        };
        Ok(Done::Answered(format!("The adjudicator gave no answer ({why}). Ask again.")))
    }
}
