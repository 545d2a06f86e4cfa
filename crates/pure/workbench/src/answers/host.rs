//! The root's `/status` and `/prefs`, signing in, and a project's `/config`.

use std::collections::BTreeMap;

use hotpod_primitives::keywords;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::status::{Daemon, Supervisor};
use crate::Invalid;
use crate::{Admission, Phase, answers, shapes};

pub const LONGEST_PREFS_BYTES: usize = 16 << 10;
/// A sweep that has not ended after this long never will.
const LONGEST_SWEEP_MS: i64 = 120_000;

keywords! {
    pub enum Preset {
        Highlights = "highlights",
        Everything = "everything",
        Manual = "manual",
    }
}

shapes! {
    #[derive(Default)]
    pub struct Sweep {
        started: Option<i64>,
        ended: Option<i64>,
        revision: Option<String>,
        pid: Option<u32>,
        exit: Option<u8>,
        projects: Option<BTreeMap<String, String>>,
    }

    #[serde(deny_unknown_fields)]
    pub struct DayLog { preset: Preset, items: BTreeMap<String, bool>, projects: BTreeMap<String, bool>, }

    #[derive(Default)]
    pub struct Prefs {
        day_log: Option<DayLog>,
        updated_ms: Option<i64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }
}

answers! {
    pub struct HostStatus {
        now: i64,
        daemon: Daemon,
        build: Build,
        console: ConsoleBuild,
        sweep: SweepView,
        actions: bool,
        projects: Vec<ProjectRow>,
    }

    pub struct Build { daemon: &'static str, sweep: Option<String>, head: &'static str, }
    pub struct ConsoleBuild { served: &'static str, tree: &'static str, stale: bool, reason: (), failed_ms: (), tried: (), }
    pub struct SweepView { #[serde(flatten)] last: Sweep, error: Option<String>, state: &'static str, }

    #[derive(Default)]
    pub struct ProjectRow {
        name: Option<String>,
        path: String,
        store: Option<String>,
        error: Option<String>,
        host: Option<String>,
        schema_version: Option<u32>,
        admission: Option<Admission>,
        hold_note: Option<String>,
        project_row: Option<u32>,
        supervisor: Option<Supervisor>,
        runs: Option<Vec<BriefRun>>,
        workers_on_previous_build: Option<u32>,
    }

    pub struct BriefRun { id: i64, ticket: String, phase: Phase, heartbeat_age_ms: i64, }

    pub struct ConfigView { text: String, values: Value, path: String, revision: String, applies: &'static str, }

    pub struct AddedProject { name: String, path: String, }

    pub struct SignInCode { code: String, url: String, }
    pub struct SignedIn { token: String, }
    /// The machine token is never revoked.
    pub struct SignedOut { revoked: bool, }
}

impl SweepView {
    pub fn of(last: Sweep, sweep_sec: u32, now: i64) -> Self {
        let state = match (last.started, last.ended) {
            (None, _) => "none",
            (Some(started), None) if now - started <= LONGEST_SWEEP_MS => "running",
            (_, None) => "killed",
            (_, Some(ended)) if now - ended <= 2000 * i64::from(sweep_sec) => "fresh",
            _ => "stale",
        };
        Self { last, error: None, state }
    }
}

impl Prefs {
    /// Each key given replaces its value, and null removes it.
    pub fn with(self, changes: &Map<String, Value>, now: i64) -> Result<Self, Invalid> {
        if let Some(key) = changes.keys().find(|key| *key != "day_log") {
            return Err(Invalid::new(
                format!("`{key}`"),
                "is not a preference: the only one is day_log",
            ));
        }
        let day_log = match changes.get("day_log") {
            None => self.day_log,
            Some(value) => {
                let mut track = serde_path_to_error::Track::new();
                let read = Option::<DayLog>::deserialize(serde_path_to_error::Deserializer::new(
                    value, &mut track,
                ));
                read.map_err(|error| {
                    Invalid::new(
                        format!("day_log.{}:", track.path().to_string().trim_matches('.')),
                        error,
                    )
                })?
            }
        };
        if let Some(DayLog { items, projects, .. }) = &day_log {
            let is_id = |id: &String| {
                (1..=64).contains(&id.len())
                    && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            };
            if items.len() > 64 || !items.keys().all(is_id) {
                return Err(Invalid::new(
                    "day_log.items",
                    "takes up to 64 ids, each of up to 64 letters, digits, - and _",
                ));
            }
            if projects.len() > 64
                || !projects.keys().all(|name| (1..=128).contains(&name.chars().count()))
            {
                return Err(Invalid::new(
                    "day_log.projects",
                    "takes up to 64 names, each of up to 128 characters",
                ));
            }
        }
        Ok(Self { day_log, updated_ms: Some(now), error: None })
    }
}

answers! {
    pub struct SweepPreview { now: i64, runs: Vec<Swept>, }

    pub struct Swept {
        run: i64,
        ticket: String,
        phase: crate::Phase,
        heartbeat_age_ms: Option<i64>,
        /// `none`, `strike` or `fail`.
        action: &'static str,
        strikes: u32,
        reason: Option<String>,
    }
}

impl Swept {
    pub fn of(before: &crate::Run, after: &crate::Run, now: i64) -> Self {
        let action = match (after.ended_ms, after.strikes) {
            (Some(_), _) => "fail",
            (None, 0) => "none",
            (None, _) => "strike",
        };
        Self {
            run: before.id,
            ticket: before.key.clone(),
            phase: before.phase,
            heartbeat_age_ms: before.heartbeat_age_ms(now),
            action,
            strikes: after.strikes,
            reason: after.outcome_reason.clone(),
        }
    }
}
