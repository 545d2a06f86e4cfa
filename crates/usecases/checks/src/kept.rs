//! What a run wrote, kept as a layer for later runs, and the cache of such layers.

use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hotpod_environments::caches::{self, CacheKind};
use hotpod_environments::ignored::{self, Found, Kind};
use hotpod_primitives::Digest;
use hotpod_sandbox::layers::{is_whiteout, make_thin};
use hotpod_sandbox::{Fallback, Scratch, View, open_up, remove_all};

use crate::{Result, Snapshot};

/// The file that marks a layer as made with hidden tests in sight.
const CHECKS_ONLY: &str = "checks-only";
const FORGOTTEN_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

/// What one run wrote in the project, in its home and in its tools' folders.
#[derive(Clone)]
pub struct Layer {
    dir: PathBuf,
    /// Keeps a [`LayerCache`] from deleting it.
    _in_use: Option<Arc<File>>,
}

impl Layer {
    /// The layer that is, or is to be, in this folder.
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), _in_use: None }
    }

    /// Its folder, in which its maker may keep files of its own.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn is_for_agents(&self) -> bool {
        !self.dir.join(CHECKS_ONLY).exists()
    }

    pub(crate) fn withhold_from_agents(&self) -> io::Result<()> {
        fs::write(self.dir.join(CHECKS_ONLY), "")
    }

    /// Its changes to one folder of the machine.
    pub(crate) fn part(&self, folder: &Path) -> PathBuf {
        self.dir.join(format!("{:.16}", Digest::of(folder.as_os_str().as_bytes()).to_string()))
    }

    /// Directs what a job writes in `view` into this layer.
    pub(crate) fn receive(&self, view: &mut View) -> io::Result<()> {
        for layered in &mut view.layered {
            let part = self.part(&layered.inside);
            fs::create_dir_all(&part)?;
            layered.changes = Some(part);
        }
        Ok(())
    }

    /// After the job, leaves only what it changed.
    pub(crate) fn settle(&self, view: &View) -> io::Result<()> {
        for layered in &view.layered {
            let part = self.part(&layered.inside);
            open_up(&part)?;
            if layered.without_overlay == Fallback::Copy {
                make_thin(&part, &layered.layers)?;
            }
            if layered.inside.ends_with(".git") {
                remove_all(&part)?;
            }
            remove_all(&part.join(".git"))?;
            // This fails unless the part is empty.
            let _ = fs::remove_dir(&part);
        }
        // The sandbox made these in the home, and makes them again.
        let home = self.part(&view.home);
        let links =
            view.installed.links().filter_map(|(link, _)| link.strip_prefix(&view.home).ok());
        links.into_iter().try_for_each(|link| remove_all(&home.join(link)))
    }

    /// Drops what tests left behind, and keeps what was downloaded or built. Dependency folders that
    /// were there before count as downloads only if `has_installed`.
    pub(crate) fn keep_only_caches(
        &self,
        snapshot: &Snapshot,
        view: &View,
        has_installed: bool,
    ) -> io::Result<()> {
        let root = snapshot.repo.dir();
        let is_cache = |path: &Path, whole: &Path| {
            let is_new_environment = whole.join("pyvenv.cfg").exists();
            let found = if whole.is_dir() {
                Found::Folder { is_virtual_environment: is_new_environment }
            } else {
                Found::File("")
            };
            let is_installed = ignored::kind(path, found) == Kind::Dependencies
                && (has_installed || is_new_environment || !whole.is_dir());
            // Cargo knows when its output is out of date. A `dist` would pass for an entry's own.
            let is_cargos = whole.join(".fingerprint").is_dir();
            !snapshot.copy.paths.contains(path) && (is_installed || is_cargos)
        };
        prune(&self.part(root), Path::new(""), &is_cache)?;
        for (folder, holds) in &snapshot.programs.folders {
            if *holds == CacheKind::Tools && !has_installed {
                remove_all(&self.part(folder))?;
            }
        }
        if view.home == root {
            return Ok(());
        }
        let places = caches::places(&view.variables, &view.home);
        let is_place =
            |path: &Path, _: &Path| places.iter().any(|(place, _)| *place == view.home.join(path));
        prune(&self.part(&view.home), Path::new(""), &is_place)
    }
}

