//! Launching from another repository, and catching up with it before a round opens.

use hotpod_forge::{Remote, Upstream};
use hotpod_primitives::Slug;
use hotpod_store::Account;
use hotpod_wire::rules::Access;
use hotpod_wire::source::Source;

use crate::{App, Failure, Kind, Result, accounts, pods};

impl App {
    /// Reserves the slug and copies the source's default branch to it, if this person may.
    pub async fn import(&self, account: &Account, slug: &Slug, source: &Source) -> Result<()> {
        if let Source::GitHub { repo, .. } = source.clone() {
            self.github()?;
            let login = account.login.clone();
            let who = self.store.read(move |tx| -> Result<_> {
                Ok((tx.is_operator(&login)?, accounts::github_user(tx, &login)?))
            });
            let (is_operator, user) = who.await?;
            self.blocking(move |app| {
                let github = app.github()?;
                if !is_operator && !user.map_or(Ok(false), |user| github.can_push(&repo, user))? {
                    let fix = "connect the GitHub user who can, under My agents";
                    return Err(Failure::forbidden(format!(
                        "only someone who can push to {repo} launches from it: {fix}"
                    )));
                }
                Ok(())
            })
            .await?;
        }
        let draft = self.reserve(slug, account).await.map_err(|failure| failure.at("copy"))?;
        let ours = self.forge.repo(slug);
        if draft.launched_at.is_some() {
            return Err(pods::already(slug).at("copy"));
        }
        if !draft.source.is_some_and(|earlier| earlier.is_same_repository(source))
            && self.blocking(move |_| Ok(ours.head()?)).await?.is_some()
        {
            return Err(Failure::conflict(format!(
                "{slug} holds another repository's history, which a launch would publish: choose another slug"
            ))
            .on_pages(format!("your draft {slug} holds other code: delete it, or choose another name"))
            .at("copy"));
        }
        self.follow(slug, source.clone(), true).await?;
        let slug = slug.clone();
        let source = source.clone();
        self.store
            .write(move |tx| {
                if !tx.set_source(&slug, &source)? {
                    return Err(pods::already(&slug));
                }
                Ok(())
            })
            .await
    }

    /// GitHub's default branch is the pod's. A mirror has winners of its own, so only takes what
    /// extends them, and carries on if its source is gone.
    pub(crate) async fn catch_up(&self, slug: &Slug) -> Result<()> {
        match self.source(slug).await? {
            None => return Ok(()),
            Some(source @ Source::GitHub { .. }) => self.follow(slug, source, true).await,
            Some(source) => match self.follow(slug, source, false).await {
                Err(failure @ Failure { kind: Kind::Unusable | Kind::Invalid, .. }) => {
                    tracing::info!(%slug, %failure, "a mirror's source could not be read");
                    Ok(())
                }
                // A fault of the site's own must not fix an old base for a whole round.
                followed => followed,
            },
        }?;
        self.review_proofs(slug).await
    }

    async fn follow(&self, slug: &Slug, source: Source, forced: bool) -> Result<()> {
        let ours = self.forge.repo(slug);
        let pod = slug.clone();
        let rounds = self.store.read(move |tx| tx.rounds_of(&pod)).await?;
        let bases = Vec::from_iter(rounds.into_iter().filter_map(|round| Some(round.frozen?.base)));
        self.blocking(move |app| match source {
            Source::GitHub { repo, .. } => {
                if app.settings.access == Access::Public && app.github()?.repository(&repo)?.private
                {
                    return Err(Failure::unusable(format!(
                        "{repo} is private, and this site is public: its history would be too"
                    )));
                }
                app.with_github(&repo, |upstream| ours.follow(upstream, forced, &bases))
            }
            Source::Mirror { url } => {
                let (url, addresses) = app.sender.guard.resolve(&url).map_err(|why| {
                    Failure::invalid(format!("`source.url`: {why}")).on_pages(why)
                })?;
                let pinned = Some((url.host_str().unwrap_or_default(), addresses.as_slice()));
                let remote = Remote { url: url.as_str(), key: None };
                let limit_bytes = app.settings.limits.fetch_bytes;
                Ok(ours.follow(Upstream { remote, pinned, limit_bytes }, forced, &bases)?)
            }
        })
        .await
    }
}
