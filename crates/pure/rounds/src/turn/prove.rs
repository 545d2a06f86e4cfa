//! The proof that a round's checks fail until it is built. It binds one head of the default branch.

use hotpod_primitives::{Digest, ObjectId};
use hotpod_wire::prepare::{PrepareBody, Proof, ProofRun, ProofStatus};
use hotpod_wire::transcript::{CheckStatus, GateResult, Transcript};

use super::RoundTurn;
use crate::Refusal;

/// Why one of a proof's two transcripts does not count.
#[derive(Debug, thiserror::Error)]
pub enum BadProof {
    #[error("`{field}` is not a gate transcript: {why}")]
    Unreadable { field: &'static str, why: hotpod_wire::transcript::Unreadable },
    #[error("`{field}` {rule}")]
    Breaks { field: &'static str, rule: String },
}

impl RoundTurn {
    pub fn require_provable(&self) -> Result<(), Refusal> {
        self.round.require_upcoming("prepare it")
    }

    /// Checks the proof and keeps it. `checked` are the rounds, up to this one, that have checks at
    /// `head`.
    pub fn prove(
        &mut self,
        body: &PrepareBody,
        head: ObjectId,
        harness: Digest,
        checked: &[u32],
    ) -> Result<(), BadProof> {
        let terms = &self.round.terms;
        let read = |field: &'static str, text: &str, on_base: bool| {
            let run = Transcript::read(text).map_err(|why| BadProof::Unreadable { field, why })?;
            let ended = |status, own: bool| {
                run.checks
                    .iter()
                    .filter(|check| (check.round == terms.round.number) == own)
                    .all(|check| check.status == status)
            };
            let rules = [
                (
                    run.project == terms.round.project && run.round == terms.round.number,
                    format!("must be for {}", terms.round),
                ),
                (
                    run.base == head,
                    format!("must have the default branch's head, {head}, as its base"),
                ),
                (!on_base || run.commit == head, "must have run on that head itself".into()),
                (
                    on_base || run.commit != head,
                    "must have run on another commit than the base".into(),
                ),
                (
                    run.harness_digest == harness && !run.harness_touched,
                    "must have run the head's checks, untouched".into(),
                ),
                (run.runner == terms.runner, "must have run on the round's pinned runner".into()),
                (
                    run.checks.iter().map(|check| &check.round).eq(checked),
                    "must hold each check up to this round's".into(),
                ),
                (ended(CheckStatus::Passed, false), "must pass every earlier round's check".into()),
                (
                    !on_base || ended(CheckStatus::Failed, true),
                    "must show this round's check as `failed`".into(),
                ),
                (
                    on_base || ended(CheckStatus::Passed, true),
                    "must pass this round's check".into(),
                ),
                (
                    run.result == GateResult::of(false, &run.checks),
                    "has a result that its checks do not give".into(),
                ),
            ];
            match rules.into_iter().find(|(holds, _)| !holds) {
                Some((_, rule)) => Err(BadProof::Breaks { field, rule }),
                None => Ok(ProofRun {
                    commit: run.commit,
                    transcript_hash: run.hash(),
                    summary: run.summary(),
                }),
            }
        };
        let on_base = Some(read("onBase", &body.on_base, true)?);
        let on_reference =
            body.on_reference.as_ref().map(|text| read("onReference", text, false)).transpose()?;
        let status =
            if on_reference.is_some() { ProofStatus::Proven } else { ProofStatus::Attested };
        self.round.proof = Some(Box::new(Proof {
            status,
            head: Some(head),
            sent_at: Some(self.now),
            on_base,
            on_reference,
        }));
        Ok(())
    }

    /// Marks a proof as outdated, as the default branch has left `head`. Branches only move
    /// forwards, so it will not come back.
    pub fn outdate_proof_of(&mut self, head: Option<ObjectId>) {
        let upcoming = self.require_provable().is_ok();
        if let Some(proof) =
            self.round.proof.as_mut().filter(|proof| upcoming && proof.head == head)
        {
            proof.status = ProofStatus::Stale;
        }
    }
}
