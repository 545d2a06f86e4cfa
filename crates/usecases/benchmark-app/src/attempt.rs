//! One attempt: an agent works, its work is saved, and the hidden tests grade it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use hotpod_agents::{Act, Budget, Ending, Event, Place, Ran, Run, TroubleKind};
use hotpod_benchmark::{Admission, BuiltIn, Proof, Spending, retry_wait};
use hotpod_primitives::{AgentName, Digest, ObjectId, Span};
use parking_lot::{Condvar, Mutex};

use crate::environment::Environment;
use crate::error::Result;
use crate::masks::Masks;
use crate::plan::{Contestant, Lineup, Unfinished};
use crate::records::{AttemptFolder, CHANGES, CHECK_LOG, Graded, Record, TRANSCRIPT};
use crate::report::dollars;
use crate::session::{Progress, Session};
use crate::task::Task;

/// One attempt to make: an agent, a task and a repeat, with what grading it needs.
pub struct PlannedAttempt<'a> {
    pub task: &'a Task,
    pub agent: &'a Contestant,
    pub repeat: u32,
    pub proof: &'a Proof,
    pub environment: &'a Environment,
    pub masks: Option<&'a Masks>,
}

/// What the attempts and picks of one run share.
pub struct Attempts<'a> {
    pub session: &'a Session<'a>,
    pub lineup: &'a Lineup,
    budget: Option<Budget>,
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
struct State {
    spending: Spending,
    /// The agents that get no further start in this run, and why.
    halted: BTreeMap<AgentName, Interruption>,
    is_over_budget: bool,
    unfinished: BTreeMap<AgentName, (usize, Interruption)>,
}

/// Why a model did not get to do its work. It is no failure of the agent's.
#[derive(Clone)]
pub enum Interruption {
    Budget,
    Provider(String),
}

/// An agent's work, as it is saved.
struct Work {
    record: Record,
    tree: ObjectId,
}

impl<'a> Attempts<'a> {
    pub fn new(
        session: &'a Session<'a>,
        lineup: &'a Lineup,
        budget: Option<Budget>,
        spending: Spending,
    ) -> Self {
        let state = Mutex::new(State { spending, ..State::default() });
        Self { session, lineup, budget, state, ended: Condvar::new() }
    }

    pub fn make(&self, job: &PlannedAttempt) -> Result<()> {
        let PlannedAttempt { task, agent, repeat, .. } = *job;
        let session = self.session;
        let repo = &session.store.repo;
        let label = &format!("{} on {} #{repeat}", agent.seat.name, task.id);
        let folder = session.store.attempt_folder(&agent.identity(), task, repeat);
        let work = match (agent.built_in(), folder.record()?) {
            (Some(built_in), _) => {
                let patch = if built_in == BuiltIn::Reference { task.fix.as_slice() } else { &[] };
                let record = Record::of(patch, Span::ZERO, Some(0.0));
                folder.save(&record, &[(CHANGES, patch)])?;
                Work { record, tree: repo.tree_after(task.base, patch)? }
            }
            (None, Some(record)) => {
                Work { record, tree: repo.tree_after(task.base, &folder.changes()?)? }
            }
            (None, None) => {
                match self.retry_until_served(&agent.seat.name, label, || {
                    self.work(job, &folder, label)
                })? {
                    Some(work) => work,
                    None => return Ok(()),
                }
            }
        };
        (session.tell)(Progress::Step { job: label, step: "checking" });
        let (grade, log) = job.environment.grade(task, job.proof, work.tree)?;
        // Ctrl-C may have reached the tests first.
        session.require_going()?;
        let mut result = if grade.solved { "solved" } else { "not solved" }.to_owned();
        let mut record = work.record;
        record.graded = Some(Graded { tests: task.tests_digest(), grade });
        folder.save(&record, &[(CHECK_LOG, log.as_bytes())])?;
        if record.cost_usd.is_some_and(|usd| usd > 0.0) {
            result = format!("{result}, {}", dollars(record.cost_usd));
        }
        (session.tell)(Progress::Ended { job: label, result: &result, counts: true });
        Ok(())
    }

