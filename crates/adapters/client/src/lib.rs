//! Typed, blocking calls on a site's API. A call that is safe to repeat is retried.

mod engine;
mod exchange;
mod market;
mod notify;
mod proofs;
mod routes;
mod runs;

use hotpod_outbound::{Http, OutboundError, Url};

pub use exchange::Repeat;
pub use market::{Details, Market, MarketRefusal};
pub use proofs::Prover;

/// Why a call to a site failed.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("{0:?} is not a site's address, such as https://pods.example.com")]
    BadUrl(String),
    #[error("a key holds only letters, digits, hyphens and underscores")]
    BadKey,
    /// The site refused, with this message.
    #[error("{message}")]
    Refused { status: u16, message: String },
    #[error("{}", refusal.message)]
    Market { status: u16, refusal: Box<MarketRefusal> },
    /// No answer came. The request may or may not have taken effect.
    #[error("no answer from {url}: {cause}")]
    NoAnswer { url: String, cause: OutboundError },
    #[error("{url} redirects to {location}")]
    Moved { url: String, location: String },
    #[error("{url} did not answer as a Hotpod site does (HTTP {status}: {problem})")]
    Unreadable { url: String, status: u16, problem: String },
}

impl ClientError {
    /// The HTTP code of the site's own refusal.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } | Self::Market { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the market refused with one of these codes.
    pub fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Market { refusal, .. } if codes.contains(&refusal.error.as_str()))
    }

    /// Whether the same request may do better later.
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::NoAnswer { cause, .. } => !matches!(cause, OutboundError::TooLarge(_)),
            Self::Refused { status, .. }
            | Self::Market { status, .. }
            | Self::Unreadable { status, .. } => {
                matches!(status, 408 | 429 | 500..)
            }
            Self::BadUrl(_) | Self::BadKey | Self::Moved { .. } => false,
        }
    }
}

pub type Result<T> = std::result::Result<T, ClientError>;

/// A client for one site, with one caller's key.
#[derive(Clone)]
pub struct Client {
    http: Http,
    url: String,
    key: Option<String>,
    prover: Option<std::sync::Arc<Prover>>,
}

impl Client {
    /// Makes a client. `url` may have a path, under which the site is served.
    pub fn new(url: &str, key: Option<&str>) -> Result<Self> {
        let usable = |url: &Url| {
            let bare = url.query().or(url.fragment()).or(url.password()).is_none();
            matches!(url.scheme(), "http" | "https") && bare && url.username().is_empty()
        };
        let parsed = Url::parse(url).ok().filter(usable);
        let parsed = parsed.ok_or_else(|| ClientError::BadUrl(url.to_owned()))?;
        let key = key.map(str::trim);
        if key
            .is_some_and(|key| !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)))
        {
            return Err(ClientError::BadKey);
        }
        let url = parsed.as_str().trim_end_matches('/').to_owned();
        Ok(Self { http: Http::trusting(), url, key: key.map(str::to_owned), prover: None })
    }

    /// The same client, signing each request as a robot.
    pub fn proving(self, prover: Prover) -> Self {
        Self { prover: Some(prover.into()), ..self }
    }

    /// The site's address, with no final slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }
}
