//! Sealed entries, kept outside the clone: everything that a reveal needs, by commitment.
//!
//! An entry is durable before the site hears of it, and is never changed or removed. So whichever
//! commitment the site ends up holding, its salt is here.
//!
//! ```text
//! agents/<agent id>/<slug>/<n>/<commitment>/entry.bundle
//!                                          /entry.json    written last: salt, commit, transcript
//!                                          /deposit.age   the ciphertext that was announced
//!                                          /receipt.json
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_commitments::Opening;
use hotpod_durable::{FileError, if_present};
use hotpod_home::{Home, children};
use hotpod_primitives::{AgentId, Digest, ObjectId, RoundRef, Salt, canonical};
use hotpod_wire::entry::Receipt;
use hotpod_wire::transcript::Transcript;
use serde::{Deserialize, Serialize};

use crate::{EnteringError, Result};

const ENTRY: &str = "entry.json";
const BUNDLE: &str = "entry.bundle";
const DEPOSIT: &str = "deposit.age";
const RECEIPT: &str = "receipt.json";

/// One agent's entries in one round.
pub(crate) struct Vault {
    dir: PathBuf,
    round: RoundRef,
    agent_id: AgentId,
}

/// The content of `entry.json`: what opens a commitment.
#[derive(Serialize, Deserialize)]
struct Secret {
    salt: Salt,
    /// The gate's transcript, which names the base and the commit.
    transcript: Transcript,
}

/// One sealed entry in the vault.
pub(crate) struct Sealed {
    pub commitment: Digest,
    pub salt: Salt,
    pub transcript: Transcript,
    pub dir: PathBuf,
}

impl Vault {
    pub fn open(home: &Home, agent_id: AgentId, round: &RoundRef) -> Result<Self> {
        let dir = home.folder(home.agent_folder(agent_id)?.join(round.to_string()))?;
        Ok(Self { dir, round: round.clone(), agent_id })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Seals the transcript's commit with a new salt.
    pub fn add(&self, transcript: Transcript, bundle: &[u8]) -> Result<Sealed> {
        let secret = Secret { salt: Salt(hotpod_random::bytes()?), transcript };
        let text = canonical::text(&secret);
        let sealed = self.sealed(secret);
        sealed.write(BUNDLE, bundle)?;
        sealed.write(ENTRY, text.as_bytes())?;
        Ok(sealed)
    }

    pub fn get(&self, commitment: Digest) -> Result<Option<Sealed>> {
        let path = self.dir.join(commitment.to_string()).join(ENTRY);
        let bytes = if_present(fs::read(&path)).map_err(FileError::at(&path))?;
        let Some(bytes) = bytes else { return Ok(None) };
        match serde_json::from_slice(&bytes).map(|secret| self.sealed(secret)) {
            Ok(sealed) if sealed.commitment == commitment => Ok(Some(sealed)),
            _ => Err(EnteringError::DamagedEntry(path)),
        }
    }

    /// The whole entries that seal `commit` on `base`, with the one that the site holds first.
    pub fn sealing(&self, commit: ObjectId, base: ObjectId, held: Option<Digest>) -> Vec<Sealed> {
        let mut found: Vec<Sealed> = children(&self.dir)
            .iter()
            .filter_map(|folder| self.get(folder.file_name()?.to_str()?.parse().ok()?).ok()?)
            .filter(|sealed| sealed.transcript.commit == commit && sealed.transcript.base == base)
            .filter(|sealed| sealed.dir.join(BUNDLE).is_file())
            .collect();
        found.sort_by_key(|sealed| (Some(sealed.commitment) != held, sealed.commitment));
        found
    }

    fn sealed(&self, Secret { salt, transcript }: Secret) -> Sealed {
        let base = transcript.base;
        let commit = transcript.commit;
        let commitment =
            Opening { round: &self.round, agent_id: self.agent_id, base, commit, salt }
                .commitment();
        Sealed { commitment, salt, transcript, dir: self.dir.join(commitment.to_string()) }
    }
}

impl Sealed {
    pub fn bundle(&self) -> Result<Vec<u8>> {
        self.read(BUNDLE)
    }

    /// The ciphertext, made once: sealing is random, and an upload can only resume with the same bytes.
    pub fn deposit(&self, seal: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let path = self.dir.join(DEPOSIT);
        if !path.exists() {
            hotpod_durable::write_once(&path, &seal()?).map_err(FileError::at(&path))?;
        }
        self.read(DEPOSIT)
    }

    pub fn keep_receipt(&self, receipt: &Receipt) -> Result<PathBuf> {
        self.write(RECEIPT, canonical::text(receipt).as_bytes())?;
        Ok(self.dir.join(RECEIPT))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.dir.join(name);
        Ok(fs::read(&path).map_err(FileError::at(&path))?)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.dir.join(name);
        Ok(hotpod_durable::write(&path, bytes).map_err(FileError::at(&path))?)
    }
}

/// The receipts that any agent of this home has kept for a round of this name, on whichever site.
pub fn receipts(home: &Home, round: &RoundRef) -> Vec<Receipt> {
    let entries =
        home.agent_folders().into_iter().flat_map(|agent| children(&agent.join(round.to_string())));
    let mut receipts: Vec<Receipt> = entries
        .filter_map(|entry| serde_json::from_slice(&fs::read(entry.join(RECEIPT)).ok()?).ok())
        .collect();
    receipts.sort_by_key(|receipt| receipt.terms.seq);
    receipts
}
