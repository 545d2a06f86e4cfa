//! Merging main into a branch, and the branch into main. Only the last step touches the person's checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use hotpod_git::{Git, GitError};
use hotpod_primitives::ObjectId;

use super::Worktree;
use crate::{Failure, Result};

pub enum Merged {
    /// The tree from a trial, and the commit from [`Worktree::integrate`].
    Clean(ObjectId),
    /// The tree has conflict markers.
    Conflict { tree: ObjectId, what: String },
}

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
        // Given its pair as input, git says on its output, not in its exit code, whether they conflict.
        let (call, pair) = (
            self.repository.call(["merge-tree", "--stdin", "--name-only"]),
            format!("{head} {main}\n"),
        );
        let said = call.stdin(pair.as_bytes()).line()?;
        let mut parts = said.split('\0');
        let (is_clean, tree) =
            (parts.next() == Some("1"), parts.next().and_then(|id| id.parse().ok()));
        let tree = tree.ok_or_else(|| Failure::Broken("git merge-tree gave no tree".into()))?;
        let messages = parts.filter(|part| part.starts_with("CONFLICT") && part.ends_with('\n'));
        Ok(if is_clean {
            Merged::Clean(tree)
        } else {
            Merged::Conflict { tree, what: messages.take(200).collect() }
        })
    }

    /// Merges main into the worktree unless they conflict. Also gives that commit of main.
    pub fn integrate(&self, head: ObjectId) -> Result<(Merged, ObjectId)> {
        let main = self.main()?;
        if self.head()? != head {
            return Err(Failure::Broken(format!(
                "{} was moved during the run: requeue the ticket",
                self.branch
            )));
        }
        if self.repository.descends_from(head, main)? {
            return Ok((Merged::Clean(head), main));
        }
        let merged = match self.try_merge(head, main)? {
            Merged::Clean(tree) => {
                self.join(tree, [head, main], &format!("Merge {} into {}", self.main, self.branch))?
            }
            conflict => return Ok((conflict, main)),
        };
        self.begin_checks()?;
        self.reset(merged)?;
        Ok((Merged::Clean(merged), main))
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
        let (listed, wanted) = (
            self.repository.call(["worktree", "list", "--porcelain", "-z"]).output()?,
            format!("branch {}", self.main_ref()),
        );
        let mut dir = None;
        for line in listed.split(|byte| *byte == 0) {
            dir = line.strip_prefix(b"worktree ").or(dir);
            if line == wanted.as_bytes() {
                return Ok(dir.map(|dir| Git::at(OsStr::from_bytes(dir))));
            }
        }
        Ok(None)
    }

    /// Moves main from `expected` to `commit`.
    pub fn land(&self, expected: ObjectId, commit: ObjectId) -> Result<Landing> {
        if self.main()? != expected {
            return Ok(Landing::MainMoved);
        }
        let moved = match self.checkout_of_main()? {
            Some(checkout) => checkout.fast_forward(commit),
            // Unlike `update-ref`, this leaves alone a branch that is being rebased or bisected.
            None => {
                let fetch = [
                    "fetch",
                    "--quiet",
                    "--no-write-fetch-head",
                    "--no-tags",
                    "--no-recurse-submodules",
                    ".",
                ];
                self.repository.call(fetch).arg(format!("{commit}:{}", self.main_ref())).run()
            }
        };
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
