//! `launchpad market manifest`: a manifest from a folder, a seed, and what the provider says.

use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use hotpod_client::{Market, Repeat};
use hotpod_market::answers::{OrderPage, Preview};
use hotpod_market::manifest::{File, Level, Manifest, SCHEMA};
use hotpod_market::provider::UnitType;
use hotpod_market::seed::Seed;
use hotpod_market::{Id, real};
use serde_json::{Value, json};

use super::access::OrderName;
use super::folder::{self, DETAILS};
use super::{input, seeds};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::ui::one_line;

/// Print the manifest of a recording's folder, without delivering it
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// The folder; its manifest.json, if it has one, holds what the flags do not say
    dir: PathBuf,
    #[command(flatten)]
    episode: Episode,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The episode")]
pub struct Episode {
    /// Its seed's id, nonce, episode id or number [default: the one that the folder is named for, or the only open one]
    #[arg(long)]
    pub seed: Option<String>,
    /// Where you host the files [default: `deliver` uploads them to the site]
    #[arg(long, value_name = "URL")]
    pub storage_uri: Option<String>,
    /// lerobot_v3, rlds, mcap or other [default: by the files' names]
    #[arg(long)]
    pub format: Option<String>,
    #[arg(long, value_name = "ID")]
    pub operator: Option<String>,
    #[arg(long, value_name = "ID")]
    pub robot: Option<String>,
    #[arg(long, value_name = "ID")]
    pub station: Option<String>,
    /// When it began: unix seconds, or such as 2027-03-01T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = unix_seconds)]
    pub start: Option<f64>,
    #[arg(long, value_name = "SECONDS")]
    pub duration: Option<f64>,
    #[arg(long, value_name = "N")]
    pub cameras: Option<u32>,
}

fn unix_seconds(typed: &str) -> Result<f64, &'static str> {
    let at = || typed.trim().parse::<DateTime<FixedOffset>>().ok();
    let dated = || at().map(|at| real(at.timestamp_millis()) / 1000.0);
    let seconds = typed.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite());
    seconds
        .or_else(dated)
        .ok_or("must be unix seconds, or a time with its zone, such as 2027-03-01T09:00:00Z")
}

pub fn run(context: &Context, Arguments { order, dir, episode }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let (manifest, _) = build(context, &market, id, &dir, &episode)?;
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

/// `written`, under what the flags say.
pub fn amended(written: Value, episode: &Episode) -> Outcome<Value> {
    let dated =
        written.pointer("/episode/start_timestamp").and_then(Value::as_str).map(unix_seconds);
    let dated = dated.filter(|_| episode.start.is_none()).transpose();
    let dated = dated
        .map_err(|why| Failure::refused("bad_file", format!("episode.start_timestamp {why}.")))?;
    let flags = json!({
        "storage_uri": episode.storage_uri, "format": episode.format,
        "episode": {
            "operator_id": episode.operator, "robot_id": episode.robot, "station_id": episode.station,
            "start_timestamp": episode.start.or(dated), "duration_s": episode.duration, "camera_count": episode.cameras,
        },
    });
    let manifest = input::overlay(written, flags);
    match Manifest::new(manifest.clone()).dropped_keys.as_slice() {
        [] => Ok(manifest),
        unknown => Err(Failure::refused(
            "bad_file",
            format!("A manifest has no field {}.", unknown.join(", ")),
        )
        .hint("Check the spelling: the site would drop it.")),
    }
}

/// The manifest of the recording in `dir`, and its seed. Nothing that only the provider knows is guessed.
pub fn build(
    context: &Context,
    market: &Market,
    order: Id,
    dir: &Path,
    episode: &Episode,
) -> Outcome<(Value, Seed)> {
    if !dir.is_dir() {
        return Err(Failure::refused("bad_folder", format!("{} is not a folder.", dir.display())));
    }
    let written = folder::details(dir).as_deref().map(input::object).transpose()?;
    let said = amended(written.unwrap_or_default(), episode)?;
    require_episode(&said, dir)?;
    let OrderPage { order, counts, .. } = market.get(&format!("v1/orders/{order}?limit=0"))?;
    let drawn = seeds::Drawn { market, order: order.order_id, count: counts.seeds };
    let written = ["/seed_id", "/nonce"].iter().find_map(|pointer| said.pointer(pointer)?.as_str());
    let episode_id = said.pointer("/episode/episode_id").and_then(Value::as_str);
    let seed = drawn.choose(episode.seed.as_deref().or(written), episode_id, dir)?;
    let files = folder::files(context.ui, dir)?;
    let usual = json!({
        "schema_version": SCHEMA, "format": format_of(dir, &files),
        "episode": {
            "episode_id": seed.episode_id, "episode_index": seed.number() - 1,
            "is_eval_episode": order.unit_type == UnitType::Intervention,
        },
    });
    let measured = json!({ "seed_id": seed.seed_id, "nonce": seed.nonce, "files": files });
    Ok((input::overlay(input::overlay(usual, said), measured), seed))
}

fn require_episode(said: &Value, dir: &Path) -> Outcome {
    let needed = [
        ("operator_id", "--operator"),
        ("robot_id", "--robot"),
        ("station_id", "--station"),
        ("start_timestamp", "--start"),
        ("duration_s", "--duration"),
        ("camera_count", "--cameras"),
    ];
    let missing =
        needed.into_iter().filter(|(name, _)| said.pointer(&format!("/episode/{name}")).is_none());
    let (names, flags): (Vec<_>, Vec<_>) = missing.unzip();
    if names.is_empty() {
        return Ok(());
    }
    let hint = format!(
        "Add {}, or write them under \"episode\" in {}.",
        flags.join(", "),
        dir.join(DETAILS).display()
    );
    Err(Failure::usage(format!("The episode lacks {}.", names.join(", "))).hint(hint))
}

/// A manifest has no name for LeRobot's older layout. The site knows one by its files.
fn format_of(dir: &Path, files: &[File]) -> &'static str {
    let with = |sign: &str| files.iter().find(|file| file.path.contains(sign));
    if let Some(info) = with("meta/info.json") {
        let info = input::object(&dir.join(&info.path)).unwrap_or_default();
        let version = info.get("codebase_version").and_then(Value::as_str);
        if version.is_none_or(|version| version.starts_with("v3.")) {
            "lerobot_v3"
        } else {
            "other"
        }
    } else if with(".mcap").is_some() {
        "mcap"
    } else if with(".tfrecord").is_some() {
        "rlds"
    } else {
        "other"
    }
}
