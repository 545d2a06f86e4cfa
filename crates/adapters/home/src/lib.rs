//! The private folder that outlives every clone, which people know as `LAUNCHPAD_HOME`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hotpod_client::{Client, ClientError};
use hotpod_durable::FileError;
use hotpod_primitives::{AgentId, Salt, SigningKey, canonical};
use hotpod_wire::agent::Me;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why an agent's signing key could not be had.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error("{} is not a signing key.", .0.display())]
    Damaged(PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Site(#[from] ClientError),
}

/// The folder `LAUNCHPAD_HOME`.
#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    pub fn at(dir: PathBuf) -> Self {
        Self(dir)
    }

    /// The JSON file of this name, if there is one.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, FileError> {
        let path = self.0.join(name);
        let read = fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        hotpod_durable::if_present(read).map_err(FileError::at(&path))
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<(), FileError> {
        let path = self.0.join(name);
        hotpod_durable::write(&path, canonical::text(value).as_bytes())
            .map_err(FileError::at(&path))
    }

    pub fn remove(&self, name: &str) {
        drop(fs::remove_file(self.0.join(name)));
    }

    /// A folder inside it, made if need be.
    pub fn folder(&self, path: impl AsRef<Path>) -> Result<PathBuf, FileError> {
        let dir = self.0.join(path);
        hotpod_durable::create_dir(&dir).map_err(FileError::at(&dir))?;
        Ok(dir)
    }

    /// Every agent's folder that exists. Nothing is made.
    pub fn agent_folders(&self) -> Vec<PathBuf> {
        children(&self.0.join("agents"))
    }

    /// One agent's folder, named by its id. That is random, so it tells sites apart too, even one
    /// that moves.
    pub fn agent_folder(&self, agent: AgentId) -> Result<PathBuf, FileError> {
        self.folder(format!("agents/{agent}"))
    }

    /// The agent's signing key, made on first use, and registered unless the site has it.
    pub fn signing_key(&self, site: &Client, me: &Me) -> Result<SigningKey, KeyError> {
        let path = self.agent_folder(me.agent_id)?.join("signing-key");
        let text = read_or_make_seed(&path).map_err(FileError::at(&path))?;
        let key = text.trim().parse().and_then(|seed: Salt| SigningKey::from_seed(&seed.0));
        let key = key.map_err(|_| KeyError::Damaged(path))?;
        if me.public_key != Some(key.public_key()) {
            site.register_key(key.public_key())?;
        }
        Ok(key)
    }
}

fn read_or_make_seed(path: &Path) -> io::Result<String> {
    if !path.exists() {
        let seed = Salt(hotpod_random::bytes()?);
        hotpod_durable::write_once(path, format!("{seed}\n").as_bytes())?;
    }
    fs::read_to_string(path)
}

/// What a folder holds, in order; nothing if it cannot be read.
pub fn children(dir: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(dir).into_iter().flatten().flatten().map(|child| child.path()).collect();
    paths.sort();
    paths
}
