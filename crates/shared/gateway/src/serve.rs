//! Answers a sandbox's connections: tunnels, plain HTTP, and requests that pass a checkpoint.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::client::conn::http1::SendRequest;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};

use crate::dial::{DialError, Link, Stream};
use crate::policy::Address;
use crate::router::{Route, Router};
use crate::{Admission, Checkpoint, Origin, Watcher};

/// The most connections served at once. More wait until one ends.
const MOST_CONNECTIONS: usize = 256;
/// The largest request that may pass a checkpoint, which holds it in memory. Model APIs take none
/// that is larger.
const LARGEST_CHECKED_BYTES: usize = 64 << 20;
/// The buffer for each direction of each connection. It also bounds the size of a request's head.
const BUFFER_BYTES: usize = 64 << 10;
const HOP_BY_HOP: [&str; 6] =
    ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "upgrade"];

type Body = BoxBody<Bytes, hyper::Error>;

pub(crate) enum Listener {
    Unix(UnixListener),
    Tcp(TcpListener),
}

impl Listener {
    async fn accept(&self) -> io::Result<Stream> {
        match self {
            Self::Unix(listener) => Ok(Box::new(listener.accept().await?.0)),
            Self::Tcp(listener) => {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                Ok(Box::new(stream))
            }
        }
    }
}

pub(crate) async fn listen(listener: Listener, router: Arc<Router>) {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok(stream) = listener.accept().await else {
            // The process is out of files, until a connection ends.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        let connection =
            Connection { router: router.clone(), upstream: Mutex::new(None), _place: place };
        tokio::spawn(Arc::new(connection).serve(stream, None));
    }
}

/// One connection from the sandbox.
struct Connection {
    router: Arc<Router>,
    /// The connection that its last request went out on, which the next one may use again.
    upstream: Mutex<Option<Upstream>>,
    _place: OwnedSemaphorePermit,
}

/// An open connection to a server, or to the person's proxy.
struct Upstream {
    origin: Origin,
    sender: SendRequest<Body>,
    is_proxy: bool,
    proxy_login: Option<HeaderValue>,
}

