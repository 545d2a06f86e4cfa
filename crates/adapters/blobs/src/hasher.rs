//! A SHA-256 whose state can be saved between two parts of a large file, and resumed by any server.

use std::io;

use hotpod_primitives::Digest;
use sha2::digest::common::hazmat::SerializableState;
use sha2::{Digest as _, Sha256};

#[derive(Clone, Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// Resumes hashing from the text that [`Self::state`] gave.
    pub fn resume(state: &str) -> io::Result<Self> {
        let bytes = hex::decode(state).ok();
        let resumed = bytes.and_then(|it| Sha256::deserialize(it.as_slice().try_into().ok()?).ok());
        resumed.map(Self).ok_or_else(|| io::Error::other("a hasher's state is damaged"))
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn state(&self) -> String {
        hex::encode(self.0.serialize())
    }

    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}
