//! The one blocking HTTP client. Every request has a time limit and a size cap, and none follows a
//! redirect. An address that a user supplied goes through a [`Guard`].

mod guard;
mod public;

use std::sync::Arc;
use std::time::Duration;

pub use guard::{Forbidden, Guard, Resolve, SystemResolver};
pub use public::is_public;
use ureq::Agent;
use ureq::config::ConfigBuilder;
use ureq::http::HeaderMap;
pub use ureq::http::Method;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::unversioned::transport::DefaultConnector;
pub use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Why a request got no usable answer.
#[derive(Debug, thiserror::Error)]
pub enum OutboundError {
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
    #[error("it did not answer in time")]
    TimedOut,
    #[error("its answer is larger than {0} bytes")]
    TooLarge(u64),
    #[error("{0}")]
    Unreachable(String),
}

impl From<ureq::Error> for OutboundError {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Timeout(_) => Self::TimedOut,
            ureq::Error::Io(error) => Self::Unreachable(error.to_string()),
            ureq::Error::Other(other) => match other.downcast() {
                Ok(forbidden) => Self::Forbidden(*forbidden),
                Err(other) => Self::Unreachable(other.to_string()),
            },
            other => Self::Unreachable(other.to_string()),
        }
    }
}

#[derive(Clone)]
pub struct Request<'a> {
    pub method: Method,
    pub url: &'a str,
    pub headers: Vec<(&'static str, String)>,
    pub body: &'a [u8],
    /// The time limit for the whole exchange, from finding the host to the answer's last byte.
    pub timeout: Duration,
    /// The largest answer to take. With `None`, the answer's body is not read.
    pub limit_bytes: Option<u64>,
}

impl<'a> Request<'a> {
    pub fn new(method: Method, url: &'a str) -> Self {
        let timeout = Duration::from_secs(30);
        Self { method, url, headers: Vec::new(), body: &[], timeout, limit_bytes: Some(1 << 20) }
    }
}

/// An answer of any status.
#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    headers: HeaderMap,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.all_headers(name).next()
    }

    pub fn all_headers(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }
}

/// An HTTP client. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Http {
    agent: Agent,
    guard: Option<Guard>,
}

impl Http {
    /// Makes a client for addresses that the operator, or the person at the terminal, chose. It
    /// uses the proxy that the environment names, except to reach this machine.
    pub fn trusting() -> Self {
        Self { agent: configuration().build().into(), guard: None }
    }

    /// Makes a client for addresses that users supply. It uses no proxy, which would look the host
    /// up where the guard cannot check it.
    pub fn guarded(guard: Guard) -> Self {
        let configuration = configuration().proxy(None).build();
        let agent = Agent::with_parts(configuration, DefaultConnector::new(), guard.clone());
        Self { agent, guard: Some(guard) }
    }

    pub fn send(&self, request: &Request) -> Result<Response, OutboundError> {
        let (head, body) = self.start(request)?.into_parts();
        let read = |limit: u64| match body.into_with_config().limit(limit).read_to_vec() {
            Err(ureq::Error::BodyExceedsLimit(_)) => Err(OutboundError::TooLarge(limit)),
            other => Ok(other?),
        };
        let body = request.limit_bytes.map(read).transpose()?.unwrap_or_default();
        Ok(Response { status: head.status.as_u16(), body, headers: head.headers })
    }

    /// Sends a request. Returns the answer with an empty `body`, and a reader of the body that
    /// fails past the request's limit.
    pub fn stream(
        &self,
        request: &Request,
    ) -> Result<(Response, impl std::io::Read + use<>), OutboundError> {
        let (head, body) = self.start(request)?.into_parts();
        let limit = request.limit_bytes.unwrap_or_default().saturating_add(1);
        let response =
            Response { status: head.status.as_u16(), body: Vec::new(), headers: head.headers };
        Ok((response, body.into_with_config().limit(limit).reader()))
    }

    fn start(&self, request: &Request) -> Result<ureq::http::Response<ureq::Body>, OutboundError> {
        let url = match &self.guard {
            Some(guard) => guard.parse(request.url)?,
            None => Url::parse(request.url).map_err(|_| Forbidden::Malformed)?,
        };
        let mut builder = ureq::http::Request::builder().method(&request.method).uri(url.as_str());
        for (name, value) in &request.headers {
            builder = builder.header(*name, value);
        }
        let sent = if request.method == Method::GET {
            self.run(builder.body(()), &url, request.timeout)
        } else {
            self.run(builder.body(request.body), &url, request.timeout)
        };
        Ok(sent?)
    }

    fn run(
        &self,
        request: ureq::http::Result<ureq::http::Request<impl ureq::AsSendBody>>,
        url: &Url,
        timeout: Duration,
    ) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
        let request = self.agent.configure_request(request?).timeout_global(Some(timeout));
        self.agent.run(if is_this_machine(url) { request.proxy(None) } else { request }.build())
    }
}

fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        _ => url.domain() == Some("localhost"),
    }
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is the one cryptography library here"
)]
fn configuration() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("hotpod/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT))
}
