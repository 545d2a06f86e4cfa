//! Installs a tree's npm packages, with the network but none of its code, and keeps them by hash.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use hotpod_git::{Entry, Git};
use hotpod_pods::npm::{Install, LOCKFILES, MANIFEST};
use hotpod_primitives::ObjectId;
use hotpod_process::Process;
use hotpod_sandbox::{End, Job, Limits, Mount, Outcome, Scratch, Toolchains};

use crate::error::{GateError, Result, Setback};
use crate::{Gate, Progress, tree};

pub(crate) const LOCKFILE_LIMIT_BYTES: u64 = 32 << 20;

/// Packages unpack in the capped `/work`, and only then are copied out.
const SCRIPT: &str = "npm ci --ignore-scripts --no-audit --no-fund --git=false --loglevel=error \
    || exit; mkdir -p node_modules && cp -RP node_modules /installed/ || exit 125";
/// npm's settings that say how this machine reaches its registry. Its tokens stay behind.
const SETTINGS: [&str; 5] = ["registry", "proxy", "https-proxy", "noproxy", "cafile"];
const PROXY_VARIABLES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
/// npm's codes for files that no machine could install from. Any other is the machine's fault.
const ENTRY_FAULTS: &str = "E404 EBADENGINE EBADPLATFORM EEXIST EFBIG EINTEGRITY EINVALIDPACKAGENAME \
    EINVALIDTAGNAME EISDIR EJSONPARSE ELOCKVERIFY ELOOP EMISSINGTARGET ENAMETOOLONG ENOLOCK ENOSPC \
    ENOTDIR ENOVERSIONS EOVERRIDE ERESOLVE ETARGET EUNSUPPORTEDPROTOCOL EUSAGE TAR_BAD_ARCHIVE";

pub(crate) struct Packages<'a> {
    gate: &'a Gate,
    git: &'a Git,
    limits: Limits,
    /// By the ids of manifest and lockfile, so that a failed install is not tried for each check.
    known: BTreeMap<Vec<ObjectId>, Result<Option<PathBuf>, String>>,
}

impl<'a> Packages<'a> {
    pub fn new(gate: &'a Gate, git: &'a Git, limits: Limits) -> Self {
        Self { gate, git, limits, known: BTreeMap::new() }
    }

