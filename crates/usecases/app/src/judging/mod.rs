//! What judges do.

mod engine;
mod job;
mod pools;
mod seats;
mod state;
mod window;

use hotpod_judging::Candidate;
use hotpod_primitives::{Login, RoundRef, Timestamp};
use hotpod_rounds::{Entry, Frozen, Refusal, Round};
use hotpod_store::{Agent, Tx};
use hotpod_wire::access::Visibility;
use hotpod_wire::engine::Authority;

pub(crate) use pools::candidates;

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
        let entered =
            |account: &Login| self.entries.iter().any(|entry| entry.agent.owner == *account);
        match judge.kind.authority() {
            Some(_) => may_verify(judge, &self.round, entered(&self.round.terms.creator))?,
            None if entered(&judge.named.owner) => return Err(Refusal::Entrant.into()),
            None => self.round.require_seat(&judge.named.owner)?,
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

/// Refuses a verifier's key on a judge's route.
fn require_judge(judge: &Agent) -> Result<()> {
    match judge.kind.authority() {
        Some(_) => Err(Failure::forbidden(
            "a verifier does not judge: it takes its jobs at /api/verifier/jobs/claim",
        )),
        None => Ok(()),
    }
}

fn may_verify(verifier: &Agent, round: &Round, creator_entered: bool) -> Result<()> {
    match &verifier.project {
        Some(own) if *own != round.reference().project => {
            Err(Failure::forbidden(format!("this verifier is for {own} alone")))
        }
        Some(_) if creator_entered => Err(Failure::forbidden(
            "the creator has an entry in this round, so the pod's own verifier has no say",
        )),
        _ => Ok(()),
    }
}

/// Whether the highest authority that has a say in a round has yet to answer. Named judges wait
/// for a verifier only in a public pod, whose awards count in the ledger.
pub(crate) fn awaits_verifier(tx: &mut Tx, round: &Round) -> Result<bool> {
    let pod = &round.reference().project;
    if !round.terms.judges.is_empty() && tx.visibility(pod)? != Some(Visibility::Public) {
        return Ok(false);
    }
    let highest = tx.verifiers_of(pod)?.into_iter().max();
    let has_say = highest != Some(Authority::Project)
        || !tx.is_entrant(round.reference(), &round.terms.creator)?;
    Ok(has_say && highest > round.verified.last().copied())
}
