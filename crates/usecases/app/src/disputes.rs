//! Appeals and rulings, where the operator has switched disputes on.

use hotpod_primitives::{Login, RoundRef};
use hotpod_store::Agent;
use hotpod_wire::dispute::{Appeal, AppealBody, Appeals, OpenAppeal, RulingBody};

use crate::operator::require_operator;
use crate::{App, Body, Failure, Result};

const MOST_LISTED: usize = 200;

impl App {
    pub fn require_disputes(&self) -> Result<()> {
        if !self.site.disputes {
            return Err(Failure::not_found("disputes are off on this site: a settlement is final"));
        }
        Ok(())
    }

    pub async fn appeal(
        &self,
        agent: &Agent,
        round: RoundRef,
        body: Body<AppealBody>,
    ) -> Result<Appeal> {
        self.require_disputes()?;
        let agent_id = agent.named.agent_id;
        let reference = round.clone();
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

    /// Here and below, with nobody to act `by`, it is `hotpod-server admin`.
    pub async fn appeals(&self, by: Option<Login>) -> Result<Appeals> {
        self.require_disputes()?;
        let listed =
            self.store.scan(move |tx| {
                by.iter().try_for_each(|login| require_operator(tx, login))?;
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

    pub async fn rule(&self, by: Option<Login>, body: Body<RulingBody>) -> Result<Appeal> {
        self.require_disputes()?;
        let app = self.clone();
        let ruled = self.store.write(move |tx| {
            by.iter().try_for_each(|login| require_operator(tx, login))?;
            let RulingBody { round, appellant, disqualify, reason } = body.fields()?;
            let appeal = app.play_in(tx, &round, |tx, turn| {
                turn.load(tx.entries(&round)?);
                let appellant = turn.resolve("appellant", &appellant)?;
                tx.close_appeal(&round, appellant)?;
                Ok(turn.rule(appellant, &disqualify, &reason, &tx.listed_entrants(&round)?)?)
            })?;
            tx.change_board()?;
            tx.audit(
                by.as_ref(),
                &format!("ruled on the appeal of {appellant} in {round}"),
                app.now(),
            )?;
            Ok(appeal)
        });
        ruled.await
    }
}
