//! The steps that bring a change and the main branch together, here or on the project's remote.

use hotpod_workbench::{Done, FailureKind, Pushed};

use super::Worker;
use crate::Result;
use crate::repository::{Landing, Merged};

impl Worker<'_> {
    /// Merges into the candidate the main branch, and what teammates have pushed onto its branch.
    pub(super) fn integrate(&self) -> Result<Done> {
        self.workspace.fetch_main()?;
        let candidate = self.candidate()?;
        if self.worktree.has_left_main(self.orders.run.work.main, candidate)? {
            return Ok(Done::MainRewritten);
        }
        let pushed = self.orders.run.work.pull.as_ref().and_then(|pull| pull.pushed.as_ref());
        let mut head = candidate;
        if let Some(pushed) = pushed.filter(|_| self.orders.run.limits.publishes) {
            head = match self.worktree.with_teams_commits(candidate, pushed)? {
                Merged::Clean(head) => head,
                Merged::Conflict { what, .. } => {
                    let branch = self.worktree.branch();
                    let why = format!(
                        "{branch} on {} has a teammate's commits that conflict with the new work. Merge your own {branch} into it there, and requeue:\n{what}",
                        pushed.remote
                    );
                    return Ok(Done::Failed(FailureKind::MergeLock, why));
                }
            };
        }
        Ok(match self.worktree.integrate(head)? {
            (Merged::Clean(head), main) => {
                Done::Integrated { head, main, size: self.worktree.size(head)? }
            }
            (Merged::Conflict { what, .. }, _) => Done::Conflicted(what),
        })
    }

    /// Makes the merge commit, and moves no branch.
    pub(super) fn commit(&self) -> Result<Done> {
        let run = &self.orders.run;
        let title = run.work.pull.as_ref().map_or(&run.spec.title, |pull| &pull.title);
        let message = format!("Merge {}: {title}", run.key);
        let main = self.known(run.work.main)?;
        Ok(Done::Committed(self.worktree.merge_commit(main, self.candidate()?, &message)?))
    }

    /// Moves the main branch to the merge commit.
    pub(super) fn land(&self) -> Result<Done> {
        let run = &self.orders.run;
        let main = self.known(run.work.main)?;
        let commit = self.known(run.work.merge_commit)?;
        let landing = if self.worktree.remote().is_some() {
            let _turn = self.workspace.project.fetch_lock.lock();
            self.worktree.push_merge(main, commit)?
        } else {
            let _turn = self.workspace.project.merge_lock.lock();
            self.worktree.land(main, commit)?
        };
        Ok(match landing {
            Landing::Landed => {
                if let Some(note) = self.worktree.follow_push(commit)? {
                    self.note(note)?;
                }
                self.worktree.close(run);
                Done::Landed
            }
            Landing::MainMoved => Done::MainMoved,
            Landing::Refused(why) => {
                Done::Failed(FailureKind::MergeLock, self.workspace.secrets().redact(&why))
            }
        })
    }

    /// Pushes the ticket's branch for the team's review.
    pub(super) fn publish(&self) -> Result<Done> {
        let commit = self.candidate()?;
        let remote = self.workspace.config.merge.remote.clone();
        let earlier = self.orders.run.work.pull.as_ref().and_then(|pull| pull.pushed.as_ref());
        let earlier = earlier.filter(|pushed| pushed.remote == remote).map(|pushed| pushed.commit);
        Ok(match self.worktree.push_branch(&remote, commit, earlier) {
            Ok(()) => Done::Published(Pushed { remote, commit }),
            Err(why) => {
                let why =
                    format!("{} could not be pushed to {remote}: {why}", self.worktree.branch());
                Done::Failed(FailureKind::MergeLock, self.workspace.secrets().redact(&why))
            }
        })
    }
}
