//! Hosts whose requests the gateway reads, and may change or refuse, before it sends them on.

use bytes::Bytes;
use hyper::http::{HeaderMap, Method, Response, StatusCode, request};
use url::{Host, Url};

use crate::policy::Address;

/// A server: its host, its port, and whether it speaks TLS.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub(crate) address: Address,
    pub(crate) is_tls: bool,
}

impl Origin {
    /// The origin of `url`, or `None` unless it is an `http` or `https` one.
    pub fn of(url: &Url) -> Option<Self> {
        let is_tls = match url.scheme() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let host = Host::parse(url.host_str()?.trim_end_matches('.')).ok()?;
        Some(Self { address: Address { host, port: url.port_or_known_default()? }, is_tls })
    }

    pub fn is_loopback(&self) -> bool {
        self.address.is_loopback()
    }

    /// Whether its address, or the form of its name, puts it on this machine or a private network.
    pub fn is_private(&self) -> bool {
        const ENDS: [&str; 5] = [".localhost", ".local", ".internal", ".lan", ".home.arpa"];
        match &self.address.host {
            Host::Domain(name) => !name.contains('.') || ENDS.iter().any(|end| name.ends_with(end)),
            Host::Ipv4(address) => !hotpod_outbound::is_public((*address).into()),
            Host::Ipv6(address) => !hotpod_outbound::is_public((*address).into()),
        }
    }

    /// The value of a `Host` header.
    pub fn authority(&self) -> String {
        let usual_port = if self.is_tls { 443 } else { 80 };
        if self.address.port == usual_port {
            return self.address.host.to_string();
        }
        self.address.to_string()
    }
}

/// Decides on each request to one server.
pub trait Checkpoint: Send + Sync + 'static {
    fn origin(&self) -> &Origin;

    /// Decides what happens to a request. It may change the request's head, and may block.
    fn admit(&self, head: &mut request::Parts, body: &[u8]) -> Admission;
}

/// A checkpoint's decision on one request.
pub enum Admission {
    /// Sends the request on.
    Pass(Option<Box<dyn Watcher>>),
    /// Answers in the server's place.
    Answer(Response<String>),
    /// Refuses it as the policy would, so that the host is named among the refused.
    Refuse,
}

/// Sees one answer as it streams past. It is dropped when the answer ends or is cut off.
pub trait Watcher: Send + Sync {
    fn head(&mut self, status: StatusCode, headers: &HeaderMap);

    /// Sees the next piece of the body, and returns the bytes to pass on, which must be just as
    /// many.
    fn body(&mut self, chunk: Bytes) -> Bytes;

    /// Called when the server could not be reached, or hung up before it had answered in full.
    fn failed(&mut self, why: &str);
}

/// A package registry from which a sandbox may read. Nothing can be published to it.
pub(crate) struct ReadOnly {
    pub origin: Origin,
    pub is_gitlab: bool,
}

impl Checkpoint for ReadOnly {
    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn admit(&self, head: &mut request::Parts, body: &[u8]) -> Admission {
        let is_shown = !self.is_gitlab || crate::mirrors::is_gitlab_package(head.uri.path());
        if [Method::GET, Method::HEAD].contains(&head.method) && body.is_empty() && is_shown {
            return Admission::Pass(None);
        }
        // Every `npm install` posts an audit, and does without it. That is not worth a mention.
        if head.uri.path().contains("/-/npm/v1/security/") {
            return Admission::Answer(crate::serve::text(StatusCode::FORBIDDEN, "No audits."));
        }
        Admission::Refuse
    }
}
