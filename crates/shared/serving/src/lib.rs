//! What the site and the workbench share in serving HTTP: routes, OpenAPI and an answer's headers.

pub mod openapi;
pub mod routes;

use actix_web::HttpResponse;
use actix_web::body::MessageBody;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};

pub const JSON: &str = "application/json";

/// Makes a response with this content type, which nobody may cache and whose type no browser
/// guesses.
pub fn typed(
    status: StatusCode,
    content_type: &'static str,
    body: impl MessageBody + 'static,
) -> HttpResponse {
    let mut response = HttpResponse::with_body(status, body.boxed());
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Adds a header to a response. Text that cannot be a header is left out.
pub fn with_header(
    mut response: HttpResponse,
    name: HeaderName,
    value: impl TryInto<HeaderValue>,
) -> HttpResponse {
    if let Ok(value) = value.try_into() {
        response.headers_mut().insert(name, value);
    }
    response
}
