//! What the site's programs share: logging, a runtime, and how they end.

use std::io::Write;
use std::process::ExitCode;

use tracing::{Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::settings::{Place, Settings};
use crate::{Kind, Result};

fn log(json: bool) -> impl Subscriber + Send + Sync {
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = if json { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    let ours = Targets::new().with_default(Level::WARN).with_target("hotpod", Level::INFO);
    tracing_subscriber::registry().with(lines).with(ours)
}

/// [`run`] for a program that shares the server's files.
pub fn run_beside_server(
    place: &Place,
    json: bool,
    main: impl AsyncFnOnce(Settings) -> Result<()>,
) -> ExitCode {
    run(place, json, async |settings| {
        crate::start::require_servers_user(&settings.data, rustix::process::geteuid().as_raw())?;
        main(settings).await
    })
}

/// Runs `main` for the site at `place`. With `json`, a failure is one JSON document on stderr.
pub fn run(place: &Place, json: bool, main: impl AsyncFnOnce(Settings) -> Result<()>) -> ExitCode {
    let settings = tracing::subscriber::with_default(log(false), || Settings::load(place));
    let ended = settings.and_then(|settings| {
        log(settings.log_json).init();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let ended = runtime.block_on(main(settings));
        // Jobs can be cut off at any point, so none is waited for.
        runtime.shutdown_background();
        ended
    });
    let Err(failure) = ended else { return ExitCode::SUCCESS };
    let message = failure.to_string();
    let (code, status) = match failure.kind {
        Kind::Invalid => ("usage", 2),
        Kind::Unavailable => ("temporary", 3),
        Kind::Bug => ("bug", 255),
        _ => ("refused", 1),
    };
    let text = if json {
        serde_json::json!({ "code": code, "message": message, "hint": null }).to_string()
    } else {
        format!("Error: {message}")
    };
    drop(writeln!(std::io::stderr(), "{text}"));
    ExitCode::from(status)
}
