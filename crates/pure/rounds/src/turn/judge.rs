//! During the judging: statements, and the creator's say over its length.

use hotpod_judging::draw::{Candidates, SeatState};
use hotpod_primitives::{Digest, Span, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::agent::Named;
use hotpod_wire::engine::Authority;
use hotpod_wire::plan::{LONGEST_WINDOW, SHORTEST_WINDOW};
use hotpod_wire::round::RoundStatus;

use super::RoundTurn;
use crate::record::{Cause, Transition};
use crate::{Frozen, Happening, Refusal, Round, Signed, schedule};

impl Round {
    pub fn require_judging(&self, now: Timestamp) -> Result<&Frozen, Refusal> {
        self.require(RoundStatus::Judging, "judge", now)
    }

    pub fn require_reopenable(&self, now: Timestamp) -> Result<(), Refusal> {
        self.require(RoundStatus::Pick, "hand it back to the judges", now)?;
        if self.statements != 0 {
            return Err(Refusal::AlreadyRanked);
        }
        Ok(())
    }
}

impl RoundTurn {
    /// Records a statement that has been read and found sound.
    pub fn add_statement(
        &mut self,
        judge: Named,
        statement_hash: Digest,
        signed: Option<Signed>,
    ) -> Result<(), Refusal> {
        self.round.require_judging(self.now)?;
        self.round.require_seat(&judge.owner)?;
        self.round.panel.iter_mut().for_each(|panel| panel.set(&judge.owner, SeatState::Answered));
        self.round.statements += 1;
        self.record(Transition::Stated { judge: judge.clone(), statement_hash, signed });
        self.tell(Happening::StatementAccepted { judge, signed: signed.is_some() });
        Ok(())
    }

    /// Records a verifier's re-runs that have been read and found sound.
    pub fn verify(
        &mut self,
        verifier: Named,
        authority: Authority,
        statement_hash: Digest,
        signed: Option<Signed>,
    ) -> Result<(), Refusal> {
        self.round.require_judging(self.now)?;
        if !self.round.verified.insert(authority) {
            return Err(Refusal::AlreadyVerified);
        }
        self.record(Transition::Verified { verifier, authority, statement_hash, signed });
        Ok(())
    }

    /// Brings the judges' deadline forward. The creator's own stays.
    pub fn shorten(&mut self, until: Timestamp) -> Result<(), Refusal> {
        self.round.require(RoundStatus::Judging, "shorten the judging", self.now)?;
        let deadline = self.round.deadline().unwrap_or(self.now);
        if until <= self.now || until >= deadline {
            let problem =
                format!("must be ahead of now, and before the judges' deadline, {deadline}");
            return Err(Invalid::new("until", problem).into());
        }
        self.round.timeline.judges_deadline = Some(until);
        self.round.remind_at =
            self.round.remind_at.map(|at| at.min(schedule::reminder(self.now, until)));
        self.record_timeline(Cause::Shortened);
        self.tell(Happening::JudgingShortened {
            seats: self.round.seats(|state| state != SeatState::Missed),
        });
        Ok(())
    }

    /// Hands a round that no judge took back to the judges, by default for their whole window.
    pub fn reopen(
        &mut self,
        until: Option<Timestamp>,
        candidates: Candidates,
    ) -> Result<(), Refusal> {
        self.round.require_reopenable(self.now)?;
        let terms = &self.round.terms;
        let allowed = |span: Span| (SHORTEST_WINDOW..=LONGEST_WINDOW).contains(&span);
        if until.is_some_and(|until| !allowed(until - self.now)) {
            let problem = format!("must be from {SHORTEST_WINDOW} to {LONGEST_WINDOW} ahead");
            return Err(Invalid::new("until", problem).into());
        }
        self.hand_back(
            until.unwrap_or(self.now + terms.windows.rank - terms.creators_share()),
            candidates,
        )
    }

    pub(super) fn hand_back(
        &mut self,
        until: Timestamp,
        candidates: Candidates,
    ) -> Result<(), Refusal> {
        self.round.require_reopenable(self.now)?;
        self.round.terms.close_judging_at(&mut self.round.timeline, until);
        self.round.timeline.pick_deadline = None;
        self.round.handed_back = true;
        self.edit_all(|entry| entry.standing = None);
        self.record_timeline(Cause::Reopened);
        self.open_judging(Happening::JudgingReopened, candidates);
        Ok(())
    }
}
