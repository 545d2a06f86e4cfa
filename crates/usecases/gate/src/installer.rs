//! Makes what the cache lacks: installed packages, and the results of `setup`.

use std::path::{Path, PathBuf};

use hotpod_git::{Git, TreeEntry};
use hotpod_sandbox::{End, Network, Outcome, SandboxedCommand, Scratch, Toolchains};

use crate::error::{GateError, NotRun};
use crate::runner::Machine;
use crate::{Gate, Progress, cache};

const LOCKFILES_LIMIT_BYTES: u64 = 32 << 20;
const LINES_QUOTED: usize = 12;

/// Installs packages and runs `setup`, through the gate's cache.
pub(crate) struct Installer<'a> {
    pub gate: &'a Gate,
    pub git: &'a Git,
    pub machine: &'a Machine,
    pub tell: &'a mut dyn FnMut(Progress),
}

impl Installer<'_> {
    /// The content of each of these files, in order.
    pub fn read<'f>(
        &self,
        files: impl IntoIterator<Item = &'f TreeEntry>,
    ) -> Result<Vec<Vec<u8>>, NotRun> {
        let files: Vec<_> = files.into_iter().cloned().collect();
        let contents = self.git.contents(&files, LOCKFILES_LIMIT_BYTES)?;
        Ok(contents.into_iter().map(|(_, bytes)| bytes).collect())
    }

    pub fn read_one(&self, file: &TreeEntry) -> Result<Vec<u8>, NotRun> {
        Ok(self.read([file])?.pop().unwrap_or_default())
    }

    /// The cache's folder `name`. If it is missing, `make` fills `part` of a scratch folder for it.
    pub fn cached(
        &mut self,
        name: &str,
        part: &str,
        progress: Progress,
        make: impl FnOnce(&Scratch) -> Result<(), NotRun>,
    ) -> Result<PathBuf, NotRun> {
        let kept = self.gate.cache.join(name);
        if kept.exists() {
            return Ok(kept);
        }
        (self.tell)(progress);
        let _claim = cache::claim(&self.gate.cache, name)?;
        if !kept.exists() {
            let scratch = Scratch::within(&self.machine.folder)?;
            make(&scratch)?;
            scratch.settle(part, &kept)?;
        }
        Ok(kept)
    }
}

/// A job that runs our own `script` with the network, on the files in the scratch folder's `work`.
pub(crate) fn fetching_job<'a>(
    machine: &Machine,
    script: &str,
    toolchains: &'a Toolchains,
    scratch: &Scratch,
) -> Result<SandboxedCommand<'a>, NotRun> {
    std::fs::create_dir_all(scratch.path("work"))?;
    let mut job =
        SandboxedCommand::new(&["/bin/sh", "-c", script], toolchains, machine.patient_limits());
    job.work = Some(scratch.share("work")?);
    job.disk = machine.disk();
    job.connect(Network::Shared, scratch)?;
    Ok(job)
}

/// Says whose fault it is if a package manager failed. `blames_files` tells from its exit code and
/// its log whether no machine could have installed from these files.
pub(crate) fn blame(
    manager: &str,
    Outcome { end, log, .. }: &Outcome,
    blames_files: impl FnOnce(i32, &str) -> bool,
) -> Result<(), NotRun> {
    let is_entrys = match end {
        End::Exited(0) => return Ok(()),
        End::Exited(code) => blames_files(*code, log),
        End::OutOfMemory | End::OutOfDisk | End::Flooded => true,
        _ => false,
    };
    let said: Vec<_> = log.trim().lines().take(LINES_QUOTED).collect();
    let why = format!("{manager} failed, and {end}:\n{}", said.join("\n"));
    Err(if is_entrys { NotRun::Entry(why) } else { GateError::Registry(why).into() })
}

/// Whether an install holds a folder at `path`, with no link on the way: mounted, a link would show
/// a check the machine's own files.
pub(crate) fn has_folder(install: &Path, path: &Path) -> bool {
    path.ancestors().all(|up| install.join(up).symlink_metadata().is_ok_and(|found| found.is_dir()))
}
