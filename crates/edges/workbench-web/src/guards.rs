//! Keeps other sites' pages out: a name that is not ours, and an origin that is not listed.

use std::net::{IpAddr, SocketAddr};

use actix_web::http::{StatusCode, header};
use actix_web::{HttpRequest, HttpResponse};
use hotpod_workbench::config::HostServe;

use crate::answer::{JSON, Refusal, typed, with_header};

pub fn text(http: &HttpRequest, name: header::HeaderName) -> Option<&str> {
    http.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A name that an attacker's DNS points here is none of these. The port may be a tunnel's.
fn is_ours(host: &str, bound: SocketAddr, listed: &[String]) -> bool {
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
    name.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.is_loopback() || address == bound.ip())
        || listed.iter().any(|one| one.eq_ignore_ascii_case(name) || one.eq_ignore_ascii_case(host))
}

/// Gives the origin that is to get CORS headers, if there is one.
pub fn check<'a>(
    http: &'a HttpRequest,
    bound: SocketAddr,
    serve: &HostServe,
) -> Result<Option<&'a str>, Refusal> {
    let host = text(http, header::HOST).unwrap_or_default();
    if !is_ours(host, bound, &serve.hosts) {
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            "this Host is not the workbench's: list it in [serve] hosts",
        ));
    }
    let Some(origin) = text(http, header::ORIGIN) else { return Ok(None) };
    if serve.origins.iter().any(|listed| listed.trim_end_matches('/').eq_ignore_ascii_case(origin))
    {
        return Ok(Some(origin));
    }
    let is_own =
        origin.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host));
    is_own.then_some(None).ok_or_else(|| {
        Refusal::new(
            StatusCode::FORBIDDEN,
            "this Origin is not allowed: list it in [serve] origins",
        )
    })
}

pub fn preflight() -> HttpResponse {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, PUT"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, accept, content-type, if-match"),
        (header::ACCESS_CONTROL_MAX_AGE, "600"),
    ];
    headers.into_iter().fold(typed(StatusCode::NO_CONTENT, JSON, ()), |answer, (name, value)| {
        with_header(answer, name, value)
    })
}

pub fn allowing(origin: Option<&str>, answer: HttpResponse) -> HttpResponse {
    match origin {
        Some(origin) => with_header(
            with_header(answer, header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            header::VARY,
            "Origin",
        ),
        None => answer,
    }
}
