//! Installs JavaScript packages from the registry that this machine's npm uses.
//!
//! pnpm and Yarn come from that registry too, in fixed versions. So every judge installs alike, and
//! needs only Node and npm.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_outbound::Url;
use hotpod_pods::packages::{
    Install, MANIFEST, Uninstallable, Workspace, is_package_folder, npm, pnpm, yarn,
};
use hotpod_primitives::Digest;
use hotpod_process::Process;
use hotpod_sandbox::{Mount, SandboxedCommand, Scratch, Toolchains};
use serde_json::json;

use super::{Inputs, Installed, NODE_MODULES, Packages, Wanted, root};
use crate::Progress;
use crate::error::{GateError, NotRun, Result};
use crate::installer::{Installer, blame, fetching_job, has_folder};
use crate::runner::Machine;

const LOCKFILES: [&str; 4] = [npm::LOCKFILES[0], npm::LOCKFILES[1], pnpm::LOCKFILE, yarn::LOCKFILE];
/// npm's settings that say how this machine reaches its registry. Its tokens stay behind.
const SETTINGS: [&str; 5] = ["registry", "proxy", "https-proxy", "noproxy", "cafile"];
const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org/";
/// npm's codes for files that no machine could install from. Any other is the machine's fault.
const ENTRY_FAULTS: &str = "E404 EBADENGINE EBADPLATFORM EEXIST EFBIG EINTEGRITY EINVALIDPACKAGENAME \
    EINVALIDTAGNAME EISDIR EJSONPARSE ELOCKVERIFY ELOOP EMISSINGTARGET ENAMETOOLONG ENOLOCK ENOSPC \
    ENOTDIR ENOVERSIONS EOVERRIDE ERESOLVE ETARGET EUNSUPPORTEDPROTOCOL EUSAGE TAR_BAD_ARCHIVE \
    EDUPLICATEWORKSPACE";
/// What pnpm and Yarn say when the network, the registry or Node is at fault.
const MACHINE_FAULTS: &str = "ECONN ENOTFOUND EAI_AGAIN ETIMEDOUT ENETUNREACH EHOSTUNREACH EPROTO \
    CERT_ _CERT certificate RequestError ERR_SOCKET ERR_PNPM_FETCH_401 ERR_PNPM_FETCH_403 \
    ERR_PNPM_FETCH_407 ERR_PNPM_FETCH_429 ERR_PNPM_FETCH_5 ERR_PNPM_BAD_TARBALL_SIZE YN0041 \
    Node.js";
/// Settings that keep pnpm from going online in a check. As variables, they would not reach a
/// script's own pnpm.
const PNPM_SETTINGS: &str = "manage-package-manager-versions=false\nverify-deps-before-run=false\n";
/// A script that runs after each install. Packages are read-only, so it makes links of two places
/// that tools write to.
const FINISH: &str = "mkdir -p node_modules && rm -rf /tmp/.[!.]* /tmp/* || exit 125
find . -name node_modules -type d -prune | while read -r folder; do
    ln -sT .. \"$folder/.vite-temp\"; ln -sT /tmp \"$folder/.cache\"
done; true";

/// A JavaScript package manager, and how to install with it.
struct Manager {
    name: &'static str,
    /// Its own package, unless it comes with Node.
    release: Option<&'static str>,
    script: &'static str,
    /// The variables that are set while it installs, and while a check runs it.
    variables: &'static [(&'static str, &'static str)],
}

const NPM: Manager = Manager {
    name: "npm",
    release: None,
    script: "npm ci --ignore-scripts --no-audit --no-fund --git=false --loglevel=error",
    variables: &[],
};
const PNPM: Manager = Manager {
    name: "pnpm",
    release: Some("pnpm@10.34.11"),
    script: "pnpm install --frozen-lockfile --ignore-scripts --ignore-pnpmfile \
        --package-import-method=copy --loglevel=error",
    variables: &[("npm_config_userconfig", "/tools/.pnpm/node_modules/.settings")],
};
/// Yarn 1. It would follow whatever a package's listing names, so npm fetches for it.
const YARN: Manager = Manager {
    name: "yarn",
    release: Some("yarn@1.22.22"),
    script: "mkdir /tmp/mirror && echo 'yarn-offline-mirror /tmp/mirror' > /tmp/.yarnrc \
        && (cd /tmp/mirror && xargs -r -d '\\n' -n 40 -P 4 npm pack --loglevel=error -- >/dev/null) < releases.txt \
        && yarn install --offline --pure-lockfile --ignore-scripts --ignore-engines --non-interactive --silent",
    variables: &[],
};
const BERRY: Manager = Manager {
    name: "berry",
    release: Some("@yarnpkg/cli-dist@4.19.0"),
    script: "yarn install --mode=skip-build > /tmp/log || { grep -v 'YN000[02]' /tmp/log; false; }",
    variables: &[("YARN_NODE_LINKER", "node-modules"), ("YARN_ENABLE_TELEMETRY", "0")],
};

