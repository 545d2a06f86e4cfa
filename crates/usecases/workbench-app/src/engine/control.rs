//! Lets an action cut short the step that a thread is working on.

use std::sync::{Arc, Weak};

use hotpod_agents::Stop;
use hotpod_workbench::Lane;
use hotpod_workbench::answers::run::LiveTurn;
use parking_lot::Mutex;

use crate::{Workspace, report};

#[derive(Default)]
pub struct Control {
    /// The run that gets heartbeats for as long as this is in its project's table.
    pub(crate) run: Option<(Workspace, i64)>,
    /// The lane whose room the run takes, unless that is the workers'.
    side_lane: Mutex<Option<Lane>>,
    /// Ends every child of the current step.
    step: Mutex<Stop>,
    /// The turns that are under way. Each is gone from here when its thread drops it.
    live: Mutex<Vec<Weak<Mutex<LiveTurn>>>>,
}

impl Control {
    pub(super) fn lane(&self) -> Lane {
        self.side_lane.lock().unwrap_or(Lane::Worker)
    }

    pub(super) fn move_to(&self, lane: Lane) {
        *self.side_lane.lock() = Some(lane);
    }

    /// No step opens between the question and the stop, so the stop cannot hit the wrong one.
    pub fn interrupt_if(&self, is_wanted: impl FnOnce() -> bool) {
        let step = self.step.lock();
        if is_wanted() {
            step.stop();
        }
    }

    pub fn between_steps<T>(&self, open_next: impl FnOnce() -> T) -> T {
        let mut step = self.step.lock();
        *step = Stop::default();
        open_next()
    }

    /// Shows a turn to readers for as long as the result is held.
    pub(super) fn show(&self, turn: LiveTurn) -> Arc<Mutex<LiveTurn>> {
        let turn = Arc::new(Mutex::new(turn));
        let mut live = self.live.lock();
        live.retain(|earlier| earlier.strong_count() > 0);
        live.push(Arc::downgrade(&turn));
        turn
    }

    /// What a child of the current step must obey.
    pub(super) fn stop(&self) -> Stop {
        self.step.lock().clone()
    }
}

impl Workspace {
    pub(crate) fn live_turns(&self, ticket: i64, run: i64) -> Vec<LiveTurn> {
        let control = self.project.controls.lock().get(&ticket).cloned();
        let control =
            control.filter(|control| control.run.as_ref().is_some_and(|(_, id)| *id == run));
        let live = control.map(|control| control.live.lock().clone()).unwrap_or_default();
        live.iter().filter_map(Weak::upgrade).map(|turn| turn.lock().clone()).collect()
    }

    pub(crate) fn take_control(&self, ticket: i64, run: i64) -> Arc<Control> {
        let control = Arc::new(Control { run: Some((self.clone(), run)), ..Control::default() });
        self.project.controls.lock().insert(ticket, control.clone());
        control
    }

    pub(crate) fn give_up_control(&self, ticket: i64) {
        if self.project.controls.lock().remove(&ticket).is_some() {
            self.project.wake();
        }
    }

    /// Interrupts the ticket's step, if what has been saved asks for that.
    pub(crate) fn nudge(&self, ticket: i64) {
        let Some(control) = self.project.controls.lock().get(&ticket).cloned() else { return };
        control.interrupt_if(|| {
            let case = self
                .read(|tx| Ok(tx.ticket(ticket)?.map(|ticket| tx.case(ticket, 0)).transpose()?));
            let case = report("a run could not be read", case).flatten();
            case.is_some_and(|mut case| {
                case.active_run().is_some_and(|active_run| active_run.wants_interrupt())
            })
        });
    }
}
