//! What the passing of time does to a round.

use std::collections::BTreeSet;

use hotpod_judging::draw::{Candidates, Panel, SeatState};
use hotpod_judging::{Mark, Verdict};
use hotpod_primitives::Login;
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::plan::PickRule;
use hotpod_wire::round::{PickedBy, RoundStatus};

use super::RoundTurn;
use crate::record::{Cause, Transition};
use crate::schedule::{self, LONGEST_HOLD, is_late};
use crate::{Entry, Happening, Outage, Reveal};

/// What advancing needs to know besides the round and its entries.
#[derive(Debug, Clone, Default)]
pub struct Surroundings {
    /// Oldest first.
    pub outages: Vec<Outage>,
    /// Every mark of every statement.
    pub marks: Vec<Mark>,
    /// The marks of the highest authority that has verified the round.
    pub overruling: Vec<Mark>,
    /// In open judging, whether no seat has still to answer.
    pub all_answered: bool,
    /// Whether a verifier that would overrule the judges has still to answer.
    pub verifier_awaited: bool,
    /// With the draw on, who could be drawn now.
    pub candidates: Candidates,
    /// The accounts on the house list.
    pub house: BTreeSet<Login>,
}

impl RoundTurn {
    /// Moves the round through every stage that is over. Opening needs git, so is not done here.
    pub fn advance(&mut self, around: &Surroundings) {
        let before = self.round.timeline;
        around.outages.iter().for_each(|outage| self.round.give_back(*outage));
        if self.round.timeline != before {
            self.record_timeline(Cause::Outage);
        }
        loop {
            let over = self.round.is_past_deadline(self.now);
            let answered =
                self.round.panel.as_ref().map_or(around.all_answered, Panel::all_answered);
            match self.round.status {
                RoundStatus::Open if over => self.close_build(),
                RoundStatus::Reveal
                    if over
                        && self.round.pending_deposits > 0
                        && self.round.held_from.is_none() =>
                {
                    self.round.held_from = Some(self.now);
                    self.move_reveal_close(self.now + LONGEST_HOLD, Cause::Deposits);
                }
                RoundStatus::Reveal if over || self.round.unrevealed == 0 => {
                    self.close_reveal(around)
                }
                RoundStatus::Judging
                    if over
                        || (answered && !around.verifier_awaited && self.round.statements > 0) =>
                {
                    self.close_judging(around);
                }
                RoundStatus::Judging if self.round.is_due(self.now) => {
                    if !self.pass_on_a_seat() {
                        self.remind();
                    }
                }
                RoundStatus::Pick if over => {
                    self.settle_as_judged(PickedBy::Silence, &around.house)
                }
                _ => return,
            }
        }
    }

    fn remind(&mut self) {
        self.round.remind_at = None;
        let latest = self
            .round
            .panel
            .as_ref()
            .and_then(|panel| panel.seats.last())
            .map(|seat| seat.claim_by);
        let seats = self.round.seats(|state| state < SeatState::Answered);
        self.tell(Happening::ClaimClosesSoon { seats, claim_by: latest.or(self.round.deadline()) });
    }

    /// Enters a stage. Outages before now took nothing from it.
    pub(super) fn enter(&mut self, status: RoundStatus) {
        self.round.status = status;
        self.round.made_up_until = self.round.made_up_until.max(self.now);
    }

    pub(super) fn close_build(&mut self) {
        self.enter(RoundStatus::Reveal);
        self.record(Transition::BuildClosed);
        self.refuse_deposits(
            &[DepositStatus::Uploading],
            "its upload was not complete at the build deadline",
        );
        self.tell(Happening::BuildClosed);
    }

