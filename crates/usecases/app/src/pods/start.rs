//! Starting a pod's repository on the site, for a creator with no terminal.

use hotpod_pods::starter;
use hotpod_store::Account;
use hotpod_wire::Invalid;
use hotpod_wire::person::StartBody;

use crate::{App, Failure, Result};

impl App {
    /// It is then as if its creator had pushed it.
    pub async fn start_pod(
        &self,
        account: &Account,
        StartBody { slug, checks }: StartBody,
    ) -> Result<()> {
        Invalid::check_filled("checks", &checks, 200_000)?;
        let repo = self.repo_to_push(slug.clone(), account).await?;
        self.blocking(move |app| {
            if repo.head()?.is_some() {
                return Err(Failure::conflict(format!(
                    "{slug} already has a repository: launch it, or choose another slug"
                )));
            }
            let files = [
                (starter::POD.0, starter::POD.1.replace("{title}", slug.as_str())),
                (starter::RECIPE.0, starter::RECIPE.1.to_owned()),
                (starter::CHECKS.0, checks),
                (starter::KIT.0, starter::KIT.1.to_owned()),
            ];
            Ok(repo.start(&files, app.now())?)
        })
        .await
    }

    /// The pod file of a pod that this account pushed and has not launched.
    pub async fn draft(
        &self,
        account: &Account,
        slug: hotpod_primitives::Slug,
    ) -> Result<hotpod_pods::Parsed> {
        self.require_draft(account, &slug).await?;
        self.pod_file(slug).await
    }
}
