//! The market's API, whose answers have no envelope.

use hotpod_outbound::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Client, Repeat, Result};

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
