//! Lets an action cut short the step that a thread is working on.

use std::sync::Arc;

use hotpod_agents::Agent;
use parking_lot::Mutex;

use crate::{Desk, report};

#[derive(Default)]
pub struct Control {
    /// The run that gets heartbeats for as long as this is in its project's table.
    pub(crate) run: Option<(Desk, i64)>,
    /// Whether the step is interrupted, and its latest child.
    step: Mutex<(bool, Option<Arc<Agent>>)>,
    /// Those of the threads that the step has started.
    branches: Mutex<Vec<Arc<Control>>>,
}

impl Control {
    /// No step opens between the question and the stop, so the stop cannot hit the wrong one.
    pub fn interrupt_if(&self, is_wanted: impl FnOnce() -> bool) {
        let mut step = self.step.lock();
        if is_wanted() {
            step.0 = true;
            self.branches.lock().iter().for_each(|branch| branch.interrupt());
            step.1.iter().for_each(|agent| {
                _ = report("a child could not be stopped", agent.stop().map_err(Into::into))
            });
        }
    }

    fn interrupt(&self) {
        self.interrupt_if(|| true);
    }

    pub fn between_steps<T>(&self, open_next: impl FnOnce() -> T) -> T {
        let mut step = self.step.lock();
        *step = (false, None);
        self.branches.lock().clear();
        open_next()
    }

    /// For one of several children that run at once. It is interrupted with the step.
    pub(super) fn branch(&self) -> Arc<Self> {
        let step = self.step.lock();
        let branch = Arc::new(Self { step: Mutex::new((step.0, None)), ..Self::default() });
        self.branches.lock().push(branch.clone());
        branch
    }

    /// `None` if the step is interrupted already.
    pub(super) fn adopt(&self, agent: Agent) -> Option<Arc<Agent>> {
        let mut step = self.step.lock();
        (!step.0).then(|| step.1.insert(Arc::new(agent)).clone())
    }

    /// Its files hold a copy of a login, so they go at once.
    pub(super) fn release(&self) {
        self.step.lock().1 = None;
    }
}

impl Desk {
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
            case.is_some_and(|mut case| case.going().is_some_and(|going| going.wants_interrupt()))
        });
    }
}
