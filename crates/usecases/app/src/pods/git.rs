//! Who may fetch from and push to a pod's repository.

use hotpod_forge::Repo;
use hotpod_primitives::Slug;
use hotpod_store::{Account, Viewer};
use hotpod_wire::source::Source;

use crate::{App, Caller, Failure, Result};

pub(super) fn require_signed_up(account: &Account) -> Result<()> {
    if account.label.is_none() {
        return Err(Failure::forbidden("finish signing up first: answer the sign-up question"));
    }
    Ok(())
}

impl App {
    /// Git sends a password only when asked, so without one a pod that is not there looks like a
    /// private one.
    pub async fn repo_to_fetch(&self, slug: Slug, caller: Option<&Caller>) -> Result<Repo> {
        let viewer = caller.map_or(Viewer::Stranger, Caller::viewer);
        if !self.can_see(&slug, async || Ok(viewer)).await? {
            return Err(match caller {
                Some(_) => Failure::no_project(slug),
                None => Failure::unauthenticated(format!(
                    "there is no public project {slug}: for a private one, give your token or key as the password"
                )),
            });
        }
        self.finish_merges(&slug).await?;
        Ok(self.forge.repo(&slug))
    }

    /// The account's own pod of this name, reserved now if nobody has it.
    pub(crate) async fn reserve(
        &self,
        slug: &Slug,
        account: &Account,
    ) -> Result<hotpod_store::Project> {
        require_signed_up(account)?;
        let login = account.login.clone();
        let most = self.settings.limits.pods_per_account;
        let wanted = slug.clone();
        let reserved = self.store.write(move |tx| {
            tx.lock_account(&login)?;
            if super::project(tx, &wanted)?.is_none() && tx.count_projects(&login)? >= most.into() {
                return Err(Failure::conflict(format!(
                    "an account has at most {most} pods: ask the operator for more"
                )));
            }
            tx.reserve_project(&wanted, &login)?;
            tx.project(&wanted)?
                .filter(|project| project.creator == login)
                .ok_or_else(|| super::taken(&wanted))
        });
        reserved.await
    }

    /// The first push reserves the slug.
    pub async fn repo_to_push(&self, slug: Slug, account: &Account) -> Result<Repo> {
        if let Some(Source::GitHub { repo, .. }) = self.reserve(&slug, account).await?.source {
            return Err(Failure::forbidden(format!("this pod lives on GitHub: push to {repo}")));
        }
        self.finish_merges(&slug).await?;
        Ok(self.forge.repo(&slug))
    }
}
