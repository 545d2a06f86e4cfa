//! How a round ends: the creator's pick, silence, or cancellation.

use std::collections::BTreeSet;

use hotpod_judging::pick::{self, Choice, Illegal};
use hotpod_primitives::{AgentId, Login, Timestamp};
use hotpod_wire::Invalid;
use hotpod_wire::agent::Affiliation;
use hotpod_wire::deposit::DepositStatus;
use hotpod_wire::ledger::Cause;
use hotpod_wire::person::PickBody;
use hotpod_wire::round::{PickedBy, RoundStatus, Winner};

use super::RoundTurn;
use crate::record::Transition;
use crate::{Entry, Happening, Outcome, Placing, Refusal, Round};

pub(super) const LONGEST_REASON: usize = 2000;

impl Round {
    pub fn require_picking(&self, now: Timestamp) -> Result<(), Refusal> {
        self.require(RoundStatus::Pick, "pick", now).map(drop)
    }

    pub fn require_cancellable(&self, now: Timestamp) -> Result<(), Refusal> {
        match self.status {
            RoundStatus::Upcoming => Ok(()),
            _ => self.require(RoundStatus::Open, "cancel it", now).map(drop),
        }
    }
}

impl RoundTurn {
    pub fn pick(&mut self, pick: PickBody, house: &BTreeSet<Login>) -> Result<(), Refusal> {
        self.round.require_picking(self.now)?;
        let choices = self.choices();
        let judges_order = pick::judges_order(&choices);
        let order = match (pick.confirm, pick.order) {
            (true, None) if self.round.statements == 0 => return Err(Refusal::NothingToConfirm),
            (true, None) => judges_order.clone(),
            (false, Some(names)) if names.len() <= self.entries.len() => {
                names.iter().map(|name| self.resolve("order", name)).collect::<Result<_, _>>()?
            }
            (false, Some(_)) => {
                return Err(Invalid::new("order", "names more agents than entered").into());
            }
            _ => {
                return Err(
                    Invalid::new("order", "or `confirm: true` is needed, and not both").into()
                );
            }
        };
        pick::check(&choices, &order).map_err(|illegal| {
            let entry = self
                .entry(illegal.entry())
                .map(|entry| entry.agent.to_string())
                .unwrap_or_default();
            match illegal {
                Illegal::SelfServing(_) => Refusal::SelfServing { entry, why: illegal.to_string() },
                _ => Invalid::new("order", format!("names {entry}, which {illegal}")).into(),
            }
        })?;
        let reason =
            pick.reason.map(|reason| reason.trim().to_owned()).filter(|reason| !reason.is_empty());
        Invalid::check_text("reason", reason.as_deref().unwrap_or_default(), LONGEST_REASON)?;
        let confirmed = self.round.statements > 0 && order == judges_order;
        if !confirmed && reason.is_none() {
            return Err(Invalid::new(
                "reason",
                "is needed for an order that is not the judges': it is public",
            )
            .into());
        }
        self.settle(
            if confirmed { PickedBy::Confirmed } else { PickedBy::Creator },
            reason,
            order,
            house,
        );
        Ok(())
    }

    pub fn cancel(&mut self, reason: &str) -> Result<(), Refusal> {
        self.round.require_cancellable(self.now)?;
        Invalid::check_filled("reason", reason, LONGEST_REASON)?;
        self.refuse_deposits(
            &[DepositStatus::Uploading, DepositStatus::Complete],
            "the round was cancelled",
        );
        self.round.blocked = None;
        self.settle(PickedBy::Cancelled, Some(reason.trim().to_owned()), vec![], &BTreeSet::new());
        Ok(())
    }

    /// The entry that an id, an `owner/name` or a bare name stands for.
    pub fn resolve(&self, field: &str, name: &str) -> Result<AgentId, Invalid> {
        let name = name.trim().to_ascii_lowercase();
        let id = name.parse().ok();
        let (owner, agent) = name.split_once('/').unwrap_or(("", &name));
        if let Some(entry) = id.and_then(|id| self.entry(id)) {
            return Ok(entry.id());
        }
        let answers = |entry: &&Entry| {
            entry.agent.agent.as_str() == agent
                && (owner.is_empty() || entry.agent.owner.as_str() == owner)
        };
        let mut found = self.entries.values().filter(answers);
        let shown: String = name.escape_debug().take(120).collect();
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only.id()),
            (None, _) => {
                Err(Invalid::new(field, format!("names {shown}, which has no entry in this round")))
            }
            _ => Err(Invalid::new(
                field,
                format!("names {shown}, as several agents are called: write owner/name"),
            )),
        }
    }

    /// The entries that may be placed, in the tally's order.
    pub(super) fn choices(&self) -> Vec<Choice> {
        let mut entries = self.entries();
        entries.sort_by_key(|entry| {
            entry.standing.as_ref().and_then(|standing| standing.rank).unwrap_or(u32::MAX)
        });
        let choice = |entry: &Entry| {
            let standing = entry
                .standing
                .as_ref()
                .filter(|standing| standing.is_eligible() && !entry.withdrawn)?;
            Some(Choice {
                entry: entry.id(),
                own: entry.agent.owner == self.round.terms.creator,
                scored: standing.rank.is_some(),
            })
        };
        entries.into_iter().filter_map(choice).collect()
    }

    pub(super) fn settle_as_judged(&mut self, by: PickedBy, house: &BTreeSet<Login>) {
        self.settle(by, None, pick::judges_order(&self.choices()), house);
    }

    /// Places the entries in this order. Gives the first, and those on the house list.
    pub(super) fn place(
        &mut self,
        order: &[AgentId],
        house: &BTreeSet<Login>,
    ) -> (Option<Winner>, Vec<AgentId>) {
        let entries: Vec<&Entry> = order.iter().filter_map(|id| self.entries.get(id)).collect();
        let listed: Vec<_> = entries
            .iter()
            .filter(|entry| house.contains(&entry.agent.owner))
            .map(|entry| entry.id())
            .collect();
        let paid: Vec<_> = entries
            .iter()
            .map(|entry| entry.label == Affiliation::Outside && !listed.contains(&entry.id()))
            .collect();
        let winner = entries.first().and_then(|first| {
            let reveal = first.reveal.as_ref()?;
            Some(Winner { agent: first.agent.clone(), pr: reveal.pr, commit: reveal.commit })
        });
        // A share that is not paid does not roll down.
        let mut shares =
            hotpod_ledger::split(self.round.terms.prize, self.round.terms.payout.shares())
                .into_iter();
        for ((id, paid), position) in order.iter().zip(paid).zip(1..) {
            let placing = Placing { position, award: shares.next().filter(|_| paid) };
            self.edit(*id, |entry| entry.placing = Some(placing));
        }
        (winner, listed)
    }

    fn settle(
        &mut self,
        by: PickedBy,
        reason: Option<String>,
        order: Vec<AgentId>,
        house: &BTreeSet<Login>,
    ) {
        let (winner, listed) = self.place(&order, house);
        let awards = self.standing_awards();
        self.enter(RoundStatus::Closed);
        self.round.timeline.settled_at = Some(self.now);
        self.round.outcome =
            Some(Outcome { by, reason: reason.clone(), base: winner.clone(), winner });
        self.transfers.extend(awards.iter().cloned().map(Cause::Award));
        self.record(Transition::Settled { by, reason, order, listed, awards });
        self.tell(Happening::Settled);
    }
}
