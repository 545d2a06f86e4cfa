//! The market's answers: `ok`, the answer's own fields, and the request's id.

use std::marker::PhantomData;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName};
use hotpod_app::{Failure, Kind, Result};
use hotpod_market::{Refusal, Time};
use serde::Serialize;

use super::Call;
use crate::answer::{JSON, because, typed, with_header};

/// A response whose own fields are a `T`.
pub struct Reply<T> {
    pub response: HttpResponse,
    fields: PhantomData<T>,
}

pub type Answer<T> = Result<Reply<T>>;

/// The body of every answer.
#[derive(Serialize)]
struct Envelope<T> {
    ok: bool,
    #[serde(flatten)]
    fields: T,
    request_id: String,
}

fn envelope(ok: bool, fields: impl Serialize, id: u64) -> Result<Vec<u8>> {
    serde_json::to_vec(&Envelope { ok, fields, request_id: id.to_string() }).map_err(Failure::bug)
}

fn stamped(response: HttpResponse, id: u64, now: Time) -> HttpResponse {
    let response = with_header(response, HeaderName::from_static("x-latent-request-id"), id);
    with_header(response, HeaderName::from_static("latent-server-time"), now)
}

impl Call<'_> {
    pub fn ok<T: Serialize>(&self, fields: T) -> Answer<T> {
        self.reply(StatusCode::OK, &fields)
    }

    /// A 201 if something was `created`.
    pub fn made<T: Serialize>(&self, created: bool, fields: T) -> Answer<T> {
        self.reply(if created { StatusCode::CREATED } else { StatusCode::OK }, &fields)
    }

    fn reply<T: Serialize>(&self, status: StatusCode, fields: &T) -> Answer<T> {
        let response = self.other(typed(status, JSON, envelope(true, fields, self.id)?))?;
        Ok(Reply { response, fields: PhantomData })
    }

    /// An answer that is the same for as long as `version` is.
    pub async fn cached<T: Serialize + Send + Sync + 'static>(
        &self,
        name: String,
        version: i64,
        make: impl AsyncFnOnce() -> Result<T>,
    ) -> Answer<T> {
        let weighed = async || {
            let fields = make().await?;
            let bytes = envelope(true, &fields, self.id)?.len();
            Ok((fields, bytes))
        };
        self.reply(StatusCode::OK, &*self.cache.get(name, version, weighed).await?)
    }

    /// An answer that is not JSON.
    pub fn other(&self, response: HttpResponse) -> Result<HttpResponse> {
        Ok(stamped(response, self.id, self.app.market_now()))
    }
}

pub fn refused(failure: Failure, id: u64, now: Time) -> HttpResponse {
    #[derive(Serialize)]
    struct Said<'a> {
        #[serde(flatten)]
        refusal: &'a Refusal,
        message: &'a str,
    }
    let refusal = match &failure.kind {
        Kind::Market(refusal) => Refusal::clone(refusal),
        Kind::NotFound => Refusal::NotFound,
        Kind::TooLarge => Refusal::BodyTooLarge,
        Kind::TooFast { .. } => Refusal::RateLimited,
        Kind::Unavailable => Refusal::Unavailable,
        _ => Refusal::InternalError,
    };
    let message =
        if refusal == Refusal::InternalError { &refusal.to_string() } else { &failure.message };
    let json = envelope(false, Said { refusal: &refusal, message }, id).unwrap_or_default();
    let status = super::status(&refusal);
    let response = stamped(typed(status, JSON, json), id, now);
    let response = match (&failure.kind, &refusal) {
        (Kind::TooFast { retry_after_seconds }, _) => {
            with_header(response, header::RETRY_AFTER, *retry_after_seconds)
        }
        (_, Refusal::MethodNotAllowed { allowed }) => {
            with_header(response, header::ALLOW, allowed.join(", "))
        }
        _ => response,
    };
    because(response, failure)
}
