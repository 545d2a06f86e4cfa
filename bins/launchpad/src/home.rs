//! What the command line itself keeps in `LAUNCHPAD_HOME`.

pub use hotpod_home::{Home, children};
use hotpod_primitives::Salt;

use crate::failure::Outcome;

pub const LOGIN: &str = "login.json";

/// What `launchpad login` saves as [`LOGIN`].
#[derive(serde::Serialize, serde::Deserialize)]
pub struct SavedLogin {
    pub url: String,
    pub key: String,
}

/// 32 secret bytes.
pub fn random() -> Outcome<Salt> {
    Ok(Salt(hotpod_random::bytes()?))
}
