//! Uploading a folder's files into custody, from wherever an earlier try stopped.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;

use hotpod_client::{Market, Repeat};
use hotpod_market::Id;
use hotpod_market::custody::{PART_BYTES, Upload, UploadAnswer};
use hotpod_market::manifest::{File, Manifest};
use hotpod_market::seed::Seed;
use indicatif::ProgressBar;
use serde_json::{Value, json};

use super::transfer::Pace;
use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

/// The same files for the same seed are always the same upload.
pub fn open(market: &Market, order: Id, manifest: &Manifest) -> Outcome<UploadAnswer> {
    let body =
        json!({ "order_id": order, "seed_id": manifest.seed_id(), "files": manifest.files() });
    Ok(market.post("v1/uploads", &body, Repeat::Safe)?)
}

/// The unit that this take became in an earlier try, whose answer may have been lost.
pub fn earlier_unit(market: &Market, seed: &Seed, manifest: &Value) -> Outcome<Option<i64>> {
    let manifest = Manifest::new(manifest.clone());
    if seed.used_by_unit.is_none() || manifest.storage_uri().is_some() {
        return Ok(None);
    }
    let same = match open(market, seed.order_id, &manifest) {
        Err(failure) if failure.status == Some(409) => None,
        opened => opened?.upload.unit_seq,
    };
    let used = || Failure::refused("seed_not_open", "Another take used this seed.");
    same.map(Some).ok_or_else(used)
}

pub fn run(ui: Ui, market: &Market, order: Id, dir: &Path, manifest: &Manifest) -> Outcome<Upload> {
    let (mut opened, files) = (Ok(open(market, order, manifest)?), manifest.files());
    let total = files.iter().map(|file| file.bytes.unsigned_abs()).sum();
    let bar = ui.transferring(format_args!("Uploading {}", dir.display()), total);
    let mut pace = Pace::new(PART_BYTES);
    loop {
        match opened.and_then(|opened| send(market, dir, files, opened, &mut pace, &bar)) {
            Ok(upload) => return Ok(upload),
            Err(failure) if failure.code == "hash_mismatch" => {
                return Err(
                    failure.hint("It changed after it was hashed. Let the recording finish.")
                );
            }
            Err(failure) => pace.bear(failure)?,
        }
        opened = open(market, order, manifest);
    }
}

/// Only the folder's own `files` are read, whatever the site asks for.
fn send(
    market: &Market,
    dir: &Path,
    files: &[File],
    opened: UploadAnswer,
    pace: &mut Pace,
    bar: &ProgressBar,
) -> Outcome<Upload> {
    bar.set_position(opened.files.iter().map(|file| file.received_bytes.unsigned_abs()).sum());
    let mut buffer = vec![];
    for file in files {
        let Some(slot) = opened.slots.iter().find(|slot| slot.path == file.path) else { continue };
        let path = dir.join(&file.path);
        let source = fs::File::open(&path).map_err(|error| Failure::file(&path, error))?;
        let mut at = slot.received_bytes.max(0);
        while at < file.bytes {
            let length = pace.bytes.min(file.bytes - at);
            buffer.resize(length.try_into().map_err(Failure::bug)?, 0);
            source
                .read_exact_at(&mut buffer, at.unsigned_abs())
                .map_err(|error| Failure::file(&path, error))?;
            pace.run(|| market.put_bytes(&slot.url, at..at + length, file.bytes, &buffer))?;
            bar.inc(length.unsigned_abs());
            at += length;
        }
    }
    let path = format!("v1/uploads/{}/complete", opened.upload.upload_id);
    Ok(market.post::<UploadAnswer>(&path, &json!({}), Repeat::Safe)?.upload)
}
