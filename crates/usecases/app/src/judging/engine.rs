//! The engine's jobs: a judge's seats, or a verifier's rounds, handed out under a lease.

use hotpod_primitives::{RoundRef, Span};
use hotpod_store::{Agent, HeldLease, Involvement, Tx};
use hotpod_wire::engine::{Claim, ClaimedJob, Lease};
use hotpod_wire::judge::{Accepted, StatementBody};

use crate::{App, Body, Failure, Kind, Result};

const LEASE: Span = Span::minutes(5);

fn held(tx: &mut Tx, engine: &Agent, id: u32) -> Result<HeldLease> {
    let own = tx.lock_lease(id)?.filter(|held| held.holder == engine.named.agent_id);
    own.ok_or_else(|| {
        Failure::not_found(format!(
            "you have no job {id}: its lease may have passed to another engine"
        ))
    })
}

impl App {
    /// The rounds that wait for this key's answer, the nearest deadline first.
    async fn unanswered(&self, engine: &Agent) -> Result<Vec<RoundRef>> {
        let Some(authority) = engine.kind.authority() else {
            let seats = self.judge_rounds(engine).await?.rounds.into_iter();
            return Ok(seats.filter(|seat| !seat.submitted).map(|seat| seat.reference).collect());
        };
        let verifier = engine.as_judge();
        verifier.require_active()?;
        let waiting = self.store.scan(move |tx| {
            let mut waiting = vec![];
            for Involvement { round, has_entered, .. } in tx.involvements(&verifier.owner)? {
                if !round.verified.contains(&authority)
                    && round.require_may_judge(&verifier, has_entered).is_ok()
                {
                    waiting.push(round.terms.round);
                }
            }
            Ok(waiting)
        });
        waiting.await
    }

    pub async fn claim_job(&self, engine: &Agent) -> Result<Claim> {
        let authority = engine.kind.authority();
        let holder = engine.named.agent_id;
        let party = authority
            .map_or(format!("judge:{}", engine.named.owner), |authority| authority.to_string());
        for round in self.unanswered(engine).await? {
            let reference = round.clone();
            let party = party.clone();
            let now = self.now();
            let Some(lease) = self
                .store
                .write(move |tx| tx.take_lease(&reference, &party, holder, now, now + LEASE))
                .await?
            else {
                continue;
            };
            match self.hand_out(engine, round).await {
                Ok(job) => {
                    return Ok(Claim {
                        job: Some(ClaimedJob { lease, scored: authority.is_none(), job }),
                    });
                }
                // The round has just moved on.
                Err(Failure { kind: Kind::Conflict | Kind::Forbidden, .. }) => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(Claim { job: None })
    }

    /// Renews a lease, or with `keep` false ends it now.
    pub async fn renew_lease(&self, engine: &Agent, id: u32, keep: bool) -> Result<Lease> {
        let engine = engine.clone();
        let now = self.now();
        let renewed = self.store.write(move |tx| {
            let HeldLease { lease, round, .. } = held(tx, &engine, id)?;
            if lease.lease_ends <= now {
                return Err(Failure::conflict(format!(
                    "the lease on job {id} has ended: claim a job again"
                )));
            }
            if keep {
                crate::rounds::load(tx, &round)?.require_judging(now)?;
            }
            let lease = Lease { id, lease_ends: if keep { now + LEASE } else { now } };
            tx.save_lease(lease)?;
            Ok(lease)
        });
        renewed.await
    }

    /// It is taken even after the lease's end, as long as no other engine has claimed the job.
    pub async fn verdict(
        &self,
        engine: &Agent,
        id: u32,
        body: Body<StatementBody>,
    ) -> Result<Accepted> {
        let holder = engine.clone();
        let round = self.store.write(move |tx| held(tx, &holder, id)).await?.round;
        self.take_statement(engine, round, body).await
    }
}