pub(super) fn install(
    installer: &mut Installer,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    if let Some(manifest) = inputs.find(root(), MANIFEST) {
        let workspace = Workspace::read(&installer.read_one(manifest)?)?;
        let is_needed = workspace.needs_installing();
        let installed = install_in(installer, root(), workspace, wanted, inputs, packages);
        if is_needed { installed? } else { packages.do_without(installed)? }
    }
    for folder in inputs.projects(wanted, &LOCKFILES) {
        let Some(manifest) = inputs.find(folder, MANIFEST) else { continue };
        let installed = installer.read_one(manifest).and_then(|manifest| {
            install_in(installer, folder, Workspace::read(&manifest)?, wanted, inputs, packages)
        });
        packages.do_without(installed)?;
    }
    Ok(())
}

/// Installs for the project in `folder`.
fn install_in(
    installer: &mut Installer,
    folder: &Path,
    workspace: Workspace,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let Some((manager, plan)) = plan(installer, folder, workspace, wanted, inputs)? else {
        return Ok(());
    };
    let program = manager.release.map(|release| fetch_manager(installer, release)).transpose()?;
    let program = program
        .map(|host| Mount::read_only(host, format!("/tools/.{}/{NODE_MODULES}", manager.name)));
    let machine = installer.machine;
    // Optional packages are picked by the C library, which an image may have another of.
    let system = machine.identity(&Toolchains::default());
    let system = Digest::of_parts([&system, manager.release.unwrap_or_default()]);
    let name = format!("{}-{system:.16}-{}", manager.name, plan.hash());
    let kept = installer.cached(&name, "kept/work", Progress::Installing, |scratch| {
        run_manager(machine, manager, program.as_ref(), &plan, scratch)
    })?;
    for member in [""].into_iter().chain(plan.members()) {
        let own = Path::new(member).join(NODE_MODULES);
        let path = folder.join(&own);
        packages.folders.retain(|earlier| earlier.path != path);
        if has_folder(&kept, &own) {
            packages.folders.push(Installed { host: kept.join(own), path, is_pips: false });
        }
    }
    packages.managers.extend(program);
    packages.variables.extend(manager.variables);
    Ok(())
}

/// Which manager installs, and from which files. It is `None` for a project with no dependencies.
fn plan(
    installer: &Installer,
    folder: &Path,
    mut workspace: Workspace,
    wanted: &Wanted,
    inputs: &Inputs,
) -> Result<Option<(&'static Manager, Install)>, NotRun> {
    let known = if wanted.has_setup { &npm::LOCKFILES[..] } else { &LOCKFILES };
    let lockfile = known.iter().find_map(|name| inputs.find(folder, name));
    let manifests: BTreeMap<_, _> = inputs
        .below(folder)
        .filter_map(|(path, file)| Some((path.strip_suffix(MANIFEST)?.strip_suffix('/')?, file)))
        .filter(|(member, _)| is_package_folder(member) && !wanted.has_setup)
        .collect();
    let folders: Vec<_> = manifests.keys().copied().collect();

    if let Some(lockfile) = lockfile.filter(|file| file.path.ends_with(pnpm::LOCKFILE)) {
        let settings =
            installer.read(pnpm::SETTINGS.iter().filter_map(|name| inputs.find(folder, name)))?;
        let settings = String::from_utf8_lossy(&settings.join(&b'\n')).into_owned();
        let plan = pnpm::plan(&installer.read_one(lockfile)?, &folders, &settings)?;
        let is_needed = workspace.needs_installing() || plan.members().next().is_some();
        return Ok(is_needed.then_some((&PNPM, plan)));
    }
    let members = workspace.named_members(&folders);
    let contents =
        installer.read(members.iter().filter_map(|member| manifests.get(member).copied()))?;
    for (member, manifest) in members.iter().zip(contents) {
        workspace.add_member(member, &manifest)?;
    }
    if !workspace.needs_installing() {
        return Ok(None);
    }
    let lockfile = lockfile.ok_or(Uninstallable::NoLockfile)?;
    let content = installer.read_one(lockfile)?;
    Ok(Some(match lockfile.path.ends_with(yarn::LOCKFILE) {
        true if yarn::is_berry(&content) => (&BERRY, yarn::plan_berry(&workspace, &content)?),
        true => (&YARN, yarn::plan_classic(&workspace, &content)?),
        false => (&NPM, npm::plan(&workspace, &content)?),
    }))
}

/// The `node_modules` that holds a release of pnpm or Yarn.
fn fetch_manager(installer: &mut Installer, release: &str) -> Result<PathBuf, NotRun> {
    let machine = installer.machine;
    let name = format!("manager-{}", release.replace('/', "-"));
    installer.cached(&name, "kept/work/node_modules", Progress::Installing, |scratch| {
        let toolchains = machine.toolchains(&["node", "npm"])?;
        let script = format!(
            "npm install --prefix . --ignore-scripts --no-audit --no-fund --loglevel=error {release}"
        );
        let mut job = fetching_job(machine, &script, &toolchains, scratch)?;
        apply(&settings()?, &mut job, scratch)?;
        let outcome = machine.sandbox.run_keeping(&job, scratch)?;
        blame(&format!("Fetching {release}"), &outcome, |_, _| false)?;
        scratch.write("kept/work/node_modules/.settings", PNPM_SETTINGS)?;
        Ok(())
    })
}

