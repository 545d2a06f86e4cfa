//! The market's answers: `ok`, the answer's own fields, and the request's id.

use std::convert::Infallible;

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName};
use actix_web::web::Bytes;
use hotpod_app::{Failure, Kind, Result};
use hotpod_market::{Refusal, Time};
use serde::Serialize;

use super::Call;
use crate::answer::{Answer, JSON, because, typed, with_header};

/// Below this, copying a kept answer costs less than sending it in two pieces.
const COPIED_BYTES: usize = 8 << 10;

/// An answer up to its `request_id`, which can so be kept and sent again.
pub struct Opening(pub Bytes);

impl Opening {
    pub fn new(fields: &impl Serialize) -> Result<Self> {
        // Boxed, so that it holds no more memory than its length says.
        Ok(Self(open(true, fields)?.into_boxed_slice().into()))
    }
}

fn open(ok: bool, fields: &impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Flat<'a, T> {
        ok: bool,
        #[serde(flatten)]
        fields: &'a T,
    }
    let mut json = Vec::with_capacity(8192);
    serde_json::to_writer(&mut json, &Flat { ok, fields }).map_err(Failure::bug)?;
    json.pop();
    Ok(json)
}

fn ending(id: u64) -> String {
    format!(r#","request_id":"{id}"}}"#)
}

fn stamped(response: HttpResponse, id: u64, now: Time) -> HttpResponse {
    let response = with_header(response, HeaderName::from_static("x-latent-request-id"), id);
    with_header(response, HeaderName::from_static("latent-server-time"), now)
}

fn closed(status: StatusCode, mut json: Vec<u8>, id: u64, now: Time) -> HttpResponse {
    json.extend(ending(id).as_bytes());
    stamped(typed(status, JSON, json), id, now)
}

impl Call<'_> {
    pub fn ok(&self, fields: impl Serialize) -> Answer {
        self.made(false, fields)
    }

    /// A 201 if something was `created`.
    pub fn made(&self, created: bool, fields: impl Serialize) -> Answer {
        let status = if created { StatusCode::CREATED } else { StatusCode::OK };
        Ok(closed(status, open(true, &fields)?, self.id, self.app.market_now()))
    }

    /// An answer that is the same for as long as `version` is.
    pub async fn kept(
        &self,
        name: String,
        version: i64,
        make: impl AsyncFnOnce() -> Result<Opening>,
    ) -> Answer {
        let sized = async || make().await.map(|Opening(bytes)| (bytes.clone(), bytes.len()));
        let (opening, now) = (self.kept.get(name, version, sized).await?, self.app.market_now());
        if opening.len() < COPIED_BYTES {
            return Ok(closed(StatusCode::OK, opening.to_vec(), self.id, now));
        }
        let pieces = [Bytes::clone(&opening), ending(self.id).into()];
        let length =
            pieces.iter().map(Bytes::len).sum::<usize>().try_into().map_err(Failure::bug)?;
        let body =
            SizedStream::new(length, futures_util::stream::iter(pieces.map(Ok::<_, Infallible>)));
        Ok(stamped(typed(StatusCode::OK, JSON, body), self.id, now))
    }

    /// An answer that is not JSON.
    pub fn other(&self, response: HttpResponse) -> Answer {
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
    let json = open(false, &Said { refusal: &refusal, message }).unwrap_or_default();
    let response =
        closed(StatusCode::from_u16(refusal.status()).unwrap_or_default(), json, id, now);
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
