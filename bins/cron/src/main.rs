//! `hotpod-cron`: one pass of the scheduler.

use std::process::ExitCode;

use clap::Parser;
use hotpod_app::settings::Place;
use hotpod_app::{App, World, program};

/// Advances every round that is due and runs every waiting job, then exits
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(flatten)]
    place: Place,
}

fn main() -> ExitCode {
    let Arguments { place } = Arguments::parse();
    program::run_beside_server(&place, false, async |settings| {
        let app = App::existing(settings, World::real()).await?;
        app.pass().await.map(drop)
    })
}
