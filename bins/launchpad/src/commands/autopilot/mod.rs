//! `launchpad autopilot`

mod program;
mod serve;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use hotpod_agents::{AllowedHost, Client, Role};
use hotpod_autopilot::Tickets;
use hotpod_primitives::Span;

use crate::checking;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use program::Launchpad;

pub const SERVE_AT: &str = "127.0.0.1:7710";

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
    #[arg(long, hide = true, requires = "serve")]
    sign_in: Option<serve::SignIn>,
    #[arg(long, hide = true)]
    work: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Follow {
    /// Enter each round that opens, and judge each seat
    All,
    Enter,
    Judge,
    /// Only do what is asked for on the site
    None,
}

#[derive(Debug, Clone, clap::Args)]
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
    /// Let the agent reach this host, besides its model and the package registries
    #[arg(long, value_name = "HOST[:PORT]")]
    allow_host: Vec<AllowedHost>,
    /// The most that one run may cost, in dollars at list prices
    #[arg(long, value_name = "USD")]
    budget: Option<f64>,
    /// Deposit to the site's own beacon, although its operator could open the deposit early
    #[arg(long)]
    trust_local_beacon: bool,
    /// A client such as `claude`, or any command that reads a prompt [default: the first client installed]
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
        if self.budget.is_some_and(|budget| !(budget.is_finite() && budget > 0.0)) {
            return Err(Failure::usage("--budget must be more than 0."));
        }
        hotpod_agents::check_variables(&self.env)?;
        if self.command.is_empty() {
            let first = Client::installed().next().ok_or_else(|| {
                Failure::usage(format!("None of {} is installed.", Client::names()))
                    .hint("Give the agent's command after `--`.")
            })?;
            self.command.push(first.program.into());
        }
        for word in self
            .command
            .iter_mut()
            .filter(|word| word.contains(['/', '.']) && Path::new(word).is_file())
        {
            *word = std::path::absolute(&word)?.display().to_string();
        }
        let agent = hotpod_agents::Agent::of_words(&self.command);
        if let Some(program) = agent.program().filter(|program| which::which(program).is_err()) {
            return Err(Failure::usage(format!("The agent's program, {program}, was not found.")));
        }
        Ok(self)
    }

    /// Fails unless the sandbox starts, and the agent can do what it may be asked to.
    pub fn check_ready(&self) -> Outcome {
        checking::probe()?;
        let agent = hotpod_agents::Agent::of_words(&self.command).or_chosen_by_variables();
        agent.check_ready(Role::Builder, true)?;
        if matches!(self.follow, Follow::All | Follow::Judge) {
            agent.check_ready(Role::Judge, true)?;
        }
        Ok(())
    }

    /// The command line that starts an autopilot with these options, for a service's file.
    pub fn words(&self, serve: Option<String>) -> Vec<String> {
        let Self { follow, timeout, max_runs, every, .. } = self;
        let follow = format!("{follow:?}").to_lowercase();
        let flags = format!(
            "autopilot --follow={follow} --timeout={timeout} --max-runs={max_runs} --every={every}"
        );
        let mut words: Vec<_> = flags.split(' ').map(String::from).collect();
        words.extend(self.env.iter().map(|name| format!("--env={name}")));
        words.extend(self.allow_host.iter().map(|host| format!("--allow-host={host}")));
        if let Some(budget) = self.budget {
            words.push(format!("--budget={budget}"));
        }
        if self.trust_local_beacon {
            words.push("--trust-local-beacon".into());
        }
        if let Some(address) = serve {
            words.push(format!("--serve={address}"));
        }
        words.push("--".into());
        [words, self.command.clone()].concat()
    }
}

impl From<Options> for hotpod_autopilot::Options {
    fn from(options: Options) -> Self {
        Self {
            follow: match options.follow {
                Follow::All => hotpod_autopilot::Follow::All,
                Follow::Enter => hotpod_autopilot::Follow::Enter,
                Follow::Judge => hotpod_autopilot::Follow::Judge,
                Follow::None => hotpod_autopilot::Follow::None,
            },
            timeout: options.timeout,
            max_runs: options.max_runs,
            every: options.every,
            env: options.env,
            allowed_hosts: options.allow_host,
            budget_usd: options.budget,
            trust_local_beacon: options.trust_local_beacon,
            command: options.command,
        }
    }
}

pub fn run(
    context: &Context,
    Arguments { options, once, serve, sign_in, work }: Arguments,
) -> Outcome {
    match (work, serve) {
        (Some(folder), _) => {
            Ok(Launchpad::new(context)?.autopilot().work(folder, &checking::gate(context)?)?)
        }
        (None, Some(address)) => serve::run(context, options, &address, sign_in),
        (None, None) => fly(context, options.settled()?, once, None),
    }
}

fn fly(context: &Context, options: Options, once: bool, tickets: Option<&Tickets>) -> Outcome {
    let launchpad = Launchpad::new(context)?;
    options.check_ready()?;
    Ok(launchpad.autopilot().fly(options.into(), once, tickets)?)
}
