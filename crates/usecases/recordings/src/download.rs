//! Fetches units' files from custody. A file gets its name only once it has its manifest's hash.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hotpod_client::Market;
use hotpod_durable::{FileError, if_present};
use hotpod_market::Id;
use hotpod_market::answers::{StoredManifest, ViewAnswer};
use hotpod_market::custody::UnitFiles;
use hotpod_market::manifest::{File, Manifest, paths};
use hotpod_market::unit::Unit;

use crate::hasher::Hasher;
use crate::pace::Pace;
use crate::{Meter, Mismatch, Progress, RecordingError, Result, Transfer};

const LEAST_BYTES: i64 = 1 << 20;

/// The units to fetch, and where each one's folder goes.
pub struct Download<'a> {
    pub market: &'a Market,
    pub order: Id,
    /// With none, it fetches all that are in reach, and skips the others.
    pub units: &'a BTreeSet<i64>,
    pub to: &'a Path,
    pub progress: Progress<'a>,
}

/// What became of one unit.
pub enum Downloaded {
    Fetched { seq: i64, dir: PathBuf, files: Vec<File> },
    Skipped { seq: i64, why: RecordingError },
}

impl Download<'_> {
    pub fn run(&self) -> Result<Vec<Downloaded>> {
        let Self { market, order, units, to, progress } = *self;
        let ViewAnswer { view }: ViewAnswer = market.get(&format!("market/orders/{order}"))?;
        let known = BTreeSet::from_iter(view.units.iter().map(|unit| unit.seq));
        if let Some(unknown) = units.difference(&known).next() {
            return Err(RecordingError::NoSuchUnit(*unknown));
        }
        let mut all = vec![];
        let mut pace = Pace::new(LEAST_BYTES);
        for (unit, stored) in view.units.iter().zip(&view.manifests) {
            let seq = unit.seq;
            if !units.is_empty() && !units.contains(&seq) {
                continue;
            }
            let dir = to.join(format!("unit-{seq}"));
            let fetch = Fetch { market, order, seq, dir: &dir };
            let done = match unit.upload_id() {
                Some(_) => fetch.unit(&manifest_of(unit, stored)?, &mut pace, progress),
                None => Err(RecordingError::NotInCustody),
            };
            all.push(match done {
                Ok(files) => Downloaded::Fetched { seq, dir, files },
                Err(why) if units.is_empty() && is_out_of_reach(&why) => {
                    Downloaded::Skipped { seq, why }
                }
                Err(error) => return Err(error),
            });
        }
        Ok(all)
    }
}

fn is_out_of_reach(error: &RecordingError) -> bool {
    matches!(error, RecordingError::NotInCustody)
        || error.has_code(&["not_in_custody", "access_revoked", "files_purged"])
}

/// A unit's manifest, if it is the one that was delivered and is safe to unpack.
fn manifest_of(unit: &Unit, stored: &StoredManifest) -> Result<Manifest> {
    let manifest = Manifest::new(serde_json::from_str(stored.manifest.get()).unwrap_or_default());
    if manifest.sha256 != unit.manifest_sha256 {
        return Err(Mismatch::Manifest(unit.seq).into());
    }
    let files = manifest.files();
    paths::check(files.iter().map(|file| file.path.as_str()))
        .map_err(|path| Mismatch::BadPath { unit: unit.seq, path })?;
    Ok(manifest)
}

struct Fetch<'a> {
    market: &'a Market,
    order: Id,
    seq: i64,
    dir: &'a Path,
}

impl Fetch<'_> {
    fn links(&self) -> Result<UnitFiles> {
        Ok(self.market.get(&format!("v1/orders/{}/units/{}/files", self.order, self.seq))?)
    }

    fn unit(&self, manifest: &Manifest, pace: &mut Pace, progress: Progress) -> Result<Vec<File>> {
        let mut links = self.links()?;
        let files = manifest.files();
        let total = files.iter().map(|file| file.bytes.unsigned_abs()).sum();
        let meter = progress(Transfer::Fetching { unit: self.seq }, total);
        for file in files {
            self.file(file, &mut links, pace, &meter)?;
        }
        let beside = self.dir.with_extension("json");
        hotpod_durable::write(&beside, manifest.canonical.as_bytes())
            .map_err(FileError::at(&beside))?;
        Ok(files.into())
    }

    fn file(&self, file: &File, links: &mut UnitFiles, pace: &mut Pace, meter: &Meter) -> Result {
        // No unit's path holds a tilde.
        let path = self.dir.join(&file.path);
        let partial = self.dir.join(format!("{}~", file.sha256));
        let unusable = |error: io::Error| RecordingError::from(FileError::at(&path)(error));
        let mut hasher = Hasher::default();
        if let Some(present) = if_present(fs::File::open(&path)).map_err(unusable)? {
            hasher.read(present, meter).map_err(unusable)?;
            if hasher.finish() != file.sha256 {
                return Err(RecordingError::FileExists(path));
            }
            return Ok(());
        }
        fs::create_dir_all(path.parent().unwrap_or(self.dir)).map_err(unusable)?;
        let mut target = fs::File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(&partial)
            .map_err(unusable)?;
        hasher.read(&target, meter).map_err(unusable)?;
        let was_resumed = hasher.bytes > 0;
        while hasher.bytes < file.bytes {
            let link = links.files.iter().find(|link| link.file == *file);
            let link = link.ok_or_else(|| Mismatch::NotOffered(file.path.clone()))?;
            let span = hasher.bytes..file.bytes.min(hasher.bytes + pace.bytes);
            match pace.run(|| self.market.get_bytes(&link.url, span)) {
                Ok(bytes) => {
                    target.write_all(&bytes).map_err(unusable)?;
                    hasher.update(&bytes, meter);
                }
                Err(error) => {
                    pace.wait_out(error)?;
                    match self.links() {
                        Ok(fresh) => *links = fresh,
                        Err(error) => pace.wait_out(error)?,
                    }
                }
            }
        }
        let bytes = hasher.bytes;
        if hasher.finish() == file.sha256 {
            return target.sync_all().and_then(|()| fs::rename(&partial, &path)).map_err(unusable);
        }
        fs::remove_file(&partial).map_err(unusable)?;
        meter.add(-bytes);
        // What an earlier run left may be at fault, and not the site.
        if was_resumed {
            return self.file(file, links, pace, meter);
        }
        Err(Mismatch::Bytes(file.path.clone()).into())
    }
}
