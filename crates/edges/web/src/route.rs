//! The rows of the site's table. Each takes the types that it declares from its handler.

use std::sync::Arc;

use actix_web::http::Method;
use futures_util::future::LocalBoxFuture;
use hotpod_app::{Body, Result};
use hotpod_serving::routes::Content;
use hotpod_wire::envelope::Done;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::answer::{self, Answer};
use crate::market;
use crate::request::Request;
use crate::visit::{Audience, Page};

pub type Route = hotpod_serving::routes::Route<Handler>;

type ApiHandler = dyn for<'a> Fn(&'a Request<'a>) -> LocalBoxFuture<'a, Answer> + Send + Sync;

#[derive(Clone)]
pub enum Handler {
    Api(Arc<ApiHandler>),
    Page(Audience, Page),
    Market(market::Permission, market::Handler),
}

impl Handler {
    pub fn is_market(&self) -> bool {
        matches!(self, Self::Market(..))
    }

    /// Whether it is for a browser, and so no part of the API.
    pub fn is_page(&self) -> bool {
        matches!(self, Self::Page(..))
    }
}

/// A function that every server thread may call.
pub trait Shared: Copy + Send + Sync + 'static {}
impl<F: Copy + Send + Sync + 'static> Shared for F {}

/// A JSON body as a handler takes it. Its type says how it is read.
pub trait JsonBody: Sized {
    type Fields: JsonSchema;
    async fn read(request: &Request<'_>) -> Result<Self>;
}

/// A body whose fields are all optional, and which may so be left out.
pub struct Optional<T>(pub Body<T>);

/// A body that carries transcripts, and has a higher limit.
pub struct Large<T>(pub Body<T>);

impl<T: DeserializeOwned + JsonSchema> JsonBody for Body<T> {
    type Fields = T;
    async fn read(request: &Request<'_>) -> Result<Self> {
        Ok(Self::parse(&request.bytes(request.app.settings.limits.json_bytes).await?))
    }
}

impl<T: DeserializeOwned + JsonSchema> JsonBody for Optional<T> {
    type Fields = T;
    async fn read(request: &Request<'_>) -> Result<Self> {
        let bytes = request.bytes(request.app.settings.limits.json_bytes).await?;
        Ok(Self(Body::parse(if bytes.is_empty() { b"{}" } else { &bytes })))
    }
}

impl<T: DeserializeOwned + JsonSchema> JsonBody for Large<T> {
    type Fields = T;
    async fn read(request: &Request<'_>) -> Result<Self> {
        Ok(Self(Body::parse(&request.bytes(request.app.settings.limits.statement_bytes).await?)))
    }
}

/// A route whose handler writes the whole response, as for git, feeds and files.
pub fn raw(
    method: Method,
    target: &'static str,
    handler: impl AsyncFn(&Request<'_>) -> Answer + Shared,
) -> Route {
    let handler: Arc<ApiHandler> =
        Arc::new(move |request| Box::pin(async move { handler(request).await }));
    Route::new(method, target, Handler::Api(handler))
}

/// A `GET` of a JSON document that has no envelope.
pub fn document<A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Request<'_>) -> Result<A> + Shared,
) -> Route {
    raw(Method::GET, target, async move |request| answer::bare(&handler(request).await?))
        .described(summary, Content::json::<A>())
}

pub fn get<A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Request<'_>) -> Result<A> + Shared,
) -> Route {
    raw(Method::GET, target, async move |request| answer::done(handler(request).await?))
        .described(summary, Content::Json(Done::<A>::json_schema))
}

pub fn post<B: JsonBody, A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Request<'_>, B) -> Result<A> + Shared,
) -> Route {
    act(target, summary, async move |request| handler(request, B::read(request).await?).await)
        .taking(Content::json::<B::Fields>())
}

/// A `POST` with no JSON body.
pub fn act<A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Request<'_>) -> Result<A> + Shared,
) -> Route {
    get(target, summary, handler).with_method(Method::POST)
}

pub fn delete<A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Request<'_>) -> Result<A> + Shared,
) -> Route {
    get(target, summary, handler).with_method(Method::DELETE)
}
