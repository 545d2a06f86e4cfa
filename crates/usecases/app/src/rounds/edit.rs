//! The creator rewrites a round that has not opened.

use hotpod_primitives::RoundRef;
use hotpod_store::Account;
use hotpod_wire::plan::{Brief, check_prizes};
use hotpod_wire::round::PublicRound;

use crate::Json;
use crate::{App, Body, Failure, Result};

impl App {
    pub async fn edit_brief(
        &self,
        account: &Account,
        round: RoundRef,
        body: Body<Brief>,
    ) -> Result<Json<PublicRound>> {
        let app = self.clone();
        let login = account.login.clone();
        let reference = round.clone();
        let edited = self.store.write(move |tx| -> Result<_> {
            // Two edits of one pod must not both pass the limit on its prizes.
            tx.lock_account(&login)?;
            let state = app.play_in(tx, &reference, |tx, turn| {
                let fields = body.object()?;
                turn.round().require_upcoming("edit it")?;
                turn.require_creator(&login)?;
                let brief = fields?;
                turn.edit_brief(&brief)?;
                tx.set_brief(&reference, &brief)?;
                Ok(turn.round().clone())
            })?;
            // The text alone may have changed, which is not in the round's state.
            tx.save_round(&state, false)?;
            check_prizes(tx.rounds_of(&reference.project)?.iter().map(|one| one.terms.prize))?;
            tx.change_board().map_err(Failure::from)
        });
        edited.await?;
        self.public_round(&round).await
    }
}
