//! Before a round opens: editing, announcing, opening, and failing to.

use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::plan::{Brief, Windows};
use hotpod_wire::round::{RoundStatus, Timeline};

use super::RoundTurn;
use crate::record::Transition;
use crate::schedule::is_late;
use crate::{Frozen, Happening, Refusal, Round};

impl Round {
    pub fn require_upcoming(&self, act: &'static str) -> Result<(), Refusal> {
        let round = self.reference().clone();
        let status = self.status;
        let needs = RoundStatus::Upcoming;
        if status != needs {
            return Err(Refusal::WrongStage { round, act, status, needs });
        }
        Ok(())
    }

    /// Refuses to open or announce this round before the pod's earlier ones are closed.
    pub fn require_next<'a>(
        &self,
        pod: impl IntoIterator<Item = &'a Round>,
    ) -> Result<(), Refusal> {
        self.require_upcoming("open it")?;
        let number = self.reference().number;
        let live = |other: &&Round| {
            other.reference().number < number && other.status != RoundStatus::Closed
        };
        pod.into_iter()
            .find(live)
            .map_or(Ok(()), |live| Err(Refusal::EarlierRoundLive(live.reference().clone())))
    }
}

impl RoundTurn {
    pub fn edit_brief(&mut self, brief: &Brief) -> Result<(), Refusal> {
        self.round.require_upcoming("edit it")?;
        brief.validate()?;
        let terms = &mut self.round.terms;
        terms.title = brief.title.clone();
        terms.prize = brief.prize;
        terms.weights = brief.weights.clone();
        Ok(())
    }

    pub fn set_windows(&mut self, windows: Windows) -> Result<(), Refusal> {
        self.round.require_upcoming("change its windows")?;
        windows.validate()?;
        self.round.terms.windows = windows;
        if let Some(at) = self.round.timeline.opens_at {
            self.round.timeline = self.round.terms.timeline_from(at);
        }
        Ok(())
    }

    /// Announces the opening, and with it every deadline.
    pub fn announce(&mut self, at: Timestamp) -> Result<(), Refusal> {
        self.round.require_upcoming("announce it")?;
        if at - self.now > Span::days(366) {
            return Err(Invalid::new("at", "must be within a year from now").into());
        }
        self.round.timeline = self.round.terms.timeline_from(at.max(self.now));
        self.round.blocked = None;
        Ok(())
    }

    /// Announces this round for now, if the settlement of `last` is to open it. A time that the
    /// creator announced stands, and a cancellation opens nothing.
    pub fn follow(&mut self, last: &Round) -> Result<(), Refusal> {
        let played = last
            .outcome
            .as_ref()
            .is_some_and(|outcome| outcome.by != hotpod_wire::round::PickedBy::Cancelled);
        let waits =
            self.round.status == RoundStatus::Upcoming && self.round.timeline.opens_at.is_none();
        if last.terms.open_next && played && waits { self.announce(self.now) } else { Ok(()) }
    }

    /// Opened early, a round keeps its announced deadlines; opened late, it counts from now.
    pub fn open(&mut self, mut frozen: Frozen) -> Result<(), Refusal> {
        self.round.require_upcoming("open it")?;
        let round = &mut self.round;
        let now = self.now;
        let announced = round.timeline.opens_at;
        let start = announced.filter(|at| !is_late(Some(*at), now)).unwrap_or(now);
        round.timeline = Timeline {
            opens_at: announced.or(Some(now)),
            opened_at: Some(now),
            ..round.terms.timeline_from(start)
        };
        round.status = RoundStatus::Open;
        round.awaited = round.terms.field.clone();
        // A deposit opens at a time fixed in advance, and a closed field's build has no fixed end.
        frozen.beacon.take_if(|_| !round.awaited.is_empty());
        if !round.terms.judges.is_empty() {
            frozen.draw = None;
        }
        round.blocked = None;
        round.made_up_until = now;
        round.proof = round.proof.take().map(|proof| proof.at(frozen.base).into());
        round.frozen = Some(frozen.clone());
        let terms = Box::new(round.terms.clone());
        let timeline = round.timeline;
        self.record(Transition::Opened { terms, frozen: Box::new(frozen), timeline });
        self.tell(Happening::Opened);
        Ok(())
    }

    /// Notes why the round cannot open. It then waits for its creator.
    pub fn block(&mut self, detail: String) {
        if self.round.status == RoundStatus::Upcoming
            && self.round.blocked.as_ref() != Some(&detail)
        {
            self.round.blocked = Some(detail.clone());
            self.tell(Happening::Blocked { detail });
        }
    }
}
