//! Rounds in which every entry is a pull request on GitHub.

use hotpod_commitments::Opening;
use hotpod_primitives::{AgentId, RoundRef};
use hotpod_rounds::Round;
use hotpod_wire::entry::RevealBody;
use hotpod_wire::source::RepoName;

use crate::rounds::{self, Admission, file_pull};
use crate::{App, Failure, Kind, Result};

impl App {
    /// Whether the App may open pull requests on a repository, as GitHub has it now.
    pub(crate) fn can_publish(&self, repo: &RepoName) -> Result<bool> {
        Ok(self.github()?.renew(repo)?.can_open_pulls())
    }

    /// The App opens an entry's pull request, if its round wants one there.
    pub(crate) async fn publish_entry(
        &self,
        round: Round,
        admission: Admission,
    ) -> Result<Admission> {
        let Some(repo) = round.terms.entry_pulls.clone() else { return Ok(admission) };
        // They are opened one at a time in any case, and a waiting one should hold no thread.
        let _alone = self.publishing.lock().await;
        self.blocking(move |app| {
            let RoundRef { project, number } = round.reference();
            let commit = admission.found.commit;
            let branch = format!("hotpod/{project}/round-{number}-entry-{commit:.12}");
            let title = format!("Round {number}: entry {commit:.12}");
            let body = format!("An entry in {}.", app.site.page(&round));
            Ok(Admission {
                number: Some(app.propose(&round, &repo, commit, &branch, [&title, &body])?.number),
                ..admission
            })
        })
        .await
    }

    /// Copies the pull request that a reveal names from GitHub, unless it is already here. One
    /// that does not exist or cannot be taken is left out, and so the reveal is refused.
    pub(crate) async fn import_pull(
        &self,
        round: &RoundRef,
        agent_id: AgentId,
        &RevealBody { pr, salt, .. }: &RevealBody,
    ) -> Result<()> {
        let reference = round.clone();
        let state = self.store.peek(move |tx| rounds::load(tx, &reference)).await?;
        let Some(repo) = state.terms.entry_pulls.clone() else { return Ok(()) };
        let room = self.play(round, move |tx, turn| {
            let (base, earlier) = rounds::require_room(tx, turn, agent_id)?;
            let round = turn.round().reference();
            let opens = |commit| {
                Some(Opening { round, agent_id, base, commit, salt }.commitment())
                    == turn.entry(agent_id).map(|entry| entry.commitment)
            };
            let known =
                earlier.iter().any(|stored| stored.pull.pr == pr && opens(stored.pull.commit));
            Ok((!known).then_some((base, earlier)))
        });
        let (base, earlier) = match room.await {
            Ok(Some(room)) => room,
            // The reveal itself answers for the round's state.
            Ok(None) | Err(Failure { kind: Kind::Conflict, .. }) => return Ok(()),
            Err(failure) => return Err(failure),
        };
        rounds::require_few(&earlier)?;
        let fetched = self.heavy(move |app| {
            let Some(pull) = app.github()?.pull(&repo, pr)? else { return Ok(None) };
            let ours = app.forge.repo(&state.reference().project);
            let limit = app.settings.limits.bundle_bytes.try_into().unwrap_or(u64::MAX);
            let bundle = app.with_github(&repo, |upstream| {
                ours.fetch_bundle(upstream, &format!("refs/pull/{pr}/head"), base, limit)
            })?;
            Ok(Some(Admission {
                number: Some(pr),
                opened_at: Some(pull.created_at),
                ..app.admit(state.reference(), base, &bundle, &earlier)?
            }))
        });
        let Some(admission) = fetched.await? else { return Ok(()) };
        self.play(round, move |tx, turn| file_pull(tx, turn, agent_id, &admission).map(drop)).await
    }
}
