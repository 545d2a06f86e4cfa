//! What judges and the creator see of a hidden entry.

use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;

use crate::{Repo, Result};

const STAND_IN_DATE: &str = "2000-01-01T00:00:00Z";
const STAND_IN_DIFF_LIMIT_BYTES: u64 = 2 << 20;
/// Above what an admitted bundle can unpack to.
const STAND_IN_BUNDLE_LIMIT_BYTES: u64 = 512 << 20;

/// An entry's tree as one commit on the base, with nothing of its author or history.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StandIn {
    pub commit: ObjectId,
    /// Its one ref is `refs/heads/entry`.
    pub bundle: Vec<u8>,
    pub diff: String,
}

/// As many whole lines of a patch as a limit allows.
pub struct CutPatch {
    pub text: String,
    pub is_whole: bool,
}

impl Repo {
    /// `tree` is that of an admitted entry. The same arguments always give the same commit.
    pub fn stand_in(&self, tree: ObjectId, base: ObjectId) -> Result<StandIn> {
        self.sync_entries(&[tree])?;
        let workspace = self.workspace()?;
        let git = self
            .public()
            .borrowing([self.objects(), self.entry(tree)])
            .with_config(&[("core.fsync", "none")])
            .with_env("GIT_OBJECT_DIRECTORY", workspace.path())
            .with_env("GIT_AUTHOR_DATE", STAND_IN_DATE)
            .with_env("GIT_COMMITTER_DATE", STAND_IN_DATE);
        let commit = git
            .call(["commit-tree", "-m", "Entry", "-p", &base.to_string(), &tree.to_string()])
            .id()?;
        let bundle = git.bundle(commit, base, STAND_IN_BUNDLE_LIMIT_BYTES)?;
        Ok(StandIn { commit, bundle, diff: diff(&git, base, commit, STAND_IN_DIFF_LIMIT_BYTES)? })
    }

    /// The patch from `base` to an entry. Past `limit_bytes` it is cut, and its last line says so.
    pub fn diff(&self, base: ObjectId, commit: ObjectId, limit_bytes: u64) -> Result<String> {
        self.sync_entries(&[commit])?;
        diff(&self.seeing([commit]), base, commit, limit_bytes)
    }

    /// Like [`Self::diff`], for a reader that says in its own way where a patch is cut.
    pub fn patch(&self, base: ObjectId, commit: ObjectId, limit_bytes: u64) -> Result<CutPatch> {
        self.sync_entries(&[commit])?;
        patch(&self.seeing([commit]), base, commit, limit_bytes)
    }

    /// The repository with these commits in view, whether or not they are published yet.
    pub fn holding(&self, commits: &[ObjectId]) -> Result<Git> {
        self.sync()?;
        let names: Vec<_> = commits.iter().map(|commit| format!("{commit}^{{commit}}")).collect();
        let found = commits.iter().zip(self.public().resolve(&names)?);
        let hidden: Vec<_> = found.filter(|(_, id)| id.is_none()).map(|(id, _)| *id).collect();
        self.sync_entries(&hidden)?;
        Ok(self.seeing(hidden))
    }
}

fn diff(git: &Git, base: ObjectId, commit: ObjectId, limit_bytes: u64) -> Result<String> {
    let CutPatch { mut text, is_whole } = patch(git, base, commit, limit_bytes)?;
    if !is_whole {
        text += &format!("[The diff is cut here, at {limit_bytes} bytes.]\n");
    }
    Ok(text)
}

fn patch(git: &Git, base: ObjectId, commit: ObjectId, limit_bytes: u64) -> Result<CutPatch> {
    let mut patch = Vec::new();
    let call = git.call([
        "diff-tree",
        "--patch",
        "--find-renames",
        &base.to_string(),
        &commit.to_string(),
    ]);
    let call = call.config("core.quotePath", "false").config("core.bigFileThreshold", "8m");
    let is_whole = match call.limit(limit_bytes).stream(&mut patch) {
        Err(GitError::TooLarge(_)) => {
            patch.truncate(limit_bytes.try_into().unwrap_or(usize::MAX));
            patch.truncate(patch.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
            false
        }
        other => other.map(|()| true)?,
    };
    Ok(CutPatch { text: String::from_utf8_lossy(&patch).into_owned(), is_whole })
}
