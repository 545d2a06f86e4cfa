//! What the passing of time does to a round.

use std::collections::BTreeSet;

use hotpod_judging::{Mark, Verdict};
use hotpod_primitives::Login;
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::plan::PickRule;
use hotpod_wire::round::{PickedBy, RoundStatus};

use super::Turn;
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
    /// Whether no seated judge has still to answer.
    pub all_answered: bool,
    /// The accounts on the house list.
    pub house: BTreeSet<Login>,
}

impl Turn {
    /// Moves the round through every stage that is over. Opening needs git, so is not done here.
    pub fn advance(&mut self, around: &Surroundings) {
        let before = self.round.timeline;
        around.outages.iter().for_each(|outage| self.round.give_back(*outage));
        if self.round.timeline != before {
            self.record_timeline(Cause::Outage);
        }
        loop {
            let over = self.round.is_past_deadline(self.now);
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
                    if over || (around.all_answered && self.round.statements > 0) =>
                {
                    self.close_judging(around);
                }
                RoundStatus::Judging if self.round.is_due(self.now) => {
                    self.round.remind_at = None;
                    self.tell(Happening::JudgingClosesSoon);
                }
                RoundStatus::Pick if over => {
                    self.settle_as_judged(PickedBy::Silence, &around.house)
                }
                _ => return,
            }
        }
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
            "its beacon did not arrive within a day of the reveal deadline",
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
        self.open_judging(Happening::JudgingOpened);
    }

    pub(super) fn open_judging(&mut self, what: Happening) {
        self.enter(RoundStatus::Judging);
        self.round.remind_at =
            self.round.deadline().map(|deadline| schedule::reminder(self.now, deadline));
        self.tell(what);
    }

    pub(super) fn close_judging(&mut self, around: &Surroundings) {
        let judged: Vec<_> =
            self.entries().iter().filter(|entry| entry.judged).map(|entry| entry.id()).collect();
        let standings = hotpod_judging::tally(&judged, &around.marks);
        let order = standings
            .iter()
            .filter(|standing| standing.rank.is_some())
            .map(|standing| standing.entry);
        self.record(Transition::Judged { order: order.collect() });
        for standing in standings {
            self.edit(standing.entry, |entry| entry.standing = Some(standing));
        }
        self.round.remind_at = None;
        if is_late(self.round.timeline.rank_deadline, self.now) {
            let detail =
                "its judging ran past its deadline, because the scheduler came late".to_owned();
            self.tell(Happening::Blocked { detail });
        }
        let settles = match self.round.terms.pick_rule {
            _ if self.choices().is_empty() => Some(PickedBy::NoEligibleEntry),
            PickRule::Judge if self.round.statements > 0 => Some(PickedBy::Judges),
            _ => None,
        };
        if settles.is_none() {
            self.enter(RoundStatus::Pick);
            self.round.timeline.pick_deadline =
                Some(self.round.terms.pick_deadline(&self.round.timeline, self.now));
        }
        if self.round.statements > 0 {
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
            let [passed, failed, disqualified] =
                [Verdict::Ranked, Verdict::Ineligible, Verdict::Disqualified].map(with);
            self.tell(Happening::Judged { passed, failed, disqualified });
        }
        match settles {
            Some(by) => self.settle_as_judged(by, &around.house),
            None => self.tell(Happening::PickOpened),
        }
    }
}