impl Connection {
    /// Serves HTTP on a stream. With a checkpoint, the stream is the inside of a tunnel to that
    /// checkpoint's host.
    fn serve(
        self: Arc<Self>,
        stream: Stream,
        checkpoint: Option<Arc<dyn Checkpoint>>,
    ) -> Pin<Box<dyn Future<Output = ()> + Send>> {
        let service = hyper::service::service_fn(move |request| {
            let connection = self.clone();
            let checkpoint = checkpoint.clone();
            async move {
                Ok::<_, Infallible>(match checkpoint {
                    Some(checkpoint) => connection.check(request, checkpoint).await,
                    None => connection.proxy(request).await,
                })
            }
        });
        let serving = hyper::server::conn::http1::Builder::new()
            .auto_date_header(false)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service);
        Box::pin(async { drop(serving.with_upgrades().await) })
    }

    async fn proxy(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let is_tunnel = request.method() == Method::CONNECT;
        let Some(address) = Address::of(request.uri()) else {
            return boxed(text(StatusCode::BAD_REQUEST, "This is a proxy: name a host."));
        };
        let must_be_public = match self.router.route(&address) {
            Route::Refused => return self.refuse(&address),
            Route::Checked(checkpoint) if is_tunnel => {
                tokio::spawn(self.stand_in(request, address, checkpoint));
                return Response::default();
            }
            Route::Checked(checkpoint) => return self.check(request, checkpoint).await,
            Route::Open => false,
            Route::IfPublic => true,
        };
        let answered = if is_tunnel {
            self.clone().tunnel(request, &address, must_be_public).await
        } else {
            let is_tls = request.uri().scheme_str() == Some("https");
            let origin = Origin { address: address.clone(), is_tls };
            let sent = self.send(request.map(BodyExt::boxed), &origin, must_be_public).await;
            sent.map(|response| response.map(BodyExt::boxed))
        };
        answered.unwrap_or_else(|error| match error {
            DialError::NotPublic => self.refuse(&address),
            error => boxed(text(StatusCode::BAD_GATEWAY, unreachable(&address, &error))),
        })
    }

    async fn tunnel(
        self: Arc<Self>,
        request: Request<Incoming>,
        address: &Address,
        must_be_public: bool,
    ) -> Result<Response<Body>, DialError> {
        let mut outside = self.router.host_network.tunnel(address, must_be_public).await?;
        tokio::spawn(async move {
            if let Ok(inside) = hyper::upgrade::on(request).await {
                drop(tokio::io::copy_bidirectional(&mut TokioIo::new(inside), &mut outside).await);
            }
            drop(self);
        });
        Ok(Response::default())
    }

    /// Serves a tunnel's requests here, in place of the host that it was meant for.
    async fn stand_in(
        self: Arc<Self>,
        request: Request<Incoming>,
        address: Address,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> io::Result<()> {
        let inside = hyper::upgrade::on(request).await.map_err(io::Error::other)?;
        let mut stream: Stream = Box::new(TokioIo::new(inside));
        if checkpoint.origin().is_tls {
            stream = Box::new(self.router.acceptor(&address)?.accept(stream).await?);
        }
        self.serve(stream, Some(checkpoint)).await;
        Ok(())
    }

    async fn check(
        &self,
        request: Request<Incoming>,
        checkpoint: Arc<dyn Checkpoint>,
    ) -> Response<Body> {
        let origin = checkpoint.origin().clone();
        let (mut head, body) = request.into_parts();
        let Ok(body) = Limited::new(body, LARGEST_CHECKED_BYTES).collect().await else {
            return boxed(text(StatusCode::PAYLOAD_TOO_LARGE, "The request is over 64 MiB."));
        };
        let body = body.to_bytes();
        let admitted = tokio::task::spawn_blocking(move || {
            let admission = checkpoint.admit(&mut head, &body);
            (admission, Request::from_parts(head, whole(body)))
        });
        let (mut watcher, mut request) = match admitted.await {
            Ok((Admission::Pass(watcher), request)) => (watcher, request),
            Ok((Admission::Answer(response), _)) => return boxed(response),
            Ok((Admission::Refuse, _)) | Err(_) => return self.refuse(&origin.address),
        };
        request.headers_mut().remove(header::TRANSFER_ENCODING);
        match self.send(request, &origin, false).await {
            Ok(response) => {
                if let Some(watcher) = &mut watcher {
                    watcher.head(response.status(), response.headers());
                }
                response.map(|body| Watched { body, watcher }.boxed())
            }
            Err(error) => {
                let why = unreachable(&origin.address, &error);
                if let Some(watcher) = &mut watcher {
                    watcher.failed(&why);
                }
                boxed(text(StatusCode::BAD_GATEWAY, why))
            }
        }
    }

    /// Sends a request to `origin`, whatever host it names itself: many sites share one server.
    async fn send(
        &self,
        mut request: Request<Body>,
        origin: &Origin,
        must_be_public: bool,
    ) -> Result<Response<Incoming>, DialError> {
        let mut kept = self.upstream.lock().await;
        let mut usable = kept.take().filter(|upstream| upstream.origin == *origin);
        if let Some(upstream) = &mut usable
            && upstream.sender.ready().await.is_err()
        {
            usable = None;
        }
        let upstream = kept.insert(match usable {
            Some(upstream) => upstream,
            None => self.open(origin, must_be_public).await?,
        });
        let authority = origin.authority();
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let target =
            if upstream.is_proxy { format!("http://{authority}{path}") } else { path.into() };
        *request.uri_mut() = target.parse().map_err(io::Error::other)?;
        let headers = request.headers_mut();
        remove_hop_by_hop(headers);
        headers.insert(header::HOST, authority.parse().map_err(io::Error::other)?);
        if let Some(login) = &upstream.proxy_login {
            headers.insert(header::PROXY_AUTHORIZATION, login.clone());
        }
        let mut response = upstream.sender.send_request(request).await?;
        remove_hop_by_hop(response.headers_mut());
        Ok(response)
    }

    async fn open(&self, origin: &Origin, must_be_public: bool) -> Result<Upstream, DialError> {
        let (stream, is_proxy, proxy_login) =
            match self.router.host_network.link(origin, must_be_public).await? {
                Link::ToServer(stream) => (stream, false, None),
                Link::ToProxy(stream, login) => (stream, true, login),
            };
        let (sender, connection) = hyper::client::conn::http1::Builder::new()
            .max_buf_size(BUFFER_BYTES)
            .handshake(TokioIo::new(stream))
            .await?;
        tokio::spawn(connection);
        Ok(Upstream { origin: origin.clone(), sender, is_proxy, proxy_login })
    }

    fn refuse(&self, address: &Address) -> Response<Body> {
        self.router.note_refusal(address);
        boxed(text(StatusCode::FORBIDDEN, format!("This sandbox may not send that to {address}.")))
    }
}

/// An answer's body, which a watcher sees as it passes.
struct Watched {
    body: Incoming,
    watcher: Option<Box<dyn Watcher>>,
}

impl hyper::body::Body for Watched {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let mut frame = ready!(Pin::new(&mut self.body).poll_frame(context));
        match (&mut self.watcher, &mut frame) {
            (Some(watcher), Some(Ok(frame))) => {
                if let Some(chunk) = frame.data_mut() {
                    *chunk = watcher.body(std::mem::take(chunk));
                }
            }
            (Some(watcher), Some(Err(error))) => watcher.failed(&error.to_string()),
            _ => {}
        }
        // So that the watcher has finished before the client learns that the answer has.
        if frame.is_none() || self.body.is_end_stream() {
            self.watcher = None;
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
}

fn unreachable(address: &Address, error: &DialError) -> String {
    format!("{address} could not be reached: {error}.")
}

pub(crate) fn text(status: StatusCode, body: impl Into<String>) -> Response<String> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response
}

fn boxed(response: Response<String>) -> Response<Body> {
    response.map(|body| whole(body.into()))
}

fn whole(bytes: Bytes) -> Body {
    Full::new(bytes).map_err(|never| match never {}).boxed()
}
