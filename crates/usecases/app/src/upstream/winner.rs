//! A GitHub pod's winner goes to GitHub as a pull request, for the repository's own rules to merge.

use hotpod_primitives::{ObjectId, RoundRef};
use hotpod_rounds::Round;
use hotpod_wire::round::Winner;
use hotpod_wire::source::{RepoName, Source};

use crate::{App, Failure, Kind, Result, rounds};

fn branch(round: &RoundRef, winner: &Winner) -> String {
    format!("hotpod/{}/round-{}-winner-{:.12}", round.project, round.number, winner.commit)
}

impl App {
    pub(crate) async fn propose_winner(&self, round: RoundRef) -> Result<()> {
        let reference = round.clone();
        let source = self.source(&round.project).await?;
        let settled = self.store.peek(move |tx| rounds::load(tx, &reference)).await?;
        let (Some(Source::GitHub { repo, .. }), Some(winner), None) =
            (source, settled.next_base().cloned(), &settled.terms.entry_pulls)
        else {
            return Ok(());
        };
        let reference = round.clone();
        let proposed = self.blocking(move |app| {
            let title = format!("Round {}: {}", reference.number, settled.terms.title);
            let body = format!("The winner of {}, by `{}`.", app.site.page(&settled), winner.agent);
            app.propose(
                &settled,
                &repo,
                winner.commit,
                &branch(&reference, &winner),
                [&title, &body],
            )
            .map_err(|failure| {
                let fix = format!(
                    "fetch refs/pull/{}/head from {}, and merge it yourself",
                    winner.pr,
                    app.site.repo(&reference.project)
                );
                Failure {
                    message: format!(
                        "the winner of {reference} could not be proposed on GitHub ({}): {fix}",
                        failure.message
                    ),
                    ..failure
                }
            })
        });
        match proposed.await {
            Err(Failure { kind: Kind::Unusable, message, .. }) => {
                self.block_next(&round, message).await
            }
            proposed => proposed.map(drop),
        }
    }

    /// Refuses a head that lacks the winner's merged pull request. A squash or a rebase leaves
    /// the winner's own commit out.
    pub(crate) fn require_merged(
        &self,
        repo: &RepoName,
        won: &Round,
        winner: &Winner,
        head: ObjectId,
    ) -> Result<()> {
        let github = self.github()?;
        let round = won.reference();
        let ours = self.forge.repo(&round.project);
        let is_as_judged = |head| -> Result<bool> {
            Ok(head == winner.commit
                || head == ours.proposed_head(winner.commit, super::base_of(won)?)?)
        };
        let pull = match won.terms.entry_pulls {
            // Its author can push to it after the judging.
            Some(_) => match github.pull(repo, winner.pr)? {
                Some(pull) if !is_as_judged(pull.head.sha)? => {
                    let problem = format!(
                        "pull request {} of {repo} has changed since it was judged",
                        pull.number
                    );
                    return Err(Failure::unusable(format!(
                        "{problem}, and {}",
                        rounds::unmerged(round, winner)
                    )));
                }
                pull => pull,
            },
            None => github.pull_from(repo, &branch(round, winner))?,
        };
        let merged = pull.as_ref().and_then(|pull| pull.merged_as());
        if merged.map_or(Ok(false), |commit| ours.contains(head, commit))? {
            return Ok(());
        }
        Err(Failure::unusable(match pull {
            Some(pull) => format!(
                "the winner of {round} is not merged: merge pull request {} of {repo}, and open the round again",
                pull.number
            ),
            None => rounds::unmerged(round, winner),
        }))
    }
}
