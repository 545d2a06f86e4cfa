//! Blobs as files.

use std::path::PathBuf;
use std::{fs, io};

use hotpod_durable::if_present;

use crate::Shelf;

pub struct Folder(pub PathBuf);

impl Shelf for Folder {
    fn write(&self, key: &str, bytes: &[u8]) -> io::Result<()> {
        hotpod_durable::write(&self.0.join(key), bytes)
    }

    fn read(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        if_present(fs::read(self.0.join(key)))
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
