//! With disputes on: an entrant's appeal, and the operator's ruling on it.

use std::collections::BTreeSet;

use hotpod_primitives::{AgentId, Login, Span, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::dispute::{Appeal, Ruling};
use hotpod_wire::ledger::{Award, Cause};
use hotpod_wire::round::{PickedBy, RoundStatus};

use super::RoundTurn;
use super::pick::LONGEST_REASON;
use crate::record::Transition;
use crate::{Entry, Refusal, Round};

const APPEALS_FOR: Span = Span::days(7);

impl Round {
    /// Refuses an appeal that cannot be made, and gives the deadline of one that can.
    pub fn require_appealable(
        &self,
        entry: Option<&Entry>,
        now: Timestamp,
    ) -> Result<Timestamp, Refusal> {
        let round = self.reference().clone();
        let act = "appeal";
        let settled = self
            .outcome
            .as_ref()
            .filter(|outcome| outcome.by != PickedBy::Cancelled)
            .and(self.timeline.settled_at);
        match (settled.map(|at| at + APPEALS_FOR), entry) {
            (None, _) if self.status == RoundStatus::Closed => Err(Refusal::Cancelled),
            (None, _) => Err(Refusal::WrongStage {
                round,
                act,
                status: self.status,
                needs: RoundStatus::Closed,
            }),
            (Some(deadline), _) if deadline <= now => {
                Err(Refusal::TooLate { round, act, deadline })
            }
            (_, None) => Err(Refusal::NotEntrant),
            (_, Some(entry)) if entry.appeal.is_some() => Err(Refusal::AlreadyAppealed),
            (Some(deadline), _) => Ok(deadline),
        }
    }
}

impl RoundTurn {
    pub fn appeal(&mut self, agent_id: AgentId, reason: &str) -> Result<Appeal, Refusal> {
        self.round.require_appealable(self.entry(agent_id), self.now)?;
        Invalid::check_filled("reason", reason, LONGEST_REASON)?;
        let appeal = Appeal { at: self.now, reason: reason.trim().into(), ruling: None };
        self.edit(agent_id, |entry| entry.appeal = Some(appeal.clone()));
        Ok(appeal)
    }

    pub fn require_open_appeal(&self, appellant: AgentId) -> Result<Appeal, Refusal> {
        let appeal = self.entry(appellant).and_then(|entry| entry.appeal.clone());
        appeal.filter(|appeal| appeal.ruling.is_none()).ok_or(Refusal::NoOpenAppeal)
    }

    /// Closes an appeal. If it disqualifies entries, the rest are placed again, and whatever
    /// award changes is taken back and paid anew. The round's base stays.
    pub fn rule(
        &mut self,
        appellant: AgentId,
        disqualify: &[String],
        reason: &str,
        house: &BTreeSet<Login>,
    ) -> Result<Appeal, Refusal> {
        let mut appeal = self.require_open_appeal(appellant)?;
        Invalid::check_filled("reason", reason, LONGEST_REASON)?;
        let disqualified: BTreeSet<AgentId> = disqualify
            .iter()
            .map(|name| self.resolve("disqualify", name))
            .collect::<Result<_, _>>()?;
        if let Some(out) = disqualified
            .iter()
            .filter_map(|id| self.entry(*id))
            .find(|entry| entry.is_out(self.round.status))
        {
            return Err(Invalid::new(
                "disqualify",
                format!("names {}, which is already out", out.agent),
            )
            .into());
        }
        let before = self.standing_awards();
        let mut order = self.final_order();
        let mut listed = vec![];
        if !disqualified.is_empty() {
            order.retain(|id| !disqualified.contains(id));
            self.edit_all(|entry| {
                (entry.ruled_out, entry.placing) =
                    (entry.ruled_out || disqualified.contains(&entry.id()), None)
            });
            let winner;
            (winner, listed) = self.place(&order, house);
            self.round.outcome.iter_mut().for_each(|outcome| outcome.winner.clone_from(&winner));
        }
        let after = self.standing_awards();
        let missing = |from: &[Award], other: &[Award]| {
            from.iter().filter(|one| !other.contains(one)).cloned().collect::<Vec<_>>()
        };
        let reversed = missing(&before, &after);
        let awards = missing(&after, &before);
        self.transfers.extend(
            reversed
                .iter()
                .cloned()
                .map(Cause::Reversal)
                .chain(awards.iter().cloned().map(Cause::Award)),
        );

        let reason = reason.trim().to_owned();
        let disqualified = Vec::from_iter(disqualified);
        appeal.ruling = Some(Ruling {
            at: self.now,
            reason: reason.clone(),
            disqualified: disqualified.clone(),
        });
        self.edit(appellant, |entry| entry.appeal = Some(appeal.clone()));
        if !disqualified.is_empty() {
            self.tell(crate::Happening::Ruled);
        }
        self.record(Transition::Ruled {
            appellant,
            appeal: appeal.reason.clone(),
            reason,
            disqualified,
            order,
            listed,
            reversed,
            awards,
        });
        Ok(appeal)
    }

    fn placed(&self) -> Vec<&Entry> {
        let mut placed: Vec<_> =
            self.entries.values().filter(|entry| entry.placing.is_some()).collect();
        placed.sort_by_key(|entry| entry.placing.map(|placing| placing.position));
        placed
    }

    pub(super) fn final_order(&self) -> Vec<AgentId> {
        self.placed().into_iter().map(Entry::id).collect()
    }

    pub(super) fn standing_awards(&self) -> Vec<Award> {
        let award = |entry: &Entry| {
            let amount = entry.placing?.award.filter(|amount| *amount > 0)?;
            Some(Award {
                round: self.round.reference().clone(),
                agent: entry.agent.clone(),
                place: entry.place()?,
                amount,
            })
        };
        self.placed().into_iter().filter_map(award).collect()
    }
}