    /// Starts the agent once, in a new workspace. There is no work if it was cut off.
    fn work(
        &self,
        job: &PlannedAttempt,
        folder: &AttemptFolder,
        label: &str,
    ) -> Result<(Ran, Option<Work>)> {
        let PlannedAttempt { task, agent, .. } = *job;
        let session = self.session;
        (session.tell)(Progress::Step { job: label, step: "starting" });
        let scratch = session.scratch()?;
        let workspace = job
            .environment
            .snapshot()
            .workspace(scratch.path("agent"), task.base)
            .without_history();
        let mut view = workspace.view(&[])?;
        if let Some(masks) = &job.masks {
            masks.lay_over(&mut view);
        }

        let earlier_usd = folder.spent_usd()?;
        let mut noted = Ok(());
        let mut listen = |event: &Event| {
            // So that the budget knows of it after a kill.
            if let Act::Usage(usage) = &event.act
                && let Some(usd) = usage.cost_usd
            {
                noted = folder.note_spent(earlier_usd + usd);
            }
            (session.tell)(Progress::Event { job: label, event });
        };
        let prompt = prompt(task, agent, self.lineup.time);
        let program = agent.seat.agent();
        let run = Run::new(&program, &prompt, Place::View(&view), self.time());
        let ran = self.with_limits(run, Some(task), |run| run.start(&mut listen))?;
        noted?;
        if ran.usage.cost_usd.is_some() || ran.charged_usd > 0.0 {
            folder.note_spent(earlier_usd + ran.charged_usd)?;
        }
        if was_cut_off(&ran) {
            return Ok((ran, None));
        }

        let repo = &session.store.repo;
        let left = workspace.work()?;
        let base = task.base.to_string();
        let leak = ran.secrets.leaked_in_files(repo, &base, &workspace.written(), &left.written)?;
        let tree = if leak.is_some() { repo.tree_of(task.base)? } else { left.store()? };
        let patch = repo.patch(task.base, tree, true)?;
        let mut record = Record::of(&patch, ran.time.into(), ran.usage.cost_usd);
        record.charged_usd = ran.charged_usd;
        record.notes.extend(ran.problem());
        if let Some(name) = leak {
            record.notes.push(format!("its work was dropped, because it quotes a secret: {name}"));
        }
        record.notes.extend(ran.refusal_note("--allow-host"));
        let events: String =
            ran.events.iter().map(|event| format!("{}\n", serde_json::json!(event))).collect();
        folder.save(&record, &[(CHANGES, &patch), (TRANSCRIPT, events.as_bytes())])?;
        Ok((ran, Some(Work { record, tree })))
    }

    pub fn time(&self) -> Duration {
        self.lineup.time.to_duration()
    }

    /// Hands `start` the run with this benchmark's budget and confinement. With a task, it also
    /// gets what that task's tests need.
    pub fn with_limits<T>(&self, run: Run, task: Option<&Task>, start: impl FnOnce(Run) -> T) -> T {
        let mut passed = self.lineup.env.clone();
        let mut allowed_hosts = self.lineup.allowed_hosts.clone();
        if let Some(task) = task {
            passed.extend(task.recipe.env.iter().cloned());
            allowed_hosts.extend(task.recipe.allow_host.iter().cloned());
        }
        start(Run {
            passed: &passed,
            allowed_hosts: &allowed_hosts,
            hidden: &self.session.secret_folders(),
            budget: self.budget.as_ref(),
            stop: Some(&self.session.agents_stop()),
            ..run
        })
    }

