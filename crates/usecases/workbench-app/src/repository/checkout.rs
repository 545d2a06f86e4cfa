//! A commit's files for a child whose commits nobody wants, with submodules and LFS files filled in.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, Kind};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Mount, Scratch};

use super::{Worktree, lfs};
use crate::Result;

const LARGEST_CHECKOUT_BYTES: u64 = 16 << 30;

pub struct Checkout {
    pub dir: PathBuf,
    pub mounts: Vec<Mount>,
    _scratch: Scratch,
}

impl Checkout {
    /// A copy of `head`, which goes when this is dropped.
    pub fn throwaway(worktree: &Worktree, head: ObjectId) -> Result<Self> {
        let scratch = Scratch::new()?;
        export(&worktree.repository, head, &scratch.path("work"))?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None, &[])?;
        Ok(Self { dir: scratch.path("work"), mounts, _scratch: scratch })
    }

    /// The worktree itself.
    pub fn over(worktree: &Worktree, head: ObjectId) -> Result<Self> {
        let scratch = Scratch::new()?;
        fill_submodules(&worktree.repository, head, &worktree.dir)?;
        let mounts = worktree.make_git_folder(&scratch.path("lent"), head, head, None, &[])?;
        Ok(Self { dir: worktree.dir.clone(), mounts, _scratch: scratch })
    }
}

/// Writes a commit's files into `dir`, which must be empty or absent.
pub(crate) fn export(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    source.export(commit, dir, LARGEST_CHECKOUT_BYTES)?;
    lfs::fill(source, commit, dir)?;
    fill_submodules(source, commit, dir)
}

/// Writes each submodule's files afresh, from the copy of it in `source`'s checkout. Nothing is
/// fetched, and a folder where somebody has checked the submodule out is left alone.
pub(super) fn fill_submodules(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    if !source.dir().join(".gitmodules").exists() {
        return Ok(());
    }
    let dir = dir.canonicalize()?;
    for module in source.entries(commit, "")?.iter().filter(|entry| entry.kind == Kind::Submodule) {
        let (copy, folder) = (Git::at(source.dir().join(&module.path)), dir.join(&module.path));
        // A child may have put a link in its place.
        let is_inside = folder.is_dir() && folder.canonicalize()? == folder;
        if is_inside && copy.dir().join(".git").exists() && !folder.join(".git").exists() {
            fs::remove_dir_all(&folder)?;
            fs::create_dir(&folder)?;
            if copy.commit(&module.id.to_string())?.is_some() {
                export(&copy, module.id, &folder)?;
            }
        }
    }
    Ok(())
}