    pub(super) fn close_reveal(&mut self, around: &Surroundings) {
        let untried = [DepositStatus::Complete, DepositStatus::Waiting];
        self.refuse_deposits(
            &untried,
            "the site could not open it within a day of the reveal deadline",
        );
        self.round.held_from = None;
        self.round.timeline.reveal_closed_at = Some(self.now);
        self.record(Transition::RevealClosed);
        self.edit_all(|entry| {
            entry.judged = !entry.withdrawn && entry.reveal.as_ref().is_some_and(Reveal::passed)
        });
        if !self.entries.values().any(|entry| entry.judged) {
            return self.settle_as_judged(PickedBy::NoEligibleEntry, &around.house);
        }
        if is_late(self.round.timeline.reveal_closes_at, self.now) {
            let terms = &self.round.terms;
            terms.close_judging_at(
                &mut self.round.timeline,
                self.now + terms.windows.rank - terms.creators_share(),
            );
            self.record_timeline(Cause::Late);
        }
        self.open_judging(Happening::JudgingOpened, around.candidates.clone());
    }

    pub(super) fn open_judging(&mut self, what: Happening, mut candidates: Candidates) {
        self.enter(RoundStatus::Judging);
        self.tell(what);
        if self.round.draw().is_some() {
            let entrants: BTreeSet<_> =
                self.entries.values().map(|entry| &entry.agent.owner).collect();
            for accounts in [&mut candidates.pool, &mut candidates.any_project] {
                accounts.retain(|account| !entrants.contains(account));
            }
            return self.pool(candidates);
        }
        self.round.remind_at =
            self.round.deadline().map(|deadline| schedule::reminder(self.now, deadline));
        self.tell(Happening::Seated { seats: None, claim_by: self.round.deadline() });
    }

    pub(super) fn close_judging(&mut self, around: &Surroundings) {
        let judged: Vec<_> =
            self.entries().iter().filter(|entry| entry.judged).map(|entry| entry.id()).collect();
        let standings = hotpod_judging::tally(&judged, &around.marks, &around.overruling);
        let order = standings
            .iter()
            .filter(|standing| standing.rank.is_some())
            .map(|standing| standing.entry);
        self.record(Transition::Judged { order: order.collect() });
        for standing in standings {
            self.edit(standing.entry, |entry| entry.standing = Some(standing));
        }
        self.round.remind_at = None;
        if let Some(panel) = &mut self.round.panel {
            panel.candidates = None;
            panel
                .accounts(|state| state < SeatState::Answered)
                .iter()
                .for_each(|account| panel.set(account, SeatState::Missed));
        }
        if is_late(self.round.timeline.rank_deadline, self.now) {
            let detail =
                "its judging ran past its deadline, because the scheduler came late".to_owned();
            self.tell(Happening::Blocked { detail });
        }
        let settles = match self.round.terms.pick_rule {
            _ if self.choices().is_empty() => Some(PickedBy::NoEligibleEntry),
            PickRule::Judge if self.choices().iter().any(|choice| choice.scored) => {
                Some(PickedBy::Judges)
            }
            _ => None,
        };
        if settles.is_none() {
            self.enter(RoundStatus::Pick);
            self.round.timeline.pick_deadline =
                Some(self.round.terms.pick_deadline(&self.round.timeline, self.now));
        }
        if self.round.statements > 0 || !self.round.verified.is_empty() {
            let with = |verdict| {
                let has = |entry: &&Entry| {
                    entry.standing.as_ref().is_some_and(|standing| standing.verdict == verdict)
                };
                self.entries()
                    .into_iter()
                    .filter(has)
                    .map(|entry| entry.agent.to_string())
                    .collect()
            };
            let [ranked, unscored, failed, disqualified]: [Vec<_>; 4] =
                [Verdict::Ranked, Verdict::Unscored, Verdict::Ineligible, Verdict::Disqualified]
                    .map(with);
            let passed = [ranked, unscored].concat();
            self.tell(Happening::Judged { passed, failed, disqualified });
        }
        match settles {
            Some(by) => self.settle_as_judged(by, &around.house),
            None => self.tell(Happening::PickOpened),
        }
    }
}
