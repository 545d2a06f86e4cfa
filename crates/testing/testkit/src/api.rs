//! Calls a site over HTTP, and holds every answer under `/api` to the envelope, or to the market's shape.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hotpod_outbound::{Http, OutboundError, Request, Response};
use serde_json::Value;

#[derive(Clone)]
pub struct Api {
    pub url: String,
    http: Http,
    key: Option<String>,
    /// Servers to try in turn, when one gives no answer or a 503.
    spares: Vec<String>,
    headers: Vec<(&'static str, String)>,
    stamp: Option<(&'static str, Arc<Stamp>)>,
}

/// Makes a header's value from a request's method, path and body.
type Stamp = dyn Fn(&str, &str, &[u8]) -> String + Send + Sync;

pub struct Reply {
    pub status: u16,
    /// Null when the body is not JSON.
    pub json: Value,
    pub response: Response,
    asked: String,
}

impl Api {
    pub fn new(url: &str) -> Self {
        Self {
            url: url.into(),
            http: Http::trusting(),
            key: None,
            spares: vec![],
            headers: vec![],
            stamp: None,
        }
    }

    /// The same site, as the holder of `key`.
    pub fn with_key(&self, key: &str) -> Self {
        Self { key: Some(key.into()), ..self.clone() }
    }

    /// The same caller, behind a load balancer that tries until one of these servers answers.
    pub fn balanced(&self, spares: &[String]) -> Self {
        Self { spares: spares.into(), ..self.clone() }
    }

    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        Self {
            headers: [self.headers.clone(), vec![(name, value.into())]].concat(),
            ..self.clone()
        }
    }

    pub fn stamping(
        &self,
        name: &'static str,
        stamp: impl Fn(&str, &str, &[u8]) -> String + Send + Sync + 'static,
    ) -> Self {
        Self { stamp: Some((name, Arc::new(stamp))), ..self.clone() }
    }

    pub fn key(&self) -> &str {
        self.key.as_deref().unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, b"")
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, body.to_string().as_bytes())
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &[u8]) -> Reply {
        if !self.spares.is_empty() {
            static TURN: AtomicUsize = AtomicUsize::new(0);
            return crate::eventually("a server to answer", || {
                let url =
                    self.spares[TURN.fetch_add(1, Ordering::Relaxed) % self.spares.len()].clone();
                Self { url, ..self.clone() }
                    .try_send(method, path, body)
                    .ok()
                    .filter(|reply| reply.status != 503)
            });
        }
        self.try_send(method, path, body).unwrap_or_else(|error| panic!("{method} {path}: {error}"))
    }

    /// An `Err` when no answer came.
    #[track_caller]
    pub fn try_send(&self, method: &str, path: &str, body: &[u8]) -> Result<Reply, OutboundError> {
        let url = format!("{}{path}", self.url);
        let asked = format!("{method} {path}");
        let mut request = Request::new(method.parse().unwrap(), &url);
        request
            .headers
            .extend(self.key.iter().map(|key| ("authorization", format!("Bearer {key}"))));
        request.headers.extend(self.headers.clone());
        let body = if method == "GET" { b"" } else { body };
        request
            .headers
            .extend(self.stamp.iter().map(|(name, stamp)| (*name, stamp(method, path, body))));
        request.body = body;
        request.timeout = Duration::from_secs(120);
        request.limit_bytes = Some(1 << 30);
        let response = self.http.send(&request)?;
        let status = response.status;
        let json = serde_json::from_slice(&response.body).unwrap_or(Value::Null);
        assert_ne!(status, 500, "{asked}");
        if path.starts_with("/api/v1") || path.starts_with("/api/market") {
            let id = response.header("x-latent-request-id").expect("a request id");
            let flat = json["request_id"] == id
                && json["ok"] == (status < 300)
                && (status < 300 || json["error"].is_string() && json["message"].is_string());
            let is_file =
                status < 400 && response.header("content-type") != Some("application/json");
            assert!(
                flat || is_file || method == "HEAD",
                "{asked} answered {status} in the wrong shape: {json}"
            );
        } else if path.starts_with("/api") && method != "HEAD" {
            assert_eq!(response.header("content-type"), Some("application/json"), "{asked}");
            let enveloped = match status {
                200 => json["ok"] == true && json.get("data").is_some(),
                _ => json["ok"] == false && json["status"] == status && json["error"].is_string(),
            };
            assert!(enveloped, "{asked} answered {status} outside the envelope: {json}");
        }
        Ok(Reply { status, json, response, asked })
    }
}

impl Reply {
    /// The `data` of a 200.
    #[track_caller]
    pub fn data(self) -> Value {
        self.document()["data"].take()
    }

    /// The whole JSON of a 200.
    #[track_caller]
    pub fn document(self) -> Value {
        assert_eq!(self.status, 200, "{}: {}", self.asked, self.json);
        self.json
    }

    /// The JSON of a market's 200 or 201.
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 201), "{}: {}", self.asked, self.json);
        self.json
    }

    /// Asserts a market's refusal, and gives its JSON.
    #[track_caller]
    pub fn error(self, status: u16, code: &str) -> Value {
        let got = (self.status, self.json["error"].as_str());
        assert_eq!(got, (status, Some(code)), "{}: {}", self.asked, self.json);
        self.json
    }

    /// Asserts a refusal with this status, whose `error` holds `words`.
    #[track_caller]
    pub fn refused(self, status: u16, words: &str) -> Self {
        let says = self.json["error"].as_str().is_some_and(|error| error.contains(words));
        assert!(
            self.status == status && says,
            "{}: wanted {status} with {words:?}, got {}",
            self.asked,
            self.json
        );
        self
    }
}
