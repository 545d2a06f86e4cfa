//! `launchpad market manifest`: a manifest from a folder, a seed, and what the provider says.

use std::path::PathBuf;

use hotpod_client::Repeat;
use hotpod_market::answers::Preview;
use hotpod_market::manifest::Level;
use hotpod_recordings::manifest::{self, Episode, unix_seconds};
use serde_json::json;

use super::access::OrderName;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::progress::metering;
use crate::ui::one_line;

/// Print the manifest of a recording's folder, without delivering it
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// The folder; its manifest.json, if it has one, holds what the flags do not say
    dir: PathBuf,
    #[command(flatten)]
    episode: EpisodeFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The episode")]
pub struct EpisodeFlags {
    /// Its seed's id, nonce, episode id or number [default: the one that the folder is named for, or the only open one]
    #[arg(long)]
    seed: Option<String>,
    /// Where you host the files [default: `deliver` uploads them to the site]
    #[arg(long, value_name = "URL")]
    storage_uri: Option<String>,
    /// lerobot_v3, rlds, mcap or other [default: by the files' names]
    #[arg(long)]
    format: Option<String>,
    #[arg(long, value_name = "ID")]
    operator: Option<String>,
    #[arg(long, value_name = "ID")]
    robot: Option<String>,
    #[arg(long, value_name = "ID")]
    station: Option<String>,
    /// When it began: unix seconds, or such as 2027-03-01T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = unix_seconds)]
    start: Option<f64>,
    #[arg(long, value_name = "SECONDS")]
    duration: Option<f64>,
    #[arg(long, value_name = "N")]
    cameras: Option<u32>,
}

impl From<EpisodeFlags> for Episode {
    fn from(flags: EpisodeFlags) -> Self {
        let EpisodeFlags {
            seed,
            storage_uri,
            format,
            operator,
            robot,
            station,
            start,
            duration,
            cameras,
        } = flags;
        Self { seed, storage_uri, format, operator, robot, station, start, duration, cameras }
    }
}

pub fn run(context: &Context, Arguments { order, dir, episode }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let (manifest, _) = manifest::build(&market, id, &dir, &episode.into(), &metering(context.ui))?;
    let body = json!({ "manifest": manifest });
    let preview: Preview =
        market.post(&format!("v1/orders/{id}/manifest/preview"), &body, Repeat::Safe)?;
    for check in preview.checks.iter().filter(|check| check.level == Level::Fail) {
        // The others depend on the order, and may pass by the time that it is delivered.
        if ["format", "storage", "pi_columns"].contains(&&*check.check_code) {
            return Err(Failure::refused(
                "manifest_invalid",
                format!("{}.", one_line(&check.message)),
            ));
        }
        context.ui.warn(format_args!(
            "It fails the check {}: {}.",
            check.check_code,
            one_line(&check.message)
        ));
    }
    context.ui.result(&manifest, || format!("{manifest:#}"))
}
