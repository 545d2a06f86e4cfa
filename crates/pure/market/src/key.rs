//! `vc_` keys: what each may do, and until when.

use hotpod_primitives::keywords;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::{Few, LARGEST, Request, Text, Whole, filled};
use crate::robot::Bound;
use crate::{Id, Refusal, Result, Time};

pub const PREFIX: &str = "vc_";

keywords! {
    pub enum Scope {
        Read = "read",
        Order = "order",
        /// Cell keys. API keys are made only with a session.
        Keys = "keys",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MarketKey")]
pub struct Key {
    pub key_id: Id,
    pub name: String,
    /// Enough of its start to recognise it.
    pub prefix: String,
    pub scopes: Vec<Scope>,
    pub created_at: Time,
    pub expires_at: Option<Time>,
    /// The most that its orders may hold in any 24 hours.
    pub daily_cap_units: Option<i64>,
    pub revoked_at: Option<Time>,
    /// For a robot's credential, which is useless without that robot's proof.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cell: Option<Bound>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct KeyBody {
    pub name: Option<Text<0, 80>>,
    /// `read` alone when none is named. `rent` means `order`.
    #[serde(default)]
    pub scopes: Few<String, 8>,
    pub expires_at: Option<Whole<0, 253_402_300_799>>,
    pub daily_cap_units: Option<Whole<1, LARGEST>>,
}

impl Request for KeyBody {}

fn prefix_of(secret: &str) -> String {
    secret.chars().take(PREFIX.len() + 6).collect()
}

impl Key {
    pub fn of_robot(key_id: Id, secret: &str, cell: Bound, now: Time) -> Self {
        Self {
            key_id,
            name: cell.robot_id.clone(),
            prefix: prefix_of(secret),
            scopes: vec![Scope::Read, Scope::Order],
            created_at: now,
            expires_at: None,
            daily_cap_units: None,
            revoked_at: None,
            cell: Some(cell),
        }
    }

    pub fn new(key_id: Id, secret: &str, body: KeyBody, now: Time) -> Result<Self> {
        let scope = |name: &String| match name.as_str() {
            "rent" => Ok(Scope::Order),
            name => name.parse().map_err(|why| Refusal::field("scopes", format!("{why}"))),
        };
        let mut scopes: Vec<_> = body.scopes.0.iter().map(scope).collect::<Result<_>>()?;
        if scopes.is_empty() {
            scopes.push(Scope::Read);
        }
        scopes.sort();
        scopes.dedup();
        let key = Self {
            key_id,
            name: filled(body.name).unwrap_or_else(|| "API key".into()),
            prefix: prefix_of(secret),
            scopes,
            created_at: now,
            expires_at: body.expires_at.map(|at| at.0),
            daily_cap_units: body.daily_cap_units.map(|cap| cap.0),
            revoked_at: None,
            cell: None,
        };
        if !key.is_active(now) {
            return Err(Refusal::field("expires_at", "must be in the future"));
        }
        Ok(key)
    }

    pub fn is_active(&self, now: Time) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|last| now <= last)
    }

    pub fn require(&self, scope: Scope) -> Result<()> {
        if !self.scopes.contains(&scope) {
            return Err(Refusal::ForbiddenScope { scope });
        }
        Ok(())
    }
}
