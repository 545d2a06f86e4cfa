//! The one check that hides a private pod's routes: a `{slug}` in a path names a pod, and whoever
//! cannot see that pod gets what they would for a pod that does not exist.

use hotpod_app::{Failure, Result, Viewer};

use crate::request::Request;
use crate::visit::{self, Visit};

/// The paths whose `{slug}` is a provider's, or may be a pod's that is not launched yet. The
/// use cases behind the last three refuse whoever they are not for.
const CHECKED_ELSEWHERE: [&str; 4] = ["/market/", "/git/", "/launch/", "/api/person/drafts/"];

impl Request<'_> {
    /// Who is looking: the key's holder, else whoever is signed in.
    async fn own_viewer(&self) -> Result<Viewer> {
        if let Some(caller) = &self.caller {
            return Ok(caller.viewer());
        }
        let Some(secret) = visit::cookie(self.http, visit::SESSION) else {
            return Ok(Viewer::Stranger);
        };
        let session = self.app.session(secret).await?;
        Ok(session.map_or(Viewer::Stranger, |session| Viewer::Account(session.account.login)))
    }

    /// The viewer to list pods for. A cached list has it in its name.
    pub async fn viewer(&self) -> Result<Viewer> {
        self.app.shared_view(self.own_viewer().await?).await
    }

    pub async fn require_visible_pod(&self) -> Result<()> {
        self.require_visible_to(async || self.own_viewer().await).await
    }

    async fn require_visible_to(&self, viewer: impl AsyncFnOnce() -> Result<Viewer>) -> Result<()> {
        let path = self.http.path().strip_prefix(self.root).unwrap_or_default();
        if self.params.get("slug").is_none()
            || CHECKED_ELSEWHERE.iter().any(|start| path.starts_with(start))
        {
            return Ok(());
        }
        let slug = self.slug()?;
        if self.app.can_see(&slug, viewer).await? {
            return Ok(());
        }
        Err(match self.round() {
            Ok(round) => Failure::no_round(&round),
            Err(_) => Failure::no_project(slug),
        })
    }
}

/// On a page the session comes first, as it is what the page acts for.
impl Visit<'_> {
    fn own_viewer(&self) -> Viewer {
        match (&self.session, &self.caller) {
            (Some(session), _) => Viewer::Account(session.account.login.clone()),
            (None, Some(caller)) => caller.viewer(),
            (None, None) => Viewer::Stranger,
        }
    }

    /// The viewer to list pods for. A cached list has it in its name.
    pub async fn viewer(&self) -> Result<Viewer> {
        self.app.shared_view(self.own_viewer()).await
    }

    pub async fn require_visible_pod(&self) -> Result<()> {
        self.require_visible_to(async || Ok(self.own_viewer())).await
    }
}
