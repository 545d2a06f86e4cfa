//! Makes a site from a backup. Its rows arrive in one transaction, so a failure leaves no half of a site.

use std::collections::HashMap;
use std::path::Path;

use hotpod_blobs::Blobs;
use hotpod_store::{Store, Tx};

use super::{Contents, Tallies, archive, settings, tally};
use crate::settings::Settings;
use crate::{Failure, Result};

/// Blocks. The database that `site` names must be new.
pub fn restore(site: &Settings, path: &Path) -> Result<Contents> {
    restore_with(site, path, |_| Ok(0))
}

/// `more` stores the blobs that the file leaves out, and counts them.
pub(super) fn restore_with(
    site: &Settings,
    path: &Path,
    more: impl FnOnce(&Blobs) -> Result<u64>,
) -> Result<Contents> {
    let mut small = HashMap::new();
    archive::read(path, |name, bytes| {
        if !name.contains('/') {
            small.insert(name.to_owned(), bytes);
        }
        Ok(())
    })?;
    let member = |name| small.get(name).map_or(&[][..], Vec::as_slice);
    let tallies: Tallies = serde_json::from_slice(member("tallies")).map_err(Failure::unusable)?;
    let format = String::from_utf8_lossy(member("format")).into_owned();
    let mut contents =
        Contents { format, rows: tallies.values().map(|(count, _)| count).sum(), blobs: 0 };

    let (location, blobs) = crate::start::storage(site)?;
    Store::open(&location, |tx| {
        if tx.format()?.is_some() {
            let problem = "there is a site here already, and it is left as it is: name a new data folder, and an empty database";
            return Err(Failure::conflict(problem));
        }
        tx.migrate_to(&contents.format)?;
        contents.blobs = load(tx, &blobs, path)? + more(&blobs)?;
        if tally(tx, |_, _| Ok(()))? != tallies {
            return Err(Failure::unusable(
                "the rows read back differently, so none was kept: the database must use UTF-8",
            ));
        }
        settings::restore(site, &small)
    })?;
    Ok(contents)
}

/// Stores a blob, and reads it back.
pub(super) fn store(blobs: &Blobs, scope: &str, bytes: &[u8]) -> Result<()> {
    let part = blobs.within(scope);
    part.put(bytes).and_then(|hash| part.require(&hash)).map(drop).map_err(Failure::unavailable)
}

/// How many blobs were stored.
fn load(tx: &mut Tx, blobs: &Blobs, path: &Path) -> Result<u64> {
    let tables = tx.tables()?;
    let mut count = 0;
    archive::read(path, |name, bytes| {
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        if let Some(name) = folder.strip_prefix("rows/") {
            let table = tables.iter().find(|table| table.name == name);
            let table = table
                .ok_or_else(|| Failure::unusable(format!("`{name}` is not a table of Hotpod's")))?;
            tx.add_rows(table, &String::from_utf8_lossy(&bytes))?;
        } else if let Some(scope) = folder.strip_prefix("blobs") {
            store(blobs, scope, &bytes)?;
            count += 1;
        }
        Ok(())
    })?;
    Ok(count)
}
