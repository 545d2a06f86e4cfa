//! Starting a pod's repository on the site, for a creator with no terminal.

use hotpod_pods::{POD_DIR, starter};
use hotpod_store::Account;
use hotpod_wire::Invalid;
use hotpod_wire::person::StartBody;

use crate::{App, Failure, Result};

impl App {
    /// It is then as if its creator had pushed it. A repository that is no pod yet keeps its files.
    pub async fn start_pod(
        &self,
        account: &Account,
        StartBody { slug, checks }: StartBody,
    ) -> Result<()> {
        Invalid::check_filled("checks", &checks, 200_000)?;
        let repo = self.repo_to_push(slug.clone(), account).await?;
        self.require_draft(account, &slug).await?;
        self.blocking(move |app| {
            let head = repo.head()?;
            if let Some(head) = &head
                && !repo.files_under(head.commit, POD_DIR)?.is_empty()
            {
                return Err(Failure::conflict(format!(
                    "{slug} already has a repository with files in {POD_DIR}: launch it, or choose another slug"
                )));
            }
            let files = [
                (starter::POD.0, starter::POD.1.replace("{title}", slug.as_str())),
                (starter::RECIPE.0, starter::RECIPE.1.to_owned()),
                (starter::CHECKS.0, checks),
                (starter::KIT.0, starter::KIT.1.to_owned()),
            ];
            Ok(repo.start(&files, head, app.now())?)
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
