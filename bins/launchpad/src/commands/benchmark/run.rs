//! `launchpad benchmark run`.

use std::path::PathBuf;

use hotpod_agents::{AllowedHost, Seat};
use hotpod_benchmark_app::report::dollars;
use hotpod_benchmark_app::{BenchmarkError, Contestant, Lineup, Plan, Report, Store, Unfinished};
use hotpod_primitives::words::counted;
use hotpod_primitives::{AgentName, Span};

use super::{in_session, report};
use crate::context::Context;
use crate::failure::{Failure, Outcome, sentence};
use crate::ui;

/// Have agents attempt the tasks. The same command again does only what is left
#[derive(clap::Args)]
pub struct Arguments {
    /// The repository
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// A client such as `claude` or `codex:MODEL`, NAME=CMD, or the built-in `reference` or `nothing`
    #[arg(long = "agent", value_name = "NAME[=CMD]", required = true)]
    agents: Vec<Contestant>,
    /// Give one agent this file's text before each task, to test a prompt
    #[arg(long, value_name = "NAME=FILE", value_parser = instructions)]
    instructions: Vec<(AgentName, PathBuf)>,
    /// Like --agent, to measure how often its blind pick among the attempts is right
    #[arg(long = "judge", value_name = "NAME[=CMD]")]
    judges: Vec<Seat>,
    /// Only this task [default: all]
    #[arg(long = "task", value_name = "ID")]
    tasks: Vec<String>,
    /// How often each agent attempts each task
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    repeat: u32,
    /// How many attempts run at once
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: u16,
    /// The most that these attempts may cost in dollars, over all runs of this command
    #[arg(long, value_name = "USD", value_parser = budget)]
    budget: Option<f64>,
    /// How long each attempt may take
    #[arg(long, value_name = "D", default_value = "30m", value_parser = time_limit)]
    timeout: Span,
    /// Pass this variable on to agents and judges
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Let agents and judges reach this server. On a forge or a registry they could find the fix
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    allowed_hosts: Vec<AllowedHost>,
    /// Start without asking
    #[arg(long, short)]
    yes: bool,
}

fn instructions(text: &str) -> Result<(AgentName, PathBuf), &'static str> {
    let named =
        text.split_once('=').and_then(|(name, file)| Some((name.parse().ok()?, file.into())));
    named.ok_or("write an agent's name, then = and a file")
}

fn budget(text: &str) -> Result<f64, &'static str> {
    let usd = text.trim().trim_start_matches('$').parse::<f64>().ok();
    usd.filter(|usd| usd.is_finite() && *usd > 0.0)
        .ok_or("write a number of dollars above 0, such as 12.50")
}

pub fn time_limit(text: &str) -> Result<Span, &'static str> {
    let time = text.parse().ok().filter(|time| (Span::seconds(1)..=Span::days(1)).contains(time));
    time.ok_or("write a duration from 1s to 24h")
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let ui = context.ui;
    let store = Store::open(&arguments.dir)?;
    let mut agents = arguments.agents;
    for (name, file) in arguments.instructions {
        let Some(agent) = agents.iter_mut().find(|agent| agent.seat.name == name) else {
            return Err(Failure::usage(format!(
                "--instructions names {name}, which is no --agent."
            ))
            .hint(format!("Name one so, as in --agent {name}=claude.")));
        };
        let text = std::fs::read_to_string(&file).map_err(|error| {
            Failure::usage(format!("Could not read {}: {error}.", file.display()))
        })?;
        agent.instructions = Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
    }
    let lineup = Lineup {
        agents,
        judges: arguments.judges,
        tasks: arguments.tasks,
        repeats: arguments.repeat,
        jobs: arguments.jobs.into(),
        time: arguments.timeout,
        budget_usd: arguments.budget,
        env: arguments.env,
        allowed_hosts: arguments.allowed_hosts,
    };
    let unfinished = in_session(context, &store, |session, board, signals| {
        let plan = Plan::make(session, &lineup)?;
        board.clear();
        ui.note(describe(&plan, &lineup));
        if plan.may_cost_money() && !arguments.yes {
            signals.at_once(|| ui.confirm("This starts agents, which may cost money.", "--yes"))?;
        }
        Ok(plan.run()?)
    })?;
    match (Report::load(&store, &[]), unfinished.first()) {
        (Err(BenchmarkError::NoAttempts), Some(first)) => Err(nothing_finished(first)),
        (loaded, _) => report::show(ui, &loaded?, &unfinished),
    }
}

fn describe(plan: &Plan, lineup: &Lineup) -> String {
    let rows = plan.shares.iter().map(|share| {
        let likely = match share.likely_usd {
            Some(usd) => dollars(Some(usd)),
            None => "unknown until it has made an attempt".into(),
        };
        [share.agent.to_string(), share.done.to_string(), share.left.to_string(), likely]
    });
    let budget = match lineup.budget_usd {
        Some(usd) => format!(
            "The budget is {}, of which {} is spent.",
            dollars(Some(usd)),
            dollars(Some(plan.spent_usd))
        ),
        None => "There is no budget: --budget USD sets one.".into(),
    };
    format!(
        "{}, {} at each by each agent, {} at a time. {budget}\n\n{}",
        counted(plan.task_count(), "task"),
        counted(lineup.repeats.try_into().unwrap_or(usize::MAX), "attempt"),
        lineup.jobs,
        ui::headed(["Agent", "Done", "Left", "Likely cost"], rows, ""),
    )
}

fn nothing_finished(first: &Unfinished) -> Failure {
    let message = format!("No attempt was finished. {}: {}", first.name, sentence(&first.reason));
    if first.is_over_budget {
        return Failure::refused("over_budget", message).hint("Raise --budget.");
    }
    Failure::temporary("provider", message)
        .hint("Nothing counts against it. Run the same command again later.")
}
