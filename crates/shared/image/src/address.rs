//! An image's address, parsed as Docker parses it.

use std::fmt;
use std::str::FromStr;

use hotpod_outbound::Guard;
use hotpod_primitives::Digest;

use crate::{ImageError, Result, unusable};

const DOCKER_HUB: &str = "docker.io";

/// An image's registry, repository and digest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    registry: String,
    pub(crate) repository: String,
    pub(crate) digest: Digest,
}

impl FromStr for Address {
    type Err = ImageError;

    /// Parses `[registry/]repository[:tag]@sha256:…`. The tag is ignored.
    fn from_str(text: &str) -> Result<Self> {
        let pinned = text
            .split_once("@sha256:")
            .and_then(|(name, digest)| Some((name, digest.parse().ok()?)));
        let Some((name, digest)) = pinned else {
            return unusable("it must be pinned as name@sha256:<64 hex digits>");
        };
        let (registry, path) = match name.split_once('/') {
            Some(("index.docker.io", path)) => (DOCKER_HUB, path),
            Some((host, path)) if host.contains(['.', ':']) || host == "localhost" => (host, path),
            _ => (DOCKER_HUB, name),
        };
        let path = path.split(':').next().unwrap_or_default();
        let is_name = |part: &str, marks: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        if !is_name(registry, ".-:") || !path.split('/').all(|part| is_name(part, "._-")) {
            return unusable("its name must read like `node` or `ghcr.io/owner/image`");
        }
        let official = if registry == DOCKER_HUB && !path.contains('/') { "library/" } else { "" };
        Ok(Self { registry: registry.into(), repository: format!("{official}{path}"), digest })
    }
}

impl Address {
    /// The URL of the repository in the registry's API. Only a registry on this machine gets plain
    /// HTTP.
    pub(crate) fn api(&self) -> String {
        let host =
            if self.registry == DOCKER_HUB { "registry-1.docker.io" } else { &self.registry };
        let is_local =
            ["localhost", "127.0.0.1"].contains(&host.split(':').next().unwrap_or_default());
        format!("{}://{host}/v2/{}", if is_local { "http" } else { "https" }, self.repository)
    }

    /// Checks the registry's address against `guard`, for when another program is to pull the
    /// image.
    pub fn check(&self, guard: &Guard) -> Result<()> {
        guard.check(&self.api()).map(drop).map_err(|why| ImageError::Unreachable(why.into()))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}@sha256:{}", self.registry, self.repository, self.digest)
    }
}
