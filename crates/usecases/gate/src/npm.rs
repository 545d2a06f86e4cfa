//! Installs npm's packages from the registry that this machine uses.

use std::env;
use std::process::Command;
use std::time::Duration;

use hotpod_pods::npm::{Install, MANIFEST};
use hotpod_process::Process;
use hotpod_sandbox::{End, Job, Network, Outcome};

use crate::Progress;
use crate::error::{GateError, Result, Setback};
use crate::packages::{Installed, Installer};

const SCRIPT: &str = "npm ci --ignore-scripts --no-audit --no-fund --git=false --loglevel=error \
    || exit; mkdir -p node_modules && rm -rf /tmp/.npm || exit 125";
/// npm's settings that say how this machine reaches its registry. Its tokens stay behind.
const SETTINGS: [&str; 5] = ["registry", "proxy", "https-proxy", "noproxy", "cafile"];
/// npm's codes for files that no machine could install from. Any other is the machine's fault.
const ENTRY_FAULTS: &str = "E404 EBADENGINE EBADPLATFORM EEXIST EFBIG EINTEGRITY EINVALIDPACKAGENAME \
    EINVALIDTAGNAME EISDIR EJSONPARSE ELOCKVERIFY ELOOP EMISSINGTARGET ENAMETOOLONG ENOLOCK ENOSPC \
    ENOTDIR ENOVERSIONS EOVERRIDE ERESOLVE ETARGET EUNSUPPORTEDPROTOCOL EUSAGE TAR_BAD_ARCHIVE";

pub(crate) fn install(
    installer: &mut Installer,
    manifest: &[u8],
    lockfile: Option<&[u8]>,
) -> Installed {
    let Some(plan) = Install::plan(manifest, lockfile).map_err(Setback::Entry)? else {
        return Ok(None);
    };
    let machine = installer.machine;
    // npm picks optional packages by the C library, which an image may have another of.
    let system = hotpod_primitives::Digest::of(machine.identity(&Default::default()));
    let name = format!("npm-{}-{system:.16}-{}", env::consts::ARCH, plan.hash());
    let kept = installer.cached(&name, "kept/work", Progress::Installing, |scratch| {
        let toolchains = machine.toolchains(&["node", "npm"])?;
        scratch.write(&format!("work/{MANIFEST}"), &plan.manifest)?;
        scratch.write("work/package-lock.json", &plan.lockfile)?;
        let mut job = Job::new(&["/bin/sh", "-c", SCRIPT], &toolchains, machine.patient_limits());
        job.work = Some(scratch.share("work")?);
        job.connect(Network::Shared, scratch)?;
        job.set("npm_config_update_notifier", "false");
        job.set("npm_config_fetch_retry_mintimeout", "500");
        for (name, value) in settings()? {
            match format!("npm_config_{name}") {
                name if name.ends_with("cafile") => job.trust(&name, &value, scratch)?,
                name => job.set(&name, value),
            }
        }
        judge(&machine.sandbox.run_keeping(&job, scratch)?)
    })?;
    Ok(Some(kept.join("node_modules")))
}

/// The person's own settings, asked for from `/` so that no project's `.npmrc` has a say.
fn settings() -> Result<Vec<(String, String)>> {
    let mut command = Command::new("npm");
    command.args(["config", "get"]).args(SETTINGS).current_dir("/");
    let finished = match Process::new(command, Duration::from_secs(120)).run() {
        // With an image, the machine need not have npm.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
        finished => finished?,
    };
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
