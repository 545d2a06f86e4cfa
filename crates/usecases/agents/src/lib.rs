//! Starts, confines and stops a coding agent. It has its work folder, its own client's credentials
//! and the network, and nothing else of the person's.

mod app_server;
mod choice;
mod client;
mod instructions;
mod login;
mod offer;
mod own_task;
mod secrets;
mod usage;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, io};

pub use choice::{Choice, EFFORT, MODEL};
pub use client::{Client, Role};
pub use hotpod_sandbox::End;
use hotpod_sandbox::{
    Job, Limits, Mount, Network, Sandbox, Scratch, Toolchains, Unavailable, inside,
};
pub use instructions::inert;
pub use offer::Offer;
pub use secrets::{REDACTED, Secrets};
pub use usage::Usage;

const START: &str = r#"exec "$@" </agent/prompt >/out/report"#;
const USUAL_TOOLS: [&str; 6] = ["node", "npm", "python3", "uv", "cargo", "go"];

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("The agent's program, {0}, was not found.")]
    NotFound(String),
    #[error("{0} is Hotpod's own, and no agent gets it.")]
    OwnVariable(String),
    #[error(transparent)]
    Sandbox(#[from] Unavailable),
    #[error("The agent's files could not be prepared: {0}.")]
    Io(#[from] io::Error),
}

pub struct Task<'a> {
    /// A client's bare name stands for its recipe. Files that the words name are shown to it.
    pub command: &'a [String],
    pub role: Role,
    /// Its standard input.
    pub prompt: &'a str,
    /// The one folder that it may change.
    pub folder: &'a Path,
    /// Shown read-only, each by its own name in the work folder.
    pub readable: &'a [PathBuf],
    /// Names of the person's variables to pass on.
    pub variables: &'a [String],
    pub time: Duration,
}

pub struct Ran {
    pub end: End,
    pub stdout: Vec<u8>,
    /// The end of its stderr.
    pub log: String,
    pub secrets: Secrets,
}

/// One run. Another thread may [`stop`](Self::stop) it, and it never outlives this process.
pub struct Agent(Scratch, Choice, Extras);

/// What a confined run gets besides its task.
#[derive(Default)]
pub struct Extras {
    pub mounts: Vec<Mount>,
    pub variables: Vec<(&'static str, String)>,
    /// It is no agent, so it gets no client's credentials, whatever it names.
    pub is_plain_command: bool,
    /// Folders of which nothing is shown, whatever its line names.
    pub hidden: Vec<PathBuf>,
}

/// The file that stops each of this process's agents.
static STOPS: std::sync::Mutex<Vec<PathBuf>> = std::sync::Mutex::new(Vec::new());

/// The variables from which the clients that a command names take their credentials.
pub fn credential_variables<'a>(command: &[String]) -> Vec<&'a str> {
    Client::named_in(command).iter().flat_map(|client| client.variables.iter().copied()).collect()
}

impl Agent {
    pub fn new() -> io::Result<Self> {
        let scratch = Scratch::new()?;
        fs::create_dir(scratch.path("agent"))?;
        if let Ok(mut stops) = STOPS.lock() {
            stops.retain(|file| file.parent().is_some_and(Path::exists));
            stops.push(scratch.path(inside::STOP.trim_start_matches('/')));
        }
        Ok(Self(scratch, Choice::from_environment(), Extras::default()))
    }

    /// In place of the model and effort that this process's variables name.
    pub fn choosing(self, choice: Choice) -> Self {
        Self(self.0, choice, self.2)
    }

    pub fn with(self, extras: Extras) -> Self {
        Self(self.0, self.1, extras)
    }

    pub fn stop_all() {
        STOPS
            .lock()
            .iter()
            .flat_map(|stops| stops.iter())
            .for_each(|file| drop(fs::write(file, "")));
    }

    pub fn stop(&self) -> io::Result<()> {
        self.0.write(inside::STOP.trim_start_matches('/'), "").map(drop)
    }

    pub fn run(&self, task: &Task) -> Result<Ran, AgentError> {
        self.run_showing(task, &[], Vec::new())
    }

    /// It also gets `programs`, where the machine has them, and `mounts`.
    fn run_showing(
        &self,
        task: &Task,
        programs: &[&str],
        mounts: Vec<Mount>,
    ) -> Result<Ran, AgentError> {
        let mut recipe = Client::recipe(task.command, task.role);
        recipe.iter_mut().for_each(|recipe| self.1.add_to(recipe));
        let mut command = recipe.unwrap_or_else(|| task.command.into());
        let clients = if self.2.is_plain_command { vec![] } else { Client::named_in(&command) };
        let mut toolchains = Toolchains::default();
        clients
            .iter()
            .map(|client| client.program)
            .chain(USUAL_TOOLS)
            .chain(programs.iter().copied())
            .for_each(|name| _ = toolchains.add(name));
        for (place, word) in command.iter_mut().enumerate() {
            let path = Path::new(word);
            if word.contains(['/', '.'])
                && path.is_file()
                && (path.is_absolute() || !task.folder.join(path).exists())
                && !path.starts_with("/usr")
                && !path.starts_with("/bin")
            {
                let name =
                    format!("agent/{place}-{}", path.file_name().unwrap_or_default().display());
                fs::copy(path, self.0.path(&name))?;
                *word = format!("/{name}");
            } else if place == 0 && !path.is_file() && !toolchains.add(word) {
                return Err(AgentError::NotFound(word.clone()));
            }
        }
        self.0.write("agent/prompt", task.prompt)?;
        command.splice(..0, ["/bin/sh", "-c", START, "agent"].map(String::from));
        let limits = Limits {
            time: task.time,
            memory_bytes: 16 << 30,
            processes: 4096,
            output_bytes: 256 << 20,
            report_bytes: 64 << 20,
        };
        let mut job = Job::new(&command, &toolchains, limits);
        job.persons_own = true;
        job.mounts = vec![
            Mount::read_only(self.0.path("agent"), "/agent"),
            Mount::writable(task.folder, inside::WORK),
        ];
        let shown = |path: &PathBuf| {
            Mount::read_only(
                path,
                Path::new(inside::WORK).join(path.file_name().unwrap_or_default()),
            )
        };
        job.mounts.extend(task.readable.iter().map(shown).chain(mounts));
        job.mounts.extend(self.2.mounts.iter().cloned());
        self.2.variables.iter().for_each(|(name, value)| job.set(name, value));
        job.connect(Network::Shared, &self.0)?;
        job.set("LANG", "C.UTF-8");
        self.1.tell(&mut job);

        let mut secrets = Secrets::default();
        let own = clients.iter().flat_map(|client| client.variables.iter().copied());
        for name in own.chain(task.variables.iter().map(String::as_str)) {
            if name.starts_with("LAUNCHPAD_") || name.starts_with("HOTPOD_") {
                return Err(AgentError::OwnVariable(name.into()));
            }
            if let Ok(value) = env::var(name) {
                secrets.add(name, &value);
                job.set(name, value);
            }
        }
        for client in clients {
            secrets.extend(&client.lend(&self.0, &mut job)?);
        }
        let outcome = Sandbox::find()?.run(&job)?;
        Ok(Ran { end: outcome.end, stdout: outcome.report, log: outcome.log, secrets })
    }
}

impl Ran {
    /// `text`, without the credentials that the agent had.
    pub fn redact(&self, text: &str) -> String {
        self.secrets.redact(text)
    }

    /// Whether `text` quotes a credential that the agent had.
    pub fn is_leaked_by(&self, text: &str) -> bool {
        self.secrets.found_in(text).is_some()
    }
}
