//! Pushes a stranger's entry to a branch of the pod's own repository, in such a way that no CI starts on it.
//!
//! GitHub, and most other CI, starts nothing for a push or pull request whose last commit says
//! `[skip ci]`. But that does not hold for a branch's creation. So the branch is made at an empty commit
//! on the base, and then moved to a commit that has the entry's files. Both say `[skip ci]`.

use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;
use tempfile::TempDir;

use crate::upstream::unreachable;
use crate::{Repo, Result, Upstream};

/// With a fixed date, the same entry always gives the same commits.
const DATE: &str = "2000-01-01T00:00:00Z";

/// The two commits, in a folder of their own.
struct Proposal {
    git: Git,
    start: ObjectId,
    head: ObjectId,
    _objects: TempDir,
}

impl Repo {
    fn proposal(&self, commit: ObjectId, base: ObjectId) -> Result<Proposal> {
        self.sync_entries(&[commit])?;
        let objects = self.workspace()?;
        let folders = [self.objects(), self.entry(commit)];
        let git = self
            .public()
            .borrowing(folders.iter().filter(|folder| folder.exists()))
            .with_config(&[("core.fsync", "none")])
            .with_env("GIT_OBJECT_DIRECTORY", objects.path())
            .with_env("GIT_AUTHOR_DATE", DATE)
            .with_env("GIT_COMMITTER_DATE", DATE);
        let on = |parent: ObjectId, message| {
            git.call(["commit-tree", "-m", message, "-p", &parent.to_string()])
        };
        let start = on(base, "Start the branch [skip ci]").arg(format!("{base}^{{tree}}")).id()?;
        let head = on(commit, "Hold CI until a maintainer has read this [skip ci]")
            .arg("-p")
            .arg(start.to_string())
            .arg(format!("{commit}^{{tree}}"))
            .id()?;
        Ok(Proposal { git, start, head, _objects: objects })
    }

    /// Pushes an admitted commit, made on `base`, to a new branch of the upstream.
    pub fn propose(
        &self,
        upstream: Upstream,
        commit: ObjectId,
        base: ObjectId,
        branch: &str,
    ) -> Result<()> {
        let proposal = self.proposal(commit, base)?;
        let git = upstream.configure(proposal.git.clone());
        match git.push(upstream.remote, proposal.start, branch) {
            // An earlier try got further.
            Err(GitError::Rejected { message, .. }) if message.contains("(non-fast-forward)") => {}
            started => started.map_err(unreachable)?,
        }
        git.push(upstream.remote, proposal.head, branch).map_err(unreachable)
    }

    /// The commit at which [`Self::propose`] leaves its branch.
    pub fn proposed_head(&self, commit: ObjectId, base: ObjectId) -> Result<ObjectId> {
        Ok(self.proposal(commit, base)?.head)
    }
}
