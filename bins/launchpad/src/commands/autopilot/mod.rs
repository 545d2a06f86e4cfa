//! `launchpad autopilot`. A pilot follows the inbox and the site's requests. It hands each job to a
//! worker process, which outlives a crash of the pilot, and resumes after one of its own.

mod journal;
mod pilot;
mod serve;
mod tickets;
mod worker;

use std::path::{Path, PathBuf};

use hotpod_agents::AgentError;
use hotpod_primitives::Span;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::failure::{Failure, Outcome};

pub use pilot::claim;

pub const SERVE_AT: &str = "127.0.0.1:7710";
pub const CLIENTS: [&str; 2] = ["claude", "codex"];

/// Enter and judge rounds unattended, and serve the runs asked for on the site
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
    /// Do what is due now, wait for it to end, and exit
    #[arg(long)]
    once: bool,
    /// Also run the workbench, and serve it at PORT or HOST:PORT
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = SERVE_AT, conflicts_with = "once")]
    serve: Option<String>,
    #[arg(long, hide = true)]
    work: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Follow {
    /// Enter each round that opens, and judge each seat
    All,
    Enter,
    Judge,
    /// Only do what is asked for on the site
    None,
}

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize)]
pub struct Options {
    /// What to start unasked, when the inbox tells of it
    #[arg(long, value_enum, default_value = "all")]
    follow: Follow,
    /// How long the agent may take in one run
    #[arg(long, value_name = "D", default_value = "1h")]
    timeout: Span,
    /// The most runs to start in any 24 hours
    #[arg(long, value_name = "N", default_value_t = 10)]
    max_runs: usize,
    /// How often to report to the site
    #[arg(long, value_name = "D", default_value = "1m")]
    every: Span,
    /// Pass this variable on to the agent
    #[arg(long, value_name = "NAME")]
    pub env: Vec<String>,
    /// Deposit to the site's own beacon, although its operator could open the deposit early
    #[arg(long)]
    trust_local_beacon: bool,
    /// `claude`, `codex`, or any command that reads a prompt [default: the first of those installed]
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<String>,
}

impl Options {
    /// With a command that exists, and that means the same from any folder.
    pub fn settled(mut self) -> Outcome<Self> {
        if !(Span::seconds(1)..=Span::days(1)).contains(&self.every) {
            return Err(Failure::usage("--every must be from 1s to 1d."));
        }
        if self.timeout < Span::seconds(1) {
            return Err(Failure::usage("--timeout must be at least 1s."));
        }
        for name in &self.env {
            if name.is_empty() || name.contains('=') {
                return Err(Failure::usage("--env takes a variable's name, without its value."));
            }
            if name.starts_with("LAUNCHPAD_") || name.starts_with("HOTPOD_") {
                return Err(Failure::usage(AgentError::OwnVariable(name.clone())));
            }
        }
        match self.command.as_slice() {
            [] => self.command.extend(
                CLIENTS.into_iter().find(|name| which::which(name).is_ok()).map(String::from),
            ),
            [line] if line.contains(' ') && !Path::new(line).is_file() => {
                drop(self.command.splice(..0, ["sh", "-c"].map(String::from)))
            }
            _ => {}
        }
        for word in self
            .command
            .iter_mut()
            .filter(|word| word.contains(['/', '.']) && Path::new(word).is_file())
        {
            *word = std::path::absolute(&word)?.display().to_string();
        }
        match self.command.first() {
            Some(program) if which::which(program).is_ok() => Ok(self),
            Some(program) => {
                Err(Failure::usage(format!("The agent's program, {program}, was not found.")))
            }
            None => Err(Failure::usage("Neither claude nor codex is installed.")
                .hint("Give the agent's command after `--`.")),
        }
    }

    /// The command line that starts an autopilot with these options.
    pub fn words(&self, serve: Option<String>) -> Vec<String> {
        let Self { follow, timeout, max_runs, every, env, trust_local_beacon, command } = self;
        let follow = format!("{follow:?}").to_lowercase();
        let flags = format!(
            "autopilot --follow={follow} --timeout={timeout} --max-runs={max_runs} --every={every}"
        );
        let mut words: Vec<_> = flags.split(' ').map(String::from).collect();
        words.extend(env.iter().map(|name| format!("--env={name}")));
        words.extend(trust_local_beacon.then(|| "--trust-local-beacon".into()));
        words.extend(serve.map(|address| format!("--serve={address}")));
        words.push("--".into());
        [words, command.clone()].concat()
    }
}

pub fn run(context: &Context, Arguments { options, once, serve, work }: Arguments) -> Outcome {
    match (work, serve) {
        (Some(folder), _) => worker::run(context, folder),
        (None, Some(address)) => serve::run(context, options, &address),
        (None, None) => pilot::run(context, options.settled()?, once, None),
    }
}

/// Runs another of launchpad's commands in this process.
fn launchpad(context: &Context, words: &[&str]) -> Outcome {
    let parsed =
        <crate::Arguments as clap::Parser>::try_parse_from([&["launchpad"], words].concat());
    parsed.map_err(Failure::bug)?.command.run(context)
}
