//! A durable store of bytes on local files, named by their SHA-256. Every call blocks.

use std::path::PathBuf;
use std::{fs, io};

use hotpod_durable::if_present;
use hotpod_primitives::Digest;

#[derive(Debug, Clone)]
pub struct Blobs {
    dir: PathBuf,
}

impl Blobs {
    pub fn open(dir: impl Into<PathBuf>) -> io::Result<Self> {
        let dir = dir.into();
        hotpod_durable::create_dir(&dir)?;
        Ok(Self { dir })
    }

    /// A part of the store that shares no blob with any other. `scope` is made of names, with slashes.
    pub fn within(&self, scope: &str) -> Self {
        Self { dir: self.dir.join(scope) }
    }

    /// Removes every blob in this part, and in the parts within it.
    pub fn clear(&self) -> io::Result<()> {
        if_present(fs::remove_dir_all(&self.dir)).map(drop)
    }

    /// Returns once the bytes would survive a power cut. Putting them again mends a damaged copy.
    pub fn put(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        hotpod_durable::write(&self.path(&digest), bytes)?;
        Ok(digest)
    }

    /// A blob that no longer has its hash is an error, never an answer.
    pub fn get(&self, digest: &Digest) -> io::Result<Option<Vec<u8>>> {
        match if_present(fs::read(self.path(digest)))? {
            Some(bytes) if Digest::of(&bytes) != *digest => {
                Err(io::Error::new(io::ErrorKind::InvalidData, format!("blob {digest} is damaged")))
            }
            found => Ok(found),
        }
    }

    /// Equal bytes are one blob: remove it only when nothing else refers to it.
    pub fn remove(&self, digest: &Digest) -> io::Result<()> {
        if_present(fs::remove_file(self.path(digest))).map(drop)
    }

    fn path(&self, digest: &Digest) -> PathBuf {
        self.dir.join(format!("{digest:.2}")).join(digest.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blob_comes_back_exactly_or_not_at_all() {
        let dir = tempfile::tempdir().unwrap();
        let blobs = Blobs::open(dir.path().join("blobs")).unwrap();
        let digest = blobs.put(b"abc").unwrap();
        assert_eq!(digest, Digest::of("abc"));
        fs::write(blobs.path(&digest), "abd").unwrap();
        assert!(blobs.get(&digest).is_err());
        blobs.put(b"abc").unwrap();
        assert_eq!(blobs.get(&digest).unwrap().unwrap(), b"abc");
        blobs.remove(&digest).unwrap();
        blobs.remove(&digest).unwrap();
        assert_eq!(blobs.get(&digest).unwrap(), None);
    }
}
