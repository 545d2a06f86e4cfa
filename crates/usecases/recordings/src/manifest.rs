//! Makes a manifest from a folder, a seed, and what the provider says.

use std::path::Path;

use chrono::{DateTime, FixedOffset};
use hotpod_client::Market;
use hotpod_market::answers::OrderPage;
use hotpod_market::manifest::{File, Manifest, SCHEMA};
use hotpod_market::provider::UnitType;
use hotpod_market::seed::Seed;
use hotpod_market::{Id, real};
use hotpod_primitives::Malformed;
use serde_json::{Value, json};

use crate::document::{overlay, read_object};
use crate::{FolderProblem, Progress, RecordingError, Result, folder, seeds};

/// The fields of an episode that only its provider knows.
const NEEDED: [&str; 6] =
    ["operator_id", "robot_id", "station_id", "start_timestamp", "duration_s", "camera_count"];

/// What is said of a recording, over what its folder's `manifest.json` says.
#[derive(Default)]
pub struct Episode {
    /// Its seed's id, nonce, episode id or number.
    pub seed: Option<String>,
    pub storage_uri: Option<String>,
    pub format: Option<String>,
    pub operator: Option<String>,
    pub robot: Option<String>,
    pub station: Option<String>,
    /// Unix seconds.
    pub start: Option<f64>,
    /// Seconds.
    pub duration: Option<f64>,
    pub cameras: Option<u32>,
}

/// Reads an episode's start as a person writes it.
pub fn unix_seconds(typed: &str) -> std::result::Result<f64, Malformed> {
    let at = || typed.trim().parse::<DateTime<FixedOffset>>().ok();
    let dated = || at().map(|at| real(at.timestamp_millis()) / 1000.0);
    let seconds = typed.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite());
    seconds.or_else(dated).ok_or(Malformed(
        "must be unix seconds, or a time with its zone, such as 2027-03-01T09:00:00Z",
    ))
}

/// A written manifest, with what `episode` says laid over it.
pub fn amended(written: Value, episode: &Episode) -> Result<Value> {
    let dated =
        written.pointer("/episode/start_timestamp").and_then(Value::as_str).map(unix_seconds);
    let dated = dated.filter(|_| episode.start.is_none()).transpose();
    let dated = dated.map_err(RecordingError::BadStart)?;
    let flags = json!({
        "storage_uri": episode.storage_uri, "format": episode.format,
        "episode": {
            "operator_id": episode.operator, "robot_id": episode.robot, "station_id": episode.station,
            "start_timestamp": episode.start.or(dated), "duration_s": episode.duration, "camera_count": episode.cameras,
        },
    });
    let manifest = overlay(written, flags);
    match Manifest::new(manifest.clone()).dropped_keys.as_slice() {
        [] => Ok(manifest),
        unknown => Err(RecordingError::UnknownFields(unknown.into())),
    }
}

/// The manifest of the recording in `dir`, and its seed. Nothing that only the provider knows is guessed.
pub fn build(
    market: &Market,
    order: Id,
    dir: &Path,
    episode: &Episode,
    progress: Progress,
) -> Result<(Value, Seed)> {
    if !dir.is_dir() {
        return Err(FolderProblem::NotAFolder(dir.into()).into());
    }
    let written = folder::details(dir).as_deref().map(read_object).transpose()?;
    let said = amended(written.unwrap_or_default(), episode)?;
    require_episode(&said, dir)?;
    let OrderPage { order, counts, .. } = market.get(&format!("v1/orders/{order}?limit=0"))?;
    let drawn = seeds::Drawn { market, order: order.order_id, count: counts.seeds };
    let written = ["/seed_id", "/nonce"].iter().find_map(|pointer| said.pointer(pointer)?.as_str());
    let episode_id = said.pointer("/episode/episode_id").and_then(Value::as_str);
    let seed = drawn.choose(episode.seed.as_deref().or(written), episode_id, dir)?;
    let files = folder::files(dir, progress)?;
    let usual = json!({
        "schema_version": SCHEMA, "format": format_of(dir, &files),
        "episode": {
            "episode_id": seed.episode_id, "episode_index": seed.number() - 1,
            "is_eval_episode": order.unit_type == UnitType::Intervention,
        },
    });
    let measured = json!({ "seed_id": seed.seed_id, "nonce": seed.nonce, "files": files });
    Ok((overlay(overlay(usual, said), measured), seed))
}

fn require_episode(said: &Value, dir: &Path) -> Result {
    let mut fields = Vec::from(NEEDED);
    fields.retain(|name| said.pointer(&format!("/episode/{name}")).is_none());
    if fields.is_empty() {
        return Ok(());
    }
    Err(RecordingError::EpisodeIncomplete { fields, dir: dir.into() })
}

/// The format that the files' names show.
/// A manifest has no name for LeRobot's older layout. The site knows one by its files.
fn format_of(dir: &Path, files: &[File]) -> &'static str {
    let with = |sign: &str| files.iter().find(|file| file.path.contains(sign));
    if let Some(info) = with("meta/info.json") {
        let info = read_object(&dir.join(&info.path)).unwrap_or_default();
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
