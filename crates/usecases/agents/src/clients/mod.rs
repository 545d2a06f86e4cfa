//! The table of coding agents' clients. No code outside this folder names one.

mod claude;
mod codex;
mod gemini;
mod login;
mod opencode;
mod settings;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{fmt, fs};

use hotpod_gateway::Reach;
use hotpod_process::Process;
use hotpod_wire::runs::Model;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::access::{Access, Account, providers};
use crate::stream::Stream;
use crate::{Agent, AgentError, MODEL, named};

const CLIENTS: [&Client; 4] = [&claude::CLIENT, &codex::CLIENT, &gemini::CLIENT, &opencode::CLIENT];
const PATIENCE: Duration = Duration::from_secs(60);

/// What an agent is run for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Builder,
    /// It reads strangers' work, so it loads no customisation and gets as few tools as will do.
    Judge,
}

/// All that is known of one coding agent's program.
pub struct Client {
    pub program: &'static str,
    /// Other programs that start it, such as its adapter for ACP.
    adapters: &'static [&'static str],
    /// The words with which a command says for itself how the client is to run unattended.
    pub(crate) unattended: &'static [&'static str],
    /// The words that come first in every run, and before `--help`.
    subcommand: &'static [&'static str],
    /// The flags of every run, and those of each role. A flag with a value is one word.
    always: &'static [&'static str],
    builds: &'static [&'static str],
    judges: &'static [&'static str],
    /// What an effort is appended to, if the client has a flag for it.
    effort: Option<&'static str>,
    /// The variable that moves its folder, and that folder's path in a home.
    pub(crate) folder_variable: Option<(&'static str, &'static str)>,
    /// The endings of the hosts that it calls on its own, for updates or statistics. It works
    /// without them.
    pub(crate) own_hosts: &'static [&'static str],
    /// Where it keeps credentials.
    private_files: fn() -> Vec<PathBuf>,
    /// Whether one of the person's variables is a setting or a credential of this client's.
    reads_variable: fn(&str) -> bool,
    /// Reads the person's set-up, and gives a run a copy with placeholders in it.
    pub(crate) set_up: fn(&mut Access, &Agent) -> Result<Account, AgentError>,
    /// Takes one line of its output. `None` if the line is not this client's.
    pub(crate) read: fn(&Value, &mut Stream) -> Option<()>,
    /// Asks the client for its plan and its models.
    offer: fn() -> Option<PlanAndModels>,
}

type PlanAndModels = (Option<String>, Vec<Model>);

/// What a command's client says that it can run. Of its account, only the plan is read.
#[derive(Debug, Clone, Default)]
pub struct Offer {
    /// The client's program, if the command runs one that is known.
    pub client: Option<&'static str>,
    pub plan: Option<String>,
    /// The models to choose from, or `None` when the command would ignore a choice.
    pub models: Option<Vec<Model>>,
}

/// What an installed client would use, found without asking any provider.
#[derive(Debug, Clone, Serialize)]
pub struct Survey {
    pub client: &'static str,
    pub version: Option<String>,
    pub provider: Option<String>,
    /// The model, or `None` if the client chooses.
    pub model: Option<String>,
    pub login: Option<String>,
    /// Why it cannot run, and how to mend that.
    pub problem: Option<String>,
}

