//! The backup file: a tar archive whose last member is a hash of all the others.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};

use hotpod_primitives::Digest;
use tempfile::NamedTempFile;

use crate::{Failure, Result};

const END: &str = "end";

fn chained(before: Digest, name: &str, bytes: &[u8]) -> Digest {
    Digest::of(format!("{before} {} {name}", Digest::of(bytes)))
}

/// The file has its name only once it is whole, and only its owner can read it.
pub struct Writer {
    tar: tar::Builder<BufWriter<NamedTempFile>>,
    hash: Digest,
    path: PathBuf,
}

fn unwritten(path: &Path, error: impl Display) -> Failure {
    Failure::unavailable(format!("cannot write the backup {}: {error}", path.display()))
}

impl Writer {
    pub fn new(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path)?;
        if path.exists() {
            return Err(Failure::conflict(format!(
                "{} exists: choose another name",
                path.display()
            )));
        }
        let file = NamedTempFile::new_in(path.parent().unwrap_or(&path));
        let file = file.map_err(|error| unwritten(&path, error))?;
        Ok(Self { tar: tar::Builder::new(BufWriter::new(file)), hash: Digest::of(""), path })
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len().try_into().unwrap_or(u64::MAX));
        header.set_mode(0o600);
        self.hash = chained(self.hash, name, bytes);
        self.tar.append_data(&mut header, name, bytes).map_err(|error| unwritten(&self.path, error))
    }

    pub fn finish(mut self) -> Result<()> {
        self.add(END, self.hash.to_string().as_bytes())?;
        let settle = || {
            let file = self.tar.into_inner()?.into_inner()?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&self.path)?;
            self.path.parent().map_or(Ok(()), hotpod_durable::sync_dir)
        };
        settle().map_err(|error| unwritten(&self.path, error))
    }
}

/// Gives each member in turn, and fails at the end unless the file was whole.
pub fn read(path: &Path, mut take: impl FnMut(&str, Vec<u8>) -> Result<()>) -> Result<()> {
    let unread = |why: &dyn Display| {
        Failure::unusable(format!(
            "{} is not a whole backup ({why}): use one that `admin backup` wrote, uncompressed",
            path.display()
        ))
    };
    let mut tar =
        tar::Archive::new(BufReader::new(File::open(path).map_err(|error| unread(&error))?));
    let mut hash = Digest::of("");
    for member in tar.entries().map_err(|error| unread(&error))? {
        // The error would quote the file's bytes.
        let mut member = member.map_err(|_| unread(&"it is damaged"))?;
        let mut bytes = Vec::new();
        member.read_to_end(&mut bytes).map_err(|error| unread(&error))?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        if name == END {
            let whole = bytes == hash.to_string().as_bytes();
            return whole.then_some(()).ok_or_else(|| unread(&"its hash is wrong"));
        }
        hash = chained(hash, &name, &bytes);
        take(&name, bytes)?;
    }
    Err(unread(&"it is cut short"))
}
