//! A durable store of bytes, named by their SHA-256, on local files or in an S3 bucket. Every call blocks.

mod folder;
mod hasher;
mod s3;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

pub use hasher::Hasher;
use hotpod_primitives::Digest;
pub use s3::S3Settings;

/// Where bytes are kept under keys, which are names joined by slashes. A prefix ends in a slash.
trait Shelf: Send + Sync {
    fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()>;
    fn read(&self, key: &str) -> io::Result<Option<Vec<u8>>>;
    fn delete(&self, key: &str) -> io::Result<()>;
    fn keys(&self, prefix: &str) -> io::Result<Vec<String>>;

    fn clear(&self, prefix: &str) -> io::Result<()> {
        self.keys(prefix)?.iter().try_for_each(|key| self.delete(key))
    }
}

/// The blob store, or one scope of it.
#[derive(Clone)]
pub struct Blobs {
    shelf: Arc<dyn Shelf>,
    prefix: String,
}

impl Blobs {
    pub fn in_folder(dir: impl Into<PathBuf>) -> Self {
        Self { shelf: Arc::new(folder::Folder(dir.into())), prefix: String::new() }
    }

    pub fn in_bucket(settings: &S3Settings) -> io::Result<Self> {
        Ok(Self { shelf: Arc::new(s3::S3::new(settings)?), prefix: String::new() })
    }

    /// A part of the store that shares no blob with any other. `scope` is made of names, with slashes.
    pub fn within(&self, scope: &str) -> Self {
        let names = scope.split('/').filter(|name| !["", ".", ".."].contains(name));
        let prefix = names.fold(self.prefix.clone(), |prefix, name| prefix + name + "/");
        Self { shelf: self.shelf.clone(), prefix }
    }

    /// The scope and name of every blob in this part, and in the parts within it.
    pub fn list(&self) -> io::Result<Vec<(String, Digest)>> {
        let named = |key: &String| {
            let (folder, name) = key.strip_prefix(&self.prefix)?.rsplit_once('/')?;
            let scope = folder.rsplit_once('/').map_or("", |(scope, _)| scope);
            Some((scope.to_owned(), name.parse().ok()?))
        };
        Ok(self.shelf.keys(&self.prefix)?.iter().filter_map(named).collect())
    }

    /// Removes every blob in this part, and in the parts within it.
    pub fn clear(&self) -> io::Result<()> {
        self.shelf.clear(&self.prefix)
    }

    /// Stores bytes, and returns once they would survive a power cut. Storing them again mends a
    /// damaged copy.
    pub fn put(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        self.shelf.write(&self.key(&digest), bytes)?;
        Ok(digest)
    }

    /// Reads a blob, if it exists. One that no longer has its hash is an error, never an answer.
    pub fn get(&self, digest: &Digest) -> io::Result<Option<Vec<u8>>> {
        match self.shelf.read(&self.key(digest))? {
            Some(bytes) if Digest::of(&bytes) != *digest => {
                Err(io::Error::new(io::ErrorKind::InvalidData, format!("blob {digest} is damaged")))
            }
            found => Ok(found),
        }
    }

    /// Reads a blob that must exist, because something refers to it.
    pub fn require(&self, digest: &Digest) -> io::Result<Vec<u8>> {
        self.get(digest)?.ok_or_else(|| io::Error::other(format!("blob {digest} is gone")))
    }

    /// Removes a blob. Equal bytes are one blob: remove it only when nothing else refers to it.
    pub fn remove(&self, digest: &Digest) -> io::Result<()> {
        self.shelf.delete(&self.key(digest))
    }

    fn key(&self, digest: &Digest) -> String {
        format!("{}{digest:.2}/{digest}", self.prefix)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blob_comes_back_exactly_or_not_at_all() {
        let dir = tempfile::tempdir().unwrap();
        let all = Blobs::in_folder(dir.path());
        let blobs = all.within("../a/b");
        let digest = blobs.put(b"abc").unwrap();
        assert_eq!(all.list().unwrap(), [("a/b".to_owned(), Digest::of("abc"))]);
        std::fs::write(dir.path().join(blobs.key(&digest)), "abd").unwrap();
        assert!(blobs.get(&digest).is_err());
        blobs.put(b"abc").unwrap();
        assert_eq!(blobs.get(&digest).unwrap().unwrap(), b"abc");
        blobs.remove(&digest).unwrap();
        blobs.remove(&digest).unwrap();
        assert_eq!(blobs.get(&digest).unwrap(), None);
    }
}
