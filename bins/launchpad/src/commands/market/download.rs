//! `launchpad market download`: a file gets its name only once it has its manifest's hash.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hotpod_client::Market;
use hotpod_durable::if_present;
use hotpod_market::answers::{StoredManifest, ViewAnswer};
use hotpod_market::custody::UnitFiles;
use hotpod_market::manifest::{File, Manifest, paths};
use hotpod_market::unit::Unit;
use hotpod_market::{Id, count};
use indicatif::ProgressBar;
use serde_json::json;

use super::access::OrderName;
use super::folder::Hasher;
use super::input::{Units, units};
use super::transfer::Pace;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

const LEAST_BYTES: i64 = 1 << 20;
/// With no unit named, these only skip one.
const OUT_OF_REACH: [&str; 3] = ["not_in_custody", "access_revoked", "files_purged"];

/// Fetch the files of units in custody, and check each against its manifest; it resumes
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    order: OrderName,
    /// Such as 3, 1-4 or 1,2,7 [default: all that you may fetch]
    #[arg(value_parser = units)]
    units: Vec<Units>,
    /// Where each unit's folder goes [default: order-<id>]
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
}

fn untrue(what: impl std::fmt::Display) -> Failure {
    Failure::refused("mismatch", what).hint("Do not accept this unit. Tell the site's operator.")
}

pub fn run(context: &Context, Arguments { order, units, to }: Arguments) -> Outcome {
    let (market, id) = order.open(context)?;
    let units = Units::joined(units);
    let to = to.unwrap_or_else(|| format!("order-{:.8}", id.to_string()).into());
    let ViewAnswer { view }: ViewAnswer = market.get(&format!("market/orders/{id}"))?;
    if let Some(unknown) = units.iter().find(|seq| !view.units.iter().any(|unit| unit.seq == **seq))
    {
        return Err(Failure::refused(
            "unit_not_found",
            format!("The order has no unit {unknown}."),
        ));
    }
    let (mut fetched, mut skipped, mut pace) = (vec![], vec![], Pace::new(LEAST_BYTES));
    for (unit, stored) in view.units.iter().zip(&view.manifests) {
        if !units.is_empty() && !units.contains(&unit.seq) {
            continue;
        }
        let (seq, dir) = (unit.seq, to.join(format!("unit-{}", unit.seq)));
        let fetch = Fetch { market: &market, order: id, seq, dir: &dir };
        let done = match unit.upload_id() {
            Some(_) => fetch.unit(context, &manifest_of(unit, stored)?, &mut pace),
            None => Err(Failure::refused("not_in_custody", "Its provider hosts its files.")),
        };
        match done {
            Ok(files) => {
                fetched.push(json!({ "seq": seq, "dir": dir.to_string_lossy(), "files": files }))
            }
            Err(failure) if units.is_empty() && OUT_OF_REACH.contains(&&*failure.code) => {
                context.ui.note(format_args!("Skipped unit {seq}: {}", failure.message));
                skipped.push(json!({ "seq": seq, "code": failure.code }));
            }
            Err(failure) => return Err(failure),
        }
    }
    context.ui.result(&json!({ "units": fetched, "skipped": skipped }), || match fetched.len() {
        0 => "The order has no files in custody that you may fetch.".into(),
        units => format!("Every file matches its manifest. Units in {}: {units}.", to.display()),
    })
}

/// It must be the one that was delivered, and be safe to unpack.
fn manifest_of(unit: &Unit, stored: &StoredManifest) -> Outcome<Manifest> {
    let manifest = Manifest::new(serde_json::from_str(stored.manifest.get()).unwrap_or_default());
    if manifest.sha256 != unit.manifest_sha256 {
        return Err(untrue(format!("The manifest of unit {} does not give its hash.", unit.seq)));
    }
    let files = manifest.files();
    paths::check(files.iter().map(|file| file.path.as_str()))
        .map_err(|bad| untrue(format!("In unit {}, {bad}.", unit.seq)))?;
    Ok(manifest)
}

struct Fetch<'a> {
    market: &'a Market,
    order: Id,
    seq: i64,
    dir: &'a Path,
}

impl Fetch<'_> {
    fn links(&self) -> Outcome<UnitFiles> {
        Ok(self.market.get(&format!("v1/orders/{}/units/{}/files", self.order, self.seq))?)
    }

    fn unit(&self, context: &Context, manifest: &Manifest, pace: &mut Pace) -> Outcome<Vec<File>> {
        let (mut links, files) = (self.links()?, manifest.files());
        let total = files.iter().map(|file| file.bytes.unsigned_abs()).sum();
        let bar = context.ui.transferring(format_args!("Fetching unit {}", self.seq), total);
        for file in files {
            self.file(file, &mut links, pace, &bar)?;
        }
        let beside = self.dir.with_extension("json");
        hotpod_durable::write(&beside, manifest.canonical.as_bytes())
            .map_err(|error| Failure::file(&beside, error))?;
        Ok(files.into())
    }

    fn file(
        &self,
        file: &File,
        links: &mut UnitFiles,
        pace: &mut Pace,
        bar: &ProgressBar,
    ) -> Outcome {
        // No unit's path holds a tilde.
        let (path, partial) =
            (self.dir.join(&file.path), self.dir.join(format!("{}~", file.sha256)));
        let unusable = |error: io::Error| Failure::file(&path, error);
        let mut hasher = Hasher::default();
        if let Some(present) = if_present(fs::File::open(&path)).map_err(unusable)? {
            hasher.read(bar.wrap_read(present)).map_err(unusable)?;
            let other = Failure::refused(
                "file_exists",
                format!("{} is there already, with other bytes.", path.display()),
            );
            return (hasher.finish() == file.sha256)
                .then_some(())
                .ok_or(other.hint("Move it, or choose another --to."));
        }
        fs::create_dir_all(path.parent().unwrap_or(self.dir)).map_err(unusable)?;
        let mut target = fs::File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(&partial)
            .map_err(unusable)?;
        hasher.read(bar.wrap_read(&target)).map_err(unusable)?;
        let was_resumed = hasher.bytes > 0;
        while hasher.bytes < file.bytes {
            let link = links.files.iter().find(|link| link.file == *file);
            let link =
                link.ok_or_else(|| untrue(format!("The site does not offer {}.", file.path)))?;
            let span = hasher.bytes..file.bytes.min(hasher.bytes + pace.bytes);
            match pace.run(|| self.market.get_bytes(&link.url, span)) {
                Ok(bytes) => {
                    target.write_all(&bytes).map_err(unusable)?;
                    hasher.update(&bytes);
                    bar.inc(count(bytes.len()).unsigned_abs());
                }
                Err(error) => {
                    pace.bear(error.into())?;
                    match self.links() {
                        Ok(fresh) => *links = fresh,
                        Err(failure) => pace.bear(failure)?,
                    }
                }
            }
        }
        let bytes = hasher.bytes.unsigned_abs();
        if hasher.finish() == file.sha256 {
            return target.sync_all().and_then(|()| fs::rename(&partial, &path)).map_err(unusable);
        }
        fs::remove_file(&partial).map_err(unusable)?;
        bar.dec(bytes);
        // What an earlier run left may be at fault, and not the site.
        match was_resumed {
            true => self.file(file, links, pace, bar),
            false => Err(untrue(format!(
                "The bytes of {} do not give its hash, and were not kept.",
                file.path
            ))),
        }
    }
}
