//! Follows the remote of a project that pushes: its main branch, and the pushed branches that it gains.

use std::sync::atomic::Ordering;

use hotpod_workbench::{ParkKind, Push, Run};

use super::Errand;
use crate::repository::Worktree;
use crate::sweep::unless_ended;
use crate::workspace::{change, ticket_of_run};
use crate::{Result, Workspace};

impl Workspace {
    /// Brings the remote's main branch up to date here, if the project pushes.
    pub(crate) fn fetch_main(&self) -> Result<()> {
        let _turn = self.project.fetch_lock.lock();
        self.trunk().fetch_main()
    }

    pub(super) fn start_remote_look(&self) -> Result<()> {
        let errands = &self.project.errands;
        if self.config.merge.push == Push::Nothing
            || errands.has(Errand::Remote)
            || !errands.is_remote_due.swap(false, Ordering::SeqCst)
        {
            return Ok(());
        }
        let mut runs = self.read(|tx| Ok(tx.open_runs()?))?;
        runs.retain(|run| run.is_parked_on(ParkKind::PullRequest) && run.published_at().is_some());
        if runs.is_empty() {
            return Ok(());
        }
        let Some(duty) = self.take_duty(Errand::Remote) else { return Ok(()) };
        duty.spawn(move |duty| {
            duty.workspace.fetch_main()?;
            runs.into_iter().try_for_each(|run| duty.workspace.close_if_team_merged(run))
        })
    }

    /// Ends a run at the first commit of main that holds its change, however the team merged that.
    fn close_if_team_merged(&self, run: Run) -> Result<()> {
        let Some((pushed, remote)) = run.work.candidate.zip(run.published_at()) else {
            return Ok(());
        };
        let worktree = Worktree::of(self, &run);
        // A teammate may have amended the change on its branch before merging it.
        let amended = worktree.fetch_pushed(remote)?.filter(|tip| *tip != pushed);
        for (commit, tree) in worktree.main_since(pushed)? {
            let mut holds_it = false;
            for head in [Some(pushed), amended].into_iter().flatten() {
                holds_it |= self.project.trials.merged_tree(&worktree, head, commit)? == Some(tree);
            }
            if !holds_it {
                continue;
            }
            let id = run.id;
            return unless_ended(
                self.write(move |tx, config| {
                    let ticket = ticket_of_run(tx, id)?;
                    change(tx, config, ticket, |_, case| {
                        Ok(case.newest(id)?.merged_by_team(commit)?)
                    })
                })
                .map(|()| worktree.close(&run)),
            );
        }
        Ok(())
    }
}
