//! Carries the library's requests on the site's own HTTP client.

use std::time::Duration;

use hotpod_outbound::{Http, OutboundError, Request};
use openidconnect::http::{self, header};
use openidconnect::{HttpRequest, HttpResponse, SyncHttpClient};

/// A person is waiting.
const TIMEOUT: Duration = Duration::from_secs(10);
/// All that the library sends.
const HEADERS: [&str; 3] = ["accept", "authorization", "content-type"];

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error(transparent)]
    Send(#[from] OutboundError),
    #[error(transparent)]
    Answer(#[from] http::Error),
}

/// Its connections last for one step of a sign-in, so none has gone stale.
pub struct Client(Http);

impl Client {
    pub fn new() -> Self {
        Self(Http::trusting())
    }
}

impl SyncHttpClient for Client {
    type Error = HttpError;

    fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let url = request.uri().to_string();
        let header = |name| Some((name, request.headers().get(name)?.to_str().ok()?.to_owned()));
        let answer = self.0.send(&Request {
            headers: HEADERS.into_iter().filter_map(header).collect(),
            body: request.body(),
            timeout: TIMEOUT,
            ..Request::new(request.method().clone(), &url)
        })?;
        let mut response = http::Response::builder().status(answer.status);
        if let Some(content_type) = answer.header("content-type") {
            response = response.header(header::CONTENT_TYPE, content_type);
        }
        Ok(response.body(answer.body)?)
    }
}
