//! What judges do.

mod engine;
mod job;
mod pools;
mod seats;
mod statement;
mod window;

use hotpod_judging::Candidate;
use hotpod_primitives::{RoundRef, Timestamp};
use hotpod_rounds::{Entry, Frozen, Round};
use hotpod_store::{Agent, Tx};
use hotpod_wire::access::Visibility;

pub(crate) use pools::candidates;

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
        let has_entered = self.entries.iter().any(|entry| entry.agent.owner == judge.named.owner);
        self.round.require_may_judge(&judge.as_judge(), has_entered)?;
        Ok((frozen, self.entries.iter().filter_map(Entry::candidate).collect()))
    }
}

/// Refuses a verifier's key on a judge's route.
fn require_judge(judge: &Agent) -> Result<()> {
    match judge.kind.authority() {
        Some(_) => Err(Failure::forbidden(
            "a verifier does not judge: it takes its jobs at /api/verifier/jobs/claim",
        )),
        None => Ok(()),
    }
}

/// Whether the highest authority that has a say in a round has yet to answer. Named judges wait
/// for a verifier only in a public pod, whose awards count in the ledger.
pub(crate) fn awaits_verifier(tx: &mut Tx, round: &Round) -> Result<bool> {
    let pod = &round.reference().project;
    if !round.terms.judges.is_empty() && tx.visibility(pod)? != Some(Visibility::Public) {
        return Ok(false);
    }
    Ok(tx.highest_verifier(round)? > round.verified.last().copied())
}
