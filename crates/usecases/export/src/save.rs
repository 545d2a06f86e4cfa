//! Saves a round's evidence as one file, whole or not at all.

use std::fs;
use std::io::{self, BufReader, Read};
use std::path::Path;

use hotpod_client::Client;
use hotpod_durable::FileError;
use hotpod_evidence::Verifier;
use hotpod_primitives::RoundRef;
use hotpod_sandbox::Scratch;

use crate::{Code, ExportError, Progress, Result, archive, download};

/// What to do with a file that holds something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Existing {
    Keep,
    Replace,
}

/// Writes a settled round's export to `file`, an absolute path, and gives its size in bytes.
pub fn save(
    site: &Client,
    round: &RoundRef,
    file: &Path,
    existing: Existing,
    tell: &mut dyn FnMut(Progress),
) -> Result<u64> {
    let dir = file.parent().filter(|dir| dir.is_dir() && (file.is_file() || !file.exists()));
    let dir = dir.ok_or_else(|| ExportError::BadPlace(file.into()))?;
    let scratch = Scratch::within(dir).map_err(FileError::at(dir))?;
    let staged = scratch.path("export.tar");

    let files = download(site, round, tell)?;
    let verified = Verifier::default().verify(&files, None, &[]);
    let mut code = None;
    if let Ok(verified) = &verified {
        tell(Progress::FetchingCode);
        code = Some(Code::fetch(site, verified)?);
        tell(Progress::Packing);
    }
    let written = fs::File::create_new(&staged).map_err(FileError::at(file))?;
    archive::write(&written, &files, code.as_ref(), dir).map_err(|error| match error {
        ExportError::Io(error) => FileError::at(file)(error).into(),
        other => other,
    })?;
    drop(code);
    written.sync_all().map_err(FileError::at(file))?;
    if existing == Existing::Keep && would_lose(file, &staged).map_err(FileError::at(file))? {
        return Err(ExportError::FileExists(file.into()));
    }
    let moved = fs::rename(&staged, file).and_then(|()| hotpod_durable::sync_dir(dir));
    moved.map_err(FileError::at(file))?;
    match verified {
        Ok(_) => Ok(file.metadata()?.len()),
        Err(flaw) => Err(ExportError::SavedUnverified { why: flaw.to_string(), file: file.into() }),
    }
}

fn would_lose(old: &Path, new: &Path) -> io::Result<bool> {
    if !old.exists() || old.metadata()?.len() == 0 {
        return Ok(false);
    }
    let bytes = |path| {
        fs::File::open(path).map(|file| BufReader::new(file).bytes().map_while(io::Result::ok))
    };
    Ok(!bytes(old)?.eq(bytes(new)?))
}
