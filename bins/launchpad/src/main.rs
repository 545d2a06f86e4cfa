//! `launchpad`: launch pods, enter rounds and judge them, from a terminal or a script.

mod browser;
mod checking;
mod commands;
mod context;
mod describe;
mod failure;
mod home;
mod input;
mod progress;
mod signals;
mod templates;
mod ui;

use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use context::Context;
use failure::Failure;
use ui::Ui;

/// Launch pods, enter rounds and judge them.
#[derive(Parser)]
#[command(version, after_help = context::ENVIRONMENT_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: commands::Command,
    /// Print one JSON document
    #[arg(long, global = true, help_heading = "Options of every command")]
    json: bool,
    /// The site's address, in place of LAUNCHPAD_URL
    #[arg(long, global = true, help_heading = "Options of every command")]
    url: Option<String>,
}

fn main() -> ExitCode {
    hotpod_sandbox::helper::run_if_asked();
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(error) => return bad_usage(&error),
    };
    let ui = Ui::new(arguments.json);
    std::panic::set_hook(Box::new(move |panic| {
        std::process::exit(ui.fail(&Failure::bug(panic)).into());
    }));
    match arguments.command.run(&Context::new(ui, arguments.url)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => ui.fail(&failure).into(),
    }
}

fn bad_usage(error: &clap::Error) -> ExitCode {
    let json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    if !json || matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion) {
        error.exit();
    }
    let text = error.to_string();
    let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Ui::new(true).fail(&Failure::usage(message).hint("See `launchpad --help`.")).into()
}
