//! Installs Python's wheels into a virtual environment, from the index that this machine uses: with
//! uv for a `uv.lock`, and else with pip.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_git::TreeEntry;
use hotpod_pods::packages::pip::{self, Requirements};
use hotpod_pods::packages::{PYPROJECT, Project, uv};
use hotpod_primitives::{Digest, canonical};
use hotpod_process::Process;

use super::{Inputs, Installed, Packages, VENV, Wanted, root};
use crate::Progress;
use crate::error::NotRun;
use crate::installer::{Installer, blame, fetching_job};

/// The script that installs with uv. Its export drops the lockfile's addresses, and keeps its
/// hashes.
const UV_SCRIPT: &str = r#"
export UV_NO_CONFIG=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy
uv --version >/dev/null && uv venv --quiet --no-project --relocatable --python python3 .venv || exit 125
uv export --quiet --frozen --offline --no-build --no-emit-workspace --no-header --no-annotate --python .venv -o /tmp/wanted $(cat options) || exit 124
uv pip install --quiet --python .venv --require-hashes --no-deps --only-binary :all: -r /tmp/wanted || exit"#;
/// The script that installs with pip. The machine's own packages stay visible. Each installed
/// script finds its Python beside it, so that the environment works wherever it is mounted.
const PIP_SCRIPT: &str = r#"
export PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_INPUT=1
python3 -m venv --without-pip .venv && python3 -m pip --python .venv --version >/dev/null \
    || { echo "The checks need Python with pip 22.3 or later."; exit 125; }
install() { python3 -m pip --python .venv install --quiet --only-binary :all: "$@"; }
[ ! -s unhashed ] || install -r unhashed -c constraints || exit
[ ! -s hashed ] || install -r hashed --require-hashes --no-deps || exit
sed -i 's/^include-system-site-packages.*/include-system-site-packages = true/' .venv/pyvenv.cfg
find .venv/bin -type f -exec sed -i "1s|^#!/work/.venv/bin/python.*|#!/bin/sh\n'''exec' \"\${0%/*}/python\" \"\$0\" \"\$@\"\n' '''|" {} + || exit 125"#;
/// The script that ends an install. The project itself is not built, so it adds files that let
/// Python find the project's code and version.
const FINISH: &str =
    "for site in .venv/lib/*/site-packages; do cp -R site/. \"$site\" || exit 125; done";
const UV_INDEXES: [&str; 2] = ["UV_DEFAULT_INDEX", "UV_INDEX_URL"];
const PIP_INDEX: &str = "PIP_INDEX_URL";
/// What uv and pip say of files that no machine could install from.
const ENTRY_FAULTS: [&str; 11] = [
    "No solution found",
    "Hash mismatch",
    "--require-hashes",
    "Couldn't parse requirement",
    "No space left",
    "No matching distribution",
    "ResolutionImpossible",
    "DO NOT MATCH THE HASHES",
    "Invalid requirement",
    "Constraints cannot have extras",
    "cannot depend on packages which are not also hosted on PyPI",
];
/// What pip says when it could not ask the index. It then also says that no distribution matches.
const MACHINE_FAULTS: [&str; 3] = ["Retrying (", "Could not fetch URL", "HTTP error"];

/// One install: its script, and the files that the script reads.
struct Plan {
    manager: &'static str,
    script: &'static str,
    files: BTreeMap<String, Vec<u8>>,
}

pub(super) fn install(
    installer: &mut Installer,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let is_locked = inputs.find(root(), uv::LOCKFILE).is_some();
    let installed = install_in(installer, root(), wanted, inputs, packages);
    if is_locked {
        installed?
    } else {
        packages.do_without(installed)?
    }
    // Below a lockfile, a manifest is a member's.
    let mut signs = vec![uv::LOCKFILE];
    if !is_locked && inputs.projects(wanted, &signs).is_empty() {
        signs.extend([PYPROJECT, "requirements.txt"]);
    }
    for folder in inputs.projects(wanted, &signs) {
        let installed = install_in(installer, folder, wanted, inputs, packages);
        packages.do_without(installed)?;
    }
    Ok(())
}

/// Installs for the project in `folder`.
fn install_in(
    installer: &mut Installer,
    folder: &Path,
    wanted: &Wanted,
    inputs: &Inputs,
    packages: &mut Packages,
) -> Result<(), NotRun> {
    let plan = match (inputs.find(folder, PYPROJECT), inputs.find(folder, uv::LOCKFILE)) {
        (Some(manifest), Some(lockfile)) => {
            Some(plan_uv(installer, folder, manifest, lockfile, wanted)?)
        }
        (_, None) if !wanted.has_setup => plan_pip(installer, folder, inputs)?,
        _ => None,
    };
    if let Some(plan) = plan {
        let host = carry_out(installer, &plan)?;
        packages.folders.push(Installed {
            host,
            path: folder.join(VENV),
            is_pips: plan.manager == "pip",
        });
        packages.variables.push(("UV_NO_SYNC", "1"));
    }
    Ok(())
}

