//! The loop's work beside runs: witness passes, scouts, drafts and looks at the remote. Each has a thread, and takes no worker.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hotpod_primitives::ObjectId;
use hotpod_workbench::Admission;
use hotpod_workbench::answers::status::RunningWitnesses;
use parking_lot::Mutex;

use super::Control;
use crate::repository::{Checkout, Worktree};
use crate::{Result, Workspace, report};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Errand {
    Witnesses,
    /// The writer's turn at a draft.
    Draft,
    /// A look for pushed branches that the team has merged.
    Remote,
    Scout(i64),
    /// A scout, and one of its tasks.
    Task(i64, i64),
}

#[derive(Default)]
pub(crate) struct Errands {
    pub controls: Mutex<BTreeMap<Errand, Arc<Control>>>,
    pub witnessing: Mutex<Option<RunningWitnesses>>,
    /// Each sweep calls for one look at the remote.
    pub is_remote_due: AtomicBool,
}

/// An errand is in its project's table until this is dropped.
pub(crate) struct Duty {
    pub workspace: Workspace,
    pub control: Arc<Control>,
    errand: Errand,
}

impl Errands {
    pub fn has(&self, errand: Errand) -> bool {
        self.controls.lock().contains_key(&errand)
    }

    pub fn interrupt(&self, is_meant: impl Fn(Errand) -> bool) {
        let controls = self.controls.lock().clone();
        controls.iter().for_each(|(errand, control)| control.interrupt_if(|| is_meant(*errand)));
    }
}

impl Drop for Duty {
    fn drop(&mut self) {
        let project = &self.workspace.project;
        project.errands.controls.lock().remove(&self.errand);
        if let Errand::Scout(_) = self.errand {
            project.shared.scouting.fetch_sub(1, Ordering::SeqCst);
        }
        project.wake();
    }
}

impl Duty {
    pub fn spawn(self, work: impl FnOnce(&Self) -> Result<()> + Send + 'static) -> Result<()> {
        let thread = std::thread::Builder::new().name("errand".into());
        // The loop starts an unfinished errand again as soon as its duty is dropped.
        let work = move || {
            report("an errand failed", work(&self))
                .unwrap_or_else(|| std::thread::sleep(super::LOOK_EVERY))
        };
        Ok(thread.spawn(work).map(drop)?)
    }
}

impl Workspace {
    /// `None` for a scout when the host runs as many as it may.
    pub(crate) fn take_duty(&self, errand: Errand) -> Option<Duty> {
        if let Errand::Scout(_) = errand {
            let one_more =
                |running| (running < self.host.scout.max_parallel).then_some(running + 1);
            self.project
                .shared
                .scouting
                .fetch_update(Ordering::SeqCst, Ordering::SeqCst, one_more)
                .ok()?;
        }
        let control = Arc::new(Control::default());
        self.project.errands.controls.lock().insert(errand, control.clone());
        Some(Duty { workspace: self.clone(), control, errand })
    }

    /// Only the loop's thread calls this. A hold stops claims, and not these.
    pub(super) fn start_errands(&self) -> Result<()> {
        self.fail_lost_scouts()?;
        if self.admission()?.0 == Admission::Disabled {
            return Ok(());
        }
        self.start_witnesses()?;
        self.start_draft()?;
        self.start_remote_look()?;
        self.start_scouts()
    }

    pub(crate) fn trunk(&self) -> Worktree {
        Worktree::named(self, "main", self.config.merge.branch.clone())
    }

    /// The newest commit of the main branch.
    pub(crate) fn main(&self) -> Result<ObjectId> {
        self.fetch_main()?;
        self.trunk().main()
    }

    pub(crate) fn throwaway(&self, commit: ObjectId) -> Result<Checkout> {
        Checkout::throwaway(&self.trunk(), commit)
    }
}
