//! One agent's turn: it works in its own clone, and what it leaves is kept, checked and sealed.

use hotpod_agents::{End, Role, Task};
use hotpod_pods::POD_DIR;
use hotpod_primitives::ObjectId;
use hotpod_wire::entry::Setup;
use hotpod_wire::transcript::GateResult;

use super::board::Line;
use super::leaks;
use super::options::Player;
use super::play::Game;
use super::record::Verdict;
use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

impl Game<'_> {
    /// Says whether it sealed an entry. Only the site's failure is an error: the rest play on.
    pub fn build(&self, player: &Player, acting: &Context) -> Outcome<bool> {
        let line = self.board.line(&player.name);
        line.say("building");
        let sealed = self.work(player).and_then(|entry| match entry {
            Some(entry) if !self.crew.is_stopped() => {
                self.seal(player, acting, entry, &line).map(|()| true)
            }
            _ => Ok(false),
        });
        if self.crew.is_stopped() {
            return Ok(false);
        }
        let state = self.edit(&player.name, |entry| {
            if let Err(failure) = &sealed {
                entry.notes.push(failure.message.trim_end_matches('.').into());
            }
            let [_, _, verdict, ..] = entry.cells();
            [vec![verdict], entry.notes.clone()].concat().join("; ")
        })?;
        line.end(&state);
        let sealed = sealed.unwrap_or(false);
        if !sealed {
            acting.agent()?.withdraw(&self.ground.round)?;
        }
        Ok(sealed)
    }

    /// However the agent ends, its changes reach a branch. It gives their commit on the base.
    fn work(&self, player: &Player) -> Outcome<Option<ObjectId>> {
        let (name, _shift) = (&player.name, self.crew.shift());
        let folder = self.scratch.path(&format!("clones/{name}"));
        self.ground.clone_into(&folder, name.as_str())?;
        let task = Task {
            command: &player.command(Role::Builder),
            role: Role::Builder,
            prompt: &self.prompt()?,
            folder: &folder,
            readable: &[],
            variables: &self.options.env,
            time: self.options.lineup.time().to_duration(),
        };
        let (ran, run) =
            self.crew.run(&task).map_err(|error| Failure::temporary("agent_failed", error))?;
        self.edit(name, |entry| {
            entry.run = Some(run);
            entry.notes.extend((ran.end != End::Exited(0)).then(|| ran.end.to_string()));
        })?;
        let Some(commit) = self.ground.entry_in(&folder)? else {
            return self
                .edit(name, |entry| entry.notes.push("it changed nothing".into()))
                .map(|()| None);
        };
        if let Some(secret) =
            leaks::in_entry(&ran.secrets, &self.ground.store, self.ground.base, commit)?
        {
            let message = format!("its changes hold credentials ({secret}), so they were not kept");
            return Err(Failure::refused("leak", message));
        }
        let branch = format!("bakeoff/{}/{name}", self.number);
        let message = format!(
            "{}\n\nBuilt by {name} in bake-off {}.",
            self.ground.brief()?.title,
            self.number
        );
        let (kept, put_back) =
            (self.ground.keep(commit, &branch, &message)?, self.ground.put_back(commit)?);
        self.edit(name, |entry| {
            (entry.verdict, entry.branch, entry.commit) =
                (Verdict::Unchecked, Some(branch), Some(kept));
            if let Some(first) = put_back.first() {
                let more = if put_back.len() > 1 {
                    format!(" and {} more", put_back.len() - 1)
                } else {
                    String::new()
                };
                entry.notes.push(format!("it was checked without its changes to {first}{more}"));
            }
        })?;
        Ok(Some(commit))
    }

    /// One that fails is sealed too, so that the evidence holds it.
    fn seal(&self, player: &Player, acting: &Context, commit: ObjectId, line: &Line) -> Outcome {
        line.say("checking");
        let (gate, store) = (checking::gate(acting)?.retrying_timeouts(), &self.ground.store);
        let run = checking::run(acting.ui, &gate, store, &self.ground.target(commit), "", false)?;
        let recipe = player.recipe();
        let setup = Setup {
            harness: recipe.map(|(client, _)| client.program.into()),
            model: recipe.and_then(|(_, model)| model).map(String::from),
            ..Setup::default()
        };
        acting.as_entrant()?.seal_checked(store, run.transcript.clone(), setup)?;
        self.edit(&player.name, |entry| {
            entry.verdict = if run.transcript.result == GateResult::Pass {
                Verdict::Passed
            } else {
                Verdict::Failed
            };
            entry
                .notes
                .extend(run.transcript.harness_touched.then(|| "it changed the checks".into()));
            (entry.check_log, entry.checks) =
                (self.ground.secrets.redact(&run.failure_log()), run.transcript.checks);
        })
    }

    fn prompt(&self) -> Outcome<String> {
        let brief = self.ground.brief()?;
        let heading = if self.options.task.is_none() {
            format!("# {}\n\n", brief.title)
        } else {
            String::new()
        };
        let checks = match &self.options.check {
            Some(command) => format!("`{command}` must pass"),
            None => format!(
                "The checks in {POD_DIR}/checks, up to round {}'s, must pass",
                self.ground.round.number
            ),
        };
        let protected = if self.options.no_protect {
            ""
        } else {
            " They run with the project's tests as you found them."
        };
        let criteria: String = brief.criteria.iter().map(|text| format!("- {text}\n")).collect();
        Ok(format!(
            "{heading}{}

## How this works

Do the task in this folder. Nobody will answer questions, and you are stopped after {}. Whatever you leave here, committed or not, is your entry.
{checks}, with no network.{protected} Any change under {POD_DIR}/checks fails the entry. Judging is blind, so put nothing in the files that says who you are.

Entries that pass are compared on:
{criteria}{}",
            brief.text,
            self.options.lineup.time(),
            self.feedback
        ))
    }
}
