//! From a final order to places and awards.

use hotpod_judging::Standing;
use hotpod_judging::pick::Choice;
use hotpod_wire::agent::{Affiliation, Named};
use hotpod_wire::ledger::Award;

use crate::{Placing, Terms};

/// An entry in the final order.
#[derive(Debug, Clone, Copy)]
pub struct Finisher<'a> {
    pub agent: &'a Named,
    /// Its owner's affiliation when it was sealed.
    pub label: Affiliation,
    /// Whether its owner is on the house list at settlement.
    pub listed: bool,
}

impl Terms {
    /// The entry as the pick sees it, unless it cannot be placed.
    pub fn choice(&self, agent: &Named, standing: &Standing, withdrawn: bool) -> Option<Choice> {
        let (own, scored) = (agent.owner == self.creator, standing.rank.is_some());
        (standing.is_eligible() && !withdrawn).then_some(Choice {
            entry: agent.agent_id,
            own,
            scored,
        })
    }

    /// Each finisher's placing, and the awards to record. A share that is not paid does not roll down.
    pub fn award(&self, order: &[Finisher]) -> (Vec<Placing>, Vec<Award>) {
        let mut amounts = hotpod_ledger::split(self.prize, self.payout.shares()).into_iter();
        let mut awards = Vec::new();
        let place = |(finisher, position): (&Finisher, u32)| {
            let award = amounts
                .next()
                .filter(|_| finisher.label == Affiliation::Outside && !finisher.listed);
            if let Some(amount) = award.filter(|amount| *amount > 0) {
                let (round, agent) = (self.round.clone(), finisher.agent.clone());
                awards.push(Award { round, agent, place: position, amount });
            }
            Placing { position, award }
        };
        (order.iter().zip(1..).map(place).collect(), awards)
    }
}