impl Client {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        CLIENTS.into_iter()
    }

    /// The clients that are on `PATH`.
    pub fn installed() -> impl Iterator<Item = &'static Self> {
        Self::all().filter(|client| which::which(client.program).is_ok())
    }

    /// All clients' programs, as a list for a sentence.
    pub fn names() -> String {
        CLIENTS.map(|client| client.program).join(", ")
    }

    pub fn called(program: &str) -> Option<&'static Self> {
        Self::all().find(|client| client.program == program)
    }

    pub(crate) fn started_by(program: &str) -> Option<&'static Self> {
        Self::all().find(|client| client.program == program || client.adapters.contains(&program))
    }

    /// The names of the person's variables that it takes its provider, model or login from.
    pub fn variables(&self) -> Vec<String> {
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        names.filter(|name| (self.reads_variable)(name)).collect()
    }

    /// The variables in which any provider's key may be.
    pub fn key_variables() -> impl Iterator<Item = &'static str> {
        providers::PROVIDERS.iter().flat_map(|provider| provider.keys).copied()
    }

    pub(crate) fn private_files(&self) -> Vec<PathBuf> {
        (self.private_files)()
    }

    /// Our own flags for a role, except those that the person gave too.
    fn flags(&self, role: Role, persons: &[String]) -> impl Iterator<Item = &'static str> {
        let own = if role == Role::Judge { self.judges } else { self.builds };
        let is_given = |flag: &&str| persons.iter().any(|given| name_of(given) == name_of(flag));
        self.always.iter().chain(own).copied().filter(move |flag| !is_given(flag))
    }

    /// The whole command. The prompt comes on stdin.
    pub(crate) fn recipe(
        &self,
        role: Role,
        agent: &Agent,
        from_settings: &[String],
        persons: Vec<String>,
    ) -> Vec<String> {
        let mut words = vec![self.program];
        words.extend(self.subcommand);
        words.extend(self.flags(role, &persons));
        let mut words: Vec<String> = words.into_iter().map(String::from).collect();
        words.extend_from_slice(from_settings);
        if let Some(model) = &agent.model {
            words.push(format!("--model={model}"));
        }
        if let Some((flag, effort)) = self.effort.zip(agent.effort.as_ref()) {
            words.push(format!("{flag}{effort}"));
        }
        [words, persons].concat()
    }

    pub(crate) fn check_flags(&self, role: Role, agent: &Agent) -> Result<(), AgentError> {
        if agent.effort.is_some() && self.effort.is_none() {
            let why = "it has no setting for effort".into();
            let hint = "Leave the effort out.";
            return Err(AgentError::Unsupported { client: self.program, why, hint });
        }
        let help = self.help();
        // A wrapper under the client's name may have no help.
        if !help.contains("--help") {
            return Ok(());
        }
        let effort = self.effort.filter(|_| agent.effort.is_some());
        let mut flags = self.flags(role, &agent.words).chain(effort).map(name_of);
        match flags.find(|flag| !help.contains(flag)) {
            Some(flag) => Err(AgentError::TooOld { client: self.program, flag: flag.into() }),
            None => Ok(()),
        }
    }

    /// The client's help text. Some take seconds to print it, so it is cached for as long as the
    /// program's file is the same.
    fn help(&self) -> String {
        type HelpTexts = BTreeMap<(PathBuf, Option<SystemTime>), String>;
        static KEPT: Mutex<HelpTexts> = Mutex::new(BTreeMap::new());
        let program = which::which(self.program).unwrap_or_default();
        let changed = fs::metadata(&program).and_then(|file| file.modified()).ok();
        let key = (program, changed);
        if let Some(help) = KEPT.lock().get(&key) {
            return help.clone();
        }
        let help = self.says(&[self.subcommand, &["--help"]].concat()).unwrap_or_default();
        KEPT.lock().insert(key, help.clone());
        help
    }

    /// Runs the client outside any project, to ask about itself, and returns all that it prints.
    fn says(&self, arguments: &[&str]) -> Option<String> {
        let folder = hotpod_sandbox::Scratch::new().ok()?;
        let mut command = Command::new(self.program);
        command.args(arguments).current_dir(folder.path("")).envs([gemini::ONE_PROCESS]);
        let finished = Process::new(command, PATIENCE).keep(1 << 20).run().ok()?;
        Some(finished.stdout.text() + &finished.stderr.text())
    }

    pub fn survey(&self) -> Survey {
        let agent = Agent::of_line(self.program);
        let is_version =
            |word: &&str| word.contains('.') && word.starts_with(|c: char| c.is_ascii_digit());
        let version = self.says(&["--version"]).unwrap_or_default();
        let access = Access::find(&agent, &[], Reach::Public, true);
        let account = access.as_ref().ok().and_then(|access| access.accounts.first());
        let account = account.map(|(_, account)| account.clone());
        let ready = access
            .and_then(|_| self.check_flags(Role::Builder, &agent))
            .and_then(|()| self.check_flags(Role::Judge, &agent));
        Survey {
            client: self.program,
            version: version.split_whitespace().find(is_version).map(String::from),
            provider: account.as_ref().map(|account| account.provider.clone()),
            model: account.as_ref().and_then(|account| account.model.clone()),
            login: account.map(|account| account.login),
            problem: ready.err().map(|error| {
                format!("{error} {}", error.hint().unwrap_or_default()).trim_end().into()
            }),
        }
    }
}

fn name_of(flag: &str) -> &str {
    flag.split('=').next().unwrap_or_default()
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.program)
    }
}

impl Offer {
    /// Asks a command's client what it can run. One that does not answer offers nothing.
    pub fn of(agent: &Agent) -> Self {
        let Some(client) = agent.clients().first().copied() else { return Self::default() };
        let (plan, models) = (client.offer)().unwrap_or_default();
        let obeys = agent.client().is_some()
            || named::with_scripts(&agent.words).iter().any(|text| text.contains(MODEL));
        let models = Some(models).filter(|models| obeys && !models.is_empty());
        Self { client: Some(client.program), plan, models }
    }
}
