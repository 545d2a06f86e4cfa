//! The market's API, whose answers have no envelope.

use std::ops::Range;

use hotpod_outbound::{Method, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Client, ClientError, Repeat, Result};

pub type Details = Map<String, Value>;

#[derive(Debug, Deserialize)]
pub struct MarketRefusal {
    /// The contract's code.
    pub error: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Details,
}

/// A site's market, as the holder of one `vc_` key or as nobody. Each `path` is below `/api/`, such
/// as `v1/credits`. A call that is over the rate limit waits for its turn.
#[derive(Clone)]
pub struct Market(pub Client);

impl Market {
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::GET, path, None, Repeat::Safe)
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &Value, repeat: Repeat) -> Result<T> {
        self.call(Method::POST, path, Some(body), repeat)
    }

    pub fn patch<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.call(Method::PATCH, path, Some(body), Repeat::Safe)
    }

    pub fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call(Method::DELETE, path, None, Repeat::Never)
    }

    /// Sends the bytes in `span` of a file of `size` to its slot.
    pub fn put_bytes(&self, link: &str, span: Range<i64>, size: i64, bytes: &[u8]) -> Result<()> {
        let range = ("content-range", format!("bytes {}-{}/{size}", span.start, span.end - 1));
        self.follow(Method::PUT, link, range, Some(("application/octet-stream", bytes))).map(drop)
    }

    pub fn get_bytes(&self, link: &str, span: Range<i64>) -> Result<Vec<u8>> {
        let range = ("range", format!("bytes={}-{}", span.start, span.end - 1));
        let Response { status, body, .. } = self.follow(Method::GET, link, range, None)?;
        if body.len().try_into() == Ok(span.end - span.start) {
            return Ok(body);
        }
        let problem = "not the bytes that were asked for".into();
        Err(ClientError::Unreadable { url: self.0.url.clone(), status, problem })
    }

    /// A link is followed on this site, whatever host it names, and with no key.
    fn follow(
        &self,
        method: Method,
        link: &str,
        range: (&'static str, String),
        body: Option<(&str, &[u8])>,
    ) -> Result<Response> {
        let path = format!("/api/market/blobs/{}", link.rsplit('/').next().unwrap_or_default());
        let bare = Client { key: None, prover: None, ..self.0.clone() };
        bare.exchange_with(vec![range], method, &path, body, Repeat::Never)
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Result<T> {
        let text = body.map(Value::to_string);
        let body = text.as_ref().map(|text| ("application/json", text.as_bytes()));
        let response = self.0.exchange(method, &format!("/api/{path}"), body, repeat)?;
        serde_json::from_slice(&response.body).map_err(|error| self.0.unreadable(&response, &error))
    }
}
