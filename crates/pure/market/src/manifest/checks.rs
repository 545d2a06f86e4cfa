//! The checks that read only a manifest, its seed, its order and the index of file hashes.

use std::collections::BTreeSet;
use std::fmt::Display;

use hotpod_primitives::Digest;
use serde_json::Value;

use super::Level::{Fail, Pass, Warn};
use super::{Check, FAILURE_CLASSES, FORMATS, MOST_FILES, Manifest, SCHEMA, paths, recording};
use crate::cell_key::{BadSignature, CellKey};
use crate::custody::{Upload, UploadStatus, digest_of};
use crate::document::is_web_address;
use crate::order::Order;
use crate::provider::UnitType;
use crate::robot::Cell;
use crate::seed::{LIFETIME, Seed};
use crate::{DAY, Time, count, real};

const SLOWEST_TAKEOVER_MS: f64 = 300.0;

/// What the site knows that bears on a manifest.
#[derive(Debug, Clone)]
pub struct Facts<'a> {
    pub order: &'a Order,
    /// The order's seed of that id.
    pub seed: Option<&'a Seed>,
    /// Those of its hashes that another unit has.
    pub delivered: &'a BTreeSet<Digest>,
    /// The provider's listed latency.
    pub latency_ms: Option<i64>,
    pub cell: CellFacts<'a>,
    pub now: Time,
}

/// What it knows of where the files are, and of who vouches for them.
#[derive(Debug, Clone, Copy, Default)]
pub struct CellFacts<'a> {
    /// The one that `storage_uri` names.
    pub upload: Option<&'a Upload>,
    /// The key whose signature holds, or why the signature does not.
    pub signer: Option<Result<&'a CellKey, &'a BadSignature>>,
    /// The robot that delivers.
    pub robot: Option<&'a Cell>,
}

/// The checks that need only the document. They run as it is read, so that no other order waits for them.
#[derive(Debug, Clone)]
pub struct Form {
    outline: [Option<Check>; 3],
    contents: [Option<Check>; 2],
    intervention: Option<Check>,
}

impl Form {
    /// Most give a row only when they fail.
    pub fn of(manifest: &Manifest) -> Self {
        let failed =
            |code, fault: Option<Broken>| fault.map(|Broken(why)| Check::new(code, Fail, why));
        let is_known = FORMATS.iter().any(|format| manifest.at("/format") == format);
        let unknown = || Broken(format!("format must be one of: {}", FORMATS.join(", ")));
        Self {
            outline: [
                failed("schema", schema(manifest).err()),
                failed("format", (!is_known).then(unknown)),
                failed("storage", storage(manifest)),
            ],
            contents: [
                Some(verdict("pi_columns", columns(manifest), "every intake column is there")),
                failed("files", files(manifest).err()),
            ],
            intervention: Some(intervention(manifest)),
        }
    }
}

pub fn check(manifest: &Manifest, form: &Form, facts: &Facts) -> Vec<Check> {
    let Form { outline: [schema, format, storage], contents: [columns, files], intervention } =
        form.clone();
    let rows = [
        schema,
        format,
        storage,
        Some(verdict("seed", seed(manifest, facts), "the seed is this order's, and unused")),
        seed_time(manifest, facts),
        columns,
        files,
        duplicate(manifest, facts),
        intervention.filter(|_| facts.order.unit_type == UnitType::Intervention),
        (facts.order.unit_type == UnitType::Correction).then(|| correction(manifest)),
        duration(manifest, facts.order),
        streams(manifest, facts.order),
        latency_hard(manifest, facts.order),
        latency(manifest, facts.latency_ms),
        manifest.storage_uri().is_none().then(|| {
            Check::new(
                "storage_missing",
                Warn,
                "with no storage_uri, the buyer cannot fetch the files",
            )
        }),
        Some(custody(manifest, facts)),
        Some(signature(facts)),
        facts.cell.robot.map(|robot| identity(manifest, robot)),
    ];
    rows.into_iter().flatten().collect()
}

/// A rule that a manifest breaks, in the words of its check's row.
struct Broken(String);

fn broken(rule: impl Display) -> Broken {
    Broken(rule.to_string())
}

fn verdict(code: &'static str, found: Result<(), Broken>, passed: &'static str) -> Check {
    found
        .map_or_else(|Broken(why)| Check::new(code, Fail, why), |()| Check::new(code, Pass, passed))
}

fn require(holds: bool, why: impl Display) -> Result<(), Broken> {
    if holds { Ok(()) } else { Err(broken(why)) }
}

