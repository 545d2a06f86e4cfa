//! Who is looking, and whether they can see a pod. One that they cannot see is not there for them.

use hotpod_primitives::Slug;
use hotpod_store::{Agent, Tx, Viewer};

use crate::{App, Caller, Failure, Result};

/// The viewer that an agent's, a judge's or a verifier's key is.
pub(crate) fn agents_view(agent: &Agent) -> Viewer {
    match &agent.project {
        Some(own_pod) => Viewer::Verifier(own_pod.clone()),
        None => Viewer::Account(agent.named.owner.clone()),
    }
}

/// For a pod that a request names anywhere but in its path, which the routes check.
pub(crate) fn require_visible(tx: &mut Tx, viewer: &Viewer, slug: &Slug) -> Result<()> {
    if tx.can_see(viewer, slug)? { Ok(()) } else { Err(Failure::no_project(slug)) }
}

impl Caller {
    pub fn viewer(&self) -> Viewer {
        match self {
            Self::Agent(agent) => agents_view(agent),
            Self::Person(account) => Viewer::Account(account.login.clone()),
        }
    }
}

impl App {
    /// Whether a viewer can see a pod: false too if there is none. `viewer` is asked only about a
    /// pod that is not public. A pod that they could see until it was taken down is a failure.
    pub async fn can_see(
        &self,
        slug: &Slug,
        viewer: impl AsyncFnOnce() -> Result<Viewer>,
    ) -> Result<bool> {
        let wanted = slug.clone();
        if self.store.peek(move |tx| tx.is_open_to_all(&wanted)).await? {
            return Ok(true);
        }
        let wanted = slug.clone();
        let Some(pod) = self.store.peek(move |tx| tx.project(&wanted)).await? else {
            return Ok(false);
        };
        let viewer = viewer().await?;
        let seen = self.store.peek(move |tx| {
            if !tx.can_see(&viewer, &pod.slug)? {
                return Ok(false);
            }
            super::project(tx, &pod.slug)?;
            // Before its launch a pod is its creator's alone.
            Ok(pod.launched_at.is_some() || viewer == Viewer::Account(pod.creator))
        });
        seen.await
    }

    /// A viewer who sees what this one does, and whom as many others as possible are equal to.
    pub async fn shared_view(&self, viewer: Viewer) -> Result<Viewer> {
        let Viewer::Account(login) = viewer else { return Ok(viewer) };
        Ok(self.store.peek(move |tx| tx.viewer(&login)).await?)
    }
}
