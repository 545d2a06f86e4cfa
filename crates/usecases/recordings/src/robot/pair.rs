//! Asking to be paired, with a new key, and waiting for the provider's answer.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use hotpod_client::{Market, Repeat};
use hotpod_home::{Home, children};
use hotpod_market::robot::{PairStarted, Paired};
use hotpod_primitives::Salt;
use serde_json::json;

use super::{Robot, SAVED, proving};
use crate::key::signer;
use crate::{OwnKey, Result};

/// What a robot says of itself. What is left out is read from this computer.
pub struct Introduction {
    /// From the provider's console. Without it, the provider enters a code.
    pub token: Option<String>,
    pub robot: Option<String>,
    pub station: Option<String>,
    pub cameras: Vec<String>,
}

/// A request to be paired that the provider has yet to answer.
pub struct Pairing {
    pub started: PairStarted,
    /// The new key's, which the provider compares.
    pub fingerprint: String,
    market: Market,
    seed: Salt,
}

fn name_in(file: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
}

/// The cameras that Linux lists. Each has several devices, of which the first has the index 0.
fn cameras() -> Vec<String> {
    let devices = children(Path::new("/sys/class/video4linux")).into_iter();
    let firsts = devices.filter(|device| name_in(device.join("index")).as_deref() == Some("0"));
    firsts.filter_map(|device| name_in(device.join("name"))).take(16).collect()
}

impl Pairing {
    pub fn start(url: &str, said: Introduction) -> Result<Self> {
        let seed = Salt(hotpod_random::bytes()?);
        let market = proving(url, &seed, None)?;
        let key = signer(&seed)?.key();
        let hello = json!({
            "public_key": key, "hostname": name_in("/proc/sys/kernel/hostname").unwrap_or("robot".into()),
            "cameras": if said.cameras.is_empty() { cameras() } else { said.cameras },
            "robot_id": said.robot, "station_id": said.station,
            "version": env!("CARGO_PKG_VERSION"), "connect_token": said.token,
        });
        let started = market.post("v1/cells/pair", &hello, Repeat::Never)?;
        Ok(Self { started, fingerprint: key.fingerprint().to_string(), market, seed })
    }

    /// Waits for the provider's approval, and saves the robot.
    pub fn finish(self, home: &Home) -> Result<Robot> {
        let Self { started, market, seed, .. } = self;
        let since = Instant::now();
        let is_in_time = || since.elapsed().as_secs() < started.expires_in.unsigned_abs();
        let poll = json!({ "device_code": started.device_code });
        let Paired { key: credential, cell } = loop {
            match market.post("v1/cells/pair/poll", &poll, Repeat::Never) {
                Err(error) if error.has_code(&["authorization_pending", "slow_down"]) => {}
                Err(error) if error.is_temporary() && is_in_time() => {}
                answered => break answered?,
            }
            std::thread::sleep(Duration::from_secs(started.interval.unsigned_abs().max(1)));
        };
        let key = OwnKey { key_id: cell.key_id.clone(), seed };
        let robot = Robot { url: market.0.url().into(), credential, key, cell };
        home.write(SAVED, &robot)?;
        Ok(robot)
    }
}
