//! The gate's cache, whose folders are whole or absent and are shared by gates that run at once.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hotpod_durable::if_present;
use hotpod_sandbox::{Scratch, remove_all};

/// How long a new folder is safe from removal. The gate that made it may not hold it yet.
const TIME_TO_HOLD: Duration = Duration::from_secs(60);

/// A lock that keeps [`drop_unused`] away from a folder, until it is dropped.
pub(crate) struct Held {
    pub path: PathBuf,
    _lock: File,
}

impl Held {
    /// Holds a folder and marks it as just used, if it is there.
    pub fn take(path: &Path) -> io::Result<Option<Self>> {
        let Some(lock) = if_present(File::open(path))? else { return Ok(None) };
        lock.lock_shared()?;
        lock.set_modified(SystemTime::now())?;
        Ok(path.exists().then(|| Self { path: path.into(), _lock: lock }))
    }
}

/// A folder for one run's files, on the cache's disk.
pub(crate) struct RunFolder {
    pub scratch: Scratch,
    _held: Option<Held>,
}

impl RunFolder {
    /// Makes a run's folder, and clears away what gates that were killed have left.
    pub fn new(cache: &Path) -> io::Result<Self> {
        let runs = cache.join("runs");
        hotpod_durable::create_dir(&runs)?;
        let scratch = Scratch::within(&runs)?;
        let folder = Self { _held: Held::take(&scratch.path(""))?, scratch };
        drop_unused(&runs, 0, TIME_TO_HOLD, &folder.scratch)?;
        Ok(folder)
    }
}

/// Waits until no other gate is making the cache's folder `name`, and keeps others from it meanwhile.
pub(crate) fn claim(cache: &Path, name: &str) -> io::Result<File> {
    let locks = cache.join("locks");
    fs::create_dir_all(&locks)?;
    let lock = File::create(locks.join(name))?;
    lock.lock()?;
    Ok(lock)
}

/// Removes what `parent` holds, but for the `kept` last used, what is held, and what was used
/// within `grace`. It is moved to `bin` first, so that no half of it is ever found.
pub(crate) fn drop_unused(
    parent: &Path,
    kept: usize,
    grace: Duration,
    bin: &Scratch,
) -> io::Result<()> {
    let mut folders: Vec<_> = fs::read_dir(parent)?
        .filter_map(|found| {
            let found = found.ok()?;
            Some((found.metadata().ok()?.modified().ok()?, found.path()))
        })
        .collect();
    folders.sort();
    for (used, folder) in folders.into_iter().rev().skip(kept) {
        let Ok(lock) = File::open(&folder) else { continue };
        let is_old = used.elapsed().is_ok_and(|age| age >= grace);
        if is_old && lock.try_lock().is_ok() && fs::rename(&folder, bin.path("dropped")).is_ok() {
            remove_all(&bin.path("dropped"))?;
        }
    }
    Ok(())
}
