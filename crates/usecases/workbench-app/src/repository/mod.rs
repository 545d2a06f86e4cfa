//! A ticket's branch and worktree in the person's repository.
//!
//! No child sees that repository's settings, hooks or refs. It gets a git folder of its own, which
//! borrows the objects, and the commits that it makes there are copied in afterwards.

mod changes;
mod checkout;
mod entries;
mod merge;
mod worktree;

use std::path::PathBuf;

pub(crate) use changes::{Reader, changes, patch};
pub use checkout::Checkout;
pub(crate) use checkout::LARGEST_CHECKOUT_BYTES;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;
use hotpod_workbench::Run;
pub use merge::{Landing, Merged};

use crate::{Desk, Failure, Result};

/// The person's checkout may be sparse, and a child would take what is missing for deleted.
const WHOLE: &[(&str, &str)] = &[("core.sparseCheckout", "false"), ("submodule.recurse", "false")];

pub struct Worktree {
    pub dir: PathBuf,
    repository: Git,
    key: String,
    branch: String,
    main: String,
}

impl Worktree {
    pub fn of(desk: &Desk, run: &Run) -> Self {
        Self::named(desk, &run.key, run.branch_name())
    }

    /// `key` names its folder. Nothing is made yet.
    pub fn named(desk: &Desk, key: &str, branch: String) -> Self {
        let (dir, main) =
            (desk.project.dir.join("worktrees").join(key), desk.config.merge.branch.clone());
        Self {
            dir,
            repository: desk.repository.clone().with_config(WHOLE),
            key: key.into(),
            branch,
            main,
        }
    }

    pub fn exists(&self) -> bool {
        self.dir.join(".git").is_file()
    }

    /// Git, in the worktree.
    fn git(&self) -> Git {
        Git::at(&self.dir).with_config(WHOLE)
    }

    fn tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        Ok(self.repository.commit(&format!("refs/heads/{branch}"))?)
    }

    pub fn main(&self) -> Result<ObjectId> {
        self.tip(&self.main)?.ok_or_else(|| {
            Failure::Broken(format!(
                "the repository has no branch {}: set [merge] branch",
                self.main
            ))
        })
    }

    pub fn branch_tip(&self) -> Result<Option<ObjectId>> {
        self.tip(&self.branch)
    }

    fn head(&self) -> Result<ObjectId> {
        self.branch_tip()?
            .ok_or_else(|| Failure::Broken(format!("the branch {} is gone", self.branch)))
    }

    /// Main, as git's commands take it.
    fn main_ref(&self) -> String {
        format!("refs/heads/{}", self.main)
    }
}
