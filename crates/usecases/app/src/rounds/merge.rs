//! After settlement: the round's pull requests become public, and its winner is merged.

use hotpod_forge::Merge;
use hotpod_primitives::{RoundRef, Slug};
use hotpod_store::JobKind;
use hotpod_wire::round::Winner;
use hotpod_wire::source::Source;

use crate::{App, Kind, Result};

pub fn unmerged(round: &RoundRef, winner: &Winner) -> String {
    let pull = format!("refs/pull/{}/head", winner.pr);
    format!(
        "the default branch does not contain the winner of {round}: fetch {pull}, merge it, push, and open the round again"
    )
}

impl App {
    pub(crate) async fn merge_winner(&self, round: &RoundRef) -> Result<()> {
        let reference = round.clone();
        let found = self.store.scan(move |tx| -> Result<_> {
            Ok((super::load(tx, &reference)?, tx.entries(&reference)?))
        });
        let (settled, entries) = found.await?;
        let on_github = matches!(self.source(&round.project).await?, Some(Source::GitHub { .. }));
        let last = settled.clone();
        self.drop_deposits(round.clone()).await?;
        let merged = self.blocking(move |app| {
            let round = settled.reference();
            let repo = app.forge.repo(&settled.reference().project);
            let reveals = entries.iter().filter_map(|entry| entry.reveal.as_ref());
            repo.publish(&Vec::from_iter(
                reveals
                    .map(|reveal| (reveal.pr, reveal.commit))
                    .collect::<std::collections::BTreeSet<_>>(),
            ))?;
            let Some(winner) = settled.next_base().filter(|_| !on_github) else { return Ok(None) };
            let message = format!("Merge the winner of {round}, by {}", winner.agent);
            Ok(matches!(repo.merge(winner.commit, &message)?, Merge::Conflict)
                .then(|| unmerged(round, winner)))
        });
        let merged = merged.await?;
        self.review_proofs(&round.project).await?;
        let Some(conflict) = merged else { return self.open_next(last).await };
        self.block_next(round, conflict).await
    }

    async fn open_next(&self, last: hotpod_rounds::Round) -> Result<()> {
        let slug = last.reference().project.clone();
        let next = self.store.peek(move |tx| tx.current_round(&slug)).await?;
        let Some(next) =
            next.filter(|next| last.terms.open_next && next.number > last.reference().number)
        else {
            return Ok(());
        };
        self.play(&next, move |_, turn| Ok(turn.follow(&last)?)).await
    }

    pub(crate) async fn block_next(&self, round: &RoundRef, why: String) -> Result<()> {
        let next = round.next();
        let blocked = self.play(&next, move |_, turn| {
            turn.block(why);
            Ok(())
        });
        blocked
            .await
            .or_else(|failure| if failure.kind == Kind::NotFound { Ok(()) } else { Err(failure) })
    }

    /// Whoever looks at a repository after a settlement finds the winner in it, even before the
    /// scheduler has come to that job.
    pub(crate) async fn finish_merges(&self, slug: &Slug) -> Result<()> {
        let slug = slug.clone();
        for job in self.store.peek(move |tx| tx.jobs_of(JobKind::Merge, &slug)).await? {
            self.run_with(job, |app, round| async move { app.merge_winner(&round).await }).await;
        }
        Ok(())
    }
}
