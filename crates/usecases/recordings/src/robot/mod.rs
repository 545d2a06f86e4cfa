//! A computer that is paired with a provider, and delivers each take that appears in a folder.

mod pair;
mod seed_folder;
mod watch;

use hotpod_client::{Client, Market, Prover};
use hotpod_home::Home;
use hotpod_market::robot::Cell;
use hotpod_primitives::Salt;
pub use pair::{Introduction, Pairing};
pub use seed_folder::Idle;
use serde::{Deserialize, Serialize};
pub use watch::{Watch, Watcher};

use crate::key::signer;
use crate::{OwnKey, Result};

const SAVED: &str = "robot.json";

/// A paired robot, as it is saved.
#[derive(Serialize, Deserialize)]
pub struct Robot {
    pub url: String,
    credential: String,
    pub cell: Cell,
    key: OwnKey,
}

/// A client that proves, with each request, that it holds the key of `seed`.
fn proving(url: &str, seed: &Salt, credential: Option<(&str, &Cell)>) -> Result<Market> {
    let id = credential.map(|(_, cell)| cell.credential_id.to_string()).unwrap_or_default();
    let prover = Prover::new(signer(seed)?.into(), id, Salt(hotpod_random::bytes()?));
    Ok(Market(Client::new(url, credential.map(|(secret, _)| secret))?.proving(prover)))
}

impl Robot {
    pub fn saved(home: &Home) -> Result<Option<Self>> {
        Ok(home.read(SAVED)?)
    }

    pub fn market(&self) -> Result<Market> {
        proving(&self.url, &self.key.seed, Some((&self.credential, &self.cell)))
    }
}
