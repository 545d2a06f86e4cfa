//! `hotpod-server`: serves the site, or administers it.

mod admin;
mod market;
mod serve;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use hotpod_app::settings::Place;
use hotpod_app::{DEFAULT_LISTEN, program};

/// The allocator. It is built without huge pages, each of which would hold 2 MiB of an idle
/// server's memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Serves a Hotpod site
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    place: Place,
    /// The address and port to serve on
    #[arg(long, value_name = "ADDRESS", default_value = DEFAULT_LISTEN)]
    listen: String,
    /// Once it is ready, print {url, address, operatorLink} as one line of JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Administers the site; it works while the server runs
    Admin(admin::Admin),
}

fn main() -> ExitCode {
    hotpod_inspector::run_if_asked();
    let Arguments { place, listen, json, command } = Arguments::parse();
    match command {
        None => {
            program::run(&place, false, async |settings| serve::run(settings, &listen, json).await)
        }
        Some(Command::Admin(admin)) => {
            program::run_beside_server(&place, admin.json, async |settings| {
                admin.run(settings).await
            })
        }
    }
}
