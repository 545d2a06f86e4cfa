//! One request and its answer: the key, the envelope, and when to try again.

use std::thread;
use std::time::Duration;

use hotpod_outbound::{Method, OutboundError, Request, Response};
use hotpod_wire::envelope::{Done, Refused};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Client, ClientError, Result};

const RETRY_DELAYS_MS: [u64; 3] = [50, 300, 1200];
/// The longest `Retry-After` that is waited for here. A longer one is left to the caller.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// How long a request waits in all for the market's limits, which count by the minute.
const MARKET_PATIENCE: Duration = Duration::from_secs(150);
/// The time allowed for a request, which is longer than the site ever holds one.
const TIMEOUT: Duration = Duration::from_secs(60);
/// The slowest upload that is allowed for. An upload gets as long as it needs at this pace.
const SLOWEST_UPLOAD_BYTES_PER_SECOND: usize = 20_000;
const ANSWER_LIMIT_BYTES: u64 = 512 << 20;

/// Whether a request may be sent again when its answer is lost.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Safe,
    Never,
}

impl Client {
    /// The `data` at `path`, which starts with a slash.
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.data(&self.exchange(Method::GET, path, None, Repeat::Safe)?)
    }

    /// The exact bytes of a document that has no envelope.
    pub fn document(&self, path: &str) -> Result<Vec<u8>> {
        Ok(self.exchange(Method::GET, path, None, Repeat::Safe)?.body)
    }

    pub fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
        repeat: Repeat,
    ) -> Result<T> {
        let body = hotpod_primitives::canonical::text(body);
        let body = Some(("application/json", body.as_bytes()));
        self.data(&self.exchange(Method::POST, path, body, repeat)?)
    }

    pub fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.data(&self.exchange(Method::DELETE, path, None, Repeat::Safe)?)
    }

    pub(crate) fn upload<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        bytes: &[u8],
    ) -> Result<T> {
        let body = Some(("application/octet-stream", bytes));
        self.data(&self.exchange(method, path, body, Repeat::Safe)?)
    }

    pub(crate) fn exchange(
        &self,
        method: Method,
        path: &str,
        body: Option<(&str, &[u8])>,
        repeat: Repeat,
    ) -> Result<Response> {
        self.exchange_with(vec![], method, path, body, repeat)
    }

    pub(crate) fn exchange_with(
        &self,
        headers: Vec<(&'static str, String)>,
        method: Method,
        path: &str,
        body: Option<(&str, &[u8])>,
        repeat: Repeat,
    ) -> Result<Response> {
        let url = format!("{}{path}", self.url);
        let mut request = Request { headers, ..Request::new(method, &url) };
        request
            .headers
            .extend(self.key.iter().map(|key| ("authorization", format!("Bearer {key}"))));
        if let Some((content_type, bytes)) = body {
            request.headers.push(("content-type", content_type.to_owned()));
            request.body = bytes;
        }
        let upload_seconds = request.body.len() / SLOWEST_UPLOAD_BYTES_PER_SECOND;
        request.timeout = TIMEOUT + Duration::from_secs(upload_seconds.try_into().unwrap_or(0));
        request.limit_bytes = Some(ANSWER_LIMIT_BYTES);

        let mut delays = RETRY_DELAYS_MS.into_iter().map(Duration::from_millis);
        let mut waited = Duration::ZERO;
        loop {
            let (error, asked) = match self.send(&request, path) {
                Ok(response) if (200..300).contains(&response.status) => return Ok(response),
                Ok(response) => (self.refusal(&response), retry_after(&response)),
                Err(cause) => (ClientError::NoAnswer { url: self.url.clone(), cause }, None),
            };
            if let ClientError::Market { status: 429, .. } = error {
                // With no `Retry-After` it is a limit by the hour.
                let Some(delay) = asked.map(|asked| asked.max(Duration::from_secs(1))) else {
                    return Err(error);
                };
                waited = waited.saturating_add(delay);
                if waited > MARKET_PATIENCE {
                    return Err(error);
                }
                thread::sleep(delay);
                continue;
            }
            // A 429 is given before anything is done.
            let again =
                error.status() == Some(429) || (repeat == Repeat::Safe && error.is_temporary());
            match delays.next().map(|delay| delay.max(asked.unwrap_or_default())) {
                Some(delay) if again && delay <= LONGEST_WAIT => thread::sleep(delay),
                _ => return Err(error),
            }
        }
    }

    /// Sends one request. A robot sends a new proof each time, and once more if it learns that its
    /// clock was wrong.
    fn send(&self, request: &Request, path: &str) -> std::result::Result<Response, OutboundError> {
        let Some(prover) = &self.prover else { return self.http.send(request) };
        let proven = || {
            let mut request = request.clone();
            request.headers.push(prover.header(request.method.as_str(), path, request.body));
            self.http.send(&request)
        };
        let response = proven()?;
        if prover.set_clock(&response) { proven() } else { Ok(response) }
    }

    fn data<T: DeserializeOwned>(&self, response: &Response) -> Result<T> {
        let done = serde_json::from_slice::<Done<T>>(&response.body);
        done.map(|done| done.data).map_err(|error| self.unreadable(response, &error))
    }

    fn refusal(&self, response: &Response) -> ClientError {
        if let (300..400, Some(location)) = (response.status, response.header("location")) {
            return ClientError::Moved { url: self.url.clone(), location: location.to_owned() };
        }
        if let Ok(refusal) = serde_json::from_slice(&response.body) {
            return ClientError::Market { status: response.status, refusal };
        }
        match serde_json::from_slice::<Refused>(&response.body) {
            Ok(refused) => ClientError::Refused { status: response.status, message: refused.error },
            Err(error) => self.unreadable(response, &error),
        }
    }

    pub(crate) fn unreadable(&self, response: &Response, error: &serde_json::Error) -> ClientError {
        let problem = if error.is_data() { error.to_string() } else { "not JSON".to_owned() };
        ClientError::Unreadable { url: self.url.clone(), status: response.status, problem }
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.header("retry-after")?.trim().parse().ok().map(Duration::from_secs)
}
