//! A bake-off's entries, each on a branch and in a worktree beside its ticket's.

use hotpod_primitives::ObjectId;
use hotpod_workbench::Run;

use super::{Merged, Worktree};
use crate::{Failure, Result};

impl Worktree {
    pub fn entry(&self, run: &Run, n: u32) -> Self {
        self.numbered(run.work.dropped_entries.saturating_add(n))
    }

    fn numbered(&self, n: u32) -> Self {
        let key = format!("{}-entry-{n}", self.key);
        let branch = format!("{}-entry-{n}", self.branch);
        Self { dir: self.dir.with_file_name(&key), key, branch, ..self.clone() }
    }

    pub fn branch(&self) -> &str {
        &self.branch
    }

    /// A branch that is there already keeps its work.
    pub fn open_at(&self, start: ObjectId) -> Result<()> {
        if self.branch_tip()?.is_none() {
            self.repository
                .call(["branch", "--no-track", &self.branch, &start.to_string()])
                .run()?;
        }
        self.open().map(drop)
    }

    /// Puts the winner on the ticket's branch, beside whatever has been committed there since.
    pub fn adopt(&self, winner: ObjectId) -> Result<ObjectId> {
        let head = self.open()?;
        let adopted = match self.try_merge(head, winner)? {
            _ if self.repository.descends_from(head, winner)? => head,
            _ if self.repository.descends_from(winner, head)? => winner,
            Merged::Clean(tree) => {
                self.join(tree, [head, winner], &format!("Take the winner of {}", self.key))?
            }
            Merged::Conflict { what, .. } => {
                return Err(Failure::Broken(format!(
                    "the winner, {winner}, conflicts with {}:\n{what}",
                    self.branch
                )));
            }
        };
        self.begin_checks()?;
        self.reset(adopted).map(|()| adopted)
    }

    /// Removes the folder. Its work stays on its branch.
    pub fn put_away(&self) -> Result<()> {
        if self.exists() {
            self.open()?;
            self.repository.call(["worktree", "remove", "--force"]).arg(&self.dir).run()?;
        }
        hotpod_durable::if_present(std::fs::remove_file(self.beside("setup")))?;
        Ok(())
    }

    /// After the merge. A branch stays if it has gained commits, or its bake-off was dropped.
    pub(super) fn drop_entries(&self, run: &Run) -> Result<()> {
        (1..=run.work.dropped_entries).try_for_each(|n| self.numbered(n).put_away())?;
        for entry in run.work.bakeoff.iter().flat_map(|bakeoff| &bakeoff.entries) {
            self.entry(run, entry.n).put_away()?;
            if self.tip(&entry.branch)? == Some(entry.commit) {
                self.repository.call(["branch", "--quiet", "-D", &entry.branch]).run()?;
            }
        }
        Ok(())
    }
}
