//! Repositories, who may write to them, and their pull requests.

use std::time::{Duration, Instant};

use hotpod_outbound::Method;
use hotpod_primitives::{ObjectId, Timestamp};
use hotpod_wire::source::RepoName;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::exchange::read;
use crate::{GitHub, Result};

/// The least that GitHub asks for.
const BETWEEN_WRITES: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Deserialize)]
pub struct Repository {
    pub private: bool,
    pub default_branch: String,
    pub clone_url: String,
}

#[derive(Debug, Clone, Deserialize)]
pub struct PullRequest {
    pub number: u32,
    pub created_at: Timestamp,
    pub head: Tip,
    merged_at: Option<Timestamp>,
    merge_commit_sha: Option<ObjectId>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Tip {
    pub sha: ObjectId,
}

impl PullRequest {
    /// The commit that merged, squashed or rebased it. Before that, the field names only a trial merge.
    pub fn merged_as(&self) -> Option<ObjectId> {
        self.merged_at.and(self.merge_commit_sha)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct NewPull<'a> {
    pub head: &'a str,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
}

impl GitHub {
    fn url(&self, repo: &RepoName, rest: &str) -> String {
        format!("{}/repos/{repo}{rest}", self.api_url)
    }

    pub fn repository(&self, repo: &RepoName) -> Result<Repository> {
        read(&self.call(repo, Method::GET, &self.url(repo, ""), None)?)
    }

    /// By the user's id: a name can change hands. Access through a team or an organisation counts.
    pub fn can_push(&self, repo: &RepoName, user_id: i64) -> Result<bool> {
        #[derive(Deserialize)]
        struct User {
            id: i64,
            login: String,
        }
        #[derive(Deserialize)]
        struct Granted {
            /// Every role is given as `admin`, `write`, `read` or `none`.
            permission: String,
            user: Option<User>,
        }
        let named =
            self.call(repo, Method::GET, &format!("{}/user/{user_id}", self.api_url), None)?;
        if named.status == 404 {
            return self.lists_as_writer(repo, user_id);
        }
        let path = format!("/collaborators/{}/permission", read::<User>(&named)?.login);
        let found = self.call(repo, Method::GET, &self.url(repo, &path), None)?;
        if found.status == 404 {
            return Ok(false);
        }
        let Granted { permission, user } = read(&found)?;
        Ok(matches!(permission.as_str(), "admin" | "write")
            && user.is_some_and(|user| user.id == user_id))
    }

    /// For a GitHub that does not show the App this user. The list may lack an organisation's
    /// members, unless the App may read those.
    fn lists_as_writer(&self, repo: &RepoName, user_id: i64) -> Result<bool> {
        let is_writer = |user: &serde_json::Value| {
            user.get("id") == Some(&json!(user_id))
                && user.pointer("/permissions/push") == Some(&json!(true))
        };
        Ok(self.find(repo, self.url(repo, "/collaborators?per_page=100"), is_writer)?.is_some())
    }

    pub fn pull(&self, repo: &RepoName, number: u32) -> Result<Option<PullRequest>> {
        let found =
            self.call(repo, Method::GET, &self.url(repo, &format!("/pulls/{number}")), None)?;
        (found.status != 404).then(|| read(&found)).transpose()
    }

    /// The newest pull request from one of the repository's own branches.
    pub fn pull_from(&self, repo: &RepoName, branch: &str) -> Result<Option<PullRequest>> {
        let head: String =
            url::form_urlencoded::byte_serialize(format!("{}:{branch}", repo.owner()).as_bytes())
                .collect();
        self.find(repo, self.url(repo, &format!("/pulls?state=all&head={head}")), |_| true)
    }

    /// It looks first, so that trying again after a lost answer opens no second one.
    pub fn open_pull(&self, repo: &RepoName, pull: &NewPull) -> Result<PullRequest> {
        let mut last = self.writing.lock();
        if let Some(opened) = self.pull_from(repo, pull.head)? {
            return Ok(opened);
        }
        last.iter().for_each(|at| std::thread::sleep(BETWEEN_WRITES.saturating_sub(at.elapsed())));
        let made = self.call(repo, Method::POST, &self.url(repo, "/pulls"), Some(&json!(pull)));
        *last = Some(Instant::now());
        read(&made?)
    }
}
