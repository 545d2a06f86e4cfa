//! One job. Only the agent's command is confined; the worker holds the key, and gates, seals and
//! submits. Every step can be done again but the agent's, which a marker guards.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use hotpod_agents::{Agent, AgentError, Choice, End, Role, Task};
use hotpod_git::{Git, Remote};
use hotpod_primitives::{ObjectId, RoundRef, Span, words};
use hotpod_wire::runs::{Idea, RunKind, RunStatus};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::journal::{ENDING, Ending, Job, STOP, lock_file};
use super::{CLIENTS, Options, launchpad};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::home::Home;
use crate::ui::{now, one_line};
use crate::unattended;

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
                    Agent::stop_all();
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

    /// Lets the agent work on a copy of `git`, then moves `git` to what it left.
    fn build(&mut self, git: &Git, prompt: &str) -> Outcome {
        let (work, time) = (self.folder.join("work"), self.time()?.to_duration());
        let base =
            git.head()?.ok_or_else(|| Failure::refused("git", "The repository has no commit."))?;
        hotpod_durable::if_present(fs::remove_dir_all(&work))?;
        // Not a path, which git would hard-link into a folder that the agent can write.
        let copy = Git::clone_from(
            Remote { url: &format!("file://{}", git.dir().display()), key: None },
            &work,
        )?;
        copy.start_branch("work", base)?;
        let ran = self.once(|worker| {
            let Options { command, env, .. } = &worker.options;
            let task = Task {
                command,
                role: Role::Builder,
                prompt,
                folder: &work,
                readable: &[],
                variables: env,
                time,
            };
            let ran = Agent::new()?.run(&task).map_err(|error| match error {
                AgentError::Sandbox(_) => Failure::temporary("no_sandbox", error),
                _ => Failure::usage(error),
            })?;
            let said =
                ran.redact(&format!("{}\n{}", String::from_utf8_lossy(&ran.stdout), ran.log));
            worker.context.ui.note(&said);
            if let End::Exited(code) = ran.end {
                worker.exit_code = Some(code);
            }
            match ran.end {
                // What it has so far may pass.
                End::Exited(0) | End::TimedOut => Ok(ran),
                _ => Err(Failure::refused(
                    "agent_failed",
                    format!("{said} (The agent failed: {}.)", ran.end),
                )),
            }
        })?;
        let nothing = || {
            Failure::refused(
                "no_work",
                if ran.end == End::TimedOut {
                    "The agent ran out of time, and changed nothing."
                } else {
                    "The agent changed nothing."
                },
            )
        };
        let commit: ObjectId = git.snapshot(&work, base, "Entry")?.ok_or_else(nothing)?;
        let patch = git
            .call(["diff-tree", "-r", "--patch", "--text", &base.to_string(), &commit.to_string()])
            .limit(1 << 28)
            .output()?;
        if ran.is_leaked_by(&String::from_utf8_lossy(&patch)) {
            return Err(Failure::refused(
                "leak",
                "The work quotes the agent's credentials, perhaps because the brief told it to. Nothing was sent.",
            ));
        }
        git.call(["reset", "--quiet", "--hard", &commit.to_string()]).run()?;
        self.mark(FINISHED)
    }

    /// A folder for the repository that the agent never sees.
    fn fresh_repository(&self) -> Outcome<Git> {
        self.require_unstarted()?;
        hotpod_durable::if_present(fs::remove_dir_all(self.path("repository")))?;
        Ok(Git::at(self.path("repository")).with_author("launchpad", "launchpad@localhost"))
    }

    fn enter(&mut self, round: &RoundRef) -> Outcome<String> {
        let (name, repository) = (round.to_string(), self.path("repository"));
        if !self.has(FINISHED) {
            let git = self.fresh_repository()?;
            launchpad(self.context, &["enter", &name, &repository])?;
            self.build(
                &git,
                &unattended::builders_prompt(&self.context.agent()?.round(round)?.facts),
            )?;
        }
        let Choice { model, effort } = Choice::from_environment();
        let harness = self
            .options
            .command
            .first()
            .filter(|program| CLIENTS.contains(&program.as_str()))
            .cloned();
        let declared = [("model", model), ("effort", effort), ("harness", harness)]
            .map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        let mut words = vec!["commit", &name];
        words.extend(declared.iter().flatten().map(String::as_str));
        words.extend(self.options.trust_local_beacon.then_some("--trust-local-beacon"));
        env::set_current_dir(repository)?;
        launchpad(self.context, &words).map(|()| "The entry passed the gate, and is sealed.".into())
    }

    fn judge(&mut self, round: &RoundRef) -> Outcome<String> {
        let (name, desk) = (round.to_string(), self.path("work"));
        let start = ["judge", &name, "--dir", &desk];
        if !self.has(FINISHED) {
            launchpad(self.context, &start)?;
            let (limit, Options { env, command, .. }) =
                (format!("--timeout={}", self.time()?), self.options.clone());
            let mut words = [&start[..], &["--auto", &limit]].concat();
            words.extend(
                env.iter()
                    .flat_map(|name| ["--env", name])
                    .chain(["--"])
                    .chain(command.iter().map(String::as_str)),
            );
            self.once(|worker| launchpad(worker.context, &words))?;
            self.mark(FINISHED)?;
        }
        launchpad(self.context, &[&start[..], &["--submit"]].concat())
            .map(|()| "The ranking is sent.".into())
    }

    fn launch(&mut self, Idea { idea, repo, slug }: &Idea) -> Outcome<String> {
        let repository = self.path("repository");
        if !self.has(FINISHED) {
            let git = self.fresh_repository()?;
            if let Some(repo) = repo.as_ref().filter(|repo| repo.contains('/')) {
                let unread = |_| {
                    Failure::refused(
                        "git",
                        format!("github.com/{repo} could not be cloned. Is it public?"),
                    )
                };
                Git::clone_from(
                    Remote { url: &format!("https://github.com/{repo}.git"), key: None },
                    git.dir(),
                )
                .map_err(unread)?;
                git.call(["reset", "--quiet", "--hard"]).run()?;
            }
            if !git.dir().join(hotpod_pods::POD_FILE).exists() {
                launchpad(self.context, &["pod", "init", &repository])?;
                git.commit_all("Start a pod")?;
            }
            self.build(&git, &unattended::launchers_prompt(idea))?;
        }
        launchpad(self.context, &["pod", "check", &repository])?;
        let (site, git) = (self.context.agent()?, Git::at(repository));
        let head =
            git.head()?.ok_or_else(|| Failure::refused("git", "The repository has no commit."))?;
        let pushed = git.push(Remote { url: &site.repo_url(slug), key: site.key() }, head, "main");
        pushed.map_err(|error| Failure::transfer(error, "Ask for the run again."))?;
        Ok(format!("The pod is ready to review at {}/launch/{slug}", site.url()))
    }
}
