//! A ticket's branch and worktree in the person's repository.
//!
//! No child sees that repository's settings, hooks or refs. It gets a git folder of its own, which
//! borrows the objects, and the commits that it makes there are copied in afterwards.

mod aside;
mod changes;
mod checkout;
mod crypt;
mod entries;
mod half_done;
mod lent;
mod lfs;
mod merge;
mod remote;
mod sealed;
mod setup;
mod worktree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use changes::{Reader, changes, patch};
pub use checkout::Checkout;
pub(crate) use checkout::export;
use hotpod_git::Git;
use hotpod_primitives::ObjectId;
use hotpod_workbench::{Push, Run};
pub use merge::{Landing, Merged};

use crate::{Failure, Result, Workspace};

/// The person's checkout may be sparse, and a child would take what is missing for deleted.
const WHOLE: &[(&str, &str)] = &[("core.sparseCheckout", "false"), ("submodule.recurse", "false")];

/// A ticket's branch, and the folder in which it is checked out.
#[derive(Clone)]
pub struct Worktree {
    pub dir: PathBuf,
    repository: Git,
    key: String,
    branch: String,
    main: String,
    /// Set if the project pushes. Main is then this remote's branch, and not the person's own.
    remote: Option<String>,
    uses_lfs: bool,
    /// Set for a bake-off's entrants.
    history: Option<Arc<sealed::History>>,
}

fn set_up(git: Git, uses_lfs: bool) -> Git {
    if uses_lfs { lfs::filtering(git) } else { git }.with_config(WHOLE)
}

impl Worktree {
    pub fn of(workspace: &Workspace, run: &Run) -> Self {
        Self::named(workspace, &run.key, run.branch_name())
    }

    /// `key` names its folder. Nothing is made yet.
    pub fn named(workspace: &Workspace, key: &str, branch: String) -> Self {
        let dir = workspace.project.dir.join("worktrees").join(key);
        let main = workspace.config.merge.branch.clone();
        let uses_lfs = workspace.git_dir().is_ok_and(|git| lfs::is_used_with(&git.join("objects")));
        Self {
            dir,
            uses_lfs,
            repository: set_up(workspace.repository.clone(), uses_lfs),
            key: key.into(),
            branch,
            main,
            remote: Some(workspace.config.merge.remote.clone())
                .filter(|_| workspace.config.merge.push != Push::Nothing),
            history: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.dir.join(".git").is_file()
    }

    /// Git, in the worktree.
    fn git(&self) -> Git {
        set_up(Git::at(&self.dir), self.uses_lfs)
    }

    /// The repository, with every object that it makes going to `objects`.
    fn writing_to(&self, objects: &Path) -> Result<Git> {
        let git = self.repository.clone().borrowing([self.repository.own_path("objects")?]);
        Ok(git.with_env("GIT_OBJECT_DIRECTORY", objects))
    }

    fn tip(&self, branch: &str) -> Result<Option<ObjectId>> {
        Ok(self.repository.commit(&format!("refs/heads/{branch}"))?)
    }

    fn no_main(&self) -> Failure {
        let owner = self.remote.as_deref().unwrap_or("the repository");
        Failure::Broken(format!("{owner} has no branch {}: set [merge] branch", self.main))
    }

    pub fn main(&self) -> Result<ObjectId> {
        self.repository.commit(&self.main_ref())?.ok_or_else(|| self.no_main())
    }

    /// The commits of the branch, unless it is gone, and of main.
    pub fn tips(&self) -> Result<(Option<ObjectId>, ObjectId)> {
        let names = [format!("refs/heads/{}", self.branch), self.main_ref()];
        match self.repository.resolve(&names)?.as_slice() {
            [head, Some(main)] => Ok((*head, *main)),
            _ => Err(self.no_main()),
        }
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
        match &self.remote {
            Some(remote) => format!("refs/remotes/{remote}/{}", self.main),
            None => self.own_main_ref(),
        }
    }

    /// The person's own main branch.
    fn own_main_ref(&self) -> String {
        format!("refs/heads/{}", self.main)
    }
}
