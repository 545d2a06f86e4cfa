//! Blobs as files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use hotpod_durable::if_present;

use crate::Shelf;

/// Blob storage in a local folder.
pub struct Folder(pub PathBuf);

/// Drops a large blob from the kernel's page cache. Few are read twice, and one upload would fill
/// all free memory.
fn uncache(path: &Path, bytes: &[u8]) {
    if bytes.len() >= 1 << 20
        && let Ok(file) = fs::File::open(path)
    {
        _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed);
    }
}

impl Shelf for Folder {
    fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        let path = self.0.join(key);
        hotpod_durable::write(&path, bytes).map(|()| uncache(&path, bytes))
    }

    fn read(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        let path = self.0.join(key);
        if_present(fs::read(&path).inspect(|bytes| uncache(&path, bytes)))
    }

    fn delete(&self, key: &str) -> io::Result<()> {
        if_present(fs::remove_file(self.0.join(key))).map(drop)
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        let mut keys = Vec::new();
        for found in walkdir::WalkDir::new(self.0.join(prefix)).follow_links(true) {
            let file =
                if_present(found.map_err(io::Error::from))?.filter(|it| it.file_type().is_file());
            keys.extend(
                file.and_then(|it| Some(it.path().strip_prefix(&self.0).ok()?.to_str()?.into())),
            );
        }
        Ok(keys)
    }

    fn clear(&self, prefix: &str) -> io::Result<()> {
        if_present(fs::remove_dir_all(self.0.join(prefix))).map(drop)
    }
}
