//! Fetches a `Cargo.lock`'s crates by checksum, and lays them out as a source that Cargo reads offline.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use flate2::read::GzDecoder;
use hotpod_outbound::{Http, Method, Request, Response};
use hotpod_pods::lockfile::{self, Crate};
use hotpod_primitives::Digest;
use hotpod_sandbox::{Mount, Scratch};
use serde_json::{Value, json};

use crate::Progress;
use crate::error::{GateError, Setback};
use crate::packages::{Installed, Installer};

const CONFIG: &str = "[source.crates-io]\nreplace-with = \"gate\"\n\n[source.gate]\ndirectory = \"/crates\"\n\n[net]\noffline = true\n";
const LARGEST_CRATE: u64 = 128 << 20;
const MOST_UNPACKED_BYTES: u64 = 4 << 30;
const AT_ONCE: usize = 8;

/// Cargo reads the settings of every folder above the project.
pub(crate) fn mounts(installed: &Path) -> [Mount; 2] {
    [
        Mount::read_only(installed.join("crates"), "/crates"),
        Mount::read_only(installed.join("settings"), "/.cargo"),
    ]
}

pub(crate) fn install(installer: &mut Installer, lock: &[u8]) -> Installed {
    let crates = lockfile::crates(lock).map_err(Setback::Entry)?;
    if crates.is_empty() {
        return Ok(None);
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
            thread::scope(|scope| {
                let shares = crates.chunks(crates.len().div_ceil(AT_ONCE));
                let workers: Vec<_> = shares
                    .map(|share| {
                        scope.spawn(|| share.iter().try_for_each(|one| fetcher.fetch(one)))
                    })
                    .collect();
                workers.into_iter().try_for_each(|worker| {
                    worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                })
            })
        })?;
    Ok(Some(kept))
}

/// The pattern of a crate's address, as the index's `config.json` gives it.
fn downloads(http: &Http) -> Result<String, GateError> {
    let index =
        env::var("LAUNCHPAD_CRATES_INDEX").unwrap_or_else(|_| "https://index.crates.io".into());
    let address =
        format!("{}/config.json", index.trim_start_matches("sparse+").trim_end_matches('/'));
    let config: Value = serde_json::from_slice(&get(http, &address)?.body).unwrap_or_default();
    match config.get("dl").and_then(Value::as_str) {
        Some(pattern) if pattern.contains('{') => Ok(pattern.into()),
        Some(folder) => Ok(format!("{folder}/{{crate}}/{{version}}/download")),
        None => Err(GateError::Registry(format!("{address} is not a Cargo index's settings"))),
    }
}

fn get(http: &Http, address: &str) -> Result<Response, GateError> {
    let mut address = address.to_owned();
    for _ in 0..5 {
        let request = Request {
            timeout: Duration::from_secs(600),
            limit_bytes: Some(LARGEST_CRATE),
            ..Request::new(Method::GET, &address)
        };
        let answer =
            http.send(&request).map_err(|why| GateError::Registry(format!("{address}: {why}")))?;
        match answer
            .header("location")
            .and_then(|next| hotpod_outbound::Url::parse(&address).ok()?.join(next).ok())
        {
            Some(next) => address = next.into(),
            None => return Ok(answer),
        }
    }
    Err(GateError::Registry(format!("{address} redirects without end")))
}

struct Fetcher<'a> {
    http: Http,
    downloads: String,
    scratch: &'a Scratch,
    unpacked: AtomicU64,
}

impl Fetcher<'_> {
    fn fetch(&self, one @ Crate { name, version, checksum }: &Crate) -> Result<(), Setback> {
        let answer = get(&self.http, &one.address(&self.downloads))?;
        let fault = |what: &str| Setback::Entry(format!("the crate {name} {version} {what}"));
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
        let (folder, apart) =
            (format!("{name}-{version}"), self.scratch.path(&format!("{name} {version}")));
        fs::create_dir(&apart)?;
        let mut archive =
            tar::Archive::new(GzDecoder::new(answer.body.as_slice()).take(MOST_UNPACKED_BYTES));
        for file in archive.entries()? {
            let mut file = file.map_err(|_| fault("is not an archive"))?;
            let bytes = file.size().clamp(4096, MOST_UNPACKED_BYTES);
            if self.unpacked.fetch_add(bytes, Ordering::Relaxed) + bytes > MOST_UNPACKED_BYTES {
                return Err(Setback::Entry(format!(
                    "its crates unpack to more than {} GiB",
                    MOST_UNPACKED_BYTES >> 30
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
