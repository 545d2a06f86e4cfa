//! `/api/v1` and `/api/market`. They have keys, rates and a flat answer shape of their own.

mod anchors;
mod answer;
mod gate;
mod reads;
mod table;

use std::ops::Deref;

use actix_web::http::Method;
pub use answer::refused;
use futures_util::future::LocalBoxFuture;
pub use gate::{Gate, Rates};
use hotpod_app::market::{Sent, Who};
use hotpod_app::{Kind, Result};
use hotpod_market::document::Request as Body;
use hotpod_market::{Id, Refusal};
use hotpod_primitives::{Login, path_number};
pub use reads::card_image;
use serde::de::DeserializeOwned;
pub use table::{describe, routes};

use crate::answer::Answer;
use crate::request::Request;

pub type Handler = for<'a> fn(&'a Call<'a>) -> LocalBoxFuture<'a, Answer>;

fn is_below(path: &str, root: &str) -> bool {
    path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn owns(path: &str) -> bool {
    is_below(path, "/api/v1") || is_below(path, "/api/market")
}

/// A request that has passed its route's gate.
pub struct Call<'a> {
    request: Request<'a>,
    who: Option<Who>,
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
    route: Result<(Gate, Handler)>,
) -> Answer {
    let reads = matches!(*request.http.method(), Method::GET | Method::HEAD);
    let gate = route.as_ref().map(|(gate, _)| *gate).ok();
    let who = gate::identify(&request, rates, reads, gate, is_below(path, "/api/v1")).await?;
    let (gate, handler) = route?;
    gate.admit(&request, who.as_ref(), reads)?;
    handler(&Call { request, who }).await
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
        let pairs = url::form_urlencoded::parse(self.http.query_string().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(
            |error| {
                Refusal::field(
                    error.path().to_string(),
                    format!("in the query is not valid: {}", error.inner()),
                )
                .into()
            },
        )
    }

    /// The body, with its fault held back for the use case to give in its turn.
    pub async fn sent<T: Body>(&self) -> Result<Sent<T>> {
        match self.bytes(self.app.settings.market.json_bytes).await {
            Ok(bytes) => Ok(T::parse(&bytes)),
            Err(failure) if failure.kind == Kind::Invalid => {
                Ok(Err(Refusal::BadJson { why: failure.message }))
            }
            Err(failure) => Err(failure),
        }
    }

    pub async fn body<T: Body>(&self) -> Result<T> {
        Ok(self.sent().await??)
    }
}
