//! `launchpad workbench`. The registry is edited in place; all else is asked of the daemon.

mod acts;
mod daemon;
mod mcp;
mod projects;
mod reads;
mod scouts;
mod show;
mod start;
mod stories;
mod tickets;

use daemon::Daemon;
use serde_json::json;

use crate::context::Context;
use crate::failure::Outcome;

/// Have your own agents build, review and merge a board of tickets
#[derive(clap::Args)]
#[command(after_help = "Run `launchpad workbench start` in a repository to begin.")]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// [default: the one that holds this folder, or the only one]
    #[arg(long, short, global = true, value_name = "NAME")]
    project: Option<String>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add this repository, start the workbench, and open its console
    Start(start::Arguments),
    /// Add, list, disable and remove repositories
    #[command(subcommand)]
    Project(projects::Command),
    /// Open the console in a browser, signed in
    Open {
        /// Only print the link, for another browser or another daemon's console
        #[arg(long)]
        no_browser: bool,
    },
    /// Print the machine token, which the API asks for
    Token,
    /// Serve the workbench's tools to an agent, as MCP on standard input and output
    Mcp,
    /// Show, approve and decide stories
    #[command(subcommand)]
    Story(stories::Command),
    /// Investigations, newest first
    Scouts {
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Have a lead and its helpers investigate something
    #[command(subcommand)]
    Scout(scouts::Command),
    #[command(flatten)]
    Tickets(tickets::Command),
    #[command(flatten)]
    Read(reads::Command),
    #[command(flatten)]
    Act(acts::Command),
}

pub fn run(context: &Context, Arguments { command, project }: Arguments) -> Outcome {
    let daemon = Daemon { home: context.workbench_home()?, project };
    match command {
        Command::Project(command) => projects::run(context, &daemon.home, command),
        Command::Start(arguments) => start::run(context, &daemon, arguments),
        Command::Open { no_browser } => start::open(context, &daemon, no_browser),
        Command::Token => {
            let token = daemon.home.token()?;
            context.ui.result(&json!({ "token": token }), || &token)
        }
        Command::Mcp => mcp::run(&daemon),
        Command::Story(command) => stories::run(context, &daemon, command),
        Command::Scouts { limit } => scouts::list(context, &daemon, limit),
        Command::Scout(command) => scouts::run(context, &daemon, command),
        Command::Tickets(command) => tickets::run(context, &daemon, command),
        Command::Read(command) => reads::run(context, &daemon, command),
        Command::Act(command) => acts::run(context, &daemon, command),
    }
}
