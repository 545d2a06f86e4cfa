//! Puts a commit's changes in the person's working tree, wholly or not at all.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use hotpod_primitives::ObjectId;

use crate::history::records;
use crate::{Git, GitError, Result};

/// What the working tree has at a path.
#[derive(PartialEq)]
enum PathContent {
    Nothing,
    Folder,
    Link(PathBuf),
    File(Vec<u8>, Permissions),
}

impl Git {
    /// Whether the working tree has the changes between two commits.
    pub fn has_applied(&self, from: ObjectId, to: ObjectId) -> Result<bool> {
        let patch = self.patch(from, to, true)?;
        let call = self.call(["apply", "--whitespace=nowarn", "--reverse", "--check"]);
        match call.personal().stdin(patch.as_slice()).run() {
            Err(GitError::Rejected { .. }) => Ok(false),
            checked => checked.map(|()| true),
        }
    }

    /// The paths, ignored or not, that already exist where the changes would add a file.
    pub fn in_the_way(&self, from: ObjectId, to: ObjectId) -> Result<BTreeSet<PathBuf>> {
        let deleted = self.paths(from, to, "D")?;
        let mut found = BTreeSet::new();
        for added in self.paths(from, to, "A")? {
            let mut parts: Vec<_> = added.ancestors().collect();
            parts.reverse();
            let is_no_folder = |part: &&Path| !self.is_folder(part);
            let mut open = vec![parts.into_iter().find(is_no_folder).unwrap_or(&added).to_owned()];
            while let Some(path) = open.pop() {
                if self.is_folder(&path) {
                    for child in fs::read_dir(self.dir.join(&path))? {
                        open.push(path.join(child?.file_name()));
                    }
                } else if self.dir.join(&path).symlink_metadata().is_ok()
                    && !deleted.contains(&path)
                {
                    found.insert(path);
                }
            }
        }
        Ok(found)
    }

    /// Applies the changes between two commits to the working tree. After [`GitError::Rejected`],
    /// the working tree is as it was.
    pub fn apply(&self, from: ObjectId, to: ObjectId) -> Result<()> {
        let patch = self.patch(from, to, true)?;
        let touched = self.paths(from, to, "ADMT")?;
        let paths: BTreeSet<_> = touched.iter().flat_map(|path| path.ancestors()).collect();
        let saved = paths.into_iter().map(|path| Ok((path, self.held(path)?)));
        let saved = saved.collect::<io::Result<Vec<_>>>()?;
        let call = self.call(["apply", "--whitespace=nowarn"]).personal();
        // Git deletes the old files before it writes the new ones, and may fail in between.
        call.stdin(patch.as_slice()).run().map_err(|error| {
            let cleared = saved.iter().rev().map(|(path, was)| (path, self.clear(path, was)));
            let restored = saved.iter().map(|(path, was)| (path, self.restore(path, was)));
            let failures: Vec<_> = cleared
                .chain(restored)
                .filter_map(|(path, done)| Some(format!("{}: {}", path.display(), done.err()?)))
                .collect();
            if failures.is_empty() {
                return error;
            }
            let lost = format!("{error}, and these could not be put back: {}", failures.join("; "));
            io::Error::other(lost).into()
        })
    }

    /// Moves the checked-out branch on to `commit`. If any local edit or untracked file, ignored or
    /// not, is in the way, that is [`GitError::Rejected`], and nothing has changed.
    pub fn fast_forward(&self, commit: ObjectId) -> Result<()> {
        let call = self.call(["merge", "--quiet", "--ff-only", "--no-squash", "--no-autostash"]);
        let call = call.arg("--no-overwrite-ignore").arg("--no-verify-signatures");
        call.arg(commit.to_string()).personal().run()
    }

    fn paths(&self, from: ObjectId, to: ObjectId, kinds: &str) -> Result<BTreeSet<PathBuf>> {
        let call = self.call(["diff-tree", "-r", "-z", "--name-only", "--no-renames"]);
        let call = call.arg(format!("--diff-filter={kinds}"));
        let listed = call.arg(from.to_string()).arg(to.to_string()).output()?;
        Ok(records(&listed).map(|path| OsStr::from_bytes(path).into()).collect())
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.dir.join(path).symlink_metadata().is_ok_and(|found| found.is_dir())
    }

    /// Reads what the working tree has at `path`. It never follows a link.
    fn held(&self, path: &Path) -> io::Result<PathContent> {
        let whole = self.dir.join(path);
        if !path.ancestors().skip(1).all(|folder| self.is_folder(folder)) {
            return Ok(PathContent::Nothing);
        }
        Ok(match whole.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => PathContent::Nothing,
            Err(error) => return Err(error),
            Ok(found) if found.is_symlink() => PathContent::Link(fs::read_link(whole)?),
            Ok(found) if found.is_file() => {
                PathContent::File(fs::read(whole)?, found.permissions())
            }
            Ok(_) => PathContent::Folder,
        })
    }

    fn clear(&self, path: &Path, was: &PathContent) -> io::Result<()> {
        match self.held(path)? {
            now if now == *was || now == PathContent::Nothing => Ok(()),
            PathContent::Folder => fs::remove_dir(self.dir.join(path)),
            _ => fs::remove_file(self.dir.join(path)),
        }
    }

    fn restore(&self, path: &Path, was: &PathContent) -> io::Result<()> {
        let whole = self.dir.join(path);
        match was {
            _ if self.held(path)? != PathContent::Nothing => Ok(()),
            PathContent::Nothing => Ok(()),
            PathContent::Folder => fs::create_dir(whole),
            PathContent::Link(target) => symlink(target, whole),
            PathContent::File(bytes, permissions) => {
                fs::write(&whole, bytes)?;
                fs::set_permissions(whole, permissions.clone())
            }
        }
    }
}