/// Removes all below `folder` of a layer but what `is_kept`, which gets its path in the layer and on disk.
fn prune(layer: &Path, folder: &Path, is_kept: &dyn Fn(&Path, &Path) -> bool) -> io::Result<()> {
    let Some(children) = hotpod_durable::if_present(layer.join(folder).read_dir())? else {
        return Ok(());
    };
    for child in children {
        let child = child?;
        let path = folder.join(child.file_name());
        let found = child.metadata()?;
        if !is_whiteout(&found) && is_kept(&path, &child.path()) {
            continue;
        }
        if found.is_dir() && !hotpod_sandbox::layers::is_opaque(&child.path()) {
            prune(layer, &path, is_kept)?;
            // This fails if something in it is kept.
            let _ = fs::remove_dir(child.path());
        } else {
            remove_all(&child.path())?;
        }
    }
    Ok(())
}

/// A cache of layers by key, on disk. Those that were used longest ago are deleted.
#[derive(Clone)]
pub struct LayerCache {
    dir: PathBuf,
    most: usize,
}

impl LayerCache {
    pub fn new(dir: PathBuf, most: usize) -> Self {
        Self { dir, most }
    }

    pub fn get(&self, key: &str) -> Result<Option<Layer>> {
        let dir = self.place(key);
        let Some(folder) = hotpod_durable::if_present(File::open(&dir))? else { return Ok(None) };
        folder.lock_shared()?;
        folder.set_modified(SystemTime::now())?;
        Ok(dir.exists().then(|| Layer { dir, _in_use: Some(Arc::new(folder)) }))
    }

    /// The layer under `key`. If there is none, `make` fills an empty one.
    pub fn get_or_make(&self, key: &str, make: impl FnOnce(&Layer) -> Result<()>) -> Result<Layer> {
        if let Some(layer) = self.get(key)? {
            return Ok(layer);
        }
        hotpod_durable::create_dir(&self.dir)?;
        let scratch = Scratch::within(&self.dir)?;
        let being_made = File::open(scratch.path(""))?;
        being_made.lock_shared()?;
        let new = Layer::at(scratch.path("layer"));
        fs::create_dir(new.dir())?;
        make(&new)?;
        // Another process may have made it meanwhile, and then that one counts.
        let moved = fs::rename(new.dir(), self.place(key));
        let layer =
            self.get(key)?.ok_or_else(|| moved.err().unwrap_or(io::ErrorKind::NotFound.into()))?;
        drop(scratch);
        self.delete_old();
        Ok(layer)
    }

    /// The folder for a key. Layers are not synced to the disk, so one that is older than the
    /// machine's last start may be damaged.
    fn place(&self, key: &str) -> PathBuf {
        let key = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default() + key;
        self.dir.join(format!("{:.32}", Digest::of(key).to_string()))
    }

    fn delete_old(&self) {
        let children = self.dir.read_dir().into_iter().flatten().flatten();
        let aged = children.filter_map(|child| {
            let age = child.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
            Some((age, child.path()))
        });
        let mut aged: Vec<_> = aged.collect();
        aged.sort();
        for (place, (age, dir)) in aged.into_iter().enumerate() {
            let Ok(folder) = File::open(&dir) else { continue };
            if (place >= self.most || age > FORGOTTEN_AFTER) && folder.try_lock().is_ok() {
                // Under its own name, what a crash left of it would pass for a whole layer.
                let doomed = dir.with_extension("deleted");
                let _ = fs::rename(&dir, &doomed).and_then(|()| remove_all(&doomed));
            }
        }
    }
}
