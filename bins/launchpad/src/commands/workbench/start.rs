//! `launchpad workbench start`: from a repository to a signed-in console, in one command.

use std::os::unix::process::CommandExt;
use std::process::Command;

use hotpod_git::Git;
use serde_json::{Value, json};

use super::{Daemon, show};
use crate::commands::autopilot::SERVE_AT;
use crate::context::Context;
use crate::failure::Outcome;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to serve, as PORT or HOST:PORT
    #[arg(long, value_name = "ADDR", default_value = SERVE_AT)]
    at: String,
    /// Only print the link that signs a browser in
    #[arg(long)]
    no_browser: bool,
    /// The agent for projects that name none [default: the first client installed]
    #[arg(last = true, value_name = "CMD")]
    command: Vec<String>,
}

/// Prints a link that signs one browser in, and opens it unless `no_browser`.
pub fn open(context: &Context, daemon: &Daemon, no_browser: bool) -> Outcome {
    let link = daemon.post(&["", "login", "code"], json!({}))?;
    let url = show::field(&link, "url");
    if !no_browser {
        crate::browser::open(&url);
    }
    context.ui.note("This link signs one browser in, within a minute:");
    context.ui.result(&link, || &url)
}

/// Registers the repository that holds the current folder, unless there is none or it is known.
fn add_this_project(context: &Context, daemon: &Daemon) -> Outcome {
    let Some(repository) = Git::discover(&std::env::current_dir()?)? else { return Ok(()) };
    let is_worktree = repository.dir().starts_with(daemon.home.path(""));
    let projects = daemon.home.config()?.projects;
    if !is_worktree && !projects.iter().any(|project| repository.dir() == project.path.as_str()) {
        let added = daemon.home.add_project(&repository, daemon.project.as_deref())?;
        context.ui.note(format!("Added the project {}.", added.name));
    }
    Ok(())
}

pub fn run(context: &Context, daemon: &Daemon, arguments: Arguments) -> Outcome {
    add_this_project(context, daemon)?;
    if daemon.home.url()?.is_some() {
        if show::field(&daemon.get(&["", "status"], Value::Null)?, "actions") == "false" {
            context.ui.warn(
                "The workbench is running with its buttons off. Stop it, and run this again.",
            );
        }
        return open(context, daemon, arguments.no_browser);
    }
    let mut serve = Command::new(std::env::current_exe()?);
    serve.env("WORKBENCH_SERVE__ACTIONS", "true");
    if context.ui.is_json() {
        serve.arg("--json");
    }
    serve.args(["autopilot", "--follow=none", &format!("--serve={}", arguments.at)]);
    serve.arg(if arguments.no_browser { "--sign-in=print" } else { "--sign-in=open" });
    Err(serve.arg("--").args(arguments.command).exec().into())
}
