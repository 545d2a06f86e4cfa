//! What each kind of job does: entering, judging, or preparing a pod.

use std::fs;

use hotpod_agents::{Act, Budget, Ending, Event, Place, Ran, Reach, Run};
use hotpod_entering::{CommitOptions, DepositChoice, Entrant};
use hotpod_git::{Git, Remote};
use hotpod_home::Home;
use hotpod_judge::{Judge, Model, ModelError};
use hotpod_primitives::RoundRef;
use hotpod_primitives::words::one_line;
use hotpod_wire::entry::Setup;
use hotpod_wire::runs::Idea;

use super::{FINISHED, Worker};
use crate::{AutopilotError, Program, Result, prompts};

/// The file that says what built the entry, kept for a worker that only has to seal it.
const SETUP: &str = "setup.json";
const ALLOW_HOST: &str = "--allow-host";

/// Writes an agent's steps in the job's log.
fn log(program: &dyn Program, event: &Event) {
    match &event.act {
        Act::Message { text } | Act::Error { text } | Act::Output { text } => program.note(text),
        Act::ToolUse { tool, summary, .. } => program.note(&format!("{tool}: {summary}")),
        Act::FileChanged { path } => program.note(&format!("Changed {path}")),
        Act::ToolResult { .. } | Act::Usage(_) => {}
    }
}

