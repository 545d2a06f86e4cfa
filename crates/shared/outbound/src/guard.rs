//! Keeps an address that a user supplied from reaching the server's own network.
//!
//! The guard is the client's resolver, so the addresses it checks are the ones connected to.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fmt, io, thread};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;
use url::{Host, Url};

use crate::public::is_public;

const LONGEST_URL: usize = 2048;
const RESOLVE_TIMEOUT: Duration = Duration::from_secs(5);
/// The most addresses of one host that the HTTP client can hold.
const MOST_ADDRESSES: usize = 16;

/// Why the guard refused an address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Forbidden {
    #[error(
        "the address must be a whole URL of at most {LONGEST_URL} characters, such as https://example.com/hook"
    )]
    Malformed,
    #[error("the address must start with https://")]
    NotHttps,
    #[error("the address must not hold a user name or password")]
    Credentials,
    #[error("the address must be public: {0} is private, loopback or link-local")]
    NotPublic(String),
    #[error("the host {0} was not found: check its spelling")]
    NotFound(String),
    #[error("the exception {0:?} must be a host and port, such as hooks.internal:8811")]
    BadException(String),
}

/// Finds a host name's addresses.
pub trait Resolve: Send + Sync + 'static {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>>;
}

impl<F: Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static> Resolve for F {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        self(host)
    }
}

pub struct SystemResolver;

impl Resolve for SystemResolver {
    fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok((host, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
    }
}

/// Refuses addresses that are not public, apart from the operator's exceptions.
#[derive(Clone)]
pub struct Guard {
    resolver: Arc<dyn Resolve>,
    exceptions: Arc<[(Host, u16)]>,
}

impl Guard {
    /// Makes a guard. Each `host:port` in `allow` may be private, and may use plain HTTP.
    pub fn new(
        resolver: impl Resolve,
        allow: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Forbidden> {
        let exception = |text: &str| {
            let (host, port) = text.trim().rsplit_once(':')?;
            Some((Host::parse(host).ok()?, port.parse().ok()?))
        };
        let exceptions = allow.into_iter().map(|text| {
            exception(text.as_ref()).ok_or_else(|| Forbidden::BadException(text.as_ref().into()))
        });
        Ok(Self { resolver: Arc::new(resolver), exceptions: exceptions.collect::<Result<_, _>>()? })
    }

    /// Checks an address when a user saves it. It looks the host up, and connects to nothing.
    pub fn check(&self, text: &str) -> Result<Url, Forbidden> {
        let url = self.parse(text)?;
        if !self.is_exception(&url) {
            self.addresses(&url, RESOLVE_TIMEOUT)?;
        }
        Ok(url)
    }

    /// The addresses to connect to, for a program that cannot ask this guard itself.
    pub fn resolve(&self, text: &str) -> Result<(Url, Vec<SocketAddr>), Forbidden> {
        let url = self.parse(text)?;
        self.addresses(&url, RESOLVE_TIMEOUT).map(|addresses| (url, addresses))
    }

    pub(crate) fn parse(&self, text: &str) -> Result<Url, Forbidden> {
        let url = Url::parse(text).ok().filter(|url| url.as_str().len() <= LONGEST_URL);
        let url = url.ok_or(Forbidden::Malformed)?;
        if url.scheme() != "https" && !(url.scheme() == "http" && self.is_exception(&url)) {
            return Err(Forbidden::NotHttps);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Forbidden::Credentials);
        }
        Ok(url)
    }

    fn is_exception(&self, url: &Url) -> bool {
        let target = url.host().map(|host| host.to_owned()).zip(url.port_or_known_default());
        target.is_some_and(|target| self.exceptions.contains(&target))
    }

    /// Looks up and checks a URL's addresses. One private address among public ones refuses them
    /// all.
    fn addresses(&self, url: &Url, timeout: Duration) -> Result<Vec<SocketAddr>, Forbidden> {
        let (host, port) =
            url.host().zip(url.port_or_known_default()).ok_or(Forbidden::Malformed)?;
        let found = match host {
            Host::Ipv4(address) => vec![address.into()],
            Host::Ipv6(address) => vec![address.into()],
            Host::Domain(name) => self.look_up(name, timeout).unwrap_or_default(),
        };
        if found.is_empty() {
            return Err(Forbidden::NotFound(host.to_string()));
        }
        if !self.is_exception(url) && !found.iter().copied().all(is_public) {
            return Err(Forbidden::NotPublic(host.to_string()));
        }
        Ok(found.into_iter().map(|address| SocketAddr::new(address, port)).collect())
    }

    /// Looks a host up on a thread of its own, because the system's resolver takes no time limit.
    fn look_up(&self, name: &str, timeout: Duration) -> Option<Vec<IpAddr>> {
        let (sender, receiver) = mpsc::channel();
        let resolver = self.resolver.clone();
        let name = name.to_owned();
        thread::Builder::new().spawn(move || drop(sender.send(resolver.addresses(&name)))).ok()?;
        receiver.recv_timeout(timeout).ok()?.ok()
    }
}

impl Resolver for Guard {
    fn resolve(
        &self,
        uri: &Uri,
        _: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let timeout = RESOLVE_TIMEOUT.min(*timeout.after);
        let found = self.parse(&uri.to_string()).and_then(|url| self.addresses(&url, timeout));
        let found = found.map_err(|forbidden| ureq::Error::Other(forbidden.into()))?;
        let mut addresses = self.empty();
        found.into_iter().take(MOST_ADDRESSES).for_each(|address| addresses.push(address));
        Ok(addresses)
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Guard").field("exceptions", &self.exceptions).finish_non_exhaustive()
    }
}
