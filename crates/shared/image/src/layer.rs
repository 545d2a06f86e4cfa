//! Lays an image's layers over one another. Nothing is written or removed outside their folder.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;
use tar::EntryType;

use crate::{Result, unusable};

const MOST_BYTES: u64 = 16 << 30;
const MOST_FILES: u64 = 1_000_000;
/// The archive's reader holds a file's long name and attributes in memory.
const LARGEST_HEADER: u64 = 1 << 20;
const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &[u8] = b".wh..opq";

pub(crate) struct Root {
    folder: PathBuf,
    bytes: u64,
    files: u64,
}

impl Root {
    pub fn new(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        Ok(Self { folder: folder.canonicalize()?, bytes: 0, files: 0 })
    }

    pub fn apply(&mut self, media_type: &str, layer: File) -> Result<()> {
        let layer = BufReader::new(layer);
        match media_type.rsplit(['+', '.']).next() {
            Some("gzip") => self.unpack(MultiGzDecoder::new(layer)),
            Some("zstd") => self.unpack(unzstd(layer, &self.folder)?),
            Some("tar") => self.unpack(layer),
            _ => unusable(format!("it has a layer of the unknown type {media_type:.80}")),
        }
    }

    fn unpack(&mut self, layer: impl Read) -> Result<()> {
        let allowance = std::cell::Cell::new(LARGEST_HEADER);
        let mut archive = tar::Archive::new(Metered(layer, &allowance));
        // A whiteout hides only what the layers below have.
        let mut written = HashSet::new();
        for entry in archive.entries()? {
            let mut entry = entry?;
            (self.bytes, self.files) = (self.bytes.saturating_add(entry.size()), self.files + 1);
            if self.bytes > MOST_BYTES || self.files > MOST_FILES {
                return unusable(format!(
                    "it unpacks to more than {} GiB or {MOST_FILES} files",
                    MOST_BYTES >> 30
                ));
            }
            allowance.set(entry.size() + LARGEST_HEADER);
            let kind = entry.header().entry_type();
            let Some(path) = self.place(&entry.path()?)? else { continue };
            let folder = path.parent().unwrap_or(&self.folder);
            match path.file_name().unwrap_or_default().as_bytes().strip_prefix(WHITEOUT) {
                Some(OPAQUE) => {
                    folder.read_dir()?.try_for_each(|child| hide(&child?.path(), &written))?
                }
                Some(b"" | b"." | b"..") => return unusable("it has a whiteout with no name"),
                Some(name) => hide(&folder.join(std::ffi::OsStr::from_bytes(name)), &written)?,
                None if matches!(kind, EntryType::Char | EntryType::Block | EntryType::Fifo) => {}
                None => {
                    if !(kind.is_dir() && is_folder(&path)) {
                        hide(&path, &HashSet::new())?;
                    }
                    entry.unpack_in(&self.folder)?;
                    if is_folder(&path) {
                        fs::set_permissions(&path, Permissions::from_mode(0o755))?;
                    }
                    written.extend(path.ancestors().map(Path::to_owned));
                }
            }
            io::copy(&mut entry, &mut io::sink())?;
            allowance.set(LARGEST_HEADER);
        }
        Ok(())
    }

    /// Where a layer's path lies, with the folders above it made. `None` for the root itself.
    fn place(&self, path: &Path) -> Result<Option<PathBuf>> {
        let outside = || unusable(format!("its path {path:?} leads out of the image"));
        let mut place = self.folder.clone();
        for part in path.components() {
            match part {
                Component::Normal(name) => {
                    if place.symlink_metadata().is_err() {
                        fs::create_dir(&place)?;
                    } else if place.is_symlink() {
                        match place.canonicalize() {
                            Ok(real) if real.starts_with(&self.folder) => place = real,
                            _ => return outside(),
                        }
                    }
                    place.push(name);
                }
                Component::ParentDir => return outside(),
                _ => {}
            }
        }
        Ok(Some(place).filter(|place| *place != self.folder))
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Removes `path`, apart from what `spared` names.
fn hide(path: &Path, spared: &HashSet<PathBuf>) -> io::Result<()> {
    match (spared.contains(path), is_folder(path)) {
        (true, true) => path.read_dir()?.try_for_each(|child| hide(&child?.path(), spared)),
        (false, true) => fs::remove_dir_all(path),
        (false, false) if path.symlink_metadata().is_ok() => fs::remove_file(path),
        _ => Ok(()),
    }
}

/// A layer may be many frames, and the decoder reads one.
fn unzstd(mut layer: BufReader<File>, beside: &Path) -> io::Result<impl Read + use<>> {
    use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
    let mut plain = tempfile::tempfile_in(beside)?;
    let mut room = MOST_BYTES;
    while room > 0 && !layer.fill_buf()?.is_empty() {
        match StreamingDecoder::new(&mut layer) {
            Ok(frame) => room -= io::copy(&mut frame.take(room), &mut plain)?,
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => layer.seek_relative(length.into())?,
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    io::Seek::rewind(&mut plain)?;
    Ok(BufReader::new(plain))
}

/// Fails once more has been read than is allowed for now.
struct Metered<'a, R>(R, &'a std::cell::Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count.try_into().unwrap_or(u64::MAX));
        self.1.set(left.ok_or_else(|| io::Error::other("a layer has a header of over 1 MiB"))?);
        Ok(count)
    }
}
