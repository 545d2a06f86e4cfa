//! Gives a new pod the history that it shares with an earlier one, so that it is not sent again.

use hotpod_primitives::Slug;
use hotpod_store::Account;
use hotpod_wire::Invalid;
use hotpod_wire::person::{DraftHead, HistoryBody, MOST_COMMITS_NAMED};

use crate::{App, Result};

/// How many of the latest pods that an account created or was invited to are searched.
const PODS_SEARCHED: usize = 20;

impl App {
    /// A repository that has a branch already stays as it is.
    pub async fn share_history(
        &self,
        account: &Account,
        slug: Slug,
        HistoryBody { commits }: HistoryBody,
    ) -> Result<DraftHead> {
        if commits.len() > MOST_COMMITS_NAMED {
            let problem = format!("names over {MOST_COMMITS_NAMED} commits");
            return Err(Invalid::new("commits", problem).into());
        }
        let repo = self.repo_to_push(slug.clone(), account).await?;
        self.require_draft(account, &slug).await?;
        let login = account.login.clone();
        let earlier = self.store.peek(move |tx| tx.latest_pods_of_guest(&login, PODS_SEARCHED));
        let earlier = earlier.await?;
        self.heavy(move |app| {
            if repo.head()?.is_none() {
                let mut newest = None;
                let mut wanted = commits.as_slice();
                for donor in earlier.iter().map(|pod| app.forge.repo(pod)) {
                    let found = donor.first_held(wanted)?;
                    if let Some((newer, [commit, ..])) = found.map(|place| wanted.split_at(place)) {
                        newest = Some((donor, *commit));
                        wanted = newer;
                    }
                    if wanted.is_empty() {
                        break;
                    }
                }
                if let Some((donor, commit)) = newest {
                    repo.start_at(&donor, commit)?;
                }
            }
            Ok(match repo.head()? {
                Some(head) => DraftHead { branch: head.name, commit: Some(head.commit) },
                None => DraftHead { branch: "main".into(), commit: None },
            })
        })
        .await
    }
}
