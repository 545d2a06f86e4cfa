//! Runs a check's `setup` once on the base, and lets each entry start from what it made.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hotpod_gateway::{Gateway, HostNetwork};
use hotpod_git::{Kind, TreeEntry};
use hotpod_outbound::SystemResolver;
use hotpod_primitives::Digest;
use hotpod_sandbox::{End, SandboxedCommand};

use crate::Progress;
use crate::error::{GateError, NotRun};
use crate::installer::Installer;

/// The time that unchanged files get: older than any cache, and recent enough for a zip file.
const BASE_FILES_TIME: Duration = Duration::from_secs(1_000_000_000);

/// What `job` leaves in `/work` and `/tmp` when it starts from `files`, apart from those.
pub(crate) fn warm(
    installer: &mut Installer,
    tree: &str,
    files: &[TreeEntry],
    mut job: SandboxedCommand,
) -> Result<PathBuf, NotRun> {
    let machine = installer.machine;
    let git = installer.git;
    let policy = &installer.gate.policy;
    let hash =
        Digest::of([tree, &machine.identity(job.toolchains), &job.command.join(" ")].join("\0"));
    installer.cached(&format!("setup-{hash}"), "kept", Progress::SettingUp, |scratch| {
        git.write_entries(files, &scratch.path("work"), machine.tree_bytes())?;
        age_unchanged(&scratch.share("work")?, files, files)?;
        let gateway = Gateway::start_with(policy, HostNetwork::direct(SystemResolver), vec![])?;
        job.limits = machine.patient_limits();
        // On disk, what is mounted in `/work` could not be told from what `setup` made.
        job.disk = None;
        job.work = Some(scratch.path("work"));
        gateway.connect(&mut job)?;
        let outcome = machine.sandbox.run_keeping(&job, scratch)?;
        if outcome.end != End::Exited(0) {
            return Err(
                GateError::Setup(format!("{}.\n{}", outcome.end, outcome.log.trim_end())).into()
            );
        }
        Ok(remove(&scratch.path("kept/work"), files)?)
    })
}

/// Backdates the files that an entry did not change. Build tools go by time: what an entry changed
/// must be newer than the cache, and the rest older.
pub(crate) fn age_unchanged(
    work: &Path,
    files: &[TreeEntry],
    base: &[TreeEntry],
) -> io::Result<()> {
    let base: HashMap<_, _> = base.iter().map(|file| (&file.path, file)).collect();
    let same = files.iter().filter(|file| base.get(&file.path) == Some(file));
    same.filter(|file| matches!(file.kind, Kind::File | Kind::Executable)).try_for_each(|file| {
        File::open(work.join(&file.path))?.set_modified(SystemTime::UNIX_EPOCH + BASE_FILES_TIME)
    })
}

/// Whether `setup` made this path, or something other than a folder above it. An entry cannot replace that.
pub(crate) fn made(warm: &Path, path: &Path) -> bool {
    let work = warm.join("work");
    is_blocked(&work, path) || work.join(path).symlink_metadata().is_ok()
}

fn is_blocked(work: &Path, path: &Path) -> bool {
    path.ancestors()
        .skip(1)
        .any(|up| work.join(up).symlink_metadata().is_ok_and(|found| !found.is_dir()))
}

/// Removes `files` and the folders that held nothing else. It never follows a link that `setup` made.
fn remove(work: &Path, files: &[TreeEntry]) -> io::Result<()> {
    for file in files.iter().filter(|file| !is_blocked(work, &file.path)) {
        let path = work.join(&file.path);
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => fs::remove_dir_all(&path)?,
            Ok(_) => fs::remove_file(&path)?,
            Err(_) => {}
        }
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != work);
        let _ = folders.try_for_each(fs::remove_dir);
    }
    Ok(())
}
