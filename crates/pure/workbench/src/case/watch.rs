//! What the supervisor does to a live run: the sweep, and recovery after a stop.

use super::{ActiveRun, By};
use crate::config::Config;
use crate::{FailureKind, MINUTE_MS, Outcome, Role, Step, StopAction};

impl ActiveRun<'_> {
    /// Whether the step under way is to be cut short.
    pub fn wants_interrupt(&self) -> bool {
        let aborts = self.run.stop.as_ref().is_some_and(|stop| stop.action != StopAction::Pause);
        let mut steers = self.talk.steers.iter().map(|steer| &steer.item);
        let restarts = self.run.step.role() == Some(Role::Implement)
            && steers.any(|steer| steer.interrupt && steer.is_unread());
        aborts || restarts || !self.run.is_live()
    }

    /// A run whose merge commit is recorded is left to recovery, which asks git.
    pub fn sweep(&mut self, config: &Config) {
        let silent_ms = self.log.now - self.run.heartbeat_ms;
        self.run.strikes = if silent_ms > config.stale_ms() { self.run.strikes + 1 } else { 0 };
        if self.run.step == Step::Land {
            return;
        }
        if self.run.strikes >= config.supervisor.stale_strikes {
            let reason = format!("no heartbeat for {} minutes", silent_ms / MINUTE_MS);
            self.intervene("kill", &By::supervisor(), Some(&reason));
            self.fail(FailureKind::Swept, reason);
        } else if self.run.agent_time_left(self.log.now) < -MINUTE_MS
            && !matches!(self.run.step, Step::Title | Step::Answer)
        {
            self.run_out_of_time();
        }
    }

    /// The workbench stopped under this run. After a crash a ticket is requeued only once, in case
    /// it caused the crash.
    pub fn recover(&mut self, crashed: bool) {
        if crashed {
            // Nobody worked while the workbench was down.
            self.run.spent_ms = self.run.spent_at(self.run.heartbeat_ms);
            self.run.busy_since = None;
        }
        if self.carry_out_stop() {
            return;
        }
        self.fail(
            FailureKind::Infra,
            format!("the workbench stopped while the run was {}", self.run.phase),
        );
        let is_spent = crashed && std::mem::replace(&mut self.ticket.recovered, true);
        if self.run.outcome == Some(Outcome::Failed) && !self.ticket.status.is_closed() && !is_spent
        {
            self.intervene("requeue", &By::supervisor(), Some("the workbench stopped"));
            self.ready_to_resume();
        }
    }
}
