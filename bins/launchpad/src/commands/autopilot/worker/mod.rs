//! One job. Only the agent's command is confined; the worker holds the key, and gates, seals and
//! submits. Every step can be done again but the agent's, which a marker guards.

mod work;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hotpod_agents::Stop;
use hotpod_primitives::{Span, words};
use hotpod_wire::runs::{RunKind, RunStatus};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Options;
use super::journal::{ENDING, Ending, Job, STOP, lock_file};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::Home;
use crate::ui::{now, one_line};

pub const ORDERS: &str = "orders.json";
/// The agent's command was started, and has left something usable.
const STARTED: &str = "started";
const FINISHED: &str = "finished";
/// The agent was stopped, and not by a cancel.
const INTERRUPTED: &str = "interrupted";
/// Long enough for a service manager to restart the pilot.
const LONGEST_ALONE: Duration = Duration::from_secs(60);
/// A client that fails this soon never began the task.
const AT_ONCE: Duration = Duration::from_secs(60);

struct Worker<'a> {
    context: &'a Context,
    folder: PathBuf,
    job: Job,
    options: Options,
    in_agent: Arc<AtomicBool>,
    stop: Stop,
    exit_code: Option<i32>,
    refused_model: bool,
}

pub fn run(context: &Context, folder: PathBuf) -> Outcome {
    let files = Home::at(folder.clone());
    if files.read::<Ending>(ENDING)?.is_some() {
        return Ok(());
    }
    let (job, options) =
        files.read(ORDERS)?.ok_or_else(|| Failure::usage("This folder holds no job."))?;
    let mut worker = Worker {
        context,
        folder,
        job,
        options,
        in_agent: Arc::default(),
        stop: Stop::default(),
        exit_code: None,
        refused_model: false,
    };
    worker.watch()?;
    let done = match (worker.job.kind, worker.job.round.clone(), worker.job.idea.clone()) {
        _ if worker.has(STOP) => Err(stopped()),
        (RunKind::Enter, Some(round), _) => worker.enter(&round),
        (RunKind::Judge, Some(round), _) => worker.judge(&round),
        (_, _, Some(idea)) => worker.launch(&idea),
        _ => Err(Failure::refused("unreadable_answer", "The request names no round and no idea.")),
    };
    let (status, note) = match done {
        Ok(note) => (RunStatus::Done, note),
        Err(_) if worker.has(STOP) => (RunStatus::Cancelled, "It was stopped.".into()),
        Err(_) if worker.has(INTERRUPTED) => (RunStatus::Failed, interrupted().message),
        // With no ending, the pilot starts another worker.
        Err(failure) if failure.is_temporary() && now() < worker.job.deadline => {
            return Err(failure);
        }
        Err(failure) => (RunStatus::Failed, one_line(&failure.message)),
    };
    let exit_code = worker.exit_code.or((status == RunStatus::Done).then_some(0));
    files
        .write(ENDING, &Ending { status, exit_code, note, refused_model: worker.refused_model })?;
    if status == RunStatus::Done {
        drop(fs::remove_dir_all(worker.folder.join("work")));
    }
    Ok(())
}

fn stopped() -> Failure {
    Failure::refused("stopped", "It was stopped.")
}

pub fn interrupted() -> Failure {
    Failure::refused(
        "interrupted",
        "The computer or its autopilot stopped while the agent ran. Ask for the run again.",
    )
}

impl Worker<'_> {
    fn has(&self, marker: &str) -> bool {
        self.folder.join(marker).exists()
    }

    fn mark(&self, marker: &str) -> Outcome {
        Ok(hotpod_durable::write(&self.folder.join(marker), b"")?)
    }

    fn path(&self, name: &str) -> String {
        self.folder.join(name).display().to_string()
    }

    /// Stops on a cancel or a signal, or once no pilot has been there for a while. An agent is asked to stop,
    /// so that a login which its client renewed is still saved.
    fn watch(&self) -> Outcome {
        let (folder, in_agent) = (self.folder.clone(), self.in_agent.clone());
        let (pilot, mut seen) = (lock_file(folder.parent().unwrap_or(&folder))?, Instant::now());
        let stop = self.stop.clone();
        let signalled = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, signalled.clone())?;
        }
        thread::spawn(move || {
            loop {
                if pilot.try_lock_shared().map(|()| pilot.unlock()).is_err() {
                    seen = Instant::now();
                }
                let (cancelled, alone) =
                    (folder.join(STOP).exists(), seen.elapsed() > LONGEST_ALONE);
                let signalled = signalled.load(Ordering::SeqCst);
                if (cancelled || alone || signalled) && in_agent.load(Ordering::SeqCst) {
                    if !cancelled {
                        drop(hotpod_durable::write(&folder.join(INTERRUPTED), b""));
                    }
                    stop.stop();
                } else if cancelled {
                    let ending = Ending {
                        status: RunStatus::Cancelled,
                        exit_code: None,
                        note: "It was stopped.".into(),
                        refused_model: false,
                    };
                    drop(Home::at(folder).write(ENDING, &ending));
                    std::process::exit(0);
                } else if signalled && !folder.join(INTERRUPTED).exists() {
                    // The next worker takes up this step again.
                    std::process::exit(3);
                }
                thread::sleep(Duration::from_millis(200));
            }
        });
        Ok(())
    }

    /// The limit, less what it takes to seal or submit before the deadline.
    fn time(&self) -> Outcome<Span> {
        let left = self.job.deadline - now();
        let usable = left - Span::from_millis(left.millis() / 5).min(Span::minutes(15));
        let late = || Failure::refused("too_late", "The deadline has passed.");
        Some(usable.min(self.options.timeout)).filter(|time| *time > Span::ZERO).ok_or_else(late)
    }

    fn require_unstarted(&self) -> Outcome {
        (!self.has(STARTED)).then_some(()).ok_or_else(interrupted)
    }

    /// Runs the step in which the agent works. A temporary failure must mean that it never began.
    fn once<T>(&mut self, step: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        self.require_unstarted()?;
        self.mark(STARTED)?;
        self.in_agent.store(true, Ordering::SeqCst);
        let (began, done) = (Instant::now(), step(self));
        self.in_agent.store(false, Ordering::SeqCst);
        match done {
            Err(failure) if failure.code == "agent_failed" => {
                let names_it = |model: &String| {
                    failure.message.contains(model)
                        || failure.message.to_lowercase().contains("model")
                };
                self.refused_model = began.elapsed() < AT_ONCE
                    && self.job.choice.model.as_ref().is_some_and(names_it);
                Err(Failure::refused(
                    "agent_failed",
                    words::ending(&one_line(&failure.message), 240),
                ))
            }
            Err(failure)
                if ["unreachable", "site_failed", "rate_limited", "no_sandbox"]
                    .contains(&&*failure.code) =>
            {
                fs::remove_file(self.folder.join(STARTED))?;
                Err(failure)
            }
            Ok(_) if self.has(STOP) || self.has(INTERRUPTED) => Err(stopped()),
            done => done,
        }
    }
}
