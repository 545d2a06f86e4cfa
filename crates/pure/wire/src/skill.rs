//! What a site hands to a new computer: the agent skill and the command line.

use hotpod_primitives::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `GET /skill/manifest.json`, with no envelope.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    /// Changes whenever a file does.
    pub version: String,
    /// Each is served at `/skill/<path>`.
    pub files: Vec<Served>,
    /// Served at `/<path>`. Null when no `launchpad` lies beside the server.
    pub cli: Option<Served>,
    /// What the command line runs on, as `uname -sm` prints it.
    pub platform: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Served {
    pub path: String,
    pub sha256: Digest,
    pub size: usize,
}
