//! Fetches a `Cargo.lock`'s crates by checksum, and lays them out as a source that Cargo reads offline.

use std::io::Read;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs};

use flate2::read::GzDecoder;
use hotpod_outbound::Http;
use hotpod_pods::packages::cargo::{self, Crate, LOCKFILE};
use hotpod_primitives::Digest;
use hotpod_sandbox::{Mount, Scratch};
use serde_json::{Value, json};

use super::download::{self, MOST_BYTES};
use super::{Inputs, Packages, Wanted, root};
use crate::Progress;
use crate::error::{GateError, NotRun};
use crate::installer::Installer;

const CONFIG: &str = "[source.crates-io]\nreplace-with = \"gate\"\n\n[source.gate]\ndirectory = \"/crates\"\n\n[net]\noffline = true\n";
const LARGEST_CRATE: u64 = 128 << 20;

pub(super) fn install(
    installer: &mut Installer,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let mut crates = Vec::new();
    for folder in [root()].into_iter().chain(inputs.projects(wanted, &[LOCKFILE])) {
        let Some(lockfile) = inputs.find(folder, LOCKFILE) else { continue };
        let read = installer.read_one(lockfile).and_then(|lockfile| {
            crates.extend(cargo::crates(&lockfile)?);
            Ok(())
        });
        if folder == root() { read? } else { packages.do_without(read)? }
    }
    crates.sort();
    crates.dedup_by(|one, other| (&one.name, &one.version) == (&other.name, &other.version));
    if crates.is_empty() {
        return Ok(());
    }
    let hash = Digest::of_parts(
        crates.iter().map(|one| format!("{} {} {}\n", one.name, one.version, one.checksum)),
    );
    let kept =
        installer.cached(&format!("cargo-{hash}"), "cargo", Progress::Installing, |scratch| {
            scratch.write("cargo/settings/config.toml", CONFIG)?;
            let http = Http::trusting();
            let fetcher = Fetcher {
                downloads: downloads(&http)?,
                http,
                scratch,
                unpacked: AtomicU64::new(0),
            };
            download::each(&crates, |one| fetcher.fetch(one))
        })?;
    packages.mounts.push(Mount::read_only(kept.join("crates"), "/crates"));
    // Cargo reads the settings of every folder above the project.
    packages.mounts.push(Mount::read_only(kept.join("settings"), "/.cargo"));
    Ok(())
}

/// The pattern of a crate's address, as the index's `config.json` gives it.
fn downloads(http: &Http) -> Result<String, GateError> {
    let index =
        env::var("LAUNCHPAD_CRATES_INDEX").unwrap_or_else(|_| "https://index.crates.io".into());
    let address =
        format!("{}/config.json", index.trim_start_matches("sparse+").trim_end_matches('/'));
    let config: Value = serde_json::from_slice(&download::get(http, &address, LARGEST_CRATE)?.body)
        .unwrap_or_default();
    match config.get("dl").and_then(Value::as_str) {
        Some(pattern) if pattern.contains('{') => Ok(pattern.into()),
        Some(folder) => Ok(format!("{folder}/{{crate}}/{{version}}/download")),
        None => Err(GateError::Registry(format!("{address} is not a Cargo index's settings"))),
    }
}

/// Downloads and unpacks crates.
struct Fetcher<'a> {
    http: Http,
    downloads: String,
    scratch: &'a Scratch,
    unpacked: AtomicU64,
}

impl Fetcher<'_> {
    fn fetch(&self, one @ Crate { name, version, checksum }: &Crate) -> Result<(), NotRun> {
        let answer = download::get(&self.http, &one.address(&self.downloads), LARGEST_CRATE)?;
        let fault = |what: &str| NotRun::Entry(format!("the crate {name} {version} {what}"));
        match answer.status {
            200 if Digest::of(&answer.body) == *checksum => {}
            200 => return Err(fault("does not have the lockfile's checksum")),
            // crates.io's store answers 403 for a file that it lacks.
            403 | 404 | 410 => return Err(fault("is not in the registry")),
            status => {
                return Err(GateError::Registry(format!(
                    "the registry answered {status} for {name} {version}"
                ))
                .into());
            }
        }
        // Each crate is unpacked apart, so that none can write into another.
        let folder = format!("{name}-{version}");
        let apart = self.scratch.path(&format!("{name} {version}"));
        fs::create_dir(&apart)?;
        let mut archive =
            tar::Archive::new(GzDecoder::new(answer.body.as_slice()).take(MOST_BYTES));
        for file in archive.entries()? {
            let mut file = file.map_err(|_| fault("is not an archive"))?;
            let bytes = file.size().clamp(4096, MOST_BYTES);
            if self.unpacked.fetch_add(bytes, Ordering::Relaxed) + bytes > MOST_BYTES {
                return Err(NotRun::Entry(format!(
                    "its crates unpack to more than {} GiB",
                    MOST_BYTES >> 30
                )));
            }
            if file.header().entry_type().is_file() {
                file.unpack_in(&apart)?;
            }
        }
        if !apart.join(&folder).is_dir() {
            return Err(fault("holds another crate"));
        }
        fs::write(
            apart.join(&folder).join(".cargo-checksum.json"),
            json!({"files": {}, "package": checksum}).to_string(),
        )?;
        let crates = self.scratch.path("cargo/crates");
        fs::create_dir_all(&crates)?;
        Ok(fs::rename(apart.join(&folder), crates.join(folder))?)
    }
}
