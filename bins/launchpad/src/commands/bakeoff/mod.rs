//! `launchpad bakeoff`: one whole round among the person's own agents, on a private site.

mod afterwards;
mod baseline;
mod board;
mod build;
mod checks;
mod crew;
mod decide;
mod ground;
mod leaks;
mod modules;
mod options;
mod play;
mod record;
mod report;
mod rust_tests;
mod signals;
mod site;

use std::path::PathBuf;

use hotpod_primitives::AgentName;

use crate::context::{Context, repository};
use crate::failure::{Failure, Outcome};
use options::{Lineup, Options};
use record::Shelf;

/// Let your own agents compete on a task, on this machine
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  launchpad bakeoff --task "Add --json to the CLI" --check "cargo test" \
    --agent claude --agent codex --judge claude"#)]
pub struct Arguments {
    /// Any git repository. Its files, index and HEAD stay as they are
    #[arg(default_value = ".")]
    dir: PathBuf,
    #[command(flatten)]
    options: Options,
    /// Do not ask before starting agents, or before deleting reports
    #[arg(long, short, global = true)]
    yes: bool,
    /// An earlier bake-off, for diff, apply, retry or clean
    #[arg(long, global = true, value_name = "N")]
    number: Option<u32>,
    #[command(subcommand)]
    then: Option<Then>,
}

#[derive(clap::Subcommand)]
enum Then {
    /// Show an entry's changes, or how two entries differ
    Diff {
        /// [default: the winner]
        #[arg(value_name = "AGENT")]
        one: Option<AgentName>,
        #[arg(value_name = "AGENT")]
        other: Option<AgentName>,
    },
    /// Put an entry's changes in the work tree, uncommitted
    Apply {
        /// [default: the winner]
        agent: Option<AgentName>,
    },
    /// Run again from an entry, telling the agents what was wrong with it
    Retry {
        /// [default: the winner]
        #[arg(value_name = "AGENT")]
        from: Option<AgentName>,
        /// Your own words, beside the judges' and the failed checks'
        #[arg(long, value_name = "TEXT")]
        feedback: Option<String>,
        #[command(flatten)]
        lineup: Lineup,
    },
    /// Delete the entries' branches, apart from those that you have moved or checked out
    Clean {
        /// Delete the reports and exports too
        #[arg(long)]
        all: bool,
    },
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { dir, mut options, yes, number, then } = arguments;
    let shelf = Shelf::of(repository(&dir)?)?;
    match then {
        None if number.is_some() => {
            Err(Failure::usage("--number needs diff, apply, retry or clean."))
        }
        None => {
            options.settle(&dir, &shelf.repo)?;
            play::run(context, &shelf, options, None, yes)
        }
        Some(_) if options != Options::default() => Err(Failure::usage(
            "Options of a new bake-off do not go before diff, apply, retry or clean.",
        )),
        Some(Then::Diff { one, other }) => {
            afterwards::diff(context, &shelf, &shelf.get(number)?, one, other)
        }
        Some(Then::Apply { agent }) => {
            afterwards::apply(context, &shelf, &shelf.get(number)?, agent)
        }
        Some(Then::Retry { from, feedback, lineup }) => {
            let record = shelf.get(number)?;
            let again = afterwards::again(&shelf, &record, from, feedback)?;
            let mut options = record.options;
            options.lineup = lineup.or(options.lineup);
            options.lineup.settle()?;
            play::run(context, &shelf, options, Some(again), yes)
        }
        Some(Then::Clean { all }) => afterwards::clean(context, &shelf, number, all, yes),
    }
}
