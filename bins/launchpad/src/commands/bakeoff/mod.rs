//! `launchpad bakeoff`

mod afterwards;
mod board;
mod flags;
mod play;
mod result;

use std::path::{Path, PathBuf};

use hotpod_bakeoff::{Bakeoff, Options, Shelf};
use hotpod_primitives::AgentName;

use crate::context::{Context, repository};
use crate::failure::{Failure, Outcome};
pub use afterwards::export_if_asked_for;
use flags::{CheckFlags, Flags, LineupFlags};
use play::Session;

/// Let your own agents compete on a task, on this machine
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  launchpad bakeoff --task "Add --json to the CLI" --check "cargo test" \
    --agent claude --agent codex --judge claude"#)]
pub struct Arguments {
    /// A folder in any git repository, where agents and checks start. Its files, index and HEAD stay as they are
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Do not ask before starting agents, or before deleting reports
    #[arg(long, short, global = true)]
    yes: bool,
    /// An earlier bake-off, for the commands above [default: the last]
    #[arg(long, global = true, value_name = "N")]
    number: Option<u32>,
    #[command(flatten)]
    flags: Flags,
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
        lineup: LineupFlags,
    },
    /// Check the entries again and decide again, under options that replace the earlier ones. No agent builds
    Recheck(Box<CheckFlags>),
    /// Finish a bake-off that was cut off, from what its agents left
    Resume,
    /// List this repository's bake-offs
    List,
    /// Save a bake-off's evidence, code included, for `launchpad verify`
    Export {
        /// A new file [default: round.tar, beside the report]
        file: Option<PathBuf>,
    },
    /// Delete the entries' branches, apart from those that you have moved or checked out
    Clean {
        /// Delete the reports and exports too, and work that is on no branch
        #[arg(long)]
        all: bool,
    },
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let Arguments { dir, flags, yes, number, then } = arguments;
    let shelf = &Shelf::of(repository(&dir)?)?;
    let options = Options::from(flags);
    match then {
        None if number.is_some() => {
            Err(Failure::usage("--number is for a command on an earlier bake-off, such as diff."))
        }
        None => {
            let session = Session::new(context, shelf, yes)?;
            session.play(Bakeoff::start(shelf, &session.machine, &session.board, options, &dir))
        }
        Some(_) if options != Options::default() => Err(Failure::usage(
            "The options of a new bake-off do not go before a command on an earlier one.",
        )
        .hint("Those that `retry` and `recheck` take go after their names.")),
        Some(then) => run_on_earlier(context, shelf, then, number, &dir, yes),
    }
}

fn run_on_earlier(
    context: &Context,
    shelf: &Shelf,
    then: Then,
    number: Option<u32>,
    dir: &Path,
    yes: bool,
) -> Outcome {
    let ui = context.ui;
    let record = || shelf.get(number);
    match then {
        Then::Diff { one, other } => afterwards::diff(ui, shelf, &record()?, one, other),
        Then::Apply { agent } => afterwards::apply(ui, shelf, &record()?, agent),
        Then::Retry { from, feedback, lineup } => {
            let retry = shelf.retry(&record()?, from, feedback)?;
            let session = Session::new(context, shelf, yes)?;
            session.play(Bakeoff::retry(
                shelf,
                &session.machine,
                &session.board,
                retry,
                lineup.into(),
            ))
        }
        Then::Recheck(flags) => Session::new(context, shelf, yes)?
            .resume(record()?.number, Some(((*flags).into(), dir))),
        Then::Resume => match shelf.to_resume(number)? {
            record if record.settled.is_some() => {
                ui.note(format!("Bake-off {} is finished already.", record.number));
                result::tell(ui, shelf, &record)
            }
            record => Session::new(context, shelf, yes)?.resume(record.number, None),
        },
        Then::List => afterwards::list(ui, shelf),
        Then::Export { file } => afterwards::export(context, shelf, &record()?, file),
        Then::Clean { all } => afterwards::clean(ui, shelf, number, all, yes),
    }
}
