//! With the draw on: fixing the candidates, drawing seats, and claiming or missing one.

use hotpod_deposits::chain;
use hotpod_judging::draw::{CLAIM_WITHIN, Candidates, Panel, SeatState};
use hotpod_primitives::{Digest, Login, Span, Timestamp};
use hotpod_wire::round::RoundStatus;

use super::RoundTurn;
use crate::record::{Cause, Transition};
use crate::{Draw, Happening, Refusal, Round, schedule};

/// A beacon that comes later than this after it is due gives the judges that time back.
const PROMPT_BEACON: Span = Span::seconds(5);

impl Round {
    pub fn draw(&self) -> Option<&Draw> {
        self.frozen.as_ref()?.draw.as_ref()
    }

    /// The beacon that the draw waits for, and when it is due.
    pub fn awaited_draw(&self) -> Option<(&Draw, u64, Timestamp)> {
        let panel = self
            .panel
            .as_ref()
            .filter(|panel| self.status == RoundStatus::Judging && panel.candidates.is_some())?;
        let draw = self.draw()?;
        Some((draw, panel.beacon_round, chain::published_at(&draw.beacon, panel.beacon_round)))
    }

    /// The account that has seen who wrote each entry, and so can no longer judge blind.
    pub fn unblinded(&self) -> Option<&Login> {
        self.handed_back.then_some(&self.terms.creator)
    }

    /// In open judging every account that is still blind passes this, unless judges are named.
    pub fn require_seat(&self, account: &Login) -> Result<(), Refusal> {
        if !self.terms.judges.is_empty() && !self.terms.judges.contains(account) {
            return Err(Refusal::NotNamedJudge);
        }
        match self.panel.as_ref().map(|panel| panel.state_of(account)) {
            _ if self.unblinded() == Some(account) => Err(Refusal::Unblinded),
            Some(None) => Err(Refusal::NotDrawn),
            Some(Some(SeatState::Missed)) => Err(Refusal::SeatMissed),
            _ => Ok(()),
        }
    }

    /// The drawn seats in these states; none, for every seat, with no draw.
    pub(crate) fn seats(&self, wanted: impl Fn(SeatState) -> bool) -> Option<Vec<Login>> {
        self.panel.as_ref().map(|panel| panel.accounts(wanted))
    }
}

impl RoundTurn {
    /// Fixes who can be drawn, before the beacon that will order them exists.
    pub(super) fn pool(&mut self, candidates: Candidates) {
        let Some(draw) = self.round.draw() else { return };
        let beacon_round = chain::round_for(&draw.beacon, self.now + Span::from_millis(1));
        self.round.panel = Some(Panel::awaiting(beacon_round, candidates.clone()));
        self.record(Transition::Pooled { beacon_round, candidates });
    }

    /// Seats the panel by a verified beacon, unless the round has moved on.
    pub fn draw(&mut self, beacon_round: u64, signature: &[u8]) {
        let Some((&Draw { seats, .. }, _, due)) =
            self.round.awaited_draw().filter(|awaited| awaited.1 == beacon_round)
        else {
            return;
        };
        self.round.panel.iter_mut().for_each(|panel| panel.draw(Digest::of(signature), seats));
        self.record(Transition::Drawn { beacon_round, signature: hex::encode(signature) });
        if let Some(deadline) = self.round.deadline().filter(|_| self.now - due > PROMPT_BEACON) {
            self.round
                .terms
                .close_judging_at(&mut self.round.timeline, deadline + (self.now - due));
            self.record_timeline(Cause::Late);
        }
        self.offer_seats();
    }

    fn offer_seats(&mut self) {
        let seats = self.round.draw().map_or(0, |draw| draw.seats);
        let claim_by = self.round.deadline().unwrap_or(self.now).min(self.now + CLAIM_WITHIN);
        let offered =
            self.round.panel.as_mut().map(|panel| panel.fill(seats, claim_by)).unwrap_or_default();
        if !offered.is_empty() {
            self.round.remind_at = Some(schedule::reminder(self.now, claim_by));
            self.tell(Happening::Seated { seats: Some(offered), claim_by: Some(claim_by) });
        }
    }

    /// A drawn judge claims its seat by asking for its job.
    pub fn claim(&mut self, account: &Login) -> Result<(), Refusal> {
        self.round.require_judging(self.now)?;
        self.round.require_seat(account)?;
        if let Some(panel) = self
            .round
            .panel
            .as_mut()
            .filter(|panel| panel.state_of(account) == Some(SeatState::Offered))
        {
            panel.set(account, SeatState::Claimed);
            self.record(Transition::Claimed { account: account.clone() });
        }
        Ok(())
    }

    /// Passes one seat that was not claimed in time to the next in line. False if there is none.
    pub(super) fn pass_on_a_seat(&mut self) -> bool {
        let Some(panel) = &mut self.round.panel else { return false };
        let Some(account) = panel
            .next_to_lapse()
            .filter(|seat| seat.claim_by <= self.now)
            .map(|seat| seat.account.clone())
        else {
            return false;
        };
        panel.set(&account, SeatState::Missed);
        self.record(Transition::Missed { account });
        self.offer_seats();
        true
    }
}
