//! Judges' pools, and the draw from them.

use std::collections::BTreeSet;

use hotpod_judging::draw::Candidates;
use hotpod_primitives::{Login, RoundRef, Slug};
use hotpod_rounds::Round;
use hotpod_store::{Agent, AgentKind, Tx};
use hotpod_wire::engine::{JudgeMe, Membership, Pool};

use super::require_judge;
use crate::{App, Caller, Failure, Result, pods, rounds};

/// The accounts that could be drawn for a round now, entrants among them.
pub fn candidates(tx: &mut Tx, round: &Round) -> Result<Candidates> {
    let judges = tx.drawable(&round.reference().project, &round.terms.creator)?;
    let accounts = |pooled| {
        judges.iter().filter(|judge| judge.1 == pooled).map(|judge| judge.0.owner.clone()).collect()
    };
    let (pool, others): (BTreeSet<Login>, BTreeSet<Login>) = (accounts(true), accounts(false));
    Ok(Candidates {
        any_project: others.difference(&pool).cloned().collect(),
        pool: pool.into_iter().collect(),
    })
}

impl App {
    pub async fn judge_me(&self, judge: &Agent) -> Result<JudgeMe> {
        require_judge(judge)?;
        let Agent { named, kind, key_prefix, model, any_project, suspended, .. } = judge.clone();
        let id = judge.named.agent_id;
        let pools = self.store.peek(move |tx| tx.pools_of(id)).await?;
        let agent = (kind == AgentKind::Agent).then(|| named.agent.clone());
        Ok(JudgeMe { judge: named.agent, agent, key_prefix, model, any_project, suspended, pools })
    }

    pub async fn judge_any(&self, judge: &Agent, on: bool) -> Result<JudgeMe> {
        require_judge(judge)?;
        let id = judge.named.agent_id;
        self.store.write(move |tx| tx.set_any_project(id, on)).await?;
        self.judge_me(&Agent { any_project: on, ..judge.clone() }).await
    }

    pub async fn set_pooled(&self, judge: &Agent, slug: Slug, member: bool) -> Result<Membership> {
        let judge = judge.clone();
        let changed = self.store.write(move |tx| {
            let project = pods::launched(tx, &slug)?;
            require_judge(&judge)?;
            if member && project.creator == judge.named.owner {
                return Err(Failure::forbidden(
                    "a pod's creator cannot put a judge in its own pool",
                ));
            }
            match tx.set_pooled(&slug, judge.named.agent_id, member)? {
                false if !member => {
                    Err(Failure::conflict(format!("this judge is not in the pool of {slug}")))
                }
                changed => Ok(Membership { project: slug, member, already: !changed }),
            }
        });
        changed.await
    }

    pub async fn pool(&self, slug: Slug, caller: Option<&Caller>) -> Result<Pool> {
        let reader = caller.map(|caller| caller.account().login.clone());
        let draw = self.settings.judge_draw;
        let found = self.store.scan(move |tx| {
            let creator = pods::launched(tx, &slug)?.creator;
            let (members, others): (Vec<_>, Vec<_>) =
                tx.drawable(&slug, &creator)?.into_iter().partition(|(_, pooled)| *pooled);
            let pool = members.len();
            let members = (reader == Some(creator))
                .then(|| members.into_iter().map(|(judge, _)| judge).collect());
            Ok(Pool { draw, pool, any_project: others.len(), members })
        });
        found.await
    }

    pub(crate) async fn draw_seats(&self, round: RoundRef) -> Result<()> {
        let reference = round.clone();
        let state = self.store.peek(move |tx| rounds::load(tx, &reference)).await?;
        let Some((draw, number, _)) = state.awaited_draw() else { return Ok(()) };
        let signature = hex::decode(self.beacon(&draw.beacon, number).await?.signature())
            .map_err(Failure::bug)?;
        self.play(&round, move |_, turn| {
            turn.draw(number, &signature);
            Ok(())
        })
        .await
    }
}
