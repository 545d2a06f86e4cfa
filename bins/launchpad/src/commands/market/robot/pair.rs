//! Asking to be paired, with a new key, and waiting for the provider's answer.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use hotpod_client::Repeat;
use hotpod_market::robot::{Cell, PairStarted, Paired};
use serde_json::json;

use super::{SAVED, Saved, proving};
use crate::commands::market::key::{OwnKey, signer};
use crate::context::Context;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[command(next_help_heading = "Pairing")]
#[group(id = "pairing")]
pub struct Arguments {
    /// From Connect a robot, in the provider console; without it, you enter a code at /pair
    #[arg(long)]
    token: Option<String>,
    /// Pair anew, with a new key, though it was paired before
    #[arg(long)]
    again: bool,
    /// Its robot_id [default: the hostname]
    #[arg(long, value_name = "ID")]
    robot: Option<String>,
    /// Its station_id [default: the hostname]
    #[arg(long, value_name = "ID")]
    station: Option<String>,
    /// One of its cameras [default: those that Linux lists]
    #[arg(long, value_name = "NAME")]
    camera: Vec<String>,
}

impl Arguments {
    pub fn is_asked_for(&self) -> bool {
        self.again || self.token.is_some()
    }

    /// Whether it asks for other ids than those of the pairing.
    pub fn renames(&self, cell: &Cell) -> bool {
        let differs = |asked: &Option<String>, own| asked.as_ref().is_some_and(|id| id != own);
        differs(&self.robot, &cell.robot_id) || differs(&self.station, &cell.station_id)
    }
}

fn name_in(file: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(file).ok()?.trim().to_owned()).filter(|name| !name.is_empty())
}

/// A camera has several devices, of which the first has the index 0.
fn cameras() -> Vec<String> {
    let devices = crate::home::children(Path::new("/sys/class/video4linux")).into_iter();
    let firsts = devices.filter(|device| name_in(device.join("index")).as_deref() == Some("0"));
    firsts.filter_map(|device| name_in(device.join("name"))).take(16).collect()
}

pub fn run(context: &Context, url: &str, asked: Arguments) -> Outcome<Saved> {
    let (seed, ui) = (crate::home::random()?, context.ui);
    let (market, key) = (proving(url, &seed, None)?, signer(&seed)?.key());
    let hello = json!({
        "public_key": key, "hostname": name_in("/proc/sys/kernel/hostname").unwrap_or("robot".into()),
        "cameras": if asked.camera.is_empty() { cameras() } else { asked.camera },
        "robot_id": asked.robot, "station_id": asked.station,
        "version": env!("CARGO_PKG_VERSION"), "connect_token": asked.token,
    });
    let started: PairStarted = market.post("v1/cells/pair", &hello, Repeat::Never)?;
    let (code, fingerprint) = (&started.user_code, key.fingerprint());
    let shown = json!({ "user_code": code, "verification_uri": started.verification_uri, "fingerprint": fingerprint });
    ui.line(&shown, || {
        let step = match asked.token {
            Some(_) => format!("Approve this robot at {url}/market/provider/robots"),
            None => format!("Enter the code {code} at {}", started.verification_uri),
        };
        format!("{step}\nIts fingerprint there must be {fingerprint}")
    })?;
    let (_waiting, since) = (ui.working("Waiting for approval"), Instant::now());
    let poll = json!({ "device_code": started.device_code });
    let Paired { key: credential, cell } = loop {
        match market.post("v1/cells/pair/poll", &poll, Repeat::Never).map_err(Failure::from) {
            Err(failure) if ["authorization_pending", "slow_down"].contains(&&*failure.code) => {}
            Err(failure)
                if failure.is_temporary()
                    && since.elapsed().as_secs() < started.expires_in.unsigned_abs() => {}
            answered => break answered?,
        }
        std::thread::sleep(Duration::from_secs(started.interval.unsigned_abs().max(1)));
    };
    let saved = Saved {
        url: url.into(),
        credential,
        key: OwnKey { key_id: cell.key_id.clone(), seed },
        cell,
    };
    context.home()?.write(SAVED, &saved)?;
    Ok(saved)
}
