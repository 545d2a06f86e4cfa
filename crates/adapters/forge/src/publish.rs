//! Settlement: entries become pull requests that anyone can fetch, and the winner is merged.

use std::io;

use hotpod_durable::{if_present, sync_dir};
use hotpod_git::{GitError, id_lines};
use hotpod_primitives::ObjectId;

use crate::{Repo, Result};

/// As many folders as fit well within one environment variable.
const ENTRIES_PER_PACK: usize = 200;
const MERGE_ATTEMPTS: usize = 10;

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
        self.import(&pulls.iter().map(|(_, commit)| *commit).collect::<Vec<_>>())?;
        let updates: String = pulls
            .iter()
            .map(|(pr, commit)| format!("update refs/pull/{pr}/head {commit}\n"))
            .collect();
        let git = self.public().with_config(&[("core.filesRefLockTimeout", "5000")]);
        git.call(["update-ref", "--stdin"]).stdin(updates.as_bytes()).run()?;
        git.call(["pack-refs", "--all"]).run()?;
        self.sync_refs()?;
        self.tidy();
        Ok(())
    }

    /// Merges an admitted commit into the default branch, as a fast-forward if it can. Even when it
    /// conflicts, the commit can be fetched from then on.
    pub fn merge(&self, commit: ObjectId, message: &str) -> Result<Merge> {
        self.import(&[commit])?;
        let git = self.public();
        let mut attempts = 1..MERGE_ATTEMPTS;
        loop {
            let branch = self.head()?.ok_or_else(|| io::Error::other("the pod has no branch"))?;
            if git.descends_from(branch.commit, commit)? {
                return Ok(Merge::Done(branch.commit));
            }
            let Some(head) = self.join(branch.commit, commit, message)? else {
                return Ok(Merge::Conflict);
            };
            let name = format!("refs/heads/{}", branch.name);
            match git
                .call(["update-ref", &name, &head.to_string(), &branch.commit.to_string()])
                .run()
            {
                Ok(()) => return self.sync_refs().map(|()| Merge::Done(head)),
                // The branch moved meanwhile.
                Err(GitError::Rejected { .. }) if attempts.next().is_some() => {}
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// A commit that contains both, or `None` when they conflict.
    fn join(&self, ours: ObjectId, theirs: ObjectId, message: &str) -> Result<Option<ObjectId>> {
        let git = self.public();
        if git.descends_from(theirs, ours)? {
            return Ok(Some(theirs));
        }
        let (ours, theirs) = (ours.to_string(), theirs.to_string());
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
        let packs = self.objects().join("pack");
        for commits in commits.chunks(ENTRIES_PER_PACK) {
            let revisions = format!("{}^HEAD\n", id_lines(commits));
            let options =
                ["pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset"];
            let call = self.seeing(commits.iter().copied()).call(options);
            call.arg(packs.join("pack")).stdin(revisions.as_bytes()).run()?;
        }
        Ok(sync_dir(&packs)?)
    }

    /// Git syncs the files it writes, but not the folders that name them.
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
