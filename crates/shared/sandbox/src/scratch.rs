//! A temporary folder whose parts can be shown to a sandbox, and to no other user.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::bubblewrap::is_root;
use crate::helper::NOBODY;

/// A private temporary folder, which is removed when dropped.
#[derive(Debug)]
pub struct Scratch(TempDir);

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_all(self.0.path());
    }
}

/// Removes whatever is at `path`, also folders that a job left closed to their own user.
pub fn remove_all(path: &Path) -> io::Result<()> {
    let Some(found) = hotpod_durable::if_present(path.symlink_metadata())? else { return Ok(()) };
    if !found.is_dir() {
        return fs::remove_file(path);
    }
    fs::remove_dir_all(path).or_else(|_| open_up(path).and_then(|()| fs::remove_dir_all(path)))
}

/// Gives the owner every right to each folder at or below `path`.
pub fn open_up(path: &Path) -> io::Result<()> {
    let mut waiting = vec![path.to_owned()];
    while let Some(folder) = waiting.pop() {
        let mode = folder.symlink_metadata()?.permissions().mode();
        if mode & 0o700 != 0o700 {
            fs::set_permissions(&folder, Permissions::from_mode(mode | 0o700))?;
        }
        for child in folder.read_dir()? {
            let child = child?;
            if child.file_type()?.is_dir() {
                waiting.push(child.path());
            }
        }
    }
    Ok(())
}

/// Makes a tree writable for a stranger's code, which runs as `nobody` when root starts it. The
/// tree must lie in a folder that is closed to other users.
pub fn hand_over(tree: &Path) -> io::Result<()> {
    if is_root() {
        for found in walkdir::WalkDir::new(tree) {
            give_to_nobody(found?.path())?;
        }
    }
    Ok(())
}

pub(crate) fn give_to_nobody(path: &Path) -> io::Result<()> {
    std::os::unix::fs::lchown(path, Some(NOBODY), Some(NOBODY))
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        Self::within(&tempfile::env::temp_dir())
    }

    /// Puts this process's later temporary files in here, so that removing this folder removes all.
    pub fn gather_later_ones(&self) {
        let _ = tempfile::env::override_temp_dir(self.0.path());
    }

    pub fn within(folder: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        tempfile::Builder::new().prefix("hotpod-").permissions(private).tempdir_in(folder).map(Self)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The folder's own name, which is random.
    pub(crate) fn name(&self) -> String {
        self.0.path().file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let path = self.path(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, content)?;
        Ok(path)
    }

    /// Makes a finished part readable and moves it to its permanent place, unless another process
    /// got there first.
    pub fn settle(&self, name: &str, place: &Path) -> io::Result<()> {
        fs::rename(self.share(name)?, place).or_else(|error| {
            if !place.exists() {
                return Err(error);
            }
            Ok(())
        })
    }

    /// Gives a part the modes of a git checkout, whatever the umask, and returns its path.
    pub fn share(&self, name: &str) -> io::Result<PathBuf> {
        let mut waiting = vec![self.path(name)];
        while let Some(path) = waiting.pop() {
            let found = path.symlink_metadata()?;
            let mode = found.permissions().mode() & 0o7777;
            let wanted = if found.is_dir() || mode & 0o100 != 0 { 0o755 } else { 0o644 };
            if mode != wanted && !found.is_symlink() {
                fs::set_permissions(&path, Permissions::from_mode(wanted))?;
            }
            if found.is_dir() {
                for child in path.read_dir()? {
                    waiting.push(child?.path());
                }
            }
        }
        Ok(self.path(name))
    }
}