fn is_text(value: &Value, longest: usize) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty() && text.chars().count() <= longest)
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

fn is_hex(value: &Value, digits: usize) -> bool {
    let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    value.as_str().is_some_and(|text| text.len() == digits && text.bytes().all(is_digit))
}

/// A part that the order's unit type does not need is still stored, so it is held to a size too.
fn schema(manifest: &Manifest) -> Result<(), Broken> {
    require(
        *manifest.at("/schema_version") == SCHEMA,
        format_args!("manifest.schema_version must be {SCHEMA}"),
    )?;
    let is_small = |value: &Value| match value {
        Value::Array(_) | Value::Object(_) => false,
        value => value.as_str().is_none_or(|text| text.chars().count() <= 300),
    };
    ["/episode", "/intervention", "/correction"].into_iter().try_for_each(|part| {
        let fields = manifest.at(part);
        require(
            fields.is_null()
                || fields.as_object().is_some_and(|fields| fields.values().all(is_small)),
            format_args!(
                "{} must be an object of plain values, with no text over 300 characters",
                part.trim_start_matches('/')
            ),
        )
    })
}

fn storage(manifest: &Manifest) -> Option<Broken> {
    let is_id = |id: &str| {
        (1..=100).contains(&id.len())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let uri = manifest.at("/storage_uri");
    let is_usable = uri.is_null()
        || uri == ""
        || manifest.upload_id().is_some_and(is_id)
        || uri.as_str().is_some_and(is_web_address);
    let why = "storage_uri must be latent://<upload id>, or an http or https address of at most 1,000 characters with no password";
    (!is_usable).then(|| broken(why))
}

fn seed(manifest: &Manifest, facts: &Facts) -> Result<(), Broken> {
    require(
        is_text(manifest.at("/seed_id"), 120),
        "seed_id is missing: draw a seed before recording",
    )?;
    require(is_hex(manifest.at("/nonce"), 32), "nonce must be the seed's 32 lowercase hex digits")?;
    let seed = facts.seed.ok_or_else(|| broken("this order has no such seed"))?;
    require(
        facts.cell.robot.is_none_or(|robot| seed.cell_id == Some(robot.cell_id)),
        "a robot uses only the seeds that it drew",
    )?;
    require(seed.used_by_unit.is_none(), "another unit has used this seed")?;
    require(
        facts.now <= seed.expires_at,
        "the seed has expired: draw a new one, and record again",
    )?;
    require(*manifest.at("/nonce") == seed.nonce, "the nonce is not this seed's")
}

fn seed_time(manifest: &Manifest, facts: &Facts) -> Option<Check> {
    let after = manifest.at("/episode/start_timestamp").as_f64()? - real(facts.seed?.issued_at);
    let why = "start_timestamp must be unix seconds from the seed's issued_at to its expires_at";
    let found = require((0.0..=real(LIFETIME)).contains(&after), why);
    let row = verdict("seed_time", found, "the episode starts within the seed's time");
    Some(row.measuring(after, Some(real(LIFETIME))))
}

fn columns(manifest: &Manifest) -> Result<(), Broken> {
    let at = |name: &str| manifest.at("/episode").get(name).unwrap_or(&Value::Null);
    let name = |name| (name, is_text(at(name), 120), "text of 1 to 120 characters");
    let optional = |name, longest| is_blank(at(name)) || is_text(at(name), longest);
    let lasts = |seconds| seconds > 0.0 && seconds <= real(DAY);
    let rules = [
        name("episode_id"),
        ("episode_index", at("episode_index").is_u64(), "a whole number from 0, with no quotes"),
        name("operator_id"),
        name("robot_id"),
        name("station_id"),
        ("start_timestamp", at("start_timestamp").is_number(), "unix seconds, with no quotes"),
        (
            "duration_s",
            at("duration_s").as_f64().is_some_and(lasts),
            "a number, with no quotes, above 0 and at most 86,400",
        ),
        (
            "camera_count",
            matches!(at("camera_count").as_u64(), Some(1..=16)),
            "a whole number from 1 to 16, with no quotes",
        ),
        ("is_eval_episode", at("is_eval_episode").is_boolean(), "true or false"),
        ("checkpoint_path", optional("checkpoint_path", 300), "text of at most 300 characters"),
        (
            "checkpoint_path",
            is_blank(at("checkpoint_path")) || *at("is_eval_episode") == true,
            "empty unless is_eval_episode is true",
        ),
        ("policy_version", optional("policy_version", 120), "text of at most 120 characters"),
        ("success", at("success").is_null() || at("success").is_boolean(), "true, false or null"),
    ];
    let unmet = rules.iter().filter(|(_, holds, _)| !holds);
    let faults =
        Vec::from_iter(unmet.map(|(name, _, rule)| format!("episode.{name} must be {rule}")));
    require(faults.is_empty(), faults.join("; "))
}

fn files(manifest: &Manifest) -> Result<(), Broken> {
    let entries = manifest.at("/files").as_array().map_or(&[][..], Vec::as_slice);
    require(
        (1..=MOST_FILES).contains(&entries.len()),
        format_args!("files must list 1 to {MOST_FILES} files"),
    )?;
    let mut hashes = BTreeSet::new();
    let mut names = vec![];
    for (place, entry) in entries.iter().enumerate() {
        let at = |name| entry.get(name).unwrap_or(&Value::Null);
        let wrong = |rule: &str| Broken(format!("files[{place}].{rule}"));
        let path = at("path").as_str().ok_or_else(|| wrong("path is missing"))?;
        names.push(path);
        if !is_hex(at("sha256"), 64) {
            return Err(wrong("sha256 must be 64 lowercase hex digits"));
        }
        if !recording::may_repeat(path) && !hashes.insert(at("sha256").as_str()) {
            return Err(wrong("sha256 is that of an earlier file"));
        }
        at("bytes")
            .as_i64()
            .filter(|bytes| *bytes > 0)
            .ok_or_else(|| wrong("bytes must be a whole number from 1, with no quotes"))?;
    }
    paths::check(names).map_err(broken)
}

fn duplicate(manifest: &Manifest, facts: &Facts) -> Option<Check> {
    let files = manifest.files();
    let carriers = recording::carriers(files).len();
    Some(match recording::duplicate(files, facts.delivered) {
        Some(file) => {
            Check::new("duplicate", Fail, format!("{:.300} is a file of another unit", file.path))
        }
        None if files.is_empty() => return None,
        None if carriers == 0 => {
            Check::new("duplicate", Fail, format!("files {}", recording::NO_RECORDING))
        }
        None => Check::new("duplicate", Pass, "no other unit has any of this recording's files")
            .measuring(real(count(carriers)), None),
    })
}

fn intervention(manifest: &Manifest) -> Check {
    let times =
        ["/intervention/takeover_start_s", "/intervention/takeover_end_s", "/episode/duration_s"];
    let failed = |why: &str| Check::new("intervention_span", Fail, why.to_owned());
    match times.map(|pointer| manifest.at(pointer).as_f64()) {
        [Some(start), Some(end), Some(whole)] if 0.0 <= start && start < end && end <= whole => {
            if *manifest.at("/episode/is_eval_episode") != true {
                failed("an intervention takes over from a policy, so is_eval_episode must be true")
            } else if !FAILURE_CLASSES
                .iter()
                .any(|class| manifest.at("/intervention/failure_class") == class)
            {
                failed(&format!("failure_class must be one of: {}", FAILURE_CLASSES.join(", ")))
            } else {
                Check::new(
                    "intervention_span",
                    Pass,
                    format!("the takeover lasts {:.1} s", end - start),
                )
                .measuring(end - start, Some(whole))
            }
        }
        _ => failed("intervention needs 0 <= takeover_start_s < takeover_end_s <= duration_s"),
    }
}

fn correction(manifest: &Manifest) -> Check {
    let named = is_text(manifest.at("/correction/failed_log_ref"), 300)
        && is_text(manifest.at("/correction/policy_version"), 120);
    let why =
        "correction needs failed_log_ref (at most 300 characters) and policy_version (at most 120)";
    verdict("correction_ref", require(named, why), "the failure that it corrects is named")
}

fn duration(manifest: &Manifest, order: &Order) -> Option<Check> {
    let least = real(order.terms.min_active_s?);
    let lasts = manifest.at("/episode/duration_s").as_f64()?;
    let found =
        require(lasts >= least, format_args!("the order needs episodes of at least {least} s"));
    Some(verdict("duration", found, "the episode is long enough").measuring(lasts, Some(least)))
}

fn streams(manifest: &Manifest, order: &Order) -> Option<Check> {
    let required = &order.terms.required_streams;
    let files = manifest.files();
    let missing = required
        .iter()
        .filter(|stream| !files.iter().any(|file| paths::is_of_stream(&file.path, stream)));
    let missing = Vec::from_iter(missing.map(String::as_str));
    let found =
        require(missing.is_empty(), format!("no file's path starts with: {}", missing.join(", ")));
    (!required.is_empty()).then(|| verdict("streams", found, "each required stream has a file"))
}

fn latency_hard(manifest: &Manifest, order: &Order) -> Option<Check> {
    let median = manifest.at("/latency/p50_ms").as_f64()?;
    (order.unit_type == UnitType::Intervention && median >= SLOWEST_TAKEOVER_MS).then(|| {
        Check::new("latency_hard", Fail, "an intervention needs a p50_ms below 300")
            .measuring(median, Some(SLOWEST_TAKEOVER_MS))
    })
}

fn latency(manifest: &Manifest, listed: Option<i64>) -> Option<Check> {
    let limit = listed.map(|listed| listed * 2);
    Some(
        match ["/latency/p50_ms", "/latency/p99_ms"].map(|pointer| manifest.at(pointer).as_i64()) {
            _ if manifest.at("/latency").is_null() => return None,
            [Some(median @ 0..), Some(worst)] if worst >= median => match limit {
                Some(limit) if worst > limit => Check::new(
                    "latency",
                    Warn,
                    "p99_ms is over twice the provider's listed latency",
                ),
                Some(_) => Check::new(
                    "latency",
                    Pass,
                    "p99_ms is within twice the provider's listed latency",
                ),
                None => {
                    Check::new("latency", Pass, "the provider lists no latency to compare with")
                }
            }
            .measuring(real(worst), limit.map(real)),
            _ => Check::new(
                "latency",
                Fail,
                "latency needs whole numbers with 0 <= p50_ms <= p99_ms",
            ),
        },
    )
}

fn custody(manifest: &Manifest, facts: &Facts) -> Check {
    match manifest.upload_id() {
        Some(_) => verdict(
            "custody",
            uploaded(manifest, facts),
            "the site holds the files, and computed each hash from their bytes",
        ),
        None if facts.order.terms.needs_custody() => {
            Check::new("custody", Fail, "this order needs the files uploaded to the site")
        }
        None => Check::new(
            "custody",
            Warn,
            "the site does not hold the files, so their hashes are unverified",
        ),
    }
}

fn uploaded(manifest: &Manifest, facts: &Facts) -> Result<(), Broken> {
    let upload = facts.cell.upload.filter(|upload| upload.order_id == facts.order.order_id);
    let upload = upload.ok_or_else(|| broken("this order has no such upload"))?;
    require(manifest.seed_id() == Some(upload.seed_id), "the upload is for another seed")?;
    require(
        upload.files_sha256 == digest_of(manifest.files()),
        "the manifest's files must be the upload's: the same paths, hashes and sizes",
    )?;
    require(
        upload.episode_index.is_none_or(|index| *manifest.at("/episode/episode_index") == index),
        "the upload is for another episode_index",
    )?;
    require(
        upload.status == UploadStatus::Verified,
        format_args!("the upload is {}: only a completed one is delivered, once", upload.status),
    )
}

fn signature(facts: &Facts) -> Check {
    let terms = &facts.order.terms;
    let robot = facts.cell.robot;
    let (level, words) = match facts.cell.signer {
        Some(Err(why)) => return Check::new("cell_signature", Fail, why.to_string()),
        Some(Ok(key)) if robot.is_some_and(|robot| robot.key_id != key.key_id) => {
            (Fail, "a robot's delivery must be signed by that robot's own key")
        }
        Some(Ok(key)) => key.suits(terms).map_or_else(|why| (Fail, why), |()| (Pass, key.proves())),
        None if robot.is_some() => (Fail, "a robot must sign what it delivers"),
        None if terms.needs_signature() => (Fail, "this order needs a cell key's signature"),
        None => (Warn, "no cell key signed this manifest"),
    };
    Check::new("cell_signature", level, words.to_owned())
}

fn identity(manifest: &Manifest, robot: &Cell) -> Check {
    let (level, words) = if *manifest.at("/episode/robot_id") != robot.robot_id {
        (Fail, format!("episode.robot_id must be this robot's, {:?}", robot.robot_id))
    } else if *manifest.at("/episode/station_id") != robot.station_id {
        (Warn, format!("episode.station_id is not this robot's, {:?}", robot.station_id))
    } else {
        (Pass, "the robot and its station are those that were paired".into())
    };
    Check::new("cell_identity", level, words)
}
