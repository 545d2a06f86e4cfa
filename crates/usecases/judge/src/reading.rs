//! Lays entries' files out for a judge to read, sharing what they have in common with their base.
//!
//! A link becomes a file that holds its target: followed, it could lead a judge to quote its own
//! person's files. A file that a coding agent would take as instructions gets another name.

use std::collections::HashSet;
use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, GitError, Kind, TreeEntry};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::Scratch;

const FILES: &str = "files";

/// A base's files, read-only, to which entries' folders hold hard links.
pub struct ReadingCopies {
    /// The base's files. It is empty if they cannot be written.
    base: Vec<TreeEntry>,
    folder: PathBuf,
    scratch: Scratch,
    most_bytes: u64,
}

impl ReadingCopies {
    /// Writes the base's files in a temporary folder in `dir`, which should be on the same disk as
    /// the entries' folders. No tree may hold more than `most_bytes`.
    pub fn new(git: &Git, base: ObjectId, dir: &Path, most_bytes: u64) -> Result<Self, GitError> {
        let scratch = Scratch::within(dir)?;
        let folder = scratch.path(FILES);
        let files = readable(git.entries(base, "")?);
        let base = match write_read_only(git, &files, &folder, most_bytes) {
            Err(GitError::TooLarge(_) | GitError::UnsafePath(_)) => Vec::new(),
            written => written.map(|()| files)?,
        };
        Ok(Self { base, folder, scratch, most_bytes })
    }

    /// Makes the new folder `dir`, whole or not at all, with the files of a commit or tree. One that
    /// cannot be written out is [`GitError::TooLarge`] or [`GitError::UnsafePath`].
    pub fn lay_out(&self, git: &Git, commit: ObjectId, dir: &Path) -> Result<(), GitError> {
        let in_base: HashSet<_> = self.base.iter().map(identity).collect();
        let files = readable(git.entries_given(commit, &self.base)?);
        let (shared, own): (Vec<_>, Vec<_>) = files
            .iter()
            .cloned()
            .partition(|file| file.kind != Kind::Submodule && in_base.contains(&identity(file)));
        let scratch = Scratch::within(&self.scratch.path(""))?;
        let staged = scratch.path(FILES);
        write_read_only(git, &own, &staged, self.most_bytes)?;
        let mut last_folder = None;
        for file in &shared {
            let folder = file.path.parent();
            let mut linked = Ok(());
            if let Some(folder) = folder.filter(|_| folder != last_folder) {
                linked = fs::create_dir_all(staged.join(folder));
            }
            last_folder = folder;
            match linked
                .and_then(|()| link(&self.folder.join(&file.path), &staged.join(&file.path)))
            {
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::AlreadyExists | ErrorKind::NotADirectory
                    ) =>
                {
                    return Err(GitError::UnsafePath(file.path.display().to_string()));
                }
                linked => linked?,
            }
        }
        dir.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::rename(staged, dir)?)
    }
}

fn identity(file: &TreeEntry) -> (&std::ffi::OsStr, ObjectId, bool) {
    (file.path.as_os_str(), file.id, file.kind == Kind::Executable)
}

fn readable(mut files: Vec<TreeEntry>) -> Vec<TreeEntry> {
    for file in &mut files {
        if file.kind == Kind::Symlink {
            file.kind = Kind::File;
        }
        file.path = hotpod_agents::inert(&file.path);
    }
    files
}

/// Writes files read-only, because a change to a shared file would show in every entry.
fn write_read_only(
    git: &Git,
    files: &[TreeEntry],
    dir: &Path,
    most_bytes: u64,
) -> Result<(), GitError> {
    git.write_entries(files, dir, most_bytes)?;
    for file in files.iter().filter(|file| file.kind != Kind::Submodule) {
        let mode = if file.kind == Kind::Executable { 0o555 } else { 0o444 };
        fs::set_permissions(dir.join(&file.path), Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// Makes a hard link, or a copy on a file system that has none.
fn link(from: &Path, to: &Path) -> io::Result<()> {
    match fs::hard_link(from, to) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => fs::copy(from, to).map(drop),
        linked => linked,
    }
}
