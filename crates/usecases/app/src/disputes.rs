//! Appeals and rulings, where the operator has switched disputes on.

use hotpod_primitives::RoundRef;
use hotpod_store::Agent;
use hotpod_wire::dispute::{Appeal, AppealBody, Appeals, OpenAppeal, RulingBody};

use crate::{App, Body, Failure, Result};

const MOST_LISTED: usize = 200;

impl App {
    pub fn require_disputes(&self) -> Result<()> {
        self.site.disputes.then_some(()).ok_or_else(|| {
            Failure::not_found("disputes are off on this site: a settlement is final")
        })
    }

    pub async fn appeal(
        &self,
        agent: &Agent,
        round: RoundRef,
        body: Body<AppealBody>,
    ) -> Result<Appeal> {
        self.require_disputes()?;
        let (agent_id, reference) = (agent.named.agent_id, round.clone());
        self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.load(tx.entry(&reference, agent_id)?);
            turn.round().require_appealable(turn.entry(agent_id), turn.now())?;
            let appeal = turn.appeal(agent_id, &fields?.reason)?;
            tx.open_appeal(&reference, agent_id, appeal.at)?;
            Ok(appeal)
        })
        .await
    }

    /// For the operator.
    pub async fn appeals(&self) -> Result<Appeals> {
        self.require_disputes()?;
        let listed =
            self.store.scan(|tx| {
                let mut appeals = vec![];
                for (round, agent) in tx.open_appeals(MOST_LISTED)? {
                    let found = tx
                        .entry(&round, agent)?
                        .and_then(|entry| Some((entry.agent, entry.appeal?)));
                    appeals.extend(found.map(|(appellant, Appeal { at, reason, .. })| {
                        OpenAppeal { round, appellant, at, reason }
                    }));
                }
                Ok(Appeals { appeals })
            });
        listed.await
    }

    /// For the operator.
    pub async fn rule(
        &self,
        RulingBody { round, appellant, disqualify, reason }: RulingBody,
    ) -> Result<Appeal> {
        self.require_disputes()?;
        let reference = round.clone();
        self.play(&round, move |tx, turn| {
            turn.load(tx.entries(&reference)?);
            let appellant = turn.resolve("appellant", &appellant)?;
            tx.close_appeal(&reference, appellant)?;
            Ok(turn.rule(appellant, &disqualify, &reason, &tx.listed_entrants(&reference)?)?)
        })
        .await
    }
}
