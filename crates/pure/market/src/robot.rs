//! Robots: how one pairs with a provider, what it may do, and how it is revoked.

use hotpod_cells::Key;
use hotpod_primitives::{Digest, Login, keywords};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cell_key::ProfileBody;
use crate::document::{Few, Request, Text, Whole, filled};
use crate::manifest::Level;
use crate::order::Order;
use crate::seed::Seed;
use crate::turn::SeedsBody;
use crate::unit::{Unit, UnitStatus};
use crate::{HOUR, Id, OrderTurn, Refusal, Result, Time};

pub const CONNECT_TOKEN_LIFETIME: Time = HOUR;
pub const SEEDS_PER_CALL: i64 = 2;
pub const OPEN_SEEDS_PER_ORDER: i64 = 8;
pub const DELIVERIES_PER_HOUR: usize = 240;

/// What a robot says of itself when it asks to pair.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Introduction {
    pub public_key: Key,
    pub hostname: Text<1, 120>,
    #[serde(default)]
    pub cameras: Few<Text<1, 120>, 16>,
    /// These two are the hostname, unless they are given.
    pub robot_id: Option<Text<0, 120>>,
    pub station_id: Option<Text<0, 120>>,
    /// Of its software.
    pub version: Option<Text<0, 40>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PairBody {
    #[serde(flatten)]
    pub robot: Introduction,
    /// From the provider console. Without one, a person enters the `user_code` at `/pair`.
    pub connect_token: Option<Text<0, 120>>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct PollBody {
    pub device_code: Text<1, 120>,
}

/// The provider may correct the robot's ids, and give its key a profile.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[schemars(rename = "ApproveRobotBody")]
pub struct ApproveBody {
    pub robot_id: Option<Text<0, 120>>,
    pub station_id: Option<Text<0, 120>>,
    pub profile: Option<ProfileBody>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(rename = "RevokeRobotBody")]
pub struct RevokeBody {
    /// Also marks every unit that it delivered, and takes the deadline from the undecided ones.
    pub compromised: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct HeartbeatBody {
    pub version: Option<Text<0, 40>>,
    /// What it is doing, for the console.
    pub activity: Option<Text<0, 200>>,
}

impl Request for PairBody {}
impl Request for PollBody {}
impl Request for ApproveBody {}
impl Request for RevokeBody {}
impl Request for HeartbeatBody {}

/// A robot that asks to be connected.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WaitingRobot")]
pub struct Waiting {
    pub cell_id: Id,
    pub user_code: String,
    pub public_key: Key,
    pub fingerprint: Digest,
    pub hostname: String,
    pub cameras: Vec<String>,
    pub robot_id: String,
    pub station_id: String,
    pub version: Option<String>,
    /// Where it asked from.
    pub address: String,
}

impl Waiting {
    pub fn new(cell_id: Id, user_code: String, robot: Introduction, address: String) -> Self {
        let or_hostname = |id| filled(id).unwrap_or_else(|| robot.hostname.0.clone());
        Self {
            cell_id,
            user_code,
            public_key: robot.public_key,
            fingerprint: robot.public_key.fingerprint(),
            robot_id: or_hostname(robot.robot_id),
            station_id: or_hostname(robot.station_id),
            hostname: robot.hostname.0,
            cameras: robot.cameras.strings(),
            version: filled(robot.version),
            address,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairing {
    pub robot: Waiting,
    /// Whose connect token it came with. Only that account can answer.
    pub invited_by: Option<Login>,
    pub request: hotpod_logins::Request<(Login, Option<crate::cell_key::Profile>)>,
}

impl From<hotpod_logins::Refusal> for Refusal {
    fn from(refusal: hotpod_logins::Refusal) -> Self {
        use hotpod_logins::Refusal::{Denied, Expired, Mismatch, Taken, TooSoon};
        match refusal {
            TooSoon => Self::SlowDown,
            Denied | Mismatch => Self::AccessDenied,
            Expired | Taken => Self::ExpiredToken,
        }
    }
}

keywords! {
    pub enum CellStatus {
        Active = "active",
        Revoked = "revoked",
        Compromised = "compromised",
    }
}

/// A robot that was connected.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Cell {
    pub cell_id: Id,
    pub status: CellStatus,
    pub robot_id: String,
    pub station_id: String,
    pub hostname: String,
    pub cameras: Vec<String>,
    pub version: Option<String>,
    pub activity: Option<String>,
    /// Its cell key's.
    pub key_id: String,
    pub fingerprint: Digest,
    /// What its proofs sign.
    pub credential_id: Id,
    pub connected_at: Time,
    pub last_seen_at: Time,
    pub revoked_at: Option<Time>,
}

/// What a robot's credential knows of its cell.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BoundCell")]
pub struct Bound {
    pub cell_id: Id,
    pub robot_id: String,
    pub public_key: Key,
}

impl Bound {
    /// An order's list names a robot by its `robot_id` or its `cell_id`.
    pub fn works_on(&self, order: &Order) -> bool {
        let is_own = |name: &String| *name == self.robot_id || name.parse() == Ok(self.cell_id);
        order.robots.is_empty() || order.robots.iter().any(is_own)
    }
}

/// What a robot that has `open` seeds on an order may draw of those that it asks for.
pub fn seeds_for(asked: &SeedsBody, open: i64) -> Result<SeedsBody> {
    let count = asked.count.map_or(1, |count| count.0);
    if count > SEEDS_PER_CALL {
        return Err(Refusal::BadCount { min: 1, max: SEEDS_PER_CALL });
    }
    if open >= OPEN_SEEDS_PER_ORDER {
        return Err(Refusal::CellSeedLimit { open });
    }
    Ok(SeedsBody { count: Some(Whole(count.min(OPEN_SEEDS_PER_ORDER - open))) })
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Robot {
    pub cell: Cell,
    /// When it delivered, in the last hour.
    pub deliveries: Vec<Time>,
}

impl Robot {
    pub fn new(robot: Waiting, key_id: String, credential_id: Id, now: Time) -> Self {
        let cell = Cell {
            cell_id: robot.cell_id,
            status: CellStatus::Active,
            robot_id: robot.robot_id,
            station_id: robot.station_id,
            hostname: robot.hostname,
            cameras: robot.cameras,
            version: robot.version,
            activity: None,
            key_id,
            fingerprint: robot.fingerprint,
            credential_id,
            connected_at: now,
            last_seen_at: now,
            revoked_at: None,
        };
        Self { cell, deliveries: vec![] }
    }

    pub fn count_delivery(&mut self, now: Time) -> Result<()> {
        self.deliveries.retain(|at| *at > now - HOUR);
        if self.deliveries.len() >= DELIVERIES_PER_HOUR {
            return Err(Refusal::CellDeliveryLimit);
        }
        self.deliveries.push(now);
        self.cell.last_seen_at = now;
        Ok(())
    }
}

impl Cell {
    /// One that was revoked can later be found compromised, and never the reverse.
    pub fn revoke(&mut self, compromised: bool, now: Time) {
        let status = if compromised { CellStatus::Compromised } else { CellStatus::Revoked };
        self.status = self.status.max(status);
        self.revoked_at.get_or_insert(now);
    }

    /// With its credential, or with its key's signature.
    fn delivered(&self, unit: &Unit) -> bool {
        unit.delivered_by_key == Some(self.credential_id)
            || unit.signature.as_ref().is_some_and(|signed| signed.signature.key_id == self.key_id)
    }
}

impl OrderTurn {
    /// Marks those of the order's `units` that a compromised robot delivered, and takes the deadline
    /// from the undecided ones. Gives how many those are.
    pub fn mark_compromised(&mut self, cell: &Cell, mut units: Vec<Unit>) -> usize {
        units.retain(|unit| !unit.is_compromised() && cell.delivered(unit));
        let seqs = Vec::from_iter(units.iter().map(|unit| unit.seq));
        if !seqs.is_empty() {
            let payload = json!({ "cell_id": cell.cell_id, "seqs": seqs });
            self.record("robot_compromised", None, payload);
        }
        let mut stopped = 0;
        for mut unit in units {
            unit.robot_compromised = true;
            unit.check_status = Level::Fail;
            if unit.status == UnitStatus::Delivered {
                unit.decide_by = None;
                stopped += 1;
            }
            self.keep(unit);
        }
        stopped
    }

    /// Ends a revoked robot's `open` seeds, so that another has room to draw its own.
    pub fn withdraw_seeds(&mut self, open: Vec<Seed>) -> Vec<Seed> {
        let ids = Vec::from_iter(open.iter().map(|seed| seed.seed_id));
        self.record("seeds_withdrawn", None, json!({ "count": ids.len(), "seed_ids": ids }));
        open.into_iter().map(|seed| Seed { expires_at: self.now - 1, ..seed }).collect()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ConnectToken {
    pub connect_token: String,
    /// To run on the robot. It installs nothing.
    pub line: String,
    pub expires_at: Time,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PairStarted {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: String,
    pub fingerprint: Digest,
    pub expires_in: i64,
    pub interval: i64,
}

/// `key` is the robot's credential, which is shown this once.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Paired {
    pub key: String,
    pub cell: Cell,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Cells {
    pub cells: Vec<Cell>,
    /// Those that came with one of the account's connect tokens.
    pub waiting: Vec<Waiting>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CellAnswer {
    pub cell: Cell,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WaitingAnswer {
    pub robot: Waiting,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "RevokedRobot")]
pub struct Revoked {
    pub cell: Cell,
    /// How many units lost their deadline.
    pub units_stopped: usize,
}
