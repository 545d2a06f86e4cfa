//! What a sandbox may reach.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::Host;

/// How much of the network a sandbox may reach.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    Nothing,
    /// The well-known package registries and the person's mirrors, with `GET` and `HEAD` only.
    Registries,
    /// Those mirrors, and every host whose addresses are all public.
    Public,
    /// Everything that the machine can reach. It is for a program that has no sandbox anyway.
    Everything,
}

/// The rules for which hosts a sandbox may connect to.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub reach: Reach,
    /// Further hosts that may be reached, whether public or not.
    pub allowed: Vec<AllowedHost>,
}

impl Policy {
    pub fn new(reach: Reach, allowed: &[AllowedHost]) -> Self {
        Self { reach, allowed: allowed.to_vec() }
    }
}

/// A host that the person allowed, written `HOST[:PORT]`. With no port, every port is allowed, but
/// only to clients that use a proxy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AllowedHost {
    pub(crate) host: Host,
    pub(crate) port: Option<u16>,
}

/// Text that is not a valid `HOST[:PORT]`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} must be a host or a host and port, such as github.com or localhost:5432")]
pub struct BadHost(String);

impl AllowedHost {
    /// Reads a list with commas or spaces between its hosts.
    pub fn list(text: &str) -> Result<Vec<Self>, BadHost> {
        text.split([',', ' ']).filter(|host| !host.is_empty()).map(str::parse).collect()
    }

    pub(crate) fn covers(&self, address: &Address) -> bool {
        is_same_host(&self.host, &address.host) && self.port.is_none_or(|port| port == address.port)
    }
}

impl FromStr for AllowedHost {
    type Err = BadHost;

    fn from_str(given: &str) -> Result<Self, BadHost> {
        let bad = || BadHost(given.into());
        let text = given.trim();
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self { host: Host::Ipv6(address), port: None });
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        let is_plain = |c: char| c.is_alphanumeric() || "-_.:[]".contains(c);
        if port == Some(0) || !host.chars().all(is_plain) {
            return Err(bad());
        }
        let host = Host::parse(host.trim_end_matches('.')).map_err(|_| bad())?;
        Ok(Self { host, port })
    }
}

impl fmt::Display for AllowedHost {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.port {
            Some(port) => write!(f, "{}:{port}", self.host),
            None => self.host.fmt(f),
        }
    }
}

impl TryFrom<String> for AllowedHost {
    type Error = BadHost;

    fn try_from(text: String) -> Result<Self, BadHost> {
        text.parse()
    }
}

impl From<AllowedHost> for String {
    fn from(host: AllowedHost) -> Self {
        host.to_string()
    }
}

/// The host and port that a connection is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Address {
    pub host: Host,
    pub port: u16,
}

impl Address {
    pub fn of(uri: &hyper::Uri) -> Option<Self> {
        let usual_port = if uri.scheme_str() == Some("http") { 80 } else { 443 };
        let host = Host::parse(uri.host()?.trim_end_matches('.')).ok()?;
        Some(Self { host, port: uri.port_u16().unwrap_or(usual_port) })
    }

    pub fn is(&self, other: &Self) -> bool {
        self.port == other.port && is_same_host(&self.host, &other.host)
    }

    pub fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Domain(name) => name == "localhost",
            Host::Ipv4(address) => address.is_loopback(),
            Host::Ipv6(address) => address.is_loopback(),
        }
    }

    /// The host, with no brackets around an IPv6 address.
    pub fn name(&self) -> String {
        self.host.to_string().trim_matches(['[', ']']).to_owned()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Whether two hosts are the same, counting `localhost` and the loopback addresses as one: people
/// write one where their programs write the other.
fn is_same_host(one: &Host, other: &Host) -> bool {
    let is_localhost = |host: &Host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => *address == Ipv4Addr::LOCALHOST,
        Host::Ipv6(address) => *address == Ipv6Addr::LOCALHOST,
    };
    one == other || (is_localhost(one) && is_localhost(other))
}
