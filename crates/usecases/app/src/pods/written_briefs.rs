//! Keeps a launched pod's file in step with the briefs that its creator writes on the site.

use hotpod_forge::Edit;
use hotpod_pods::POD_FILE;
use hotpod_primitives::RoundRef;
use hotpod_store::Account;
use hotpod_wire::source::Source;

use crate::{App, Failure, Kind, Result};

impl App {
    /// Commits a round's brief to the pod file, which entrants find in their clones. Nothing is
    /// committed on GitHub, or to a pod file that cannot be read or lacks an earlier round.
    pub async fn commit_brief(&self, account: &Account, round: RoundRef) -> Result<()> {
        let login = account.login.clone();
        let wanted = round.clone();
        let found = self.store.read(move |tx| -> Result<_> {
            Ok((super::own(tx, &wanted.project, &login)?.source, tx.papers(&wanted)?.brief))
        });
        let (source, brief) = found.await?;
        if matches!(source, Some(Source::GitHub { .. })) {
            return Ok(());
        }
        let RoundRef { project: slug, number } = round;
        // On the last winner, so that the branch needs no merge commit.
        self.finish_merges(&slug).await?;
        let mut plan = match self.pod_file(slug.clone()).await {
            Err(Failure { kind: Kind::Unusable, .. }) => return Ok(()),
            parsed => parsed?.plan,
        };
        let earlier = usize::try_from(number.saturating_sub(1)).map_err(Failure::bug)?;
        let is_next = plan.rounds.len() == earlier;
        match plan.rounds.get_mut(earlier) {
            Some(written) if *written != brief => *written = brief,
            None if is_next => plan.rounds.push(brief),
            _ => return Ok(()),
        }
        let edit = Edit {
            message: format!("Write round {number}'s brief"),
            written: vec![(POD_FILE.into(), hotpod_pods::write(&plan))],
            deleted: Vec::new(),
        };
        let repo = self.forge.repo(&slug);
        self.blocking(move |app| Ok(repo.commit(&edit, app.now())?)).await?;
        self.review_proofs(&slug).await
    }
}
