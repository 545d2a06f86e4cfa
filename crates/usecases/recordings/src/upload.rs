//! Uploading a folder's files into custody, from wherever an earlier try stopped.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use hotpod_client::{Market, Repeat};
use hotpod_durable::FileError;
use hotpod_market::Id;
use hotpod_market::custody::{PART_BYTES, Upload, UploadAnswer};
use hotpod_market::manifest::{File, Manifest};
use hotpod_market::seed::Seed;
use serde_json::{Value, json};

use crate::pace::Pace;
use crate::{Meter, Progress, RecordingError, Result, Transfer};

/// Opens an upload. The same files for the same seed are always the same one.
fn open(market: &Market, order: Id, manifest: &Manifest) -> Result<UploadAnswer> {
    let body =
        json!({ "order_id": order, "seed_id": manifest.seed_id(), "files": manifest.files() });
    Ok(market.post("v1/uploads", &body, Repeat::Safe)?)
}

/// The unit that this take became in an earlier try, whose answer may have been lost.
pub fn earlier_unit(market: &Market, seed: &Seed, manifest: &Value) -> Result<Option<i64>> {
    let manifest = Manifest::new(manifest.clone());
    if seed.used_by_unit.is_none() || manifest.storage_uri().is_some() {
        return Ok(None);
    }
    let same = match open(market, seed.order_id, &manifest) {
        Err(RecordingError::Site(error)) if error.status() == Some(409) => None,
        opened => opened?.upload.unit_seq,
    };
    same.map(Some).ok_or(RecordingError::SeedUsed)
}

pub fn upload(
    market: &Market,
    order: Id,
    dir: &Path,
    manifest: &Manifest,
    progress: Progress,
) -> Result<Upload> {
    let mut opened = Ok(open(market, order, manifest)?);
    let files = manifest.files();
    let total = files.iter().map(|file| file.bytes.unsigned_abs()).sum();
    let meter = progress(Transfer::Uploading(dir), total);
    let mut pace = Pace::new(PART_BYTES);
    loop {
        match opened.and_then(|opened| send(market, dir, files, opened, &mut pace, &meter)) {
            Ok(upload) => return Ok(upload),
            Err(error) => pace.wait_out(error)?,
        }
        opened = open(market, order, manifest);
    }
}

/// Sends what the site lacks. Only the folder's own `files` are read, whatever the site asks for.
fn send(
    market: &Market,
    dir: &Path,
    files: &[File],
    opened: UploadAnswer,
    pace: &mut Pace,
    meter: &Meter,
) -> Result<Upload> {
    meter.set(opened.files.iter().map(|file| file.received_bytes.unsigned_abs()).sum());
    let mut buffer = vec![];
    for file in files {
        let Some(slot) = opened.slots.iter().find(|slot| slot.path == file.path) else { continue };
        let path = dir.join(&file.path);
        let source = fs::File::open(&path).map_err(FileError::at(&path))?;
        let mut at = slot.received_bytes.max(0);
        while at < file.bytes {
            let length = pace.bytes.min(file.bytes - at);
            buffer.resize(length.try_into().map_err(std::io::Error::other)?, 0);
            source.read_exact_at(&mut buffer, at.unsigned_abs()).map_err(FileError::at(&path))?;
            pace.run(|| market.put_bytes(&slot.url, at..at + length, file.bytes, &buffer))?;
            meter.add(length);
            at += length;
        }
    }
    let path = format!("v1/uploads/{}/complete", opened.upload.upload_id);
    Ok(market.post::<UploadAnswer>(&path, &json!({}), Repeat::Safe)?.upload)
}
