//! What judges do.

mod job;
mod seats;
mod state;
mod window;

use hotpod_judging::Candidate;
use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_rounds::{Entry, Frozen, Refusal, Round};
use hotpod_store::{Agent, Tx};

use crate::accounts::entrant;
use crate::{Failure, Result, rounds};

/// A round as one judge finds it.
struct Bench {
    round: Round,
    entries: Vec<Entry>,
}

impl Bench {
    fn load(tx: &mut Tx, round: &RoundRef) -> Result<Self> {
        Ok(Self { round: rounds::load(tx, round)?, entries: tx.entries(round)? })
    }

    /// Checks the round's state, then the judge's right to a seat in it.
    fn seat(&self, judge: &Agent, now: Timestamp) -> Result<(&Frozen, Vec<Candidate>)> {
        let frozen = self.round.require_judging(now)?;
        require_active(judge)?;
        if self.entries.iter().any(|entry| entry.agent.owner == judge.named.owner) {
            return Err(Refusal::Entrant.into());
        }
        Ok((frozen, self.entries.iter().filter_map(Entry::candidate).collect()))
    }
}

pub(crate) fn require_active(judge: &Agent) -> Result<()> {
    entrant(judge).admitted()?;
    match judge.suspended {
        true => Err(Failure::forbidden("this judge is suspended: ask the site's operator")),
        false => Ok(()),
    }
}
