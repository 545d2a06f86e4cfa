//! Settlement: entries become pull requests that anyone can fetch, and the winner is merged.

use std::io;

use hotpod_durable::{if_present, sync_dir};
use hotpod_git::{Git, id_lines};
use hotpod_primitives::ObjectId;

use crate::{Repo, Result};

/// The most entries in one pack: as many folders as fit well within one environment variable.
const ENTRIES_PER_PACK: usize = 200;

/// The result of merging a winner.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merge {
    /// The default branch's head, which contains the commit.
    Done(ObjectId),
    Conflict,
}

impl Repo {
    /// Points `refs/pull/<pr>/head` at each admitted commit, all in one transaction.
    pub fn publish(&self, pulls: &[(u32, ObjectId)]) -> Result<()> {
        if pulls.is_empty() {
            return Ok(());
        }
        let commits = Vec::from_iter(pulls.iter().map(|(_, commit)| *commit));
        let updates: String = pulls
            .iter()
            .map(|(pr, commit)| format!("update refs/pull/{pr}/head {commit}\n"))
            .collect();
        self.sync_entries(&commits)?;
        self.change(|| {
            self.import(&commits)?;
            self.public().call(["update-ref", "--stdin"]).stdin(updates.as_bytes()).run()?;
            Ok(self.public().call(["pack-refs", "--all"]).run()?)
        })
    }

    /// Merges an admitted commit into the default branch, as a fast-forward if it can.
    pub fn merge(&self, commit: ObjectId, message: &str) -> Result<Merge> {
        self.sync_entries(&[commit])?;
        self.change(|| {
            self.import(&[commit])?;
            let git = self.public();
            let branch = self.default_branch()?;
            let branch = branch.ok_or_else(|| io::Error::other("the pod has no branch"))?;
            if git.descends_from(branch.commit, commit)? {
                return Ok(Merge::Done(branch.commit));
            }
            let Some(head) = self.join(branch.commit, commit, message)? else {
                return Ok(Merge::Conflict);
            };
            git.call(["update-ref", &format!("refs/heads/{}", branch.name), &head.to_string()])
                .run()?;
            Ok(Merge::Done(head))
        })
    }

    /// A commit that contains both, or `None` when they conflict.
    fn join(&self, ours: ObjectId, theirs: ObjectId, message: &str) -> Result<Option<ObjectId>> {
        let git = self.public();
        if git.descends_from(theirs, ours)? {
            return Ok(Some(theirs));
        }
        let ours = ours.to_string();
        let theirs = theirs.to_string();
        let merged =
            git.call(["merge-tree", "--write-tree", "--no-messages", &ours, &theirs]).answer()?;
        let Some(tree) = merged else { return Ok(None) };
        let tree = String::from_utf8_lossy(tree.trim_ascii());
        let message = format!("{}\n", message.trim_end());
        Ok(Some(
            git.call(["commit-tree", "-p", &ours, "-p", &theirs, &tree])
                .stdin(message.as_bytes())
                .id()?,
        ))
    }

    /// Copies what these commits reach into the public repository. Whatever else their bundles
    /// carried stays behind.
    fn import(&self, commits: &[ObjectId]) -> Result<()> {
        commits.chunks(ENTRIES_PER_PACK).try_for_each(|commits| {
            self.copy_in(
                &self.seeing(commits.iter().copied()),
                &format!("{}^HEAD\n", id_lines(commits)),
            )
        })
    }

    /// Adds to the public repository what `revisions` reach in `from`.
    pub(crate) fn copy_in(&self, from: &Git, revisions: &str) -> Result<()> {
        let packs = self.objects().join("pack");
        let call =
            from.call(["pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset"]);
        call.arg(packs.join("pack")).stdin(revisions.as_bytes()).run()?;
        Ok(sync_dir(&packs)?)
    }

    /// Makes new refs and packs durable. Git syncs the files it writes, but not the folders that
    /// name them.
    pub(crate) fn sync_refs(&self) -> Result<()> {
        for folder in ["objects/pack", "refs/heads", "refs/tags", "."] {
            if_present(sync_dir(&self.public().dir().join(folder)))?;
        }
        Ok(())
    }

    /// Joins packs once there are many. It drops no object, as a hidden entry may rest on any of
    /// them, and a failure only leaves the repository as it was.
    pub(crate) fn tidy(&self) {
        let settings =
            [("gc.auto", "6700"), ("gc.autoDetach", "false"), ("gc.pruneExpire", "never")];
        let _ = self.public().with_config(&settings).call(["gc", "--auto", "--quiet"]).run();
    }
}
