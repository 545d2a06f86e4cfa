//! GitHub, as a GitHub App sees it. Every call blocks.

mod auth;
mod exchange;
mod repos;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

pub use auth::Access;
use hotpod_outbound::Http;
use hotpod_primitives::Timestamp;
use hotpod_wire::source::RepoName;
use parking_lot::Mutex;
pub use repos::{NewPull, PullRequest, Repository};
use ring::signature::RsaKeyPair;

/// Why a call to GitHub failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum GitHubError {
    /// Asking again will not help until someone changes something on GitHub.
    #[error("{0}")]
    Refused(String),
    #[error("GitHub's rate limit is used up until {0}")]
    Limited(Timestamp),
    #[error("GitHub did not answer: {0}")]
    Down(String),
}

pub type Result<T> = std::result::Result<T, GitHubError>;

/// A client for GitHub's API, acting as the site's App.
pub struct GitHub {
    /// `https://api.github.com`, or an Enterprise Server's `https://HOST/api/v3`.
    api_url: String,
    app_id: String,
    key: RsaKeyPair,
    clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    http: Http,
    tokens: Mutex<HashMap<RepoName, Access>>,
    /// The rate limits that are in force. GitHub may ban an App that keeps asking while it is
    /// limited.
    limited: Mutex<HashMap<Option<RepoName>, exchange::Pause>>,
    /// When the last request that changed something ended. GitHub asks that these be made one at a
    /// time.
    writing: Mutex<Option<Instant>>,
}

impl GitHub {
    /// Makes a client. `pem` is the private key that GitHub gave for the App.
    pub fn new(
        api_url: &str,
        app_id: &str,
        pem: &[u8],
        clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
    ) -> Result<Self> {
        let key = auth::read_key(pem)
            .ok_or_else(|| GitHubError::Refused("it is not an RSA private key in PEM".into()))?;
        let api_url = api_url.trim_end_matches('/').into();
        let app_id = app_id.into();
        let (tokens, limited, writing) = Default::default();
        Ok(Self { api_url, app_id, key, clock, http: Http::trusting(), tokens, limited, writing })
    }
}
