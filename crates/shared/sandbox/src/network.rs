//! What a job can reach besides its own loopback.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A job's access to the network.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Network {
    None,
    /// The HTTP proxy that listens on this Unix socket, at [`crate::inside::PROXY_ADDRESS`].
    Proxy {
        socket: PathBuf,
        forwards: Vec<Forward>,
    },
    /// Everything that the machine can reach. Never for a stranger's code.
    Shared,
}

/// A name or loopback address, and a port, that clients reach although they know of no proxy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forward {
    pub host: String,
    pub port: u16,
}

impl Network {
    pub(crate) fn forwards(&self) -> &[Forward] {
        match self {
            Self::Proxy { forwards, .. } => forwards,
            Self::None | Self::Shared => &[],
        }
    }
}

impl Forward {
    /// Pairs each forward with the address at which it answers in the sandbox. A name gets an
    /// address of its own.
    pub(crate) fn addresses(all: &[Self]) -> impl Iterator<Item = (&Self, IpAddr)> {
        all.iter().map(|forward| {
            let first = all.iter().position(|other| other.host == forward.host);
            let place = u16::try_from(first.unwrap_or_default()).unwrap_or(u16::MAX);
            let [high, low] = place.saturating_add(1).to_be_bytes();
            let address = match forward.literal() {
                Some(address) => address,
                None if forward.host == "localhost" => Ipv4Addr::LOCALHOST.into(),
                None => Ipv4Addr::new(127, 1, high, low).into(),
            };
            (forward, address)
        })
    }

    /// The lines of `/etc/hosts` for the names among them.
    pub(crate) fn hosts(all: &[Self]) -> String {
        let named = Self::addresses(all).filter(|(forward, _)| forward.literal().is_none());
        named.map(|(forward, address)| format!("{address} {}\n", forward.host)).collect()
    }

    fn literal(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }
}

impl fmt::Display for Forward {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.literal() {
            Some(IpAddr::V6(address)) => write!(f, "[{address}]:{}", self.port),
            _ => write!(f, "{}:{}", self.host, self.port),
        }
    }
}
