//! One command's hold on a benchmark: its lock, its work folder, and its way to run things side by side.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use hotpod_agents::{Event, Stop};
use hotpod_checks::LayerCache;
use hotpod_primitives::Digest;
use hotpod_sandbox::{Scratch, remove_all};
use parking_lot::Mutex;

use crate::error::{At, BenchmarkError, Result};
use crate::store::Store;

/// How many results of `--setup` and of first builds are kept.
const KEPT_LAYERS: usize = 60;

/// What a command tells as it goes. A job is one commit, attempt or pick.
pub enum Progress<'a> {
    /// A stage begins, which ends once `steps` of its jobs have counted.
    Stage {
        name: &'a str,
        steps: usize,
    },
    Step {
        job: &'a str,
        step: &'a str,
    },
    Event {
        job: &'a str,
        event: &'a Event,
    },
    Ended {
        job: &'a str,
        result: &'a str,
        counts: bool,
    },
    Warning(&'a str),
}

/// One command's exclusive use of a benchmark.
pub struct Session<'a> {
    pub(crate) store: &'a Store,
    pub(crate) layers: LayerCache,
    pub(crate) stop: Arc<AtomicBool>,
    pub(crate) tell: &'a (dyn Fn(Progress) + Sync),
    work: PathBuf,
    _lock: File,
}

impl<'a> Session<'a> {
    /// Locks the benchmark, and makes a work folder. `cache` is a folder on disk for work and for
    /// what is kept of it. Setting `stop` ends every run.
    pub fn begin(
        store: &'a Store,
        cache: &Path,
        stop: Arc<AtomicBool>,
        tell: &'a (dyn Fn(Progress) + Sync),
    ) -> Result<Self> {
        let lock = store.lock()?;
        let name = format!("{:.16}", Digest::of(store.path("").as_os_str().as_bytes()).to_string());
        let work = cache.join("benchmark-work").join(name);
        // Under the lock, whatever is there was left by a command that was killed.
        remove_all(&work).and_then(|()| hotpod_durable::create_dir(&work)).at(&work)?;
        let layers = LayerCache::new(cache.join("benchmark-layers"), KEPT_LAYERS);
        Ok(Self { store, layers, stop, tell, work: work.canonicalize().at(&work)?, _lock: lock })
    }

    pub(crate) fn scratch(&self) -> Result<Scratch> {
        Scratch::within(&self.work).at(&self.work)
    }

    /// The folders that hold tasks, attempts and later code, which no sandbox may show.
    pub(crate) fn secret_folders(&self) -> Vec<PathBuf> {
        vec![self.store.git_folder().into(), self.work.clone()]
    }

    pub(crate) fn agents_stop(&self) -> Stop {
        self.stop.clone().into()
    }

    pub(crate) fn require_going(&self) -> Result<()> {
        if self.stop.load(Ordering::SeqCst) { Err(BenchmarkError::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        let started = Instant::now();
        while started.elapsed() < time {
            self.require_going()?;
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }

    /// Does `work` for each item in order, `jobs` at a time. After an error, no more are started.
    pub(crate) fn side_by_side<T: Send>(
        &self,
        jobs: usize,
        items: Vec<T>,
        work: impl Fn(T) -> Result<()> + Sync,
    ) -> Result<()> {
        let workers = jobs.min(items.len());
        let waiting = Mutex::new(items.into_iter());
        let next = || waiting.lock().next();
        let worker = || {
            while let Some(item) = next() {
                if let Err(error) = self.require_going().and_then(|()| work(item)) {
                    *waiting.lock() = Vec::new().into_iter();
                    return Err(error);
                }
            }
            Ok(())
        };
        let ended = hotpod_process::together((0..workers).map(|_| &worker));
        self.require_going().and(ended).map(drop)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let _ = remove_all(&self.work);
    }
}
