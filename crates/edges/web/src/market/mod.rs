//! `/api/v1` and `/api/market`. They have keys, rates and a flat answer shape of their own.

mod anchors;
mod answer;
mod files;
mod permission;
mod reads;
mod route;
mod status;
mod table;

use std::ops::Deref;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::Method;
use answer::Answer;
pub use answer::refused;
pub use files::{Purpose, file_response};
use futures_util::future::LocalBoxFuture;
use hotpod_app::market::{Sent, Who};
use hotpod_app::{Failure, Kind, Result};
use hotpod_market::document::Request as Body;
use hotpod_market::{Id, Refusal};
use hotpod_pods::is_within;
use hotpod_primitives::{Login, path_number};
pub use permission::{Permission, Rates};
pub use status::status;

use serde::de::DeserializeOwned;
pub use table::routes;

use crate::request::Request;

pub type Handler =
    Arc<dyn for<'a> Fn(&'a Call<'a>) -> LocalBoxFuture<'a, Result<HttpResponse>> + Send + Sync>;

pub fn owns(path: &str) -> bool {
    is_within(path, "/api/v1") || is_within(path, "/api/market")
}

/// A request that has passed its route's gate.
pub struct Call<'a> {
    request: Request<'a>,
    who: Option<Who>,
    /// A robot's, as its proof covered it.
    body: Option<Vec<u8>>,
}

impl<'a> Deref for Call<'a> {
    type Target = Request<'a>;
    fn deref(&self) -> &Request<'a> {
        &self.request
    }
}

/// Refuses in the contract's order: the rate, the key, the route, then the scope.
pub async fn serve(
    request: Request<'_>,
    rates: &Rates,
    path: &str,
    route: Result<(Permission, &Handler)>,
) -> Result<HttpResponse> {
    let reads = matches!(*request.http.method(), Method::GET | Method::HEAD);
    let permission = route.as_ref().map(|(permission, _)| *permission).ok();
    let in_v1 = is_within(path, "/api/v1");
    let (who, body) = permission::identify(&request, rates, reads, permission, in_v1).await?;
    let (permission, handler) = route?;
    permission.admit(&request, who.as_ref(), reads, in_v1)?;
    handler(&Call { request, who, body }).await
}

/// A body that did not arrive whole is not JSON.
fn cut_off(failure: Failure) -> Failure {
    match failure.kind {
        Kind::Invalid => Refusal::BadJson { why: failure.message }.into(),
        _ => failure,
    }
}

impl Call<'_> {
    pub fn who(&self) -> Result<&Who> {
        Ok(self.who.as_ref().ok_or(Refusal::ApiKeyRequired)?)
    }

    pub fn id(&self, name: &str, malformed: Refusal) -> Result<Id> {
        Ok(self.param(name).parse().or(Err(malformed))?)
    }

    pub fn order(&self) -> Result<Id> {
        self.id("order", Refusal::BadOrderId)
    }

    pub fn seq(&self) -> Result<i64> {
        Ok(path_number(self.param("seq")).filter(|seq| *seq > 0).ok_or(Refusal::BadSeq)?.into())
    }

    pub fn account(&self) -> Result<Login> {
        Ok(self.param("account").parse().or(Err(Refusal::AccountNotFound))?)
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        self.query_or(|name, why| Refusal::field(name, why).into())
    }

    /// The body, with its fault held back for the use case to give in its turn.
    async fn sent<T: Body>(&self) -> Result<Sent<T>> {
        Ok(match &self.body {
            Some(bytes) => T::parse(bytes),
            None => {
                T::parse(&self.bytes(self.app.settings.market.json_bytes).await.map_err(cut_off)?)
            }
        })
    }
}
