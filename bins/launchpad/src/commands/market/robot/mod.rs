//! `launchpad market robot`: pairs this machine, then delivers its takes.

mod pair;
mod watch;

use std::path::PathBuf;

use hotpod_client::{Client, Market, Prover};
use hotpod_market::robot::{Cell, CellAnswer};
use hotpod_primitives::Salt;
use serde::{Deserialize, Serialize};

use super::key::{OwnKey, signer};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

const SAVED: &str = "robot.json";

/// Pair this machine as a provider's robot, then deliver each take that appears in a folder
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to watch; without one, it only pairs
    dir: Option<PathBuf>,
    /// Deliver what is ready, and stop
    #[arg(long, requires = "dir")]
    once: bool,
    /// How many open seeds to keep ready on each order
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = clap::value_parser!(i64).range(0..=8))]
    seeds: i64,
    #[command(flatten)]
    pairing: pair::Arguments,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    url: String,
    credential: String,
    cell: Cell,
    key: OwnKey,
}

fn proving(url: &str, seed: &Salt, credential: Option<(&str, &Cell)>) -> Outcome<Market> {
    let id = credential.map(|(_, cell)| cell.credential_id.to_string()).unwrap_or_default();
    let prover = Prover::new(signer(seed)?.into(), id, crate::home::random()?);
    Ok(Market(Client::new(url, credential.map(|(secret, _)| secret))?.proving(prover)))
}

impl Saved {
    fn market(&self) -> Outcome<Market> {
        proving(&self.url, &self.key.seed, Some((&self.credential, &self.cell)))
    }
}

fn revoked(failure: Failure) -> Failure {
    match &*failure.code {
        "unauthorized" => Failure::refused("unauthorized", "This robot was revoked.")
            .hint("Pair it again, with --again or with a new line from the provider console."),
        _ => failure,
    }
}

pub fn run(context: &Context, Arguments { dir, once, seeds, pairing }: Arguments) -> Outcome {
    let saved: Option<Saved> = context.home()?.read(SAVED)?;
    let site = context.site_or(saved.as_ref().map(|saved| saved.url.as_str())).map_err(|why| {
        why.hint("To pair this robot, run the line from Connect a robot, or add --url SITE.")
    })?;
    let saved = match saved.filter(|_| !pairing.is_asked_for()) {
        Some(Saved { url, .. }) if url != site.url() => {
            return Err(Failure::usage(format!("This robot is paired with {url}."))
                .hint("Add --again to pair it with this site in its place."));
        }
        Some(Saved { cell: own, .. }) if pairing.renames(&own) => {
            let said = format!("This robot is paired as {}, at {}.", own.robot_id, own.station_id);
            return Err(Failure::usage(said)
                .hint("Leave out --robot and --station, or add --again to pair it anew."));
        }
        Some(saved) => saved,
        None => pair::run(context, site.url(), pairing)?,
    };
    if let Some(dir) = dir {
        return watch::run(context, &saved, &dir, seeds, once).map_err(revoked);
    }
    let own: CellAnswer =
        saved.market()?.get("v1/cells/me").map_err(|error| revoked(error.into()))?;
    context.ui.result(&own, || {
        format!(
            "Paired with {} as {}.\nTo deliver takes, run `launchpad market robot DIR`.",
            saved.url, own.cell.robot_id
        )
    })
}
