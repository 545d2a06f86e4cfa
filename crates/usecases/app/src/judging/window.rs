//! The creator shortens the judging, or hands a round that nobody judged back to the judges.

use hotpod_primitives::RoundRef;
use hotpod_store::Account;
use hotpod_wire::Invalid;
use hotpod_wire::person::UntilBody;
use hotpod_wire::round::PublicRound;

use crate::{App, Body, Json, Result};

impl App {
    pub async fn shorten(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<UntilBody>,
    ) -> Result<Json<PublicRound>> {
        let login = account.login.clone();
        let shortened = self.play(&round, move |_, turn| {
            let fields = body.object()?;
            turn.round().require_judging(turn.now())?;
            turn.require_creator(&login)?;
            Ok(turn.shorten(fields?.until.ok_or_else(|| Invalid::new("until", "is missing"))?)?)
        });
        shortened.await?;
        self.public_round(&round).await
    }

    pub async fn reopen(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<UntilBody>,
    ) -> Result<Json<PublicRound>> {
        let login = account.login.clone();
        let reference = round.clone();
        let reopened = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.round().require_reopenable(turn.now())?;
            turn.require_creator(&login)?;
            turn.load(tx.entries(&reference)?);
            let candidates = super::candidates(tx, turn.round())?;
            Ok(turn.reopen(fields?.until, candidates)?)
        });
        reopened.await?;
        self.public_round(&round).await
    }
}
