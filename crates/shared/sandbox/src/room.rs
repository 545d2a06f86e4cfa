//! A job's disk space: its `/tmp`, its home and its layered folders, and the watch on their size.

use std::cell::Cell;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::layers::{LAYERS_VARIABLE, Overlay};
use crate::{Disk, Mount, SandboxedCommand, Scratch, inside};

/// The most disk space that is held back, so that a job is stopped before it has filled the disk
/// for everything else.
const MOST_RESERVED_BYTES: u64 = 256 << 20;
const ASK_EVERY: Duration = Duration::from_millis(50);
const COUNT_EVERY: Duration = Duration::from_secs(1);

/// The folders on disk that one job writes to.
pub(crate) struct JobDisk {
    pub mounts: Vec<Mount>,
    /// The file that lists the overlays to mount first, if there are any.
    pub overlays: Option<PathBuf>,
    written: Vec<PathBuf>,
    disk: Disk,
    free_at_start: u64,
    next_look: Cell<Instant>,
    _folders: Vec<Scratch>,
}

/// Why a job has run out of disk space.
#[derive(Clone, Copy)]
pub(crate) enum Shortage {
    /// The job wrote more than its cap.
    Cap,
    /// The machine has no more room.
    Machine,
}

impl JobDisk {
    pub fn make(job: &SandboxedCommand, disk: &Disk) -> io::Result<Self> {
        let own = Scratch::within(&disk.folder)?;
        let folder = |name: &str| {
            let path = own.path(name);
            fs::create_dir(&path)?;
            if !job.persons_own {
                crate::hand_over(&path)?;
            }
            io::Result::Ok(path)
        };
        let mut mounts = vec![Mount::writable(folder("tmp")?, inside::TEMP)];
        if job.home() != Path::new(inside::TEMP) {
            mounts.push(Mount::writable(folder("home")?, job.home()));
        }
        if job.view.is_none() {
            mounts.push(Mount::writable(folder("work")?, inside::WORK));
        }
        let mut written: Vec<_> = mounts.iter().map(|mount| mount.host.clone()).collect();

        let may_mount = std::env::var(LAYERS_VARIABLE).as_deref() != Ok("copy");
        let mut folders = Vec::new();
        let mut overlays = Vec::new();
        for (place, layered) in job.layered_folders().enumerate() {
            let changes = match &layered.changes {
                Some(kept) => kept.clone(),
                None => folder(&format!("changes-{place}"))?,
            };
            let beside = Scratch::within(changes.parent().unwrap_or(&changes))?;
            let mount_point = folder(&format!("merged-{place}"))?;
            mounts.push(Mount::writable(&mount_point, &layered.inside));
            written.push(changes.clone());
            overlays.push(Overlay {
                layers: layered.layers.clone(),
                kernel_folder: beside.path(""),
                fallback: layered.without_overlay,
                changes,
                mount_point,
                may_mount,
            });
            folders.push(beside);
        }
        let overlays = if overlays.is_empty() {
            None
        } else {
            Some(own.write("overlays.json", serde_json::to_vec(&overlays)?)?)
        };
        folders.push(own);
        Ok(Self {
            mounts,
            overlays,
            written,
            free_at_start: hotpod_durable::free_bytes(&disk.folder)?,
            disk: disk.clone(),
            next_look: Cell::new(Instant::now()),
            _folders: folders,
        })
    }

    /// Checks for a shortage, unless it did so a moment ago. It is cheap enough to call at any
    /// rate.
    pub fn watch(&self) -> Option<Shortage> {
        if Instant::now() < self.next_look.get() {
            return None;
        }
        self.shortage()
    }

    pub fn shortage(&self) -> Option<Shortage> {
        let free = hotpod_durable::free_bytes(&self.disk.folder).ok()?;
        self.next_look.set(Instant::now() + ASK_EVERY);
        // Others write to this disk too, so a fall in its room is only a reason to count.
        if self.free_at_start.saturating_sub(free) > self.disk.most_bytes / 2 {
            let bytes: u64 = self.written.iter().map(|folder| bytes_in(folder)).sum();
            self.next_look.set(Instant::now() + COUNT_EVERY);
            if bytes >= self.disk.most_bytes {
                return Some(Shortage::Cap);
            }
        }
        (free <= MOST_RESERVED_BYTES.min(self.free_at_start / 8)).then_some(Shortage::Machine)
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter();
    files.filter_map(|found| found.ok()?.metadata().ok()).map(|file| file.blocks() * 512).sum()
}
