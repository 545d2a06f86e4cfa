//! What the site's programs share: logging, a runtime, and how they end.

use std::io::Write;
use std::process::ExitCode;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::{Failure, Kind, Result};

/// Runs `main`. With `json`, a failure is one JSON document on stderr.
pub fn run(json: bool, main: impl Future<Output = Result<()>>) -> ExitCode {
    let ours = Targets::new().with_default(Level::WARN).with_target("hotpod", Level::INFO);
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .finish()
        .with(ours)
        .init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let ended = runtime.map_err(Failure::bug).and_then(|runtime| {
        let ended = runtime.block_on(main);
        // Jobs can be cut off at any point, so none is waited for.
        runtime.shutdown_background();
        ended
    });
    let Err(Failure { kind, message }) = ended else { return ExitCode::SUCCESS };
    let (code, status) = match kind {
        Kind::Invalid => ("usage", 2),
        Kind::Unavailable => ("temporary", 3),
        Kind::Bug => ("bug", 255),
        _ => ("refused", 1),
    };
    let text = match json {
        true => serde_json::json!({ "code": code, "message": message, "hint": null }).to_string(),
        false => format!("Error: {message}"),
    };
    drop(writeln!(std::io::stderr(), "{text}"));
    ExitCode::from(status)
}
