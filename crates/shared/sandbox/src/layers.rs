//! Folders that are made of layers, as in an overlay mount: a job changes a copy, never the layers.
//!
//! A higher layer's file hides a lower one's, folders merge, and a *whiteout* hides a name for good.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType, Mode, OFlags, XattrFlags};
use rustix::mount::MountFlags;
use serde::{Deserialize, Serialize};

use crate::scratch::remove_all;

/// The attribute of a folder that hides whatever lower layers have at its path.
const OPAQUE: &str = "user.overlay.opaque";
/// Set to `copy`, this variable turns overlay mounts off, for file systems on which they misbehave.
pub const LAYERS_VARIABLE: &str = "LAUNCHPAD_LAYERS";

/// A folder made of layers, which a job may change without changing the layers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Layered {
    /// Where the job sees it.
    pub inside: PathBuf,
    /// The layers, highest first. None may lie inside another, or hold the job's disk folder.
    pub layers: Vec<PathBuf>,
    /// An existing folder that takes what the job writes, as a new highest layer. It may hold changes
    /// to start with. Without one, what the job writes is thrown away.
    pub changes: Option<PathBuf>,
    pub without_overlay: Fallback,
}

/// What stands in for an overlay where none can be mounted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fallback {
    /// All layers are copied into the changes, which are then [whole](is_whole).
    Copy,
    /// The lowest layer, read-only. For what is too large to copy.
    ReadOnly,
    /// An empty folder. For a cache that must be writable.
    Empty,
}

impl Layered {
    pub fn new(inside: impl Into<PathBuf>, layers: Vec<PathBuf>) -> Self {
        Self { inside: inside.into(), layers, changes: None, without_overlay: Fallback::Copy }
    }
}

/// One [`Layered`] folder, with the places that mounting it needs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Overlay {
    pub layers: Vec<PathBuf>,
    pub changes: PathBuf,
    /// The kernel's work folder, on the same file system as the changes.
    pub kernel_folder: PathBuf,
    pub mount_point: PathBuf,
    pub fallback: Fallback,
    pub may_mount: bool,
}

impl Overlay {
    /// Mounts the overlay. Needs a mount namespace of its own, and the right to mount in it.
    pub fn mount(&self) -> io::Result<()> {
        let layers = down_to_whole(&self.layers);
        if self.may_mount && !is_whole(&self.changes) && self.mount_overlay(layers).is_ok() {
            return Ok(());
        }
        if let (Fallback::ReadOnly, Some(lowest)) = (self.fallback, layers.last()) {
            rustix::mount::mount_bind_recursive(lowest, &self.mount_point)?;
            let kept = rustix::fs::statvfs(lowest)?.f_flag.bits().try_into().unwrap_or_default();
            // Flags that the original mount has cannot be dropped here.
            let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
            let flags = MountFlags::from_bits_truncate(kept) & locked;
            let flags = flags | MountFlags::BIND | MountFlags::RDONLY;
            return Ok(rustix::mount::mount_remount(&self.mount_point, flags, "")?);
        }
        if self.fallback == Fallback::Copy {
            make_whole(&self.changes, layers)?;
        }
        Ok(rustix::mount::mount_bind(&self.changes, &self.mount_point)?)
    }

    fn mount_overlay(&self, layers: &[PathBuf]) -> io::Result<()> {
        // By descriptor, a path needs no escaping and has no length to speak of.
        let open = |path: &PathBuf| rustix::fs::open(path, OFlags::PATH, Mode::empty());
        let name = |folder: &OwnedFd| format!("/proc/self/fd/{}", folder.as_raw_fd());
        let lower = layers.iter().map(open).collect::<Result<Vec<_>, _>>()?;
        let upper = open(&self.changes)?;
        let work = open(&self.kernel_folder)?;
        // Unless it is volatile, unmounting waits until the whole file system is on the disk.
        let options = format!(
            "lowerdir={},upperdir={},workdir={},userxattr,volatile",
            lower.iter().map(name).collect::<Vec<_>>().join(":"),
            name(&upper),
            name(&work)
        );
        let options = std::ffi::CString::new(options)?;
        let flags = MountFlags::NOSUID | MountFlags::NODEV;
        Ok(rustix::mount::mount("overlay", &self.mount_point, "overlay", flags, &*options)?)
    }
}

/// Makes `path`, in a layer, hide what lower layers have there.
pub fn white_out(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(rustix::fs::mknodat(CWD, path, FileType::CharacterDevice, Mode::empty(), 0)?)
}

pub fn is_whiteout(found: &Metadata) -> bool {
    found.file_type().is_char_device() && found.rdev() == 0
}

/// Whether a folder in a layer hides all that lower layers have at its path.
pub fn is_opaque(folder: &Path) -> bool {
    let mut value = [0; 1];
    rustix::fs::lgetxattr(folder, OPAQUE, &mut value) == Ok(1) && value == *b"y"
}

