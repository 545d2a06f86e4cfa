//! The envelope, and the status code of each kind of failure.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header;
use hotpod_app::{Failure, Kind, Result};
pub use hotpod_serving::{JSON, typed, with_header};
use hotpod_wire::envelope::{Done, Refused};
use serde::Serialize;

pub type Answer = Result<HttpResponse>;

pub const MARKDOWN: &str = "text/markdown; charset=utf-8";

pub fn see_other(location: String) -> HttpResponse {
    with_header(typed(StatusCode::SEE_OTHER, "text/plain", ""), header::LOCATION, location)
}

/// A document that has no envelope.
pub fn bare(document: &impl Serialize) -> Answer {
    let mut json = Vec::with_capacity(1024);
    serde_json::to_writer(&mut json, document).map_err(Failure::bug)?;
    Ok(typed(StatusCode::OK, JSON, json))
}

pub fn done(data: impl Serialize) -> Answer {
    bare(&Done::new(data))
}

pub fn refusal(status: StatusCode, error: String) -> HttpResponse {
    typed(
        status,
        JSON,
        serde_json::to_vec(&Refused::new(status.as_u16(), error)).unwrap_or_default(),
    )
}

/// The cause of a 5xx, for the log.
pub struct Cause(pub String);

pub fn because(mut response: HttpResponse, failure: Failure) -> HttpResponse {
    if response.status().is_server_error() {
        response.extensions_mut().insert(Cause(failure.to_string()));
    }
    response
}

pub fn status_of(failure: &Failure) -> StatusCode {
    match &failure.kind {
        Kind::Invalid => StatusCode::BAD_REQUEST,
        Kind::Unauthenticated => StatusCode::UNAUTHORIZED,
        Kind::Forbidden => StatusCode::FORBIDDEN,
        Kind::NotFound => StatusCode::NOT_FOUND,
        Kind::Conflict => StatusCode::CONFLICT,
        Kind::Gone => StatusCode::GONE,
        Kind::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Kind::Unusable => StatusCode::UNPROCESSABLE_ENTITY,
        Kind::Upstream | Kind::Throttled => StatusCode::BAD_GATEWAY,
        Kind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Kind::TooFast { .. } => StatusCode::TOO_MANY_REQUESTS,
        Kind::Market(refusal) => crate::market::status(refusal),
        Kind::Bug => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

pub fn failed(failure: Failure) -> HttpResponse {
    let says = if failure.kind == Kind::Bug { "internal error" } else { &failure.message };
    let response = refusal(status_of(&failure), says.into());
    match failure.kind {
        Kind::TooFast { retry_after_seconds } => {
            with_header(response, header::RETRY_AFTER, retry_after_seconds)
        }
        _ => because(response, failure),
    }
}
