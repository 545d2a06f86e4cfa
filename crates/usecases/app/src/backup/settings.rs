//! The settings travel with a backup, so that a site for members does not come back public.

use std::collections::HashMap;
use std::fs;

use hotpod_durable::if_present;
use hotpod_store::Tx;
use hotpod_wire::rules::Access;
use toml_edit::{DocumentMut, TableLike};

use super::archive::Writer;
use crate::settings::{FILE, Settings};
use crate::{Failure, Result};

const APP_KEY: &str = "github-app.pem";
/// These say where the old site's data is.
const LEFT_BEHIND: [&str; 2] = ["database", "s3"];

fn parse(bytes: &[u8]) -> Result<DocumentMut> {
    String::from_utf8_lossy(bytes).parse().map_err(Failure::unusable)
}

fn written(site: &Settings) -> Result<DocumentMut> {
    parse(&if_present(fs::read(site.data.join(FILE)))?.unwrap_or_default())
}

pub fn save(site: &Settings, tx: &mut Tx, archive: &mut Writer) -> Result<()> {
    let mut settings = written(site)?;
    settings.retain(|name, _| !LEFT_BEHIND.contains(&name));
    // A variable may have set `access`, and the next machine may lack it.
    // A backup before an upgrade reads a format whose tables this program does not know.
    let has_values = tx.tables()?.iter().any(|table| table.name == "site");
    let served = if has_values { tx.site_value(super::SERVED_ACCESS)? } else { None };
    let members = Access::Members.as_str();
    if site.access == Access::Members || served.as_deref() == Some(members) {
        settings.insert("access", members.into());
    }
    if let Some(path) = &site.github.app_key {
        archive.add(APP_KEY, &fs::read(site.data.join(path))?)?;
        if let Some(github) = settings.get_mut("github").and_then(|item| item.as_table_like_mut()) {
            github.insert("app_key", APP_KEY.into());
        }
    }
    archive.add(FILE, settings.to_string().as_bytes())
}

/// What the new folder's own file sets stays as it is.
pub fn restore(site: &Settings, files: &HashMap<String, Vec<u8>>) -> Result<()> {
    let mut settings = written(site)?;
    let saved = parse(files.get(FILE).map_or(&[], Vec::as_slice))?;
    fill(settings.as_table_mut(), saved.as_table());
    if let Some(key) = files.get(APP_KEY) {
        hotpod_durable::write_once(&site.data.join(APP_KEY), key)?;
    }
    Ok(hotpod_durable::write(&site.data.join(FILE), settings.to_string().as_bytes())?)
}

fn fill(table: &mut dyn TableLike, saved: &dyn TableLike) {
    for (name, value) in saved.iter() {
        let own = table.entry(name).or_insert(value.clone());
        if let Some((own, saved)) = own.as_table_like_mut().zip(value.as_table_like()) {
            fill(own, saved);
        }
    }
}