/// Makes a folder in a layer hide all that lower layers have at its path.
pub fn make_opaque(folder: &Path) -> io::Result<()> {
    Ok(rustix::fs::lsetxattr(folder, OPAQUE, b"y", XattrFlags::empty())?)
}

/// Whether a layer holds every file of its folder, so that lower layers add nothing.
pub fn is_whole(layer: &Path) -> bool {
    mark_of_whole(layer).exists()
}

/// The path of the file that marks a layer as whole. It lies beside the layer: inside, the job
/// would see the mark and could forge one.
fn mark_of_whole(layer: &Path) -> PathBuf {
    layer.with_added_extension("whole")
}

fn down_to_whole(layers: &[PathBuf]) -> &[PathBuf] {
    let whole = layers.iter().position(|layer| is_whole(layer));
    whole.and_then(|last| layers.get(..=last)).unwrap_or(layers)
}

/// Copies into `changes` all that `layers` show through it, so that it is an ordinary folder.
pub fn make_whole(changes: &Path, layers: &[PathBuf]) -> io::Result<()> {
    if !is_whole(changes) {
        fill(changes, down_to_whole(layers), changes.parent().unwrap_or(changes))?;
        File::create(mark_of_whole(changes))?;
    }
    Ok(())
}

/// Undoes [`make_whole`], if it was done: removes from `changes` each mere copy of a file in `layers`.
/// What was deleted from it shows again.
pub fn make_thin(changes: &Path, layers: &[PathBuf]) -> io::Result<()> {
    if !is_whole(changes) {
        return Ok(());
    }
    for found in walkdir::WalkDir::new(changes).min_depth(1).contents_first(true) {
        let found = found?;
        let path = found.path().strip_prefix(changes).map_err(io::Error::other)?;
        if found.file_type().is_dir() {
            // This fails unless it is empty.
            let _ = fs::remove_dir(found.path());
        } else if layers.iter().any(|layer| is_copy(&layer.join(path), found.path())) {
            fs::remove_file(found.path())?;
        }
    }
    fs::remove_file(mark_of_whole(changes))
}

/// Whether `copy` is what [`copy_file`] made of `original`, and has not been changed.
pub fn is_copy(original: &Path, copy: &Path) -> bool {
    let stamp = |path: &Path| {
        let found = path.symlink_metadata().ok()?;
        let time = found.modified().ok().filter(|_| found.is_file());
        Some((found.mode(), found.len(), time, path.read_link().ok()))
    };
    stamp(original).is_some_and(|original| stamp(copy) == Some(original))
}

/// Copies into `folder` what the lower layers show there. `lower` are the folders at this path in
/// lower layers. Nothing in `own` is copied, which could go on for ever.
fn fill(folder: &Path, lower: &[PathBuf], own: &Path) -> io::Result<()> {
    let mut names = std::collections::BTreeSet::new();
    for layer in lower.iter().map(PathBuf::as_path).chain([folder]) {
        for child in layer.read_dir()? {
            names.insert(child?.file_name());
        }
    }
    for name in names {
        let target = folder.join(&name);
        let paths = [target.clone()].into_iter().chain(lower.iter().map(|up| up.join(&name)));
        let mut found = paths.filter_map(|path| Some((path.symlink_metadata().ok()?, path)));
        let Some((kind, highest)) = found.next() else { continue };
        if is_whiteout(&kind) {
            remove_all(&target)?;
        } else if kind.is_dir() && highest != own {
            let mut merged = Vec::new();
            for (_, path) in [(kind, highest)].into_iter().chain(found).take_while(is_folder) {
                let is_last = is_opaque(&path);
                if path != target {
                    merged.push(path);
                }
                if is_last {
                    break;
                }
            }
            fs::create_dir_all(&target)?;
            take_owner(&target, &folder.metadata()?)?;
            fill(&target, &merged, own)?;
        } else if highest != target && !kind.is_dir() {
            copy_file(&highest, &kind, &target)?;
        }
    }
    Ok(())
}

fn is_folder((found, _): &(Metadata, PathBuf)) -> bool {
    found.is_dir()
}

/// Copies a plain file or a link, and skips anything else. The file keeps its time, by which build
/// tools tell whether their caches still hold.
pub fn copy_file(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    if found.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if found.is_file() {
        let mut copy = File::create_new(to)?;
        io::copy(&mut File::open(from)?, &mut copy)?;
        copy.set_permissions(found.permissions())?;
        copy.set_modified(found.modified()?)?;
    } else {
        return Ok(());
    }
    take_owner(to, found)
}

/// Gives a copy to the user `nobody` if that user owns the original. Only a tree that root has
/// handed over has another owner than whoever copies it.
fn take_owner(path: &Path, of: &Metadata) -> io::Result<()> {
    if of.uid() == crate::helper::NOBODY && crate::bubblewrap::is_root() {
        crate::scratch::give_to_nobody(path)?;
    }
    Ok(())
}
