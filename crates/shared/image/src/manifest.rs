//! The parts of an image's JSON documents that running it needs, in OCI's and Docker's formats.

use hotpod_primitives::Digest;
use serde::Deserialize;

use crate::{Result, unusable};

pub(crate) const MEDIA_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";

/// An image's manifest, or a list of them.
#[derive(Deserialize)]
pub(crate) struct Manifest {
    #[serde(default)]
    pub manifests: Vec<Descriptor>,
    pub config: Option<Descriptor>,
    #[serde(default)]
    pub layers: Vec<Descriptor>,
}

/// A manifest's reference to a layer, a configuration or another manifest.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Descriptor {
    pub media_type: String,
    digest: String,
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
pub(crate) struct Platform {
    os: String,
    architecture: String,
}

#[derive(Deserialize)]
pub(crate) struct Config {
    #[serde(flatten)]
    pub platform: Platform,
    config: Option<Defaults>,
}

#[derive(Deserialize)]
struct Defaults {
    #[serde(rename = "Env")]
    environment: Option<Vec<String>>,
}

fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        same => same,
    }
}

impl Manifest {
    pub fn for_this_machine(&self) -> Result<&Descriptor> {
        let fits = |one: &&Descriptor| {
            one.platform.as_ref().is_some_and(|platform| platform.require_this_machine().is_ok())
        };
        self.manifests
            .iter()
            .find(fits)
            .map_or_else(|| unusable(format!("it has no build for linux/{}", architecture())), Ok)
    }
}

impl Descriptor {
    pub fn digest(&self) -> Result<Digest> {
        let digest = self.digest.strip_prefix("sha256:").and_then(|hex| hex.parse().ok());
        digest.map_or_else(|| unusable("it names a part by something other than SHA-256"), Ok)
    }
}

impl Platform {
    pub fn require_this_machine(&self) -> Result<()> {
        if self.os == "linux" && self.architecture == architecture() {
            return Ok(());
        }
        unusable(format!(
            "it is built for {:.20}/{:.20}, and this machine is linux/{}",
            self.os,
            self.architecture,
            architecture()
        ))
    }
}

impl Config {
    pub fn environment(self) -> Vec<String> {
        self.config.and_then(|defaults| defaults.environment).unwrap_or_default()
    }
}
