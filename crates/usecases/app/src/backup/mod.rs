//! Backups. One file holds a whole site, and restores onto either database and either kind of blob store.
//!
//! The rows are one snapshot. A blob is written before any row names it, and none is removed while a
//! backup is under way, so the blobs that are listed afterwards include all that the rows name.

mod archive;
mod restore;
mod settings;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use hotpod_blobs::Blobs;
use hotpod_primitives::{Digest, Span, Timestamp};
use hotpod_store::Tx;
pub use restore::restore;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;
use crate::{App, Failure, Result};

/// The `access` that a server last had. The shell that makes a backup may lack its variables.
pub(crate) const SERVED_ACCESS: &str = "access";
const HELD_UNTIL: &str = "backup_until";
const HOLD: Span = Span::minutes(5);
const RENEWED_EVERY: Duration = Duration::from_secs(60);
const PIECE_BYTES: usize = 4 << 20;

/// What a backup holds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Contents {
    pub format: String,
    pub rows: u64,
    pub blobs: u64,
}

/// For each table that has rows, their count and the sum of their hashes, which ignores order.
type Tallies = BTreeMap<String, (u64, u128)>;

/// Reads every row, and gives them to `piece` some lines at a time.
fn tally(tx: &mut Tx, mut piece: impl FnMut(&str, &str) -> Result<()>) -> Result<Tallies> {
    let mut tallies = Tallies::new();
    for table in tx.tables()? {
        let mut lines = String::new();
        let mut count = 0;
        let mut sum = 0_u128;
        tx.each_row(&table, |row| -> Result<()> {
            let hash = Digest::of(&row).0.first_chunk().copied().unwrap_or_default();
            count += 1;
            sum = sum.wrapping_add(u128::from_be_bytes(hash));
            lines.extend([row.as_str(), "\n"]);
            if lines.len() >= PIECE_BYTES {
                piece(&table.name, &std::mem::take(&mut lines))?;
            }
            Ok(())
        })?;
        if !lines.is_empty() {
            piece(&table.name, &lines)?;
        }
        if count > 0 {
            tallies.insert(table.name, (count, sum));
        }
    }
    Ok(tallies)
}

/// A file that holds the rows and the settings, and no blob yet.
type Started = (archive::Writer, Contents);

/// The rows go first, so that their snapshot can end before the blobs are copied.
fn start(tx: &mut Tx, site: &Settings, format: String, path: &Path) -> Result<Started> {
    let mut archive = archive::Writer::new(path)?;
    archive.add("format", format.as_bytes())?;
    let mut pieces = 0..;
    let tallies = tally(tx, |table, lines| {
        archive.add(&format!("rows/{table}/{}", pieces.next().unwrap_or(0)), lines.as_bytes())
    })?;
    archive.add("tallies", &serde_json::to_vec(&tallies).map_err(Failure::bug)?)?;
    settings::save(site, tx, &mut archive)?;
    Ok((
        archive,
        Contents { format, rows: tallies.values().map(|(count, _)| count).sum(), blobs: 0 },
    ))
}

/// Gives every blob to `take` with its scope, and counts them. It strikes each from `named`.
fn each_blob(
    blobs: &Blobs,
    named: &mut HashSet<Digest>,
    mut take: impl FnMut(&str, Digest, &[u8]) -> Result<()>,
) -> Result<u64> {
    let mut count = 0;
    for (scope, hash) in blobs.list().map_err(Failure::unavailable)? {
        // One that has gone since the listing was already unused in the snapshot.
        if let Some(bytes) = blobs.within(&scope).get(&hash).map_err(Failure::unavailable)? {
            take(&scope, hash, &bytes)?;
            count += 1;
            named.remove(&hash);
        }
    }
    Ok(count)
}

fn require_found(missing: &HashSet<Digest>) -> Result<()> {
    match missing.len() {
        0 => Ok(()),
        lost => Err(Failure::unusable(format!(
            "the copy lacks {lost} of the site's blobs: give the --data and the `s3` settings that its server has"
        ))),
    }
}

