//! A pod that is not launched yet: reading, changing and deleting it.

use hotpod_forge::{Edit, Repo};
use hotpod_pods::{CHECKS_DIR, Harness, POD_FILE, Parsed, starter};
use hotpod_primitives::Slug;
use hotpod_store::Account;
use hotpod_wire::plan::Plan;
use hotpod_wire::source::{RepoName, Source};

use crate::{App, Failure, Result};

#[derive(Debug, Clone)]
pub struct Draft {
    pub plan: Plan,
    /// What its pod file says in a way that its writer may not expect.
    pub notes: Vec<String>,
    /// The Node script that checks round 1, if it has one that the site can change.
    pub script: Option<String>,
    /// The GitHub repository that it lives on, where the site commits nothing.
    pub github: Option<RepoName>,
}

/// Round 1's script, if that is where the site would have put it and a form can hold it.
fn editable_script(repo: &Repo) -> Result<Option<String>> {
    let Some(head) = repo.head()? else { return Ok(None) };
    let harness = Harness::from_files(repo.files_under(head.commit, CHECKS_DIR)?);
    let script = harness.node_script(1).filter(|(path, script)| {
        *path == starter::CHECKS.0 && script.len() <= starter::LONGEST_SCRIPT
    });
    Ok(script.and_then(|(_, script)| hotpod_pods::text::decode(script).ok()))
}

impl App {
    /// A pod that this account pushed or started, and has not launched.
    pub async fn draft(&self, account: &Account, slug: Slug) -> Result<Draft> {
        self.require_draft(account, &slug).await?;
        let Parsed { plan, notes } = self.pod_file(slug.clone()).await?;
        if let Some(Source::GitHub { repo, .. }) = self.source(&slug).await? {
            return Ok(Draft { plan, notes, script: None, github: Some(repo) });
        }
        let script = self.heavy(move |app| editable_script(&app.forge.repo(&slug))).await?;
        Ok(Draft { plan, notes, script, github: None })
    }

    /// Commits a plan and a script, where they differ from the draft's, so that its clones have them.
    pub async fn save_draft(
        &self,
        account: &Account,
        slug: Slug,
        plan: &Plan,
        script: Option<String>,
    ) -> Result<()> {
        let saved = self.draft(account, slug.clone()).await?;
        plan.validate()?;
        let mut edit = Edit { message: "Prepare the launch".into(), ..Edit::default() };
        if saved.github.is_none() && *plan != saved.plan {
            edit.written.push((POD_FILE.into(), hotpod_pods::write(plan)));
        }
        self.blocking(move |app| {
            if let Some((script, before)) = script.zip(saved.script) {
                super::scripts::require_runnable(&script)?;
                if script != before {
                    edit.written.push((starter::CHECKS.0.into(), script));
                }
            }
            if !edit.written.is_empty() {
                app.forge.repo(&slug).commit(&edit, app.now())?;
            }
            Ok(())
        })
        .await
    }

    /// Deletes a draft with its repository, and frees its slug.
    pub async fn delete_draft(&self, account: &Account, slug: Slug) -> Result<()> {
        self.require_draft(account, &slug).await?;
        let login = account.login.clone();
        let wanted = slug.clone();
        if !self.store.write(move |tx| tx.delete_draft(&wanted, &login)).await? {
            return Err(Failure::conflict(format!("{slug} is no longer a draft")));
        }
        self.blocking(move |app| Ok(app.forge.repo(&slug).sync()?)).await
    }
}
