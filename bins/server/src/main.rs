//! `hotpod-server`: serves the site, or administers it.

mod admin;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use hotpod_app::settings::{Place, Settings};
use hotpod_app::{DEFAULT_LISTEN, program};

/// Serves a Hotpod site
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    place: Place,
    /// The address and port to serve on
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_LISTEN)]
    listen: String,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Administers the site; it works while the server runs
    Admin(admin::Admin),
}

fn main() -> ExitCode {
    let Arguments { place, listen, command } = Arguments::parse();
    match command {
        None => program::run(false, async { serve::run(Settings::load(&place)?, &listen).await }),
        Some(Command::Admin(admin)) => {
            program::run(admin.json, async { admin.run(Settings::load(&place)?).await })
        }
    }
}