fn plan_uv(
    installer: &Installer,
    folder: &Path,
    manifest: &TreeEntry,
    lockfile: &TreeEntry,
    wanted: &Wanted,
) -> Result<Plan, NotRun> {
    let manifest = installer.read_one(manifest)?;
    let lockfile = installer.read_one(lockfile)?;
    let members = uv::members(&lockfile)?;
    let mut options = wanted.request.uv_options.clone();
    let is_worked_in = |member: &String| {
        wanted.request.folders.iter().any(|own| Path::new(own).starts_with(folder.join(member)))
    };
    if members.iter().any(is_worked_in) {
        options.insert("--all-packages".into());
    }
    if options.contains("--all-extras") {
        options.retain(|option| !option.starts_with("--extra="));
    }
    let mut files = site_files(&manifest, &members);
    files.insert("options".into(), lines(&options));
    files.insert(PYPROJECT.into(), manifest);
    files.insert(uv::LOCKFILE.into(), lockfile);
    Ok(Plan { manager: "uv", script: UV_SCRIPT, files })
}

fn plan_pip(installer: &Installer, folder: &Path, inputs: &Inputs) -> Result<Option<Plan>, NotRun> {
    let is_read = |path: &str| path == PYPROJECT || pip::may_list_requirements(path);
    let (paths, entries): (Vec<_>, Vec<_>) =
        inputs.below(folder).filter(|(path, _)| is_read(path)).unzip();
    let given: BTreeMap<_, _> =
        paths.into_iter().map(String::from).zip(installer.read(entries)?).collect();
    let requirements = Requirements::read(&given)?;
    if requirements.is_empty() {
        return Ok(None);
    }
    let mut files = site_files(given.get(PYPROJECT).map(Vec::as_slice).unwrap_or_default(), &[]);
    files.insert("hashed".into(), lines(&requirements.hashed));
    files.insert("unhashed".into(), lines(&requirements.unhashed));
    files.insert("constraints".into(), lines(&requirements.constraints));
    Ok(Some(Plan { manager: "pip", script: PIP_SCRIPT, files }))
}

fn lines(items: &BTreeSet<String>) -> Vec<u8> {
    items.iter().flat_map(|item| format!("{item}\n").into_bytes()).collect()
}

/// What stands in `site-packages` for the project, whose code lies beside the environment.
fn site_files(manifest: &[u8], members: &[String]) -> BTreeMap<String, Vec<u8>> {
    let folders = ["."].into_iter().chain(members.iter().map(String::as_str));
    let paths: String =
        folders.map(|own| format!("../../../../{own}/src\n../../../../{own}\n")).collect();
    let mut files = BTreeMap::from([("site/_project.pth".to_owned(), paths.into_bytes())]);
    if let Some(Project { name, version, version_module }) = Project::read(manifest) {
        let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        files.insert(format!("site/{name}-{version}.dist-info/METADATA"), metadata.into_bytes());
        if let Some(module) = version_module {
            let hook = format!(
                "import _version_module; _version_module.provide('{module}', '{version}')\n"
            );
            files.insert("site/_version_module.pth".into(), hook.into_bytes());
            files.insert(
                "site/_version_module.py".into(),
                include_bytes!("version_module.py").into(),
            );
        }
    }
    files
}

fn carry_out(
    installer: &mut Installer,
    Plan { manager, script, files }: &Plan,
) -> Result<PathBuf, NotRun> {
    let machine = installer.machine;
    let is_uv = *manager == "uv";
    let toolchains = machine.toolchains(if is_uv { &["python3", "uv"] } else { &["python3"] })?;
    let hashes: BTreeMap<_, _> =
        files.iter().map(|(path, bytes)| (path, Digest::of(bytes))).collect();
    let name = format!("{manager}-{}", canonical::digest(&(machine.identity(&toolchains), hashes)));
    installer.cached(&name, "kept/work/.venv", Progress::Installing, |scratch| {
        for (path, content) in files {
            scratch.write(&format!("work/{path}"), content)?;
        }
        let mut job = fetching_job(machine, &format!("{script}\n{FINISH}"), &toolchains, scratch)?;
        if is_uv {
            let set = UV_INDEXES
                .iter()
                .filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)));
            job.environment.extend(set);
        } else if let Some(index) = pip_index() {
            job.set(PIP_INDEX, index);
        }
        blame(manager, &machine.sandbox.run_keeping(&job, scratch)?, |code, log| {
            let says = |faults: &[&str]| faults.iter().any(|fault| log.contains(fault));
            code == 124 || (code != 125 && says(&ENTRY_FAULTS) && !says(&MACHINE_FAULTS))
        })
    })
}

/// The index that the person's pip is set to, if it is not PyPI.
fn pip_index() -> Option<String> {
    std::env::var(PIP_INDEX).ok().or_else(|| {
        let mut ask = Command::new("python3");
        ask.args(["-m", "pip", "config", "list"]).current_dir("/");
        let listed = Process::new(ask, Duration::from_secs(60)).run().ok()?.stdout.text();
        let (_, index) = listed.lines().rev().find_map(|line| line.split_once(".index-url="))?;
        Some(index.trim_matches('\'').into())
    })
}
