//! Installs a tree's dependencies, with the network but none of its code, and keeps them by hash.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hotpod_git::{Entry, Git};
use hotpod_pods::{lockfile, npm as npm_files};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;

use crate::error::Setback;
use crate::runner::Machine;
use crate::{Gate, Progress, cargo, npm, tree, uv};

const LOCKFILE_LIMIT_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Manager {
    Npm,
    Cargo,
    Uv,
}

/// An install's folder, if there was anything to install.
pub(crate) type Installed = Result<Option<PathBuf>, Setback>;

pub(crate) struct Installer<'a> {
    pub gate: &'a Gate,
    pub machine: &'a Machine,
    pub tell: &'a mut dyn FnMut(Progress),
}

/// By the ids of their files, so that a failed install is not tried for each check.
#[derive(Default)]
pub(crate) struct Packages(BTreeMap<(Manager, Vec<ObjectId>), Result<Option<PathBuf>, String>>);

impl Manager {
    fn inputs(self, files: &[Entry]) -> Option<Vec<Entry>> {
        let find = |name: &str| tree::find(files, name).cloned();
        Some(match self {
            Self::Npm => [find(npm_files::MANIFEST)?]
                .into_iter()
                .chain(npm_files::LOCKFILES.iter().find_map(|name| find(name)))
                .collect(),
            Self::Cargo => vec![find(lockfile::CARGO)?],
            Self::Uv => vec![find(lockfile::PYPROJECT)?, find(lockfile::UV)?],
        })
    }
}

impl Packages {
    pub fn install(
        &mut self,
        installer: &mut Installer,
        git: &Git,
        manager: Manager,
        whose: &str,
        files: &[Entry],
    ) -> Installed {
        let Some(inputs) = manager.inputs(files) else { return Ok(None) };
        let key = (manager, inputs.iter().map(|file| file.id).collect());
        let installed = match self.0.get(&key) {
            Some(known) => known.clone(),
            None => match installer.provide(git, manager, &inputs) {
                Ok(dir) => Ok(dir),
                Err(Setback::Entry(why)) => Err(why),
                Err(machine) => return Err(machine),
            },
        };
        self.0.insert(key, installed.clone());
        installed.map_err(|why| {
            Setback::Entry(format!("{whose}'s dependencies were not installed: {why}"))
        })
    }
}

impl Installer<'_> {
    fn provide(&mut self, git: &Git, manager: Manager, inputs: &[Entry]) -> Installed {
        let contents = git.contents(inputs, LOCKFILE_LIMIT_BYTES)?;
        let mut contents = contents.iter().map(|(_, bytes)| bytes.as_slice());
        let (first, second) = (contents.next().unwrap_or_default(), contents.next());
        match manager {
            Manager::Npm => npm::install(self, first, second),
            Manager::Cargo => cargo::install(self, first),
            Manager::Uv => uv::install(self, first, second.unwrap_or_default()),
        }
    }

    /// The cache's folder `name`. If it is missing, `make` fills `part` of a scratch folder for it.
    pub fn cached(
        &mut self,
        name: &str,
        part: &str,
        progress: Progress,
        make: impl FnOnce(&Scratch) -> Result<(), Setback>,
    ) -> Result<PathBuf, Setback> {
        let kept = self.gate.cache.join(name);
        if !kept.exists() {
            (self.tell)(progress);
            let scratch = Scratch::within(&self.gate.cache)?;
            make(&scratch)?;
            scratch.settle(part, &kept)?;
        }
        Ok(kept)
    }
}