fn finish(
    (mut archive, contents): Started,
    mut named: HashSet<Digest>,
    blobs: &Blobs,
) -> Result<Contents> {
    let blobs = each_blob(blobs, &mut named, |scope, hash, bytes| {
        archive.add(&format!("blobs/{scope}/{hash}").replace("//", "/"), bytes)
    })?;
    archive.finish()?;
    require_found(&named).map(|()| Contents { blobs, ..contents })
}

fn named_blobs(tx: &mut Tx) -> Result<HashSet<Digest>> {
    let mut named = HashSet::from_iter(tx.bundles_and_evidence()?);
    for pod in tx.pods_with_git()? {
        for step in tx.git_steps(&pod, 0)? {
            named.extend(hotpod_forge::pieces_of(&step)?);
        }
    }
    let mut last = None;
    while let files @ [.., end] = tx.stored_files_after(last.as_ref())?.as_slice() {
        named.extend(files.iter().flat_map(|file| &file.parts));
        last = Some(end.clone());
    }
    Ok(named)
}

/// Backs up a site of an older format, which is about to be migrated.
pub(crate) fn before_upgrade(
    tx: &mut Tx,
    blobs: &Blobs,
    site: &Settings,
    now: Timestamp,
) -> Result<()> {
    let current = hotpod_store::current_format()?;
    let Some(format) = tx.format()?.filter(|format| *format < current) else { return Ok(()) };
    let path = site.data.join(format!("backups/format-{format}-{}.tar", now.millis()));
    hotpod_durable::create_dir(&site.data.join("backups"))?;
    tracing::info!(path = %path.display(), "backing up before an upgrade");
    finish(start(tx, site, format, &path)?, HashSet::new(), blobs).map(drop)
}

impl App {
    pub async fn back_up(&self, path: PathBuf) -> Result<Contents> {
        self.copy_out(path, finish).await
    }

    /// Writes the rows to `path`, then has `rest` take the blobs that they name.
    async fn copy_out(
        &self,
        path: PathBuf,
        rest: impl FnOnce(Started, HashSet<Digest>, &Blobs) -> Result<Contents> + Send + 'static,
    ) -> Result<Contents> {
        let hold = async || {
            let until = (self.now() + HOLD).to_string();
            self.store.write(move |tx| tx.set_site_value(HELD_UNTIL, &until)).await
        };
        let copy = async {
            let app = self.clone();
            let format = hotpod_store::current_format()?;
            let started = self.store.scan(move |tx| -> Result<_> {
                Ok((start(tx, &app.settings, format, &path)?, named_blobs(tx)?))
            });
            let (started, named) = started.await?;
            self.blocking(move |app| rest(started, named, &app.blobs)).await
        };
        tokio::pin!(copy);
        loop {
            hold().await?;
            if let Ok(contents) = tokio::time::timeout(RENEWED_EVERY, &mut copy).await {
                return contents;
            }
        }
    }

    /// Until when a backup needs every blob to stay, if one does.
    pub(crate) async fn blobs_held(&self) -> Result<Option<Timestamp>> {
        let until = self.store.peek(|tx| tx.site_value(HELD_UNTIL)).await?;
        Ok(until.and_then(|until| until.parse().ok()).filter(|until| *until > self.now()))
    }

    /// Copies the site to the data folder `to`, and to the database and bucket that its settings name.
    pub async fn move_to(&self, to: Settings) -> Result<Contents> {
        let _stopped = crate::start::serving_lock(&self.settings.data, true)?;
        let staging = tempfile::tempdir_in(&self.settings.data)?;
        let path = staging.path().join("site.tar");
        let moved = self.copy_out(path.clone(), move |(rows, _), mut named, from| {
            rows.finish()?;
            restore::restore_with(&to, &path, |blobs| {
                let count = each_blob(from, &mut named, |scope, _, bytes| {
                    restore::store(blobs, scope, bytes)
                })?;
                require_found(&named).map(|()| count)
            })
        });
        moved.await
    }
}
