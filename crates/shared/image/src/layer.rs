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
/// As many as Linux follows in one path.
const MOST_LINKS: u32 = 40;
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
            self.bytes = self.bytes.saturating_add(entry.size());
            self.files += 1;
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
                    if kind.is_hard_link() {
                        let original = self.place(&entry.link_name()?.unwrap_or_default())?;
                        fs::hard_link(original.as_ref().unwrap_or(&self.folder), &path)?;
                    } else {
                        entry.unpack(&path)?;
                    }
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
        if path.components().any(|part| part == Component::ParentDir) {
            return unusable(format!("its path {path:?} leads out of the image"));
        }
        let Some((parent, name)) = path.parent().zip(path.file_name()) else { return Ok(None) };
        let mut folder = self.folder.clone();
        self.enter(&mut folder, parent, &mut 0)?;
        Ok(Some(folder.join(name)))
    }

    /// Moves `folder` along `path`, making what is missing. Links are followed as they will be inside
    /// the image: an absolute one starts at its root, and none climbs above that.
    fn enter(&self, folder: &mut PathBuf, path: &Path, links: &mut u32) -> Result<()> {
        for part in path.components() {
            match part {
                Component::RootDir => folder.clone_from(&self.folder),
                Component::ParentDir if *folder != self.folder => _ = folder.pop(),
                Component::Normal(name) => {
                    let next = folder.join(name);
                    if next.is_symlink() {
                        *links += 1;
                        if *links > MOST_LINKS {
                            return unusable(format!("its links at {path:?} go round in a circle"));
                        }
                        self.enter(folder, &next.read_link()?, links)?;
                    } else {
                        if !is_folder(&next) {
                            fs::create_dir(&next)?;
                        }
                        *folder = next;
                    }
                }
                _ => {}
            }
        }
        Ok(())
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

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is a path, and the target of a link of that kind or else a file's content.
    fn layer(lines: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (kind, path, text) in lines {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(*kind);
            header.set_mode(0o644);
            if kind.is_file() {
                header.set_size(text.len().try_into().unwrap());
                archive.append_data(&mut header, path, text.as_bytes()).unwrap();
            } else {
                header.set_size(0);
                archive.append_link(&mut header, path, text).unwrap();
            }
        }
        archive.into_inner().unwrap()
    }

    #[test]
    fn links_lead_where_they_will_inside_the_image() {
        use EntryType::{Link, Regular, Symlink};
        let dir = tempfile::tempdir().unwrap();
        let outside = dir.path().join("outside");
        fs::create_dir(&outside).unwrap();
        fs::write(outside.join("kept"), "").unwrap();
        let mut root = Root::new(&dir.path().join("root")).unwrap();
        let mut apply = |lines: &[_]| root.unpack(layer(lines).as_slice());
        apply(&[
            (Symlink, "var/run", "/run"),
            (Symlink, "absolute", outside.to_str().unwrap()),
            (Symlink, "climbing", "../outside"),
            (Symlink, "circle", "/circle"),
        ])
        .unwrap();
        apply(&[
            (Regular, "var/run/app/pid", "1"),
            (Link, "same", "var/run/app/pid"),
            (Regular, "absolute/file", "2"),
            (Regular, "absolute/.wh.kept", ""),
            (Regular, "climbing/file", "3"),
        ])
        .unwrap();
        assert!(apply(&[(Regular, "circle/file", "")]).unwrap_err().to_string().contains("circle"));
        assert!(apply(&[(Link, "taken", "absolute/kept")]).is_err());

        let read = |path: &str| {
            fs::read_to_string(format!("{}/root/{path}", dir.path().display())).unwrap()
        };
        let absolute = format!("{}/file", outside.display());
        assert_eq!(
            ["run/app/pid", "same", &absolute, "outside/file"].map(read),
            ["1", "1", "2", "3"]
        );
        assert_eq!(outside.read_dir().unwrap().count(), 1);
    }
}
