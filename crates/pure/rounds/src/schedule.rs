//! The arithmetic of a round's deadlines.

use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::plan::PickRule;
use hotpod_wire::round::{RoundStatus, Timeline};

use crate::{Round, Terms};

/// How late the scheduler may be and still count as on time, so that announced deadlines do not
/// move.
pub const GRACE: Span = Span::seconds(1);
/// How long deposits that wait for their beacon can hold the reveal open.
pub const LONGEST_HOLD: Span = Span::days(1);
const HOUR: Span = Span::hours(1);

/// A time when no server was up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outage {
    pub from: Timestamp,
    pub to: Timestamp,
}

impl Terms {
    /// The creator's part at the end of the rank window: a quarter of it, at least an hour, and at
    /// most half.
    pub(crate) fn creators_share(&self) -> Span {
        match self.pick_rule {
            PickRule::CreatorInJudging => {
                (self.windows.rank / 4).max(HOUR).min(self.windows.rank / 2)
            }
            PickRule::CreatorConfirms | PickRule::Judge => Span::ZERO,
        }
    }

    /// The deadlines of a round whose build window counts from `start`.
    pub(crate) fn timeline_from(&self, start: Timestamp) -> Timeline {
        let build_deadline = (start + self.windows.build).ceil_to_second();
        let reveal_deadline = build_deadline + self.windows.reveal;
        let mut timeline = Timeline {
            opens_at: Some(start),
            build_deadline: Some(build_deadline),
            reveal_deadline: Some(reveal_deadline),
            ..Timeline::default()
        };
        self.close_reveal_at(&mut timeline, reveal_deadline);
        timeline
    }

    /// Sets the reveal deadline in force, and the later deadlines that follow from it.
    pub(crate) fn close_reveal_at(&self, timeline: &mut Timeline, at: Timestamp) {
        timeline.reveal_closes_at = Some(at);
        self.close_judging_at(timeline, at + self.windows.rank - self.creators_share());
    }

    pub(crate) fn close_judging_at(&self, timeline: &mut Timeline, at: Timestamp) {
        timeline.judges_deadline = Some(at);
        timeline.rank_deadline = Some(at + self.creators_share());
    }

    /// The creator's deadline, for a ranking that comes in `now`.
    pub(crate) fn pick_deadline(&self, timeline: &Timeline, now: Timestamp) -> Timestamp {
        let rank_deadline = timeline.rank_deadline.unwrap_or(now);
        match self.pick_rule {
            PickRule::CreatorConfirms | PickRule::Judge => now + self.windows.pick,
            PickRule::CreatorInJudging if now >= rank_deadline => now + HOUR,
            PickRule::CreatorInJudging if is_late(timeline.judges_deadline, now) => {
                rank_deadline.max(now + self.creators_share().min(HOUR))
            }
            PickRule::CreatorInJudging => rank_deadline,
        }
    }
}

pub fn is_late(deadline: Option<Timestamp>, now: Timestamp) -> bool {
    deadline.is_some_and(|deadline| now - deadline > GRACE)
}

/// When to remind judges: 15 minutes before their deadline, or halfway if that is later.
pub fn reminder(now: Timestamp, deadline: Timestamp) -> Timestamp {
    deadline - ((deadline - now) / 2).min(Span::minutes(15))
}

impl Round {
    /// Extends the current window by the time that an outage took from it. The build deadline never
    /// moves.
    pub(crate) fn give_back(&mut self, outage: Outage) {
        let timeline = &mut self.timeline;
        let (starts, ends) = match self.status {
            RoundStatus::Upcoming | RoundStatus::Closed => return,
            RoundStatus::Open | RoundStatus::Reveal => {
                (timeline.build_deadline, timeline.reveal_closes_at)
            }
            RoundStatus::Judging => (timeline.reveal_closed_at, timeline.judges_deadline),
            RoundStatus::Pick => (timeline.reveal_closed_at, timeline.pick_deadline),
        };
        let (Some(starts), Some(ends)) = (starts, ends) else { return };
        let from = outage.from.max(starts).max(self.made_up_until);
        self.made_up_until = self.made_up_until.max(outage.to);
        if from >= ends.min(outage.to) {
            return;
        }
        let lost = outage.to - from;
        let later = |at: &mut Option<Timestamp>| *at = at.map(|at| at + lost);
        match self.status {
            RoundStatus::Judging => {
                later(&mut timeline.judges_deadline);
                later(&mut timeline.rank_deadline);
                later(&mut self.remind_at);
                self.panel
                    .iter_mut()
                    .flat_map(|panel| &mut panel.seats)
                    .for_each(|seat| seat.claim_by += lost);
            }
            RoundStatus::Pick => {
                if timeline.rank_deadline == timeline.pick_deadline {
                    later(&mut timeline.rank_deadline);
                }
                later(&mut timeline.pick_deadline);
            }
            _ => {
                later(&mut self.held_from);
                self.terms.close_reveal_at(timeline, ends + lost);
            }
        }
    }
}
