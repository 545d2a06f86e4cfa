//! Merging main into a branch, and the branch into main. Only the last step touches the person's checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;

use super::Worktree;
use crate::{Failure, Result};

/// A fetch that moves only the ref that it is told to.
pub(super) const FETCH: [&str; 5] =
    ["fetch", "--quiet", "--no-write-fetch-head", "--no-tags", "--no-recurse-submodules"];

/// What merging two commits gives.
pub enum Merged {
    /// The tree from a trial, and the commit from [`Worktree::integrate`].
    Clean(ObjectId),
    /// The tree has conflict markers.
    Conflict { tree: ObjectId, what: String },
}

/// How moving main to a merge commit went.
pub enum Landing {
    Landed,
    MainMoved,
    Refused(String),
}

impl Worktree {
    pub(super) fn join(
        &self,
        tree: ObjectId,
        parents: [ObjectId; 2],
        message: &str,
    ) -> Result<ObjectId> {
        let [first, second] = parents.map(|parent| parent.to_string());
        let call =
            self.repository.call(["commit-tree", "-p", &first, "-p", &second, &tree.to_string()]);
        Ok(call.stdin(format!("{}\n", message.replace('\0', "")).as_bytes()).id()?)
    }

    /// Changes no file and no ref.
    pub fn try_merge(&self, head: ObjectId, main: ObjectId) -> Result<Merged> {
        let trial = ["merge-tree", "--write-tree", "-z", "--name-only"];
        let call = self.repository.call(trial);
        let mut said = Vec::new();
        let ended = call.arg(head.to_string()).arg(main.to_string()).stream(&mut said);
        let said = String::from_utf8_lossy(&said);
        let mut parts = said.split('\0');
        // Git fails on a conflict too, and then has still named a tree.
        let (is_clean, tree) = match (ended, parts.next().and_then(|id| id.parse().ok())) {
            (Ok(()), Some(tree)) => (true, tree),
            (Err(GitError::Rejected { .. }), Some(tree)) => (false, tree),
            (Err(error), _) => return Err(error.into()),
            (Ok(()), None) => return Err(Failure::Broken("git merge-tree gave no tree".into())),
        };
        let messages = parts.filter(|part| part.starts_with("CONFLICT") && part.ends_with('\n'));
        Ok(if is_clean {
            Merged::Clean(tree)
        } else {
            Merged::Conflict { tree, what: messages.take(200).collect() }
        })
    }

    /// Whether `head` holds an `earlier` commit of main that main no longer has.
    pub fn has_left_main(&self, earlier: Option<ObjectId>, head: ObjectId) -> Result<bool> {
        let (Some(earlier), git) = (earlier, &self.repository) else { return Ok(false) };
        // One that has been pruned is in neither.
        Ok(git.descends_from(head, earlier).unwrap_or(false)
            && !git.descends_from(self.main()?, earlier)?)
    }

    /// Merges main into the worktree unless they conflict. Also gives that commit of main.
    pub fn integrate(&self, head: ObjectId) -> Result<(Merged, ObjectId)> {
        let main = self.main()?;
        Ok((self.merge_in(head, main, &self.main)?, main))
    }

    /// Merges `other`, which is `called` so, into the worktree unless they conflict.
    pub(super) fn merge_in(&self, head: ObjectId, other: ObjectId, called: &str) -> Result<Merged> {
        if self.head()? != head {
            return Err(Failure::Broken(format!(
                "{} was moved during the run: requeue the ticket",
                self.branch
            )));
        }
        if self.repository.descends_from(head, other)? {
            return Ok(Merged::Clean(head));
        }
        let merged = match self.try_merge(head, other)? {
            Merged::Clean(tree) => {
                self.join(tree, [head, other], &format!("Merge {called} into {}", self.branch))?
            }
            conflict => return Ok(conflict),
        };
        self.begin_checks()?;
        self.reset(merged)?;
        Ok(Merged::Clean(merged))
    }

    /// The candidate holds `main` already, so the merge has just the tree that was verified.
    pub fn merge_commit(
        &self,
        main: ObjectId,
        candidate: ObjectId,
        message: &str,
    ) -> Result<ObjectId> {
        self.join(self.repository.tree_of(candidate)?, [main, candidate], message)
    }

    /// The working tree that has main checked out, if one has.
    fn checkout_of_main(&self) -> Result<Option<Git>> {
        let listed = self.repository.call(["worktree", "list", "--porcelain", "-z"]).output()?;
        let wanted = format!("branch {}", self.own_main_ref());
        let mut dir = None;
        for line in listed.split(|byte| *byte == 0) {
            dir = line.strip_prefix(b"worktree ").or(dir);
            if line == wanted.as_bytes() {
                return Ok(dir.map(|dir| Git::at(OsStr::from_bytes(dir))));
            }
        }
        Ok(None)
    }

    /// Moves the person's own main forward to `commit`, with its checkout if it has one.
    pub(super) fn fast_forward(&self, commit: ObjectId) -> Result<Result<(), GitError>> {
        if let Some(checkout) = self.checkout_of_main()? {
            return Ok(checkout.fast_forward(commit));
        }
        // Unlike `update-ref`, this leaves alone a branch that is being rebased or bisected.
        let fetch = self.repository.call(FETCH).arg(".");
        Ok(fetch.arg(format!("{commit}:{}", self.own_main_ref())).run())
    }

    /// Moves main from `expected` to `commit`.
    pub fn land(&self, expected: ObjectId, commit: ObjectId) -> Result<Landing> {
        if self.main()? != expected {
            return Ok(Landing::MainMoved);
        }
        let moved = self.fast_forward(commit)?;
        let main = self.main()?;
        match moved {
            _ if main == commit || self.repository.descends_from(main, commit)? => {
                Ok(Landing::Landed)
            }
            _ if main != expected => Ok(Landing::MainMoved),
            Err(GitError::Rejected { message, .. }) => Ok(Landing::Refused(format!(
                "{} could not be moved, and your checkout is untouched: {message}",
                self.main
            ))),
            Err(error) => Err(error.into()),
            Ok(()) => Ok(Landing::Refused(format!(
                "{} was switched away from during the merge",
                self.main
            ))),
        }
    }
}
