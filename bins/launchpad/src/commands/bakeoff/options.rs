//! What a person asks of a bake-off. It is saved, so that `retry` can ask the same.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use hotpod_agents::{Client, Role};
use hotpod_git::Git;
use hotpod_pods::Tool;
use hotpod_primitives::{AgentName, Span};
use serde::{Deserialize, Serialize};

use crate::failure::{Failure, Outcome};

const MOST_PLAYERS: usize = 20;

#[derive(clap::Args, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    /// What to build [default: the pod's brief]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub task: Option<String>,
    /// The command that an entry must pass, such as "cargo test" [default: the pod's checks]
    #[arg(long, value_name = "CMD")]
    pub check: Option<String>,
    #[command(flatten)]
    pub lineup: Lineup,
    /// What judges score, once for each [default: correctness, then quality]
    #[arg(long = "criterion", value_name = "TEXT")]
    pub criteria: Vec<String>,
    /// The pod's round to play [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub round: Option<u32>,
    /// An uncommitted file or folder, such as .env, that agents and checks get and no entry holds
    #[arg(long, value_name = "PATH")]
    pub bring: Vec<PathBuf>,
    /// More files that are put back before --check runs, as the existing tests are
    #[arg(long, value_name = "GLOB", requires = "check")]
    pub protect: Vec<String>,
    /// Let entries change the existing tests
    #[arg(long, requires = "check")]
    pub no_protect: bool,
    /// Pass this variable on to agents and judges
    #[arg(long, value_name = "NAME")]
    pub env: Vec<String>,
    /// Give agents and judges all your files and variables. Checks stay in the sandbox
    #[arg(long)]
    pub no_sandbox: bool,
}

#[derive(clap::Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineup {
    /// `claude`, `codex`, `claude:MODEL`, or NAME=CMD for a command that reads a prompt on stdin
    #[arg(long = "agent", value_name = "NAME[=CMD]")]
    pub agents: Vec<Player>,
    /// Like --agent, to score the entries blind. With none, you pick
    #[arg(long = "judge", value_name = "NAME[=CMD]")]
    pub judges: Vec<Player>,
    /// How long each agent or judge may take [default: 30m]
    #[arg(long, value_name = "D")]
    pub timeout: Option<Span>,
}

/// An agent or a judge.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Player {
    pub name: AgentName,
    pub line: String,
}

impl FromStr for Player {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, line) = match text.split_once('=') {
            Some((name, line)) => (name.into(), line),
            None if recipe(text.trim()).is_some() => {
                (text.trim().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-"), text)
            }
            None => return Err("write claude, codex, or NAME=CMD".into()),
        };
        let name: AgentName =
            name.trim().trim_end_matches('-').parse().map_err(|why| format!("its name {why}"))?;
        if name.as_str().contains("..") || name.as_str().ends_with(".lock") {
            return Err("its name cannot be a git branch's".into());
        }
        match line.trim() {
            "" => Err("a command must follow the =".into()),
            line => Ok(Self { name, line: line.into() }),
        }
    }
}

/// The client and model of `client` or `client:model`.
fn recipe(line: &str) -> Option<(&'static Client, Option<&str>)> {
    let (program, model) = line.split_once(':').unwrap_or((line, ""));
    let client = Client::called(&program.to_lowercase()).filter(|_| !line.contains(' '))?;
    Some((client, Some(model).filter(|model| !model.is_empty())))
}

impl Player {
    pub fn recipe(&self) -> Option<(&'static Client, Option<&str>)> {
        recipe(&self.line)
    }

    pub fn command(&self, role: Role) -> Vec<String> {
        match self.recipe() {
            Some((client, model)) => client.reporting(role, model),
            None => ["sh", "-c", &self.line].map(String::from).into(),
        }
    }

