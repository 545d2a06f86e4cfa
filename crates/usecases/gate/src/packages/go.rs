//! Fetches a `go.sum`'s modules, and lays them out as a proxy that Go reads offline.

use std::collections::BTreeSet;
use std::env;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hotpod_outbound::Http;
use hotpod_pods::packages::go::{self, LOCKFILES, ModuleFile};
use hotpod_primitives::Digest;
use hotpod_process::Process;
use hotpod_sandbox::{Mount, Scratch};
use serde_json::json;

use super::download::{self, MOST_BYTES};
use super::{Inputs, Packages, Wanted, root};
use crate::Progress;
use crate::error::{GateError, NotRun};
use crate::installer::Installer;

const FOLDER: &str = "/tools/.go";
const VARIABLES: [(&str, &str); 3] =
    [("GOPROXY", "file:///tools/.go"), ("GOSUMDB", "off"), ("GOTOOLCHAIN", "local")];
const PUBLIC_PROXY: &str = "https://proxy.golang.org";
/// The largest module, which is Go's own limit.
const LARGEST_MODULE: u64 = 500 << 20;

pub(super) fn install(
    installer: &mut Installer,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let mut folders = inputs.projects(wanted, &LOCKFILES);
    folders.push(root());
    let mut lockfiles = Vec::new();
    for folder in folders {
        lockfiles.extend(LOCKFILES.iter().filter_map(|name| inputs.find(folder, name)));
        // A workspace's modules have lockfiles of their own.
        if inputs.find(folder, go::WORKSPACE).is_some() {
            let below = inputs.below(folder).filter(|(path, _)| !path.contains("testdata/"));
            lockfiles
                .extend(below.map(|(_, file)| file).filter(|file| file.path.ends_with("go.sum")));
        }
    }
    let fetched =
        installer.read(lockfiles).and_then(|lockfiles| fetch_all(installer, &lockfiles, packages));
    packages.do_without(fetched)
}

fn fetch_all(
    installer: &mut Installer,
    lockfiles: &[Vec<u8>],
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let mut files = BTreeSet::new();
    for lockfile in lockfiles {
        files.extend(go::files(lockfile)?);
    }
    if files.is_empty() {
        return Ok(());
    }
    let files = Vec::from_iter(files);
    let hash =
        Digest::of_parts(files.iter().map(|file| format!("{} {}\n", file.path(), file.hash)));
    let kept =
        installer.cached(&format!("go-{hash}"), "proxy", Progress::Installing, |scratch| {
            let fetcher = Fetcher {
                http: Http::trusting(),
                proxy: proxy()?,
                scratch,
                bytes: AtomicU64::new(0),
            };
            download::each(&files, |file| fetcher.fetch(file))
        })?;
    packages.mounts.push(Mount::read_only(kept, FOLDER));
    packages.variables.extend(VARIABLES);
    Ok(())
}

/// The first proxy that the person's Go uses. A module is never fetched from its own host.
fn proxy() -> Result<String, GateError> {
    let mut ask = Command::new("go");
    ask.args(["env", "GOPROXY"]).current_dir("/");
    let listed = match Process::new(ask, Duration::from_secs(60)).run() {
        Ok(finished) if finished.succeeded() => finished.stdout.text(),
        // With an image, the machine need not have Go.
        _ => env::var("GOPROXY").unwrap_or_else(|_| PUBLIC_PROXY.into()),
    };
    let proxy = listed.trim().split([',', '|']).find(|proxy| proxy.starts_with("http"));
    let none = || GateError::Registry(format!("GOPROXY names no proxy; set it to {PUBLIC_PROXY}"));
    Ok(proxy.ok_or_else(none)?.trim_end_matches('/').into())
}

/// Downloads modules from a proxy.
struct Fetcher<'a> {
    http: Http,
    proxy: String,
    scratch: &'a Scratch,
    bytes: AtomicU64,
}

impl Fetcher<'_> {
    fn fetch(&self, file: &ModuleFile) -> Result<(), NotRun> {
        let path = file.path();
        let answer = download::get(&self.http, &format!("{}/{path}", self.proxy), LARGEST_MODULE)?;
        match answer.status {
            200 => {}
            404 | 410 => return Err(NotRun::Entry(format!("Go's proxy does not have {path}"))),
            status => {
                let why = format!("Go's proxy answered {status} for {path}");
                return Err(GateError::Registry(why).into());
            }
        }
        let bytes = answer.body.len().try_into().unwrap_or(MOST_BYTES);
        if self.bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > MOST_BYTES {
            return Err(NotRun::Entry(format!("its modules hold over {} GiB", MOST_BYTES >> 30)));
        }
        self.scratch.write(&format!("proxy/{path}"), answer.body)?;
        let info = json!({"Version": file.version}).to_string();
        self.scratch.write(&format!("proxy/{}", file.info_path()), info)?;
        Ok(())
    }
}
