//! Starting a pod's repository on the site, for a creator with no terminal.

use hotpod_forge::Edit;
use hotpod_pods::{POD_DIR, starter};
use hotpod_store::Account;
use hotpod_wire::person::{NewChecks, StartBody};

use crate::{App, Failure, Result};

impl App {
    /// It is then as if its creator had pushed it. A repository that is no pod yet keeps its files.
    pub async fn start_pod(
        &self,
        account: &Account,
        StartBody { slug, checks }: StartBody,
    ) -> Result<()> {
        let mut written = super::scripts::files_of(&NewChecks::Script { text: checks }, 1)?;
        let repo = self.repo_to_push(slug.clone(), account).await?;
        self.require_draft(account, &slug).await?;
        self.blocking(move |app| {
            if let Some(head) = repo.head()?
                && !repo.files_under(head.commit, POD_DIR)?.is_empty()
            {
                return Err(Failure::conflict(format!(
                    "{slug} already has a repository with files in {POD_DIR}: launch it, or choose another slug"
                ))
                .on_pages(format!(
                    "you have a draft called {slug} already: open or delete it, or choose another name"
                )));
            }
            written.push((starter::POD.0.into(), starter::POD.1.replace("{title}", slug.as_str())));
            let edit = Edit { message: "Start".into(), written, deleted: Vec::new() };
            Ok(repo.commit(&edit, app.now())?)
        })
        .await
    }
}