    /// Calls `start` until a model has had its turn, and waits out its provider's trouble. `None`
    /// means that the work is left for another run.
    pub fn retry_until_served<T>(
        &self,
        name: &AgentName,
        job: &str,
        start: impl Fn() -> Result<(Ran, Option<T>)>,
    ) -> Result<Option<T>> {
        let mut tries = 0;
        let setback = loop {
            if let Some(setback) = self.admit(name) {
                break setback;
            }
            let started = start();
            self.end(
                name,
                started.as_ref().ok().filter(|(_, done)| done.is_some()).map(|(ran, _)| ran),
            );
            let (ran, done) = started?;
            self.session.require_going()?;
            let trouble = match ran.ending {
                Ending::Provider(trouble) => trouble,
                Ending::OverBudget => break Interruption::Budget,
                _ => return Ok(done),
            };
            tries += 1;
            let passes = matches!(trouble.kind, TroubleKind::Outage | TroubleKind::Limit);
            let Some(wait) =
                retry_wait(tries, trouble.resets_at, SystemTime::now().into()).filter(|_| passes)
            else {
                let setback = Interruption::Provider(trouble.to_string());
                // A request that is refused in mid-run may be this task's alone, as by its length.
                if trouble.kind != TroubleKind::Request || ran.usage.tokens.unwrap_or(0) == 0 {
                    self.state.lock().halted.insert(name.clone(), setback.clone());
                }
                break setback;
            };
            let seconds = Span::seconds(wait.millis() / 1000);
            (self.session.tell)(Progress::Warning(&format!(
                "{job} starts again in {seconds}: {trouble}"
            )));
            self.session.sleep(wait.to_duration())?;
        };
        self.state.lock().unfinished.entry(name.clone()).or_insert((0, setback)).0 += 1;
        (self.session.tell)(Progress::Ended { job, result: "", counts: false });
        Ok(None)
    }

    /// Waits until the budget has room for a start, or says why there will be none.
    fn admit(&self, name: &AgentName) -> Option<Interruption> {
        let mut state = self.state.lock();
        loop {
            if let Some(setback) = state.halted.get(name) {
                return Some(setback.clone());
            }
            let (budget, cap_usd) = self.budget.as_ref().zip(self.lineup.budget_usd)?;
            // Cheaper agents stop too, or they would get tasks that the others never see.
            if state.is_over_budget || budget.is_spent() {
                return Some(Interruption::Budget);
            }
            match state.spending.admit(name, cap_usd - budget.spent_usd()) {
                Admission::Start => return None,
                Admission::Wait => self.ended.wait(&mut state),
                Admission::Refuse => state.is_over_budget = true,
            }
        }
    }

    fn end(&self, name: &AgentName, finished: Option<&Ran>) {
        let mut state = self.state.lock();
        state.spending.end(name);
        if let Some(ran) = finished {
            state.spending.learn(name, ran.charged_usd);
        }
        self.ended.notify_all();
    }

    pub fn unfinished(self) -> Vec<Unfinished> {
        let describe = |(name, (left, setback))| {
            let is_over_budget = matches!(setback, Interruption::Budget);
            let reason = match setback {
                Interruption::Budget => "the budget has no room for them".into(),
                Interruption::Provider(words) => words,
            };
            Unfinished { name, left, reason, is_over_budget }
        };
        self.state.into_inner().unfinished.into_iter().map(describe).collect()
    }
}

impl Record {
    fn of(patch: &[u8], time: Span, cost_usd: Option<f64>) -> Self {
        let changes = if patch.is_empty() { None } else { Some(Digest::of(patch)) };
        Self { time, cost_usd, charged_usd: 0.0, changes, notes: Vec::new(), graded: None }
    }
}

/// Whether a run ended for a cause that is not the agent's, so that it must not count.
pub fn was_cut_off(ran: &Ran) -> bool {
    matches!(ran.ending, Ending::Stopped | Ending::OverBudget | Ending::Provider(_))
}

fn prompt(task: &Task, agent: &Contestant, time: Span) -> String {
    let instructions = agent.instructions.iter().map(|text| format!("{}\n\n", text.trim()));
    format!(
        "{}{}

## How this works

Do the task in this folder. Nobody will answer questions, there is no network, and you are stopped after {time}. Whatever you leave in the repository, committed or not, is your work.
It is graded by tests that you cannot see, and the project's other tests must keep passing. They run with `{}`. Your changes to tests do not count.
",
        instructions.collect::<String>(),
        task.text,
        task.recipe.check,
    )
}
