//! Pods whose repository lives elsewhere: on GitHub, through the site's App, or at any git address.

mod entries;
mod follow;
mod winner;

use hotpod_forge::{ForgeError, Remote, Upstream};
use hotpod_github::{GitHub, GitHubError, NewPull, PullRequest};
use hotpod_primitives::{ObjectId, Slug};
use hotpod_rounds::Round;
use hotpod_wire::source::{RepoName, Source};

use crate::settings::Settings;
use crate::{App, Failure, Kind, Result, World};

impl From<GitHubError> for Failure {
    fn from(error: GitHubError) -> Self {
        let kind = match error {
            GitHubError::Refused(_) => Kind::Unusable,
            GitHubError::Limited(_) => Kind::Throttled,
            GitHubError::Down(_) => Kind::Upstream,
        };
        Self::new(kind, error)
    }
}

/// Git's exit does not tell an outage from a refusal, but its words do.
fn is_outage(why: &str) -> bool {
    let says = |any: &[&str]| any.iter().any(|words| why.contains(words));
    says(&["unable to access", "RPC failed", "hung up", "early EOF", "Internal Server Error"])
        && !says(&["error: 403", "error: 404", "error: 413"])
}

fn base_of(round: &Round) -> Result<ObjectId> {
    let frozen = round.frozen.as_ref();
    Ok(frozen.ok_or_else(|| Failure::bug("a round with entries has no base"))?.base)
}

pub(crate) fn connect(settings: &Settings, world: &World) -> Result<Option<GitHub>> {
    let github = &settings.github;
    let Some(path) = github.app_key.as_ref().map(|path| settings.data.join(path)) else {
        return Ok(None);
    };
    let unusable = |why: String| {
        Failure::invalid(format!("`github.app_key`, {}, cannot be used: {why}", path.display()))
    };
    if github.app_id.is_empty() {
        return Err(unusable("`github.app_id` is missing".into()));
    }
    let pem = std::fs::read(&path).map_err(|error| unusable(error.to_string()))?;
    GitHub::new(&github.api_url, &github.app_id, &pem, world.clock.clone())
        .map(Some)
        .map_err(|error| unusable(error.to_string()))
}

impl App {
    fn github(&self) -> Result<&GitHub> {
        self.github.as_ref().ok_or_else(|| {
            Failure::unavailable("this site has no GitHub App: its operator can set one up")
        })
    }

    pub async fn source(&self, slug: &Slug) -> Result<Option<Source>> {
        let slug = slug.clone();
        Ok(self.store.peek(move |tx| tx.project(&slug)).await?.and_then(|project| project.source))
    }

    /// Runs git against a GitHub repository.
    fn with_github<T>(
        &self,
        repo: &RepoName,
        exchange: impl FnOnce(Upstream) -> hotpod_forge::Result<T>,
    ) -> Result<T> {
        let github = self.github()?;
        // The API call comes first: it replaces a token that has been revoked.
        let url = github.repository(repo)?.clone_url;
        let access = github.access(repo)?;
        let remote = Remote { url: &url, key: Some(&access.token) };
        exchange(Upstream { remote, pinned: None, limit_bytes: self.settings.limits.fetch_bytes })
            .map_err(|error| match error {
                ForgeError::Refused(why) if why.contains("error: 429") => {
                    Failure::new(Kind::Throttled, format!("GitHub asks for a pause: {why}"))
                }
                ForgeError::Refused(why) if is_outage(&why) => GitHubError::Down(why).into(),
                error => error.into(),
            })
    }

    /// Pushes an admitted commit to a branch of its own, and opens its pull request, once. No
    /// workflow starts on it until a maintainer says so.
    fn propose(
        &self,
        round: &Round,
        repo: &RepoName,
        commit: ObjectId,
        branch: &str,
        [title, body]: [&str; 2],
    ) -> Result<PullRequest> {
        let github = self.github()?;
        if let Some(opened) = github.pull_from(repo, branch)? {
            return Ok(opened);
        }
        let ours = self.forge.repo(&round.reference().project);
        let base = base_of(round)?;
        self.with_github(repo, |upstream| ours.propose(upstream, commit, base, branch))?;
        let body = &format!(
            "{body}\n\nThis is a stranger's code on a branch of your own, where workflows have your secrets. \
             Two commits that change nothing keep them from starting. Once you have read it, this drops \
             those commits and starts your workflows:\n\n\
             ```sh\ngit fetch origin {branch}\ngit push --force origin {commit}:refs/heads/{branch}\n```\n\n\
             If you squash without that, take their messages out of yours, or workflows skip the merge too."
        );
        Ok(github.open_pull(
            repo,
            &NewPull { head: branch, base: &github.repository(repo)?.default_branch, title, body },
        )?)
    }
}
