//! The private folder that outlives every clone: `LAUNCHPAD_HOME`.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_primitives::{AgentId, Salt, SigningKey};

use crate::failure::{Failure, Outcome};

pub struct Home(PathBuf);

pub const LOGIN: &str = "login.json";

/// What `launchpad login` saves as [`LOGIN`].
#[derive(serde::Serialize, serde::Deserialize)]
pub struct SavedLogin {
    pub url: String,
    pub key: String,
}

impl Home {
    pub fn read<T: serde::de::DeserializeOwned>(&self, name: &str) -> Outcome<Option<T>> {
        let path = self.0.join(name);
        let bytes = hotpod_durable::if_present(fs::read(&path))
            .map_err(|error| Failure::file(&path, error))?;
        bytes
            .map(|bytes| {
                serde_json::from_slice(&bytes).map_err(|error| Failure::file(&path, error))
            })
            .transpose()
    }

    pub fn write(&self, name: &str, value: &impl serde::Serialize) -> Outcome {
        let path = self.folder("")?.join(name);
        hotpod_durable::write(&path, hotpod_primitives::canonical::text(value).as_bytes())
            .map_err(|error| Failure::file(&path, error))
    }

    pub fn remove(&self, name: &str) {
        drop(fs::remove_file(self.0.join(name)));
    }

    pub fn at(dir: PathBuf) -> Self {
        Self(dir)
    }

    /// A folder inside it, made if need be.
    pub fn folder(&self, path: impl AsRef<Path>) -> Outcome<PathBuf> {
        let dir = self.0.join(path);
        hotpod_durable::create_dir(&dir).map_err(|error| Failure::file(&dir, error))?;
        Ok(dir)
    }

    /// Every agent's folder that exists. Nothing is made.
    pub fn agent_folders(&self) -> Vec<PathBuf> {
        children(&self.0.join("agents"))
    }

    /// An agent's id is random, so it tells sites apart too, even one that changes its address.
    pub fn agent_folder(&self, agent: AgentId) -> Outcome<PathBuf> {
        self.folder(format!("agents/{agent}"))
    }

    pub fn signing_key(&self, agent: AgentId) -> Outcome<SigningKey> {
        let path = self.agent_folder(agent)?.join("signing-key");
        if !path.exists() {
            let seed = format!("{}\n", random()?);
            hotpod_durable::write_once(&path, seed.as_bytes())
                .map_err(|error| Failure::file(&path, error))?;
        }
        let text = fs::read_to_string(&path).map_err(|error| Failure::file(&path, error))?;
        text.trim().parse().and_then(|seed: Salt| SigningKey::from_seed(&seed.0)).map_err(|_| {
            Failure::refused("damaged_key", format!("{} is not a signing key.", path.display()))
                .hint("Delete it, and a new one is made.")
        })
    }
}

/// 32 secret bytes.
pub fn random() -> Outcome<Salt> {
    Ok(Salt(hotpod_random::bytes()?))
}

/// What a folder holds, in order; nothing if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|child| child.path()).collect();
    paths.sort();
    paths
}
