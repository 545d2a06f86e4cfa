//! A launched pod gains the rounds that its pod file has gained, once their checks are there too.

use hotpod_pods::Check;
use hotpod_primitives::{Login, RoundRef, Slug};

use super::add_round::append_rounds;
use crate::{App, Failure, Kind, Result};

impl App {
    /// What follows a push. A pod file that cannot be used adds no round, and is no failure here:
    /// whoever asks for the round is told why it is missing.
    pub async fn after_push(&self, slug: &Slug) -> Result<()> {
        self.review_proofs(slug).await?;
        match self.gain_rounds(slug).await {
            Err(failure) if is_creators_to_mend(&failure) => Ok(()),
            gained => gained.map(drop),
        }
    }

    /// Lets a creator's request for a round that the pod lacks find it in the repository, which
    /// may live elsewhere. If it is not there, the failure says what to push.
    pub(crate) async fn find_pushed_round(&self, account: &Login, round: &RoundRef) -> Result<()> {
        if !self.creator_lacks(account, round).await? {
            return Ok(());
        }
        let gained = async {
            self.catch_up(&round.project).await?;
            self.gain_rounds(&round.project).await
        };
        let why = match gained.await {
            _ if !self.creator_lacks(account, round).await? => return Ok(()),
            Ok(listed) if round.number <= listed => {
                format!(
                    "the pod file has it, but not its checks: push {}",
                    Check::path(round.number)
                )
            }
            Ok(_) => format!(
                "push a pod file that has `# Round {}`, with that round's checks",
                round.number
            ),
            Err(failure) if is_creators_to_mend(&failure) => failure.message,
            Err(failure) => return Err(failure),
        };
        Err(Failure::not_found(format!(
            "there is no round {round}: {why}. Or add it at {}/p/{}/rounds/new",
            self.site.url, round.project
        )))
    }

    /// Whether the account created the round's pod, and the pod has no such round.
    async fn creator_lacks(&self, account: &Login, round: &RoundRef) -> Result<bool> {
        let account = account.clone();
        let round = round.clone();
        let lacks = self.store.peek(move |tx| {
            if round.number == 0 || tx.round_version(&round)?.is_some() {
                return Ok(false);
            }
            let pod = tx.project(&round.project)?;
            Ok(pod.is_some_and(|pod| pod.launched_at.is_some() && pod.creator == account))
        });
        lacks.await
    }

    /// Adds the pod file's further rounds, up to the last that has checks. Gives how many rounds
    /// the file has.
    async fn gain_rounds(&self, slug: &Slug) -> Result<u32> {
        let wanted = slug.clone();
        let rounds = self.store.read(move |tx| tx.rounds_of(&wanted)).await?;
        let Some(last) = rounds.last() else { return Ok(0) };
        let first = last.reference().next();
        let written = self.pod_file(slug.clone()).await?.plan.rounds;
        let listed = u32::try_from(written.len()).map_err(Failure::bug)?;
        if listed < first.number {
            return Ok(listed);
        }
        let checked = self.rounds_with_checks(slug).await?;
        let until = checked.into_iter().filter(|number| *number <= listed).max().unwrap_or(0);
        let further = written.into_iter().zip(1..=until).skip(rounds.len());
        let briefs: Vec<_> = further.map(|(brief, _)| brief).collect();
        if !briefs.is_empty() {
            let creator = last.terms.creator.clone();
            self.store.write(move |tx| append_rounds(tx, &creator, &first, &briefs)).await?;
        }
        Ok(listed)
    }
}

fn is_creators_to_mend(failure: &Failure) -> bool {
    matches!(failure.kind, Kind::Unusable | Kind::Invalid | Kind::Conflict)
}
