//! An export: a tar of the six evidence files and one git bundle, with nothing of who made it or when.

use std::fs;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Take, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use hotpod_durable::FileError;
use hotpod_evidence::{Evidence, File};
use tar::{Archive, Builder, EntryType, Header};

use crate::{Code, ExportError, Result, unverified};

pub(crate) const BUNDLE: &str = "entries.bundle";
/// For the six files together, which are read into memory. The bundle is not.
const FILES_LIMIT_BYTES: u64 = 1 << 30;
const BLOCK_BYTES: u64 = 512;

/// What an export holds. The bundle is a part of its file, not yet read.
pub struct Export {
    pub evidence: Evidence,
    pub bundle: Option<Take<fs::File>>,
}

/// Writes an export to `file`. The code is packed first, in a nameless file in the folder `scratch`.
pub fn write(
    file: &fs::File,
    evidence: &Evidence,
    code: Option<&Code>,
    scratch: &Path,
) -> Result<()> {
    let mut tar = Builder::new(BufWriter::new(file));
    let mut add = |name: &str, size: u64, content: &mut dyn Read| {
        let mut header = Header::new_ustar();
        header.set_size(size);
        header.set_mode(0o644);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        tar.append_data(&mut header, name, content)
    };
    for (file, bytes) in evidence {
        add(
            file.as_str(),
            bytes.len().try_into().map_err(io::Error::other)?,
            &mut bytes.as_slice(),
        )?;
    }
    if let Some(code) = code {
        let mut bundle = tempfile::tempfile_in(scratch)?;
        code.write_bundle(&mut bundle)?;
        bundle.rewind()?;
        add(BUNDLE, bundle.metadata()?.len(), &mut bundle)?;
    }
    Ok(tar.into_inner()?.flush()?)
}

/// Reads an export. It takes the members in any order,
/// so that an export that was unpacked and packed again still reads.
pub fn read(path: &Path) -> Result<Export> {
    let file = fs::File::open(path).map_err(FileError::at(path))?;
    read_file(file, &path.display().to_string()).map_err(|error| match error {
        ExportError::Io(error) => FileError::at(path)(error).into(),
        other => other,
    })
}

/// Like [`read`], for an open file, which errors call `name`.
pub fn read_file(file: fs::File, name: &str) -> Result<Export> {
    members(file).map_err(|error| match (error.raw_os_error(), error.kind()) {
        (Some(_), _) => error.into(),
        (None, ErrorKind::UnexpectedEof) => ExportError::Incomplete(format!("{name} {error}")),
        (None, _) => unverified(format!("{name} is not a sound export: {error:.200}")),
    })
}

fn members(mut file: fs::File) -> io::Result<Export> {
    file.rewind()?;
    let mut evidence = Evidence::new();
    let mut bundle = None;
    let mut room = FILES_LIMIT_BYTES;
    let mut end = 0;
    let length = file.metadata()?.len();
    let mut archive = Archive::new(&file);
    for member in archive.entries_with_seek()? {
        let Ok(mut member) = member else { return Err(unreadable(&file, end, length)) };
        let name =
            String::from_utf8_lossy(&member.path_bytes()).trim_start_matches("./").to_owned();
        let start = member.raw_file_position();
        let size = member.size();
        let stop = start.saturating_add(size);
        end = stop
            .checked_next_multiple_of(BLOCK_BYTES)
            .filter(|end| *end <= length)
            .ok_or_else(cut_off)?;
        let mut padding = vec![0; (end - stop).try_into().unwrap_or(0)];
        file.read_exact_at(&mut padding, stop)?;
        require_zeros(padding.as_slice())?;

        let known = File::ALL.iter().find(|file| file.as_str() == name);
        let repeated = match (member.header().entry_type(), known) {
            (EntryType::Directory, _) if name.is_empty() => false,
            (EntryType::Regular, None) if name == BUNDLE => bundle.replace((start, size)).is_some(),
            (EntryType::Regular, Some(known)) => {
                room = room
                    .checked_sub(size)
                    .ok_or_else(|| io::Error::other("its files hold over 1 GiB"))?;
                let mut bytes = Vec::with_capacity(size.try_into().unwrap_or(0));
                member.read_to_end(&mut bytes)?;
                evidence.insert(*known, bytes).is_some()
            }
            _ => return Err(io::Error::other(format!("it holds {name:?}, which no export does"))),
        };
        if repeated {
            return Err(io::Error::other(format!("it holds {name} twice")));
        }
    }
    // A tar ends with two empty blocks, and only more of them may follow.
    if length - end < 2 * BLOCK_BYTES || !length.is_multiple_of(BLOCK_BYTES) {
        return Err(cut_off());
    }
    file.seek(SeekFrom::Start(end))?;
    require_zeros(&file)?;
    let bundle =
        bundle.map(|(start, size)| file.seek(SeekFrom::Start(start)).map(|_| file.take(size)));
    Ok(Export { evidence, bundle: bundle.transpose()? })
}

/// Why no member's header can be read at the offset `at`.
fn unreadable(file: &fs::File, at: u64, length: u64) -> io::Error {
    let starts_with = |start: &str| {
        let mut found = vec![0; start.len()];
        file.read_exact_at(&mut found, 0).is_ok() && found == start.as_bytes()
    };
    if starts_with(r#"{""#) {
        let why = "holds one JSON document, where an export holds six and the code";
        io::Error::new(ErrorKind::UnexpectedEof, why)
    } else if length - at < BLOCK_BYTES && (at > 0 || starts_with(File::Judge.as_str())) {
        cut_off()
    } else {
        io::Error::other("it is not a tar file, or is damaged")
    }
}

fn cut_off() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "is cut off")
}

fn require_zeros(filler: impl Read) -> io::Result<()> {
    BufReader::new(filler).bytes().try_for_each(|byte| match byte? {
        0 => Ok(()),
        _ => Err(io::Error::other("it holds bytes outside its files")),
    })
}
