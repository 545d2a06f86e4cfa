//! A commit's files for a child whose commits nobody wants, with submodules, LFS and encrypted files filled in.

use std::fs;
use std::path::{Path, PathBuf};

use hotpod_git::{Git, Kind};
use hotpod_primitives::ObjectId;
use hotpod_sandbox::{Mount, Scratch};

use super::{Worktree, crypt, lfs};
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
    crypt::fill(source, commit, dir)?;
    fill_submodules(source, commit, dir)
}

/// The index's files that go through a filter, each ended by a NUL.
pub(super) fn filtered_paths(git: &Git, filter: &str) -> Result<Vec<u8>> {
    let list = git.call(["ls-files", "-z", "--", &format!(":(attr:filter={filter})")]);
    Ok(list.env("GIT_LITERAL_PATHSPECS", "0").output()?)
}

/// Writes a filter's files again as a checkout would. `export` is at a fresh export of `commit`.
pub(super) fn write_through_filter(
    source: &Git,
    export: Git,
    commit: ObjectId,
    filter: &str,
) -> Result<()> {
    let scratch = Scratch::new()?;
    let dir = export.dir().to_owned();
    let git = export
        .with_env("GIT_DIR", source.call(["rev-parse", "--absolute-git-dir"]).line()?)
        .with_env("GIT_WORK_TREE", dir)
        .with_env("GIT_INDEX_FILE", scratch.path("index"))
        .with_config(&[("core.splitIndex", "false")]);
    git.call(["read-tree", &commit.to_string()]).run()?;
    let write = git.call(["checkout-index", "--force", "-z", "--stdin"]);
    Ok(write.stdin(filtered_paths(&git, filter)?.as_slice()).run()?)
}

/// Writes each submodule's files afresh, from the copy of it in `source`'s checkout. Nothing is
/// fetched, and a folder where somebody has checked the submodule out is left alone.
pub(super) fn fill_submodules(source: &Git, commit: ObjectId, dir: &Path) -> Result<()> {
    if !source.dir().join(".gitmodules").exists() {
        return Ok(());
    }
    let dir = dir.canonicalize()?;
    for module in source.entries(commit, "")?.iter().filter(|entry| entry.kind == Kind::Submodule) {
        let copy = Git::at(source.dir().join(&module.path));
        let folder = dir.join(&module.path);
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
