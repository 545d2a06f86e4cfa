//! The packages and programs that one sandbox gets.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hotpod_git::TreeEntry;
use hotpod_pods::POD_DIR;
use hotpod_pods::packages::Request;
use hotpod_sandbox::{Mount, SandboxedCommand, Toolchains, inside};

use crate::packages::{Installed, NODE_MODULES, Packages, VENV};
use crate::{browsers, setup};

/// Where a check finds the base's packages.
const TOOLS: &str = "/tools";

/// The programs, mounts and variables of one check's sandbox.
#[derive(Default)]
pub(crate) struct SandboxSetup {
    pub toolchains: Toolchains,
    pub mounts: Vec<Mount>,
    /// The folders of the packages' programs, as `PATH` lists them.
    programs: Vec<Mount>,
    variables: Vec<(&'static str, &'static str)>,
    pub has_node_packages: bool,
    pub has_python_packages: bool,
    /// Why some packages are missing.
    pub left_out: Vec<String>,
    /// What `setup` made.
    pub warm: Option<PathBuf>,
}

impl SandboxSetup {
    /// Gathers the base's packages and the entry's own. `pod` is the folder with the base's
    /// `.launchpad`.
    pub fn new(
        pod: &Path,
        [base, own]: &[Vec<Rc<Packages>>; 2],
        request: &Request,
    ) -> std::io::Result<Self> {
        let work = Path::new(inside::WORK);
        let mut sandbox_setup = Self::default();
        sandbox_setup.mounts.push(Mount::read_only(pod, work.join(POD_DIR)));
        for packages in own {
            for folder in &packages.folders {
                // A test runner loads the entry into its own process, so it needs the entry's packages.
                let leads = folder.is_pips && request.runs_python_tests;
                sandbox_setup.add(folder, work.join(&folder.path), leads.then_some(request));
            }
            sandbox_setup.mounts.extend(packages.mounts.iter().cloned());
            sandbox_setup.left_out.extend(packages.left_out.iter().cloned());
        }
        for folder in base.iter().flat_map(|packages| &packages.folders) {
            let mut inside = Path::new(TOOLS).join(&folder.path);
            if inside.ends_with(VENV) {
                inside.set_file_name("venv");
            }
            // Node looks here before it looks among the entry's packages.
            let link = pod.join(NODE_MODULES);
            if folder.path == Path::new(NODE_MODULES) && link.symlink_metadata().is_err() {
                symlink(&inside, link)?;
            }
            sandbox_setup.add(folder, inside, Some(request));
        }
        sandbox_setup.programs.sort_by_key(|programs| {
            (
                programs.inside.starts_with(TOOLS),
                std::cmp::Reverse(programs.inside.components().count()),
            )
        });
        for packages in base.iter().chain(own) {
            for manager in &packages.managers {
                if !sandbox_setup.mounts.iter().any(|mount| mount.inside == manager.inside) {
                    sandbox_setup.programs.push(programs_of(manager));
                    sandbox_setup.mounts.push(manager.clone());
                }
            }
            sandbox_setup.variables.extend(&packages.variables);
        }
        Ok(sandbox_setup)
    }

    /// Mounts installed packages. With a `request` that works in their folder, their programs go on `PATH`.
    fn add(&mut self, installed: &Installed, inside: PathBuf, request: Option<&Request>) {
        let mount = Mount::read_only(&installed.host, inside);
        let project = installed.path.parent().unwrap_or(&installed.path);
        let works_there = |request: &Request| {
            let mut folders = request.folders.iter().map(String::as_str).chain([""]);
            folders.any(|folder| Path::new(folder).starts_with(project))
        };
        if request.is_some_and(works_there) {
            self.programs.push(programs_of(&mount));
        }
        self.has_node_packages |= installed.path.ends_with(NODE_MODULES);
        self.has_python_packages |= installed.path.ends_with(VENV);
        self.mounts.push(mount);
    }

    /// The folders that hold the packages' programs, on this machine.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        self.programs.iter().map(|folder| folder.host.clone()).collect()
    }

    /// The base's `node_modules`, on this machine.
    pub fn base_node_modules(&self) -> Option<&Path> {
        let inside = Path::new(TOOLS).join(NODE_MODULES);
        self.mounts.iter().find(|mount| mount.inside == inside).map(|mount| mount.host.as_path())
    }

    /// Drops the files in whose place something else lies.
    pub fn drop_hidden(&self, files: &mut Vec<TreeEntry>) {
        let mounts = self.mounts.iter();
        let mounted: Vec<_> =
            mounts.filter_map(|mount| mount.inside.strip_prefix(inside::WORK).ok()).collect();
        files.retain(|file| {
            !mounted.iter().any(|folder| file.path.starts_with(folder))
                && !self.warm.as_ref().is_some_and(|warm| setup::made(warm, &file.path))
        });
    }

    pub fn dress(&self, job: &mut SandboxedCommand) {
        job.mounts = self.mounts.clone();
        job.warm = self.warm.clone();
        let folders: Vec<_> =
            self.programs.iter().map(|folder| folder.inside.to_string_lossy()).collect();
        if !folders.is_empty() {
            job.set("PATH", folders.join(":"));
        }
        job.set("CARGO_HOME", "/tmp/.cargo");
        job.set("npm_config_update_notifier", "false");
        for (name, value) in &self.variables {
            job.set(name, *value);
        }
        if job.mounts.iter().any(|mount| mount.inside == Path::new(browsers::FOLDER)) {
            job.set("PLAYWRIGHT_BROWSERS_PATH", browsers::FOLDER);
        }
    }
}

fn programs_of(packages: &Mount) -> Mount {
    let name = if packages.inside.ends_with(NODE_MODULES) { ".bin" } else { "bin" };
    Mount::read_only(packages.host.join(name), packages.inside.join(name))
}
