//! `launchpad market deliver`

use std::path::PathBuf;

use hotpod_client::{Market, Repeat};
use hotpod_market::Id;
use hotpod_market::answers::{Delivered, Preview};
use hotpod_market::manifest::{Check, Level};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::OrderName;
use super::manifest::{self, Episode};
use super::{input, show};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::one_line;

/// As a provider, deliver one unit
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// A recording's folder, a finished manifest's file, or - for one on standard input
    #[arg(value_name = "DIR|FILE")]
    source: PathBuf,
    /// For the buyer
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Run the site's checks, and deliver nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    episode: Episode,
}

pub fn run(
    context: &Context,
    Arguments { order, source, note, dry_run, episode }: Arguments,
) -> Outcome {
    let (market, id) = order.open(context)?;
    let body = if source.is_dir() {
        json!({ "manifest": manifest::build(context, &market, id, &source, &episode)? })
    } else if episode.seed.is_some() {
        return Err(Failure::usage("--seed is for a folder: a finished manifest names its own."));
    } else {
        // The file holds a manifest, or the API's whole body around one.
        let written = input::object(&source)?;
        let body = if written.get("manifest").is_some() {
            written
        } else {
            json!({ "manifest": written })
        };
        let manifest =
            manifest::amended(body.get("manifest").cloned().unwrap_or_default(), &episode)?;
        input::overlay(body, json!({ "manifest": manifest }))
    };
    let body = input::overlay(body, json!({ "note": note }));
    if dry_run {
        let preview = preview(&market, id, &body)?;
        let said = || {
            format!(
                "{}It would be taken. Nothing was delivered.",
                show::checks(preview.checks.iter())
            )
        };
        return context.ui.result(&preview, said);
    }
    let delivered = send(&market, id, &body)?;
    context.ui.result(&delivered, || {
        let Delivered { order, unit, checks } = &delivered;
        let warnings = show::checks(checks.iter().filter(|check| check.level != Level::Pass));
        format!(
            "{warnings}Delivered unit {} of {}: {}.",
            unit.seq,
            order.quantity,
            show::outcome(unit)
        )
    })
}

/// Fails as a delivery would.
pub fn preview(market: &Market, order: Id, body: &Value) -> Outcome<Preview> {
    let preview: Preview =
        market.post(&format!("v1/orders/{order}/manifest/preview"), body, Repeat::Safe)?;
    if preview.status != Level::Fail {
        return Ok(preview);
    }
    let mut failure = Failure::refused("manifest_invalid", "The manifest fails its checks.");
    failure.details =
        Some(Box::new([("checks".to_owned(), json!(preview.checks))].into_iter().collect()));
    Err(explained(failure))
}

pub fn send(market: &Market, order: Id, body: &Value) -> Outcome<Delivered> {
    market
        .post(&format!("v1/orders/{order}/deliver"), body, Repeat::Never)
        .map_err(|error| explained(error.into()))
}

/// Adds the checks that failed to the message.
fn explained(mut failure: Failure) -> Failure {
    let checks = failure
        .details
        .as_ref()
        .and_then(|details| Vec::<Check>::deserialize(details.get("checks")?).ok());
    for check in checks.iter().flatten().filter(|check| check.level == Level::Fail) {
        failure.message += &format!("\n  {}: {}", check.check_code, one_line(&check.message));
    }
    failure
}
