//! What checks and audits do to a unit: at most they pause its auto-accept.

use hotpod_inspection::Row;
use serde_json::json;

use super::OrderTurn;
use crate::scrutiny::PauseCause;
use crate::unit::{Unit, UnitStatus, Verdict};
use crate::{Refusal, Result};

impl OrderTurn {
    pub fn start_checks(&mut self, unit: Unit) -> Unit {
        self.changes.units.retain(|kept| kept.seq != unit.seq);
        self.keep(Unit { checks_running: true, ..unit })
    }

    pub fn finish_checks(&mut self, unit: Unit, rows: &[Row]) -> Unit {
        let cause = rows.iter().any(|row| row.pauses).then_some(PauseCause::Checks);
        self.pause(Unit { checks_running: false, ..unit }, cause)
    }

    pub fn audit(&mut self, unit: Unit, verdict: Verdict) -> Unit {
        let audit = unit.audit.filter(|earlier| *earlier == Verdict::Accept).unwrap_or(verdict);
        let cause = (audit == Verdict::Reject).then_some(PauseCause::Audit);
        self.pause(Unit { audit: Some(audit), ..unit }, cause)
    }

    fn pause(&mut self, mut unit: Unit, cause: Option<PauseCause>) -> Unit {
        if cause.is_some() && unit.status == UnitStatus::Delivered && !unit.auto_accept_paused {
            unit.auto_accept_paused = true;
            self.record(
                "auto_accept_paused",
                Some(&unit),
                json!({ "seq": unit.seq, "cause": cause }),
            );
        }
        self.keep(unit)
    }

    /// A unit that was decided meanwhile only leaves the operators' queue.
    pub fn clear_pause(&mut self, mut unit: Unit, reason: &str) -> Result<Unit> {
        if !unit.auto_accept_paused {
            return Err(Refusal::UnitNotPaused);
        }
        unit.auto_accept_paused = false;
        let unit = match unit.status {
            UnitStatus::Delivered => self.restart_window(unit),
            _ => self.keep(unit),
        };
        let payload = json!({ "seq": unit.seq, "decide_by": unit.decide_by, "reason": reason });
        self.record("pause_cleared", Some(&unit), payload);
        Ok(unit)
    }
}
