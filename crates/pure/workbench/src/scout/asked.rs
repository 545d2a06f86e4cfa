//! What callers send about scouts, and the routes that a launch can name.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{MessageMode, ScoutKind, SubjectKind};
use crate::Invalid;
use crate::asked::{Id, Words};
use crate::config::{Command, Config, Seat};
use crate::errors::require;
use crate::{Role, shapes};

/// The route that runs the implementer's command. It is the default unless `[scout]` names another.
pub const IMPLEMENTER: &str = "implementer";
pub const MOST_HELPERS: u32 = 32;
pub const MOST_MINUTES: u32 = 480;
pub const LONGEST_ASK: usize = 20_000;

shapes! {
    pub struct Subject {
        kind: SubjectKind,
        #[serde(rename = "ref")]
        reference: String,
    }

    pub struct ScoutBody {
        ask: Words,
        kind: ScoutKind,
        lead: Option<String>,
        helper: Option<String>,
        swarm: Option<u32>,
        minutes: Option<u32>,
        subject: Option<SubjectSaid>,
    }
    pub struct FileItemBody { scout: Id, item: Id, note: Option<String>, }
    pub struct StopBody { scout: Id, note: Option<String>, task: Option<Id>, }
    pub struct MessageBody { scout: Id, mode: MessageMode, text: Words, answers: Option<Id>, }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(
    untagged,
    expecting = "must be KIND:REF, as in run:52, where KIND is run, defect, ticket or pr"
)]
pub enum SubjectSaid {
    Whole(Subject),
    /// `KIND:REF`.
    Joined(String),
}

impl SubjectSaid {
    pub fn read(self) -> Result<Subject, Invalid> {
        let split = |text: &str| {
            let (kind, reference) = text.split_once(':')?;
            Some(Subject { kind: kind.parse().ok()?, reference: reference.into() })
        };
        let tidy = |Subject { kind, reference }| {
            let given = Some(reference.trim()).filter(|text| (1..=500).contains(&text.len()))?;
            let reference = match kind {
                SubjectKind::Run | SubjectKind::Defect => given.parse::<i64>().ok()?.to_string(),
                SubjectKind::Ticket => given.to_uppercase(),
                SubjectKind::Pull => given.into(),
            };
            Some(Subject { kind, reference })
        };
        let said = match self {
            Self::Whole(subject) => Some(subject),
            Self::Joined(text) => split(&text),
        };
        said.and_then(tidy)
            .ok_or(Invalid::new("subject", "must be run:ID, defect:ID, ticket:KEY or pr:URL"))
    }
}

pub(super) fn within(name: &str, value: u32, most: u32) -> Result<u32, Invalid> {
    require((1..=most).contains(&value), name, format!("must be from 1 to {most}"))?;
    Ok(value)
}

#[derive(Debug, Clone, Copy)]
pub enum Post {
    Lead,
    Helper,
}

impl Post {
    fn table(self, config: &Config) -> (&'static str, &Option<String>, &BTreeMap<String, Command>) {
        match self {
            Self::Lead => ("lead", &config.scout.lead, &config.scout.leads),
            Self::Helper => ("helper", &config.scout.helper, &config.scout.helpers),
        }
    }

    pub fn default(self, config: &Config) -> &str {
        self.table(config).1.as_deref().unwrap_or(IMPLEMENTER)
    }

    /// The configured routes, and the default.
    pub fn names(self, config: &Config) -> Vec<&str> {
        let routes = self.table(config).2;
        let default = self.default(config);
        let unlisted =
            Some(default).filter(|name| *name == IMPLEMENTER && !routes.contains_key(*name));
        unlisted.into_iter().chain(routes.keys().map(String::as_str)).collect()
    }

    pub fn seat(self, config: &Config, name: &str, client: &[String]) -> Result<Seat, Invalid> {
        let (post, _, routes) = self.table(config);
        let own = format!("scout-{post}:{name}");
        match routes.get(name) {
            Some(command) => {
                Ok(Seat { name: own, is_set: true, primary: command.clone(), fallback: None })
            }
            None if name == IMPLEMENTER => {
                Ok(Seat { name: own, ..config.seat(Role::Implement, None, client) })
            }
            None => Err(Invalid::new(
                post,
                format!("must be one of: {}", self.names(config).join(", ")),
            )),
        }
    }
}

pub(crate) fn check_config(config: &Config) -> Result<(), Invalid> {
    let scout = &config.scout;
    within("scout.swarm", scout.swarm, MOST_HELPERS)?;
    within("scout.budget_min", scout.budget_min, MOST_MINUTES)?;
    within("scout.helper_turns", scout.helper_turns, 200)?;
    within("scout.waves", scout.waves, 20)?;
    for post in [Post::Lead, Post::Helper] {
        let (name, _, routes) = post.table(config);
        post.seat(config, post.default(config), &[]).map_err(|_| {
            Invalid::new(format!("scout.{name}"), format!("must be a name in [scout.{name}s]"))
        })?;
        if routes.values().any(Vec::is_empty) {
            return Err(Invalid::new(format!("each of scout.{name}s"), "must name a program"));
        }
    }
    Ok(())
}
