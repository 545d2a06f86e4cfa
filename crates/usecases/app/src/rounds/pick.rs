//! The creator ends a round, by the pick or by cancelling it, and looks at the entries first.

use hotpod_primitives::{RoundRef, Slug};
use hotpod_rounds::{Refusal, Round, view};
use hotpod_store::Account;
use hotpod_wire::person::{CancelBody, PickBody, PickChoices, PullView};
use hotpod_wire::round::{PublicRound, RoundStatus};

use crate::Json;
use crate::{App, Body, Failure, Result};

const LONGEST_DIFF: u64 = 1 << 20;

/// Entries' code and authors come together for the creator at the pick, and no sooner.
pub(super) fn require_unblinded(round: &Round, account: &Account) -> Result<()> {
    if round.status < RoundStatus::Pick {
        return Err(Refusal::WrongStage {
            round: round.reference().clone(),
            act: "see its entries",
            status: round.status,
            needs: RoundStatus::Pick,
        }
        .into());
    }
    if round.terms.creator != account.login {
        return Err(Refusal::NotCreator.into());
    }
    Ok(())
}

impl App {
    pub async fn pick(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<PickBody>,
    ) -> Result<Json<PublicRound>> {
        let login = account.login.clone();
        let reference = round.clone();
        let picked = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.round().require_picking(turn.now())?;
            turn.require_creator(&login)?;
            turn.load(tx.entries(&reference)?);
            Ok(turn.pick(fields?, &tx.listed_entrants(&reference)?)?)
        });
        picked.await?;
        self.finish_merges(&round.project).await?;
        self.public_round(&round).await
    }

    pub async fn cancel(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<CancelBody>,
    ) -> Result<Json<PublicRound>> {
        let login = account.login.clone();
        let reference = round.clone();
        let cancelled = self.play(&round, move |tx, turn| {
            let fields = body.object()?;
            turn.round().require_cancellable(turn.now())?;
            turn.require_creator(&login)?;
            turn.load(tx.entries(&reference)?);
            Ok(turn.cancel(&fields?.reason)?)
        });
        cancelled.await?;
        self.public_round(&round).await
    }

    pub async fn pick_choices(&self, account: &Account, round: RoundRef) -> Result<PickChoices> {
        let account = account.clone();
        let _alone = self.making_evidence.lock().await;
        let choices = self.store.scan(move |tx| {
            let state = super::load(tx, &round)?;
            require_unblinded(&state, &account)?;
            let entries = tx.entries(&round)?;
            let reviews = super::review::reviews(tx, &state, &entries)?;
            Ok(view::pick_choices(&state, tx.papers(&round)?.brief.criteria, &entries, reviews))
        });
        choices.await
    }

    pub async fn pull(&self, account: &Account, slug: Slug, pr: u32) -> Result<PullView> {
        let account = account.clone();
        let found = self.store.read(move |tx| -> Result<_> {
            let missing = || Failure::not_found(format!("{slug} has no pull request {pr}"));
            let stored = tx.pull(&slug, pr)?.ok_or_else(missing)?;
            let round = super::load(tx, &stored.round)?;
            require_unblinded(&round, &account)?;
            Ok((round.frozen.ok_or_else(missing)?.base, stored))
        });
        let (base, stored) = found.await?;
        let commit = stored.pull.commit;
        let diff = self.heavy(move |app| {
            Ok(app.forge.repo(&stored.round.project).diff(base, commit, LONGEST_DIFF)?)
        });
        Ok(PullView { pr, commit, diff: diff.await? })
    }
}