    /// The `node_modules` for these files, if they have dependencies.
    pub fn install(
        &mut self,
        whose: &str,
        files: &[Entry],
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Option<PathBuf>, Setback> {
        let Some(manifest) = tree::find(files, MANIFEST) else { return Ok(None) };
        let lockfile = LOCKFILES.iter().find_map(|name| tree::find(files, name));
        let inputs: Vec<_> = [manifest].into_iter().chain(lockfile).cloned().collect();
        let key: Vec<_> = inputs.iter().map(|file| file.id).collect();
        let installed = match self.known.get(&key) {
            Some(known) => known.clone(),
            None => match self.provide(&inputs, tell) {
                Ok(dir) => Ok(dir),
                Err(Setback::Entry(why)) => Err(why),
                Err(machine) => return Err(machine),
            },
        };
        self.known.insert(key, installed.clone());
        installed.map_err(|why| {
            Setback::Entry(format!("{whose}'s dependencies were not installed: {why}"))
        })
    }

    fn provide(
        &self,
        inputs: &[Entry],
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Option<PathBuf>, Setback> {
        let contents = self.git.contents(inputs, LOCKFILE_LIMIT_BYTES)?;
        let mut contents = contents.iter().map(|(_, bytes)| bytes.as_slice());
        let plan = Install::plan(contents.next().unwrap_or_default(), contents.next());
        let Some(plan) = plan.map_err(Setback::Entry)? else { return Ok(None) };
        let kept = self.gate.cache.join(format!("npm-{}-{}", env::consts::ARCH, plan.hash()));
        if !kept.exists() {
            tell(Progress::Installing);
            let scratch = Scratch::within(&self.gate.cache)?;
            judge(&self.run_npm(&plan, &scratch)?)?;
            // Another gate may have installed the same packages meanwhile.
            fs::rename(scratch.path("installed"), &kept)
                .or_else(|error| kept.exists().then_some(()).ok_or(error))?;
        }
        Ok(Some(kept.join("node_modules")))
    }

    fn run_npm(&self, plan: &Install, scratch: &Scratch) -> Result<Outcome> {
        let mut toolchains = Toolchains::default();
        if let Some(missing) = ["node", "npm"].into_iter().find(|name| !toolchains.add(name)) {
            return Err(GateError::MissingTool {
                wanted: missing.into(),
                found: "none on its PATH".into(),
            });
        }
        scratch.write(&format!("work/{MANIFEST}"), &plan.manifest)?;
        scratch.write("work/package-lock.json", &plan.lockfile)?;
        fs::create_dir(scratch.path("installed"))?;
        let mut job = Job::new(&["/bin/sh", "-c", SCRIPT], &toolchains, self.limits);
        job.limits.time = self.limits.time.max(Duration::from_secs(600));
        job.network = true;
        job.work = Some(scratch.share("work")?);
        job.mounts.push(Mount::writable(scratch.share("installed")?, "/installed"));
        job.set("npm_config_update_notifier", "false");
        job.set("npm_config_fetch_retry_mintimeout", "500");
        job.environment.extend(
            PROXY_VARIABLES.iter().filter_map(|&name| Some((name.into(), env::var(name).ok()?))),
        );
        let settings =
            settings()?.into_iter().map(|(name, value)| (format!("npm_config_{name}"), value));
        let trusted =
            env::var("NODE_EXTRA_CA_CERTS").map(|file| ("NODE_EXTRA_CA_CERTS".into(), file));
        for (name, value) in settings.chain(trusted) {
            if !name.ends_with("cafile") && !name.ends_with("CERTS") {
                job.set(&name, value);
            } else if Path::new(&value).is_file() {
                scratch.write(&format!("trusted/{name}"), fs::read(value)?)?;
                job.set(&name, format!("/trusted/{name}"));
            }
        }
        job.mounts
            .extend(scratch.share("trusted").ok().map(|dir| Mount::read_only(dir, "/trusted")));
        Ok(self.gate.sandbox.run(&job)?)
    }
}

/// The person's own settings, asked for from `/` so that no project's `.npmrc` has a say.
fn settings() -> Result<Vec<(String, String)>> {
    let mut command = Command::new("npm");
    command.args(["config", "get"]).args(SETTINGS).current_dir("/");
    let finished = Process::new(command, Duration::from_secs(120)).run()?;
    if !finished.succeeded() {
        return Err(GateError::Registry(format!(
            "`npm config get` {}: {}",
            finished.end,
            finished.stderr.text()
        )));
    }
    let text = finished.stdout.text();
    let set = text
        .lines()
        .filter_map(|line| line.split_once('='))
        .filter(|(_, value)| !["", "null", "undefined"].contains(value));
    Ok(set.map(|(name, value)| (name.replace('-', "_"), value.into())).collect())
}

/// Says whose fault a failed install is.
fn judge(Outcome { end, log, .. }: &Outcome) -> Result<(), Setback> {
    let code = log.lines().find_map(|line| {
        line.strip_prefix("npm error code ").or(line.strip_prefix("npm ERR! code "))
    });
    let said = || log.trim().lines().take(12).collect::<Vec<_>>().join("\n");
    let entrys = match (end, code) {
        (End::Exited(0), _) => return Ok(()),
        // With no code, npm itself broke on what it was given.
        (End::Exited(1), None) => log.contains("npm error") || log.contains("npm ERR!"),
        (End::Exited(_), Some(code)) => {
            code.starts_with("ERR_INVALID_ARG")
                || ENTRY_FAULTS.split(' ').any(|fault| fault == code)
        }
        (End::OutOfMemory | End::Flooded, _) => true,
        _ => false,
    };
    let why = format!("`npm ci` failed, and {end}:\n{}", said());
    Err(if entrys { Setback::Entry(why) } else { GateError::Registry(why).into() })
}