    /// Fails unless its program is here and, if confined, has a login to borrow.
    pub fn check_ready(&self, confined: bool) -> Outcome {
        let of_line = || {
            Tool::first_of(&self.line)
                .filter(|tool| !self.line.contains(&format!("{}()", tool.name)))
                .map(|tool| tool.name)
        };
        let Some(program) = self.recipe().map(|(client, _)| client.program.into()).or_else(of_line)
        else {
            return Ok(());
        };
        if which::which(&program).is_err() {
            let message =
                format!("{} needs the program {program}, which is not on PATH.", self.name);
            return Err(Failure::refused("missing_tool", message)
                .hint("Install it, or leave it out. Nothing was started."));
        }
        if confined && self.recipe().is_some_and(|(client, _)| !client.has_login()) {
            return Err(Failure::refused("not_logged_in", format!("{program} has no saved login or API key."))
                .hint(format!("Run `{program}` once and log in. If its login is in a keyring, add --no-sandbox. Nothing was started.")));
        }
        Ok(())
    }
}

impl Lineup {
    pub fn time(&self) -> Span {
        self.timeout.unwrap_or(Span::minutes(30))
    }

    /// With what is left out taken from `earlier`.
    pub fn or(self, earlier: Self) -> Self {
        let either = |new: Vec<_>, old| if new.is_empty() { old } else { new };
        Self {
            agents: either(self.agents, earlier.agents),
            judges: either(self.judges, earlier.judges),
            timeout: self.timeout.or(earlier.timeout),
        }
    }

    /// Numbers a name that comes again, and refuses what cannot be played.
    pub fn settle(&mut self) -> Outcome {
        if self.agents.is_empty() {
            return Err(Failure::usage("A bake-off needs agents.")
                .hint("Name each, as in --agent claude --agent codex."));
        }
        if !(Span::seconds(1)..=Span::days(1)).contains(&self.time()) {
            return Err(Failure::usage("--timeout must be from 1s to 24h."));
        }
        for players in [&mut self.agents, &mut self.judges] {
            if players.len() > MOST_PLAYERS {
                return Err(Failure::usage(format!(
                    "A bake-off takes {MOST_PLAYERS} agents, and as many judges."
                )));
            }
            let mut taken = Vec::new();
            for player in players {
                let given = player.name.clone();
                for count in 2.. {
                    if !taken.contains(&player.name) {
                        break;
                    }
                    let numbered = format!("{given}-{count}")
                        .parse()
                        .ok()
                        .filter(|_| player.recipe().is_some());
                    player.name = numbered.ok_or_else(|| {
                        Failure::usage(format!("Two are named {given}."))
                            .hint("Give each its own name.")
                    })?;
                }
                taken.push(player.name.clone());
            }
        }
        Ok(())
    }
}

impl Options {
    pub fn round(&self) -> u32 {
        self.round.unwrap_or(1)
    }

    /// Refuses what cannot be played. Paths to bring, given from `dir`, become the repository's.
    pub fn settle(&mut self, dir: &Path, repo: &Git) -> Outcome {
        self.lineup.settle()?;
        for (flag, text) in [("--task", &self.task), ("--check", &self.check)] {
            if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(Failure::usage(format!("{flag} is empty.")));
            }
        }
        for name in &self.env {
            if name.starts_with("LAUNCHPAD_") || name.starts_with("HOTPOD_") {
                return Err(Failure::usage(hotpod_agents::AgentError::OwnVariable(name.clone())));
            }
            if std::env::var_os(name).is_none() {
                return Err(Failure::usage(format!("--env {name} names no variable that is set.")));
            }
        }
        for path in &mut self.bring {
            let whole = dir.join(&*path);
            let found = || {
                let real = whole.parent()?.canonicalize().ok()?.join(whole.file_name()?);
                let inner = real.strip_prefix(repo.dir()).ok().filter(|_| real.exists())?;
                let first = inner.components().next()?;
                (first != Component::Normal(".git".as_ref())).then(|| inner.to_owned())
            };
            let problem = |why| Failure::usage(format!("--bring {} {why}.", path.display()));
            let inner =
                found().ok_or_else(|| problem("is not a file or folder in the repository"))?;
            if !repo.call(["ls-files", "--"]).arg(&inner).output()?.is_empty() {
                return Err(problem("is tracked by git, so agents get it anyway")
                    .hint("Name only what git does not track."));
            }
            *path = inner;
        }
        Ok(())
    }
}
