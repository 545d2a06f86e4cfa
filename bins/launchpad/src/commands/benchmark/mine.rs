//! `launchpad benchmark mine`.

use std::path::{Path, PathBuf};

use hotpod_agents::{AllowedHost, Seat};
use hotpod_benchmark_app::{Mined, Mining, Recipe, Store, mine};
use hotpod_primitives::words::counted;
use hotpod_primitives::{Span, Timestamp};

use super::in_session;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui;

/// Turn commits into tasks with hidden tests
#[derive(clap::Args)]
pub struct Arguments {
    /// The repository, or the folder in it where the check runs
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The command that runs the tests, such as "pytest"
    #[arg(long, value_name = "CMD", value_parser = command)]
    check: String,
    /// Installs the project. It runs once for each set of dependencies, with a network
    #[arg(long, value_name = "CMD", value_parser = command)]
    setup: Option<String>,
    /// Only commits from then on: 2026-01-31, or an age such as 90d or "2 years"
    #[arg(long, value_name = "DATE", value_parser = since)]
    since: Option<Timestamp>,
    /// Stop at this many tasks, the newest first
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    max: u32,
    /// Have this agent rewrite each new task's text as an issue
    #[arg(long, value_name = "AGENT")]
    writer: Option<Seat>,
    /// Try rejected commits again, as after installing what their tests lacked
    #[arg(long)]
    retry: bool,
    /// An untracked file or folder that the tests need, which agents get too
    #[arg(long, value_name = "PATH")]
    bring: Vec<PathBuf>,
    /// Pass this variable on to checks and agents
    #[arg(long, value_name = "NAME")]
    env: Vec<String>,
    /// Let checks and agents reach this server, such as localhost:5432
    #[arg(long = "allow-host", value_name = "HOST[:PORT]")]
    allowed_hosts: Vec<AllowedHost>,
    /// How long one run of the check may take [default: 10m]
    #[arg(long, value_name = "D", value_parser = super::run::time_limit)]
    check_timeout: Option<Span>,
}

fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.trim().into()) }
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    hotpod_benchmark::since(text, ui::now())
        .ok_or("write a date such as 2026-01-31, or an age such as 90d or \"2 years\"")
}

pub fn run(context: &Context, arguments: Arguments) -> Outcome {
    let store = Store::open(&arguments.dir)?;
    let inside = |path: &Path| {
        let real = path.canonicalize().ok()?;
        Some(real.strip_prefix(store.work_tree()).ok()?.to_owned())
    };
    let brought = |path: &PathBuf| {
        let found = inside(&arguments.dir.join(path));
        let found = found.filter(|inner| inner != Path::new("") && !inner.starts_with(".git"));
        found.ok_or_else(|| {
            Failure::usage(format!(
                "--bring {} is not a file or folder in the repository.",
                path.display()
            ))
        })
    };
    let mining = Mining {
        recipe: Recipe {
            folder: inside(&arguments.dir).unwrap_or_default(),
            bring: arguments.bring.iter().map(brought).collect::<Outcome<_>>()?,
            check: arguments.check,
            setup: arguments.setup,
            env: arguments.env,
            allow_host: arguments.allowed_hosts,
            check_timeout: arguments.check_timeout,
        },
        since: arguments.since,
        most: arguments.max.try_into().unwrap_or(usize::MAX),
        writer: arguments.writer,
        retry: arguments.retry,
    };
    let mined = in_session(context, &store, |session, _, _| Ok(mine(session, &mining)?))?;
    context.ui.result(&mined, || describe(&mined))
}

fn describe(mined: &Mined) -> String {
    let tasks = mined.tasks.iter().map(|task| [task.id.clone(), task.title.clone()]);
    let mut text = ui::headed(["Task", "Title"], tasks, "");
    if !mined.rejected.is_empty() {
        let rejected = mined.rejected.iter().map(|rejected| {
            [
                format!("{:.8}", rejected.commit),
                format!("{:.40}", rejected.title),
                rejected.reason.clone(),
            ]
        });
        text += &format!("\n{}", ui::headed(["Rejected", "Title", "Why"], rejected, ""));
    }
    let notes: String = mined.notes.iter().map(|note| format!("{note}\n")).collect();
    format!(
        "{text}\n{} in {}. You can read, edit or delete each.\n{notes}\
         Next: launchpad benchmark run --agent claude --agent codex --budget 20",
        counted(mined.tasks.len(), "task"),
        mined.folder.display(),
    )
}
