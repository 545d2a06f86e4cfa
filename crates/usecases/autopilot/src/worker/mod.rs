//! The worker process, which does one job. Only the agent's command is confined; the worker holds
//! the key, and gates, seals and submits. Every step can be done again but the agent's, which a
//! marker file guards.

mod watch;
mod work;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hotpod_agents::{Agent, Ran, Stop};
use hotpod_gate::Gate;
use hotpod_home::Home;
use hotpod_primitives::Span;
use hotpod_primitives::words::one_line;
use hotpod_wire::runs::{RunKind, RunStatus};

use crate::journal::{Assignment, ENDING, Ending, STOP};
use crate::{Autopilot, AutopilotError, Options, Result, now};

pub const ORDERS: &str = "orders.json";
/// The marker file that says the agent's command was started, and has left something usable.
const STARTED: &str = "started";
const FINISHED: &str = "finished";
/// The marker file that says the agent was stopped, and not by a cancel.
const INTERRUPTED: &str = "interrupted";
/// The time within which a client that fails is taken never to have begun the task.
const AT_ONCE: Duration = Duration::from_secs(60);

/// The state of a worker process.
struct Worker<'a> {
    autopilot: &'a Autopilot<'a>,
    gate: &'a Gate,
    folder: PathBuf,
    job: Assignment,
    options: Options,
    is_agent_running: Arc<AtomicBool>,
    stop: Stop,
    exit_code: Option<i32>,
    refused_model: bool,
}

impl Autopilot<'_> {
    /// Does the job in a folder. It must be all that this process does: a signal or a cancel may
    /// end the process. After an error the pilot starts another.
    pub fn work(&self, folder: PathBuf, gate: &Gate) -> Result {
        let files = Home::at(folder.clone());
        if files.read::<Ending>(ENDING)?.is_some() {
            return Ok(());
        }
        let (job, options) = files.read(ORDERS)?.ok_or(AutopilotError::NoJob)?;
        let mut worker = Worker {
            autopilot: self,
            gate,
            folder,
            job,
            options,
            is_agent_running: Arc::default(),
            stop: Stop::default(),
            exit_code: None,
            refused_model: false,
        };
        watch::start(&worker)?;
        let done = match (worker.job.kind, worker.job.round.clone(), worker.job.idea.clone()) {
            _ if worker.has(STOP) => Err(AutopilotError::Stopped),
            (RunKind::Enter, Some(round), _) => worker.enter(&round),
            (RunKind::Judge, Some(round), _) => worker.judge(&round),
            (_, _, Some(idea)) => worker.launch(&idea),
            _ => Err(AutopilotError::EmptyRequest),
        };
        let mut ending = match done {
            Ok(note) => Ending { exit_code: Some(0), ..Ending::new(RunStatus::Done, note) },
            Err(_) if worker.has(STOP) => Ending::cancelled(),
            Err(_) if worker.has(INTERRUPTED) => Ending::interrupted(),
            Err(AutopilotError::Interrupted) => Ending::interrupted(),
            Err(error) if error.is_temporary() && now() < worker.job.deadline => return Err(error),
            Err(error) => Ending::new(RunStatus::Failed, one_line(&error.to_string())),
        };
        ending.exit_code = worker.exit_code.or(ending.exit_code);
        ending.refused_model = worker.refused_model;
        files.write(ENDING, &ending)?;
        if ending.status == RunStatus::Done {
            drop(fs::remove_dir_all(worker.folder.join("work")));
        }
        Ok(())
    }
}

impl Worker<'_> {
    fn has(&self, marker: &str) -> bool {
        self.folder.join(marker).exists()
    }

    fn mark(&self, marker: &str) -> Result {
        Ok(hotpod_durable::write(&self.folder.join(marker), b"")?)
    }

    /// The agent to run, with the model and effort that were chosen on the site.
    fn agent(&self) -> Agent {
        let mut agent = self.options.agent();
        agent.model = self.job.choice.model.clone().or(agent.model);
        agent.effort = self.job.choice.effort.clone().or(agent.effort);
        agent
    }

    /// How long the agent may work: the limit, less what it takes to seal or submit before the
    /// deadline.
    fn time(&self) -> Result<Duration> {
        let left = self.job.deadline - now();
        let usable = left - Span::from_millis(left.millis() / 5).min(Span::minutes(15));
        if usable <= Span::ZERO {
            return Err(AutopilotError::TooLate);
        }
        Ok(usable.min(self.options.timeout).to_duration())
    }

    fn require_unstarted(&self) -> Result {
        if self.has(STARTED) { Err(AutopilotError::Interrupted) } else { Ok(()) }
    }

    /// Runs the step in which the agent works.
    fn once<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.require_unstarted()?;
        self.mark(STARTED)?;
        self.is_agent_running.store(true, Ordering::SeqCst);
        let done = step(self);
        self.is_agent_running.store(false, Ordering::SeqCst);
        match done {
            // It never began, so another worker may try.
            Err(error @ AutopilotError::Agent(_)) => {
                fs::remove_file(self.folder.join(STARTED))?;
                Err(error)
            }
            Ok(_) if self.has(STOP) || self.has(INTERRUPTED) => Err(AutopilotError::Stopped),
            done => done,
        }
    }

    /// Notes a run that failed. The site stops offering a model that the client refuses at once.
    fn failed(&mut self, ran: &Ran, problem: &str) -> AutopilotError {
        let is_about_model = |model: &String| ran.was_refused_model(model);
        self.refused_model =
            ran.time < AT_ONCE && self.job.choice.model.as_ref().is_some_and(is_about_model);
        self.exit_code = ran.ending.exit_code();
        AutopilotError::AgentFailed(format!("{:.260}", problem.trim_end_matches('.')))
    }
}