impl Worker<'_> {
    fn run_builder(&mut self, work: &std::path::Path, prompt: &str) -> Result<Ran> {
        let program = self.autopilot.program;
        let agent = self.agent();
        let budget = self.options.budget_usd.map(Budget::new);
        let run = Run {
            reach: Reach::Registries,
            allowed_hosts: &self.options.allowed_hosts,
            passed: &self.options.env,
            budget: budget.as_ref(),
            stop: Some(&self.stop),
            ..Run::new(&agent, prompt, Place::Folder(work), self.time()?)
        };
        let ran = run.start(&mut |event| log(program, event))?;
        program.note(&ran.log);
        if let Some(note) = ran.refusal_note(ALLOW_HOST) {
            program.note(&format!("In this run, {note}."));
        }
        if let Some(cost) = ran.usage.cost_usd {
            program.note(&format!("The run cost ${cost:.2} at list prices."));
        }
        self.exit_code = ran.ending.exit_code();
        match ran.ending {
            // What it has so far may pass.
            Ending::Finished | Ending::TimedOut | Ending::OverBudget => Ok(ran),
            _ => Err(self.failed(&ran, &ran.problem().unwrap_or_default())),
        }
    }

    /// Lets the agent work on a copy of `git`, then moves `git` to what it left.
    fn build(&mut self, git: &Git, prompt: &str) -> Result {
        let work = self.folder.join("work");
        let base = git.head()?.ok_or(AutopilotError::NoCommit)?;
        hotpod_durable::if_present(fs::remove_dir_all(&work))?;
        // Not a path, which git would hard-link into a folder that the agent can write.
        let url = format!("file://{}", git.dir().display());
        Git::clone_from(Remote { url: &url, key: None }, &work)?.start_branch("work", base)?;
        let ran = self.once(|worker| worker.run_builder(&work, prompt))?;
        let nothing = || AutopilotError::NoWork(ran.problem().or(ran.refusal_note(ALLOW_HOST)));
        let commit = git.snapshot(&work, base, "Entry")?.ok_or_else(nothing)?.to_string();
        if ran.secrets.leaked_by(git, &base.to_string(), &commit)?.is_some() {
            return Err(AutopilotError::Leak);
        }
        git.call(["reset", "--quiet", "--hard", &commit]).run()?;
        let setup = Setup {
            harness: ran.client.map(String::from),
            model: ran.model.map(|model| format!("{:.100}", one_line(&model))),
            effort: self.agent().effort,
            notes: None,
        };
        Home::at(self.folder.clone()).write(SETUP, &setup)?;
        self.mark(FINISHED)
    }

    /// The job's repository, which the agent never sees.
    fn repository(&self) -> Git {
        Git::at(self.folder.join("repository")).with_author("launchpad", "launchpad@localhost")
    }

    /// Removes what an earlier worker left of it.
    fn start_afresh(&self, git: &Git) -> Result {
        self.require_unstarted()?;
        hotpod_durable::if_present(fs::remove_dir_all(git.dir()))?;
        Ok(())
    }

    pub(super) fn enter(&mut self, round: &RoundRef) -> Result<String> {
        let site = &self.autopilot.site;
        let entrant = Entrant::new(site.clone(), self.autopilot.home.clone());
        let git = self.repository();
        if !self.has(FINISHED) {
            self.start_afresh(&git)?;
            let facts = entrant.enter(round, git.dir(), &mut |_| {})?.view.facts;
            let task = self.autopilot.program.describe(&facts);
            self.build(&git, &prompts::builders(facts.summary.round, &task))?;
        }
        let options = CommitOptions {
            force: false,
            deposit: if self.options.trust_local_beacon {
                DepositChoice::TrustLocalBeacon
            } else {
                DepositChoice::IfSafe
            },
            setup: Home::at(self.folder.clone()).read(SETUP)?.unwrap_or_default(),
        };
        entrant.commit(round, git.dir(), self.gate, options, &mut |progress| {
            if let hotpod_entering::Progress::Checked(run) = progress {
                self.autopilot.program.note(&run.failure_log());
            }
        })?;
        Ok("The entry passed the gate, and is sealed.".into())
    }

    pub(super) fn judge(&mut self, round: &RoundRef) -> Result<String> {
        let program = self.autopilot.program;
        let judge = Judge::new(self.autopilot.site.clone(), self.autopilot.home.clone());
        let judge_folder = judge.start(round, self.folder.join("work"))?;
        if !self.has(FINISHED) {
            let reruns =
                judge.rerun_all(&judge_folder, &self.gate.clone().retrying_timeouts(), &|_| {})?;
            let model = Model {
                agent: self.agent(),
                passed: self.options.env.clone(),
                allowed_hosts: self.options.allowed_hosts.clone(),
                time: self.time()?,
                budget: self.options.budget_usd.map(Budget::new),
                stop: self.stop.clone(),
            };
            self.once(|worker| {
                let passed = hotpod_judge::passed(&reruns);
                model.score(&judge_folder, &passed, &mut |event| log(program, event)).map_err(
                    |error| match error {
                        ModelError::Desk(error) => error.into(),
                        ModelError::Agent(error) => error.into(),
                        ModelError::Sheet { why, ran } => worker.failed(&ran, &why.to_string()),
                    },
                )
            })?;
            self.mark(FINISHED)?;
        }
        judge.submit(&judge_folder)?;
        Ok("The ranking is sent.".into())
    }

    pub(super) fn launch(&mut self, Idea { idea, repo, slug }: &Idea) -> Result<String> {
        let program = self.autopilot.program;
        let git = self.repository();
        if !self.has(FINISHED) {
            self.start_afresh(&git)?;
            if let Some(repo) = repo.as_ref().filter(|repo| repo.contains('/')) {
                let url = format!("https://github.com/{repo}.git");
                let cloned = Git::clone_from(Remote { url: &url, key: None }, git.dir());
                cloned.map_err(|_| AutopilotError::NotCloned(repo.clone()))?;
                git.call(["reset", "--quiet", "--hard"]).run()?;
            }
            if !git.dir().join(hotpod_pods::POD_FILE).exists() {
                program.start_pod(git.dir())?;
                git.commit_all("Start a pod")?;
            }
            self.build(&git, &prompts::launchers(idea))?;
        }
        program.check_pod(git.dir())?;
        let site = &self.autopilot.site;
        let head = git.head()?.ok_or(AutopilotError::NoCommit)?;
        let pushed = git.push(Remote { url: &site.repo_url(slug), key: site.key() }, head, "main");
        pushed.map_err(AutopilotError::Transfer)?;
        Ok(format!("The pod is ready to review at {}/launch/{slug}", site.url()))
    }
}
