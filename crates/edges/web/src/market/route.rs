//! The rows of the market's table. Each takes the types that it declares from its handler.

use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::Method;
use hotpod_app::Result;
use hotpod_app::market::Sent;
use hotpod_market::document::Request as Body;
use hotpod_serving::routes::Content;
use schemars::JsonSchema;

use super::{Answer, Call, Handler, Permission};
use crate::route::{self, Route, Shared};

/// A `GET` of something that is not JSON.
pub fn download(
    permission: Permission,
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Call<'_>) -> Result<HttpResponse> + Shared,
) -> Route {
    let handler: Handler = Arc::new(move |call| Box::pin(async move { handler(call).await }));
    Route::new(Method::GET, target, route::Handler::Market(permission, handler))
        .described(summary, Content::Bytes)
}

pub fn get<A: JsonSchema>(
    permission: Permission,
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Call<'_>) -> Answer<A> + Shared,
) -> Route {
    download(permission, target, summary, async move |call| Ok(handler(call).await?.response))
        .described(summary, Content::json::<A>())
}

/// A `POST` with no JSON body.
pub fn act<A: JsonSchema>(
    permission: Permission,
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Call<'_>) -> Answer<A> + Shared,
) -> Route {
    get(permission, target, summary, handler).with_method(Method::POST)
}

/// A `POST` whose handler gets the body or its fault, so that it can refuse in the contract's order.
pub fn post<B: Body + JsonSchema, A: JsonSchema>(
    permission: Permission,
    target: &'static str,
    summary: &'static str,
    handler: impl AsyncFn(&Call<'_>, Sent<B>) -> Answer<A> + Shared,
) -> Route {
    act(permission, target, summary, async move |call| handler(call, call.sent().await?).await)
        .taking(Content::json::<B>())
}
