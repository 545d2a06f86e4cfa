//! What each kind of job does: entering, judging, or preparing a pod.

use std::{env, fs};

use hotpod_agents::{Agent, Ending, Place, Reach, Run};
use hotpod_git::{Git, Remote};
use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_wire::runs::Idea;

use super::{FINISHED, Worker};
use crate::commands::autopilot::{CLIENTS, Options, launchpad};
use crate::failure::{Failure, Outcome};
use crate::unattended;

impl Worker<'_> {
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
            let agent = Agent::of_words(command).or_chosen_by_variables();
            let run = Run {
                reach: Reach::Registries,
                passed: env,
                stop: Some(&worker.stop),
                ..Run::new(&agent, prompt, Place::Folder(&work), time)
            };
            let ran = run.start(&mut |_| {})?;
            let said = format!("{}\n{}", ran.secrets.redact(&ran.answer), ran.log);
            worker.context.ui.note(&said);
            worker.exit_code = ran.ending.exit_code();
            match ran.ending {
                // What it has so far may pass.
                Ending::Finished | Ending::TimedOut => Ok(ran),
                _ => Err(Failure::refused(
                    "agent_failed",
                    format!("{said} (The agent failed: {}.)", ran.ending),
                )),
            }
        })?;
        let nothing = || {
            Failure::refused(
                "no_work",
                if ran.ending == Ending::TimedOut {
                    "The agent ran out of time, and changed nothing."
                } else {
                    "The agent changed nothing."
                },
            )
        };
        let commit: ObjectId = git.snapshot(&work, base, "Entry")?.ok_or_else(nothing)?;
        if ran.secrets.leaked_by(git, &base.to_string(), &commit.to_string())?.is_some() {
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

    pub(super) fn enter(&mut self, round: &RoundRef) -> Outcome<String> {
        let (name, repository) = (round.to_string(), self.path("repository"));
        if !self.has(FINISHED) {
            let git = self.fresh_repository()?;
            launchpad(self.context, &["enter", &name, &repository])?;
            self.build(
                &git,
                &unattended::builders_prompt(&self.context.agent()?.round(round)?.facts),
            )?;
        }
        let Agent { model, effort, .. } =
            Agent::of_words(&self.options.command).or_chosen_by_variables();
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

    pub(super) fn judge(&mut self, round: &RoundRef) -> Outcome<String> {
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

    pub(super) fn launch(&mut self, Idea { idea, repo, slug }: &Idea) -> Outcome<String> {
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
