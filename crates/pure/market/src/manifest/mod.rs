//! A unit's manifest: its known fields as they were sent, their hash, and the rows that checks give.

mod checks;
pub mod paths;
pub mod recording;

use std::borrow::Cow;
use std::fmt::Arguments;

pub use checks::{CellFacts, Facts, Form, check};
use hotpod_primitives::{Digest, canonical, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Id;
use crate::provider::UnitType;

pub const SCHEMA: &str = "latent-manifest/1";
pub const FORMATS: [&str; 4] = ["lerobot_v3", "rlds", "mcap", "other"];
pub const FAILURE_CLASSES: [&str; 6] =
    ["grasp_miss", "misalignment", "slip", "perception_error", "out_of_spec", "other"];
/// How a `storage_uri` names an upload.
pub const CUSTODY_SCHEME: &str = "latent://";
pub const MOST_FILES: usize = 500;

/// Each known field, and the fields inside it.
const KNOWN: [(&str, &[&str]); 10] = [
    ("schema_version", &[]),
    ("seed_id", &[]),
    ("nonce", &[]),
    ("format", &[]),
    ("storage_uri", &[]),
    (
        "episode",
        &[
            "episode_id",
            "episode_index",
            "operator_id",
            "robot_id",
            "station_id",
            "start_timestamp",
            "duration_s",
            "camera_count",
            "is_eval_episode",
            "checkpoint_path",
            "policy_version",
            "success",
        ],
    ),
    ("intervention", &["takeover_start_s", "takeover_end_s", "failure_class"]),
    ("correction", &["failed_log_ref", "policy_version"]),
    ("latency", &["p50_ms", "p99_ms"]),
    ("files", &["path", "sha256", "bytes"]),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    fields: Value,
    files: Vec<File>,
    pub canonical: String,
    pub sha256: Digest,
    /// Unknown fields, which are neither hashed nor stored.
    pub dropped_keys: Vec<String>,
    /// It signs the hash, and so is no part of it.
    pub cell_signature: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManifestFile")]
pub struct File {
    pub path: String,
    pub sha256: Digest,
    pub bytes: i64,
}

impl Manifest {
    pub fn new(mut fields: Value) -> Self {
        let mut dropped_keys = vec![];
        let mut cell_signature = None;
        let mut keep = |value: &mut Value, within: Arguments, known: &[&str]| {
            let Some(object) = value.as_object_mut() else { return };
            object.retain(|key, _| {
                let is_known = known.contains(&key.as_str());
                if !is_known {
                    dropped_keys.push(format!("{within}{key}"));
                }
                is_known
            });
        };
        if let Some(object) = fields.as_object_mut() {
            cell_signature =
                object.remove("cell_signature").filter(|signature| !signature.is_null());
        }
        keep(&mut fields, format_args!(""), &KNOWN.map(|(name, _)| name));
        for (name, known) in KNOWN {
            match fields.get_mut(name) {
                Some(Value::Array(items)) => (0..)
                    .zip(items)
                    .for_each(|(place, item)| keep(item, format_args!("{name}[{place}]."), known)),
                Some(value) => keep(value, format_args!("{name}."), known),
                None => {}
            }
        }
        let canonical = canonical::text(&fields);
        let entries = fields.get("files").and_then(Value::as_array).into_iter().flatten();
        let files =
            entries.take(MOST_FILES).filter_map(|entry| File::deserialize(entry).ok()).collect();
        Self {
            fields,
            files,
            sha256: Digest::of(&canonical),
            canonical,
            dropped_keys,
            cell_signature,
        }
    }

    /// The value at a JSON pointer, or null.
    pub fn at(&self, pointer: &str) -> &Value {
        let found = pointer.split('/').skip(1).try_fold(&self.fields, |value, key| value.get(key));
        found.unwrap_or(&Value::Null)
    }

    pub fn seed_id(&self) -> Option<Id> {
        self.at("/seed_id").as_str()?.parse().ok()
    }

    pub fn storage_uri(&self) -> Option<&str> {
        self.at("/storage_uri").as_str().filter(|uri| !uri.is_empty())
    }

    pub fn upload_id(&self) -> Option<&str> {
        self.storage_uri()?.strip_prefix(CUSTODY_SCHEME)
    }

    /// Those entries that are well formed.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    pub fn policy_version(&self, unit_type: UnitType) -> Option<String> {
        let within = if unit_type == UnitType::Correction { "correction" } else { "episode" };
        let version = self.at(&format!("/{within}/policy_version")).as_str();
        version.filter(|version| !version.is_empty()).map(String::from)
    }
}

keywords! {
    pub enum Level {
        Pass = "pass",
        Warn = "warn",
        Fail = "fail",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ManifestCheck")]
pub struct Check {
    pub check_code: Cow<'static, str>,
    pub level: Level,
    pub message: Cow<'static, str>,
    /// What was measured, and its limit, where there is one.
    pub value: Option<serde_json::Number>,
    pub threshold: Option<serde_json::Number>,
    pub checker_version: Cow<'static, str>,
}

impl Check {
    pub fn new(code: &'static str, level: Level, message: impl Into<Cow<'static, str>>) -> Self {
        Self {
            check_code: code.into(),
            level,
            message: message.into(),
            value: None,
            threshold: None,
            checker_version: "manifest/1.0".into(),
        }
    }

    /// Whether it warns of something wrong, and not only of evidence that the terms do not ask for.
    pub fn is_warning(&self) -> bool {
        self.level == Level::Warn && !self.only_lacks_evidence()
    }

    /// Whether all that it found is that the unit is unsigned, or hosted by its provider.
    pub fn only_lacks_evidence(&self) -> bool {
        self.level == Level::Warn && matches!(&*self.check_code, "custody" | "cell_signature")
    }

    pub fn measuring(self, value: f64, threshold: Option<f64>) -> Self {
        // Through text, so that a whole number has no fraction.
        let number = |real: f64| real.to_string().parse().ok();
        Self { value: number(value), threshold: threshold.and_then(number), ..self }
    }
}

/// The worst level among them.
pub fn status_of(checks: &[Check]) -> Level {
    checks.iter().map(|check| check.level).max().unwrap_or(Level::Pass)
}
