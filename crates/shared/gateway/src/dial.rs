//! Opens connections to the outside: directly, or through the person's own proxy.

use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Empty;
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::Intercept;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use url::Host;

use crate::policy::Address;
use crate::{HostNetwork, Origin};

const PATIENCE: Duration = Duration::from_secs(30);
/// The time that one of a host's addresses gets before the next is tried.
const PATIENCE_PER_ADDRESS: Duration = Duration::from_secs(5);

/// A stream that can be both read and written.
pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(crate) type Stream = Box<dyn Duplex>;

/// Why a connection could not be opened.
#[derive(Debug, thiserror::Error)]
pub(crate) enum DialError {
    #[error("its address is not public")]
    NotPublic,
    #[error("its name was not found")]
    NotFound,
    #[error("it did not answer in time")]
    TimedOut(#[from] tokio::time::error::Elapsed),
    #[error("your proxy answered {0}")]
    ProxyRefused(hyper::StatusCode),
    #[error("your proxy's address must start with http:// or https://")]
    ProxyUnsupported,
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Http(#[from] hyper::Error),
}

/// A connection on which to send HTTP requests.
pub(crate) enum Link {
    ToServer(Stream),
    /// A connection to the person's proxy. Requests must name their whole URL, and carry this
    /// `Proxy-Authorization`.
    ToProxy(Stream, Option<HeaderValue>),
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is the one cryptography library here"
)]
pub(crate) fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

impl HostNetwork {
    /// Opens a stream of bytes to the address.
    pub(crate) async fn tunnel(
        &self,
        address: &Address,
        must_be_public: bool,
    ) -> Result<Stream, DialError> {
        let proxy = self.proxy_for("https", address);
        let opening = async {
            let stream = self.first_hop(address, proxy.as_ref(), must_be_public).await?;
            match &proxy {
                Some(proxy) => ask_for_tunnel(stream, proxy, address).await,
                None => Ok(stream),
            }
        };
        timeout(PATIENCE, opening).await?
    }

    pub(crate) async fn link(
        &self,
        Origin { address, is_tls }: &Origin,
        must_be_public: bool,
    ) -> Result<Link, DialError> {
        if *is_tls {
            let stream = self.tunnel(address, must_be_public).await?;
            return Ok(Link::ToServer(timeout(PATIENCE, secure(stream, address)).await??));
        }
        let proxy = self.proxy_for("http", address);
        let opening = self.first_hop(address, proxy.as_ref(), must_be_public);
        let stream = timeout(PATIENCE, opening).await??;
        Ok(match proxy {
            Some(proxy) => Link::ToProxy(stream, proxy.basic_auth().cloned()),
            None => Link::ToServer(stream),
        })
    }

    fn proxy_for(&self, scheme: &str, address: &Address) -> Option<Intercept> {
        let uri: Uri = format!("{scheme}://{address}").parse().ok()?;
        self.proxies.intercept(&uri).filter(|_| !address.is_loopback())
    }

    /// Connects to the proxy if there is one, and otherwise to exactly the addresses that were
    /// checked.
    async fn first_hop(
        &self,
        address: &Address,
        proxy: Option<&Intercept>,
        must_be_public: bool,
    ) -> Result<Stream, DialError> {
        let mut found = Vec::new();
        if must_be_public || proxy.is_none() {
            found = self.look_up(address).await;
        }
        if must_be_public && (address.is_loopback() || !found.iter().copied().all(is_elsewhere)) {
            return Err(DialError::NotPublic);
        }
        let Some(proxy) = proxy else { return connect(&found, address.port).await };
        // Behind a proxy, public names often do not resolve. A name with no dot is never public.
        if must_be_public && found.is_empty() && !address.name().contains('.') {
            return Err(DialError::NotPublic);
        }
        let scheme = proxy.uri().scheme_str().filter(|scheme| scheme.starts_with("http"));
        let (scheme, proxy) =
            scheme.zip(Address::of(proxy.uri())).ok_or(DialError::ProxyUnsupported)?;
        let stream = connect(&self.look_up(&proxy).await, proxy.port).await?;
        if scheme == "https" { secure(stream, &proxy).await } else { Ok(stream) }
    }

    async fn look_up(&self, address: &Address) -> Vec<IpAddr> {
        let name = match &address.host {
            Host::Ipv4(address) => return vec![(*address).into()],
            Host::Ipv6(address) => return vec![(*address).into()],
            Host::Domain(name) => name.clone(),
        };
        let resolver = self.resolver.clone();
        let found = tokio::task::spawn_blocking(move || resolver.addresses(&name)).await;
        found.ok().and_then(Result::ok).unwrap_or_default()
    }
}

/// Whether an address is public and not this machine's own. An address is our own if we can bind
/// it.
fn is_elsewhere(address: IpAddr) -> bool {
    hotpod_outbound::is_public(address) && UdpSocket::bind((address, 0)).is_err()
}

async fn connect(addresses: &[IpAddr], port: u16) -> Result<Stream, DialError> {
    let mut failure = DialError::NotFound;
    for address in addresses {
        let connecting = TcpStream::connect(SocketAddr::new(*address, port));
        match timeout(PATIENCE_PER_ADDRESS, connecting).await {
            Ok(Ok(stream)) => {
                stream.set_nodelay(true)?;
                return Ok(Box::new(stream));
            }
            Ok(Err(error)) => failure = error.into(),
            Err(elapsed) => failure = elapsed.into(),
        }
    }
    Err(failure)
}

async fn ask_for_tunnel(
    stream: Stream,
    proxy: &Intercept,
    address: &Address,
) -> Result<Stream, DialError> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection.with_upgrades());
    let mut request = Request::connect(address.to_string()).header(HOST, address.to_string());
    if let Some(login) = proxy.basic_auth() {
        request = request.header(PROXY_AUTHORIZATION, login);
    }
    let request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
    let response = sender.send_request(request).await?;
    if !response.status().is_success() {
        return Err(DialError::ProxyRefused(response.status()));
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
}

async fn secure(stream: Stream, address: &Address) -> Result<Stream, DialError> {
    // Reading the machine's certificates takes milliseconds, so all gateways share them.
    static CONFIG: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(|| {
        let builder = ClientConfig::builder_with_provider(cryptography());
        let builder = builder.with_safe_default_protocol_versions()?.with_platform_verifier()?;
        Ok(Arc::new(builder.with_no_client_auth()))
    });
    let connector = TlsConnector::from(CONFIG.clone().map_err(io::Error::other)?);
    let name = address.name().try_into().map_err(io::Error::other)?;
    Ok(Box::new(connector.connect(name, stream).await?))
}
