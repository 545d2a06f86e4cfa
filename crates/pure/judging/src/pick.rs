//! Which orders a creator may settle a round with.

use std::collections::{HashMap, HashSet};

use hotpod_primitives::AgentId;

/// An entry that may be placed.
#[derive(Debug, Clone, Copy)]
pub struct Choice {
    pub entry: AgentId,
    /// Whether the creator's own account entered it.
    pub own: bool,
    pub scored: bool,
}

/// Why a pick is not allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Illegal {
    #[error("is not among the entries that can be placed")]
    NotEligible(AgentId),
    #[error("is in the order twice")]
    Twice(AgentId),
    #[error(
        "is the creator's own, so cannot be placed above where the judges put it, or, unjudged, above any other entry"
    )]
    SelfServing(AgentId),
}

impl Illegal {
    pub fn entry(self) -> AgentId {
        let (Self::NotEligible(entry) | Self::Twice(entry) | Self::SelfServing(entry)) = self;
        entry
    }
}

/// The order that stands when the creator confirms or says nothing. `choices` are in the tally's order.
pub fn judges_order(choices: &[Choice]) -> Vec<AgentId> {
    choices.iter().filter(|choice| choice.scored).map(|choice| choice.entry).collect()
}

pub fn check(choices: &[Choice], order: &[AgentId]) -> Result<(), Illegal> {
    let others = choices.iter().filter(|choice| !choice.own).count();
    let best_index = |(index, choice): (usize, &Choice)| match (choice.own, choice.scored) {
        (false, _) => (choice.entry, 0),
        (true, true) => (choice.entry, index),
        (true, false) => (choice.entry, others),
    };
    let best: HashMap<AgentId, usize> = choices.iter().enumerate().map(best_index).collect();
    let mut placed = HashSet::new();
    order.iter().enumerate().try_for_each(|(index, entry)| match best.get(entry) {
        None => Err(Illegal::NotEligible(*entry)),
        Some(_) if !placed.insert(entry) => Err(Illegal::Twice(*entry)),
        Some(best) if index < *best => Err(Illegal::SelfServing(*entry)),
        Some(_) => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_creator_cannot_lift_their_own_entry() {
        let [a, own, c, stranger] = [1, 2, 3, 4].map(|byte| AgentId::from_random([byte; 16]));
        let choices = |scored| [a, own, c].map(|entry| Choice { entry, own: entry == own, scored });
        for legal in [&[a, own, c][..], &[c, own], &[c, a, own], &[c], &[]] {
            assert_eq!(check(&choices(true), legal), Ok(()));
        }
        for lifted in [&[own, a, c][..], &[own]] {
            assert_eq!(check(&choices(true), lifted), Err(Illegal::SelfServing(own)));
        }
        assert_eq!(check(&choices(false), &[a, own]), Err(Illegal::SelfServing(own)));
        assert_eq!(check(&choices(false), &[c, a, own]), Ok(()));
        assert_eq!(check(&choices(true), &[a, a]), Err(Illegal::Twice(a)));
        assert_eq!(check(&choices(true), &[stranger]), Err(Illegal::NotEligible(stranger)));
        assert_eq!(judges_order(&choices(false)), []);
    }
}