fn run_manager(
    machine: &Machine,
    manager: &Manager,
    program: Option<&Mount>,
    plan: &Install,
    scratch: &Scratch,
) -> Result<(), NotRun> {
    let toolchains = machine.toolchains(&["node", "npm"])?;
    let settings = settings()?;
    for (path, content) in &plan.files {
        scratch.write(&format!("work/{path}"), content)?;
    }
    if manager.name == BERRY.name {
        scratch.write("work/.yarnrc.yml", berry_settings(&settings)?)?;
    }
    let script = format!("{} || exit\n{FINISH}", manager.script);
    let mut job = fetching_job(machine, &script, &toolchains, scratch)?;
    apply(&settings, &mut job, scratch)?;
    if let Some(certificates) = job.environment.get("npm_config_cafile").cloned() {
        job.set("YARN_HTTPS_CA_FILE_PATH", certificates);
    }
    for (name, value) in manager.variables {
        job.set(name, *value);
    }
    if let Some(program) = program {
        job.set("PATH", format!("{}/.bin", program.inside.display()));
        job.mounts.push(program.clone());
    }
    let outcome = machine.sandbox.run_keeping(&job, scratch)?;
    blame(manager.release.unwrap_or("`npm ci`"), &outcome, |code, log| {
        let mut lines = log.lines();
        let npms = lines.find_map(|line| {
            line.strip_prefix("npm error code ").or(line.strip_prefix("npm ERR! code "))
        });
        match (npms, code) {
            (Some(npms), _) => {
                npms.starts_with("ERR_INVALID_ARG")
                    || ENTRY_FAULTS.split_whitespace().any(|fault| fault == npms)
            }
            // With no code, npm itself broke on what it was given.
            (None, 1) if program.is_none() => log.contains("npm error") || log.contains("npm ERR!"),
            (None, 1) => !is_machines_fault(log),
            (None, _) => false,
        }
    })
}

fn is_machines_fault(log: &str) -> bool {
    let mut statuses = log.split("Response Code").skip(1);
    MACHINE_FAULTS.split_whitespace().any(|fault| log.contains(fault))
        || statuses.any(|rest| !rest.lines().next().unwrap_or_default().contains("404"))
}

/// Berry's settings, made from npm's, which it does not read. It may reach the registry's host and
/// no other.
fn berry_settings(settings: &BTreeMap<String, String>) -> Result<String> {
    let registry = settings.get("registry").map_or(PUBLIC_REGISTRY, String::as_str);
    let address = Url::parse(registry)
        .map_err(|why| GateError::Registry(format!("npm's registry: {why}")))?;
    let host = address.host_str().unwrap_or_default();
    let setting = |name: &str, variable: &str| {
        let variables = [variable.to_uppercase(), variable.into()];
        settings
            .get(name)
            .cloned()
            .or_else(|| variables.iter().find_map(|name| std::env::var(name).ok()))
    };
    let direct = setting("noproxy", "no_proxy").unwrap_or_default();
    let is_direct =
        direct.split(',').map(str::trim).any(|end| !end.is_empty() && host.ends_with(end));
    let proxy =
        |name, variable| setting(name, variable).filter(|proxy| !is_direct && !proxy.is_empty());
    let settings = json!({
        "npmRegistryServer": registry,
        "unsafeHttpWhitelist": [host],
        "enableNetwork": false,
        "networkSettings": {host: {"enableNetwork": true}},
        "httpProxy": proxy("proxy", "http_proxy"),
        "httpsProxy": proxy("https_proxy", "https_proxy"),
        "enableScripts": false,
        "enableImmutableInstalls": false,
        "enableColors": false,
    });
    let set = settings.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Ok(set.map(|(name, value)| format!("{name}: {value}\n")).collect())
}

fn apply(
    settings: &BTreeMap<String, String>,
    job: &mut SandboxedCommand,
    scratch: &Scratch,
) -> Result<()> {
    job.set("npm_config_update_notifier", "false");
    job.set("npm_config_fetch_retry_mintimeout", "500");
    for (name, value) in settings {
        match format!("npm_config_{name}") {
            name if name.ends_with("cafile") => job.trust(&name, value, scratch)?,
            name => job.set(&name, value),
        }
    }
    Ok(())
}

/// The person's own settings, asked for from `/` so that no project's `.npmrc` has a say.
fn settings() -> Result<BTreeMap<String, String>> {
    let mut command = Command::new("npm");
    command.args(["config", "get"]).args(SETTINGS).current_dir("/");
    let finished = match Process::new(command, Duration::from_secs(120)).run() {
        // With an image, the machine need not have npm.
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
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
