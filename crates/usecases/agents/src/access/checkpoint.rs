//! Decides on each request to a model's server, and puts the real credential in a placeholder's place.

use std::sync::Arc;

use hotpod_gateway::http::header::{self, HeaderName, HeaderValue};
use hotpod_gateway::http::request::Parts;
use hotpod_gateway::http::{Response, StatusCode};
use hotpod_gateway::{Admission, Checkpoint, Origin};
use hotpod_models::aws;
use hotpod_models::request::{self, Route};
use serde_json::json;

use super::{Credential, Endpoint, Source, Tally, Unfetched};
use crate::now;

/// The only headers in which a placeholder is replaced. In any other, a provider might echo the
/// real key.
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "api-key", "x-api-key", "x-goog-api-key"];
/// What OpenCode sends for its free models. It names no account.
const FREE_KEYS: [&str; 2] = ["public", "Bearer public"];

/// The gateway's checkpoint for one server of models.
pub(super) struct ModelCheckpoint {
    pub endpoint: Endpoint,
    pub is_open: bool,
    pub tally: Arc<Tally>,
}

/// Where in a request a placeholder is.
enum PlaceholderLocation {
    /// In a header, after this prefix, such as `Bearer `.
    Header(HeaderName, &'static str),
    /// As the query's `key`, which is how some clients of Google's send it.
    Query,
}

impl Checkpoint for ModelCheckpoint {
    fn origin(&self) -> &Origin {
        &self.endpoint.origin
    }

    fn admit(&self, head: &mut Parts, body: &[u8]) -> Admission {
        let held = self.placeholders_in(head);
        let is_anothers = held.is_empty() && !self.endpoint.credentials.is_empty();
        // Such as the project's own tests, with a key of their own.
        if self.is_open && is_anothers {
            return Admission::Pass(None);
        }
        if head.headers.contains_key(header::UPGRADE) {
            return answer(StatusCode::UPGRADE_REQUIRED, "Use HTTP, not WebSocket.");
        }
        let route = request::route(head.method.as_str(), head.uri.path());
        let is_under = |base: &String| request::is_under(base, head.uri.path());
        if route == Route::Other || !self.endpoint.bases.iter().any(is_under) {
            if self.is_open && held.is_empty() {
                return Admission::Pass(None);
            }
            return answer(
                StatusCode::NOT_FOUND,
                "This sandbox reaches only the provider's models.",
            );
        }
        if !self.is_open {
            if is_anothers {
                return answer(StatusCode::FORBIDDEN, "This sandbox may use only its own login.");
            }
            if let (false, Err(why)) = (body.is_empty(), request::stays_with_the_model(body)) {
                return answer(
                    StatusCode::BAD_REQUEST,
                    &format!("This sandbox has no web: {why}."),
                );
            }
            self.remove_other_credentials(head, &held);
        }
        head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        let mut keys = Vec::new();
        for (spot, credential) in held {
            match self.put_in(head, body, &spot, credential) {
                Ok(key) => keys.push(key),
                Err(why) => {
                    self.tally.has_no_credential(&why);
                    return answer(StatusCode::UNAUTHORIZED, "The login could not be renewed.");
                }
            }
        }
        let is_local = self.endpoint.origin.is_loopback();
        let asked = (route == Route::Inference)
            .then(|| (request::model(head.uri.path(), body), body.len()));
        match self.tally.watch(asked, keys, is_local) {
            Some(watcher) => Admission::Pass(Some(watcher)),
            None => answer(StatusCode::PAYMENT_REQUIRED, "This run's budget is spent."),
        }
    }
}

impl ModelCheckpoint {
    fn placeholders_in(&self, head: &Parts) -> Vec<(PlaceholderLocation, &Credential)> {
        let mut held = Vec::new();
        for credential in &self.endpoint.credentials {
            let placeholder = credential.placeholder.as_bytes();
            for (name, value) in &head.headers {
                let is_its_header = CREDENTIAL_HEADERS.contains(&name.as_str())
                    || credential.header.as_deref() == Some(name.as_str());
                let mut starts = ["", "Bearer "].into_iter();
                let start = starts.find(|start| {
                    value.as_bytes().strip_prefix(start.as_bytes()) == Some(placeholder)
                });
                if let (true, Some(start)) = (is_its_header, start) {
                    held.push((PlaceholderLocation::Header(name.clone(), start), credential));
                }
            }
            let mut pairs = head.uri.query().unwrap_or_default().split('&');
            if pairs.any(|pair| pair.strip_prefix("key=") == Some(&credential.placeholder)) {
                held.push((PlaceholderLocation::Query, credential));
            }
        }
        held
    }

    /// Strips credentials that are not the person's own from a request. With a key from its brief,
    /// an agent could file the work under a stranger's account.
    fn remove_other_credentials(
        &self,
        head: &mut Parts,
        held: &[(PlaceholderLocation, &Credential)],
    ) {
        if held.is_empty() && self.endpoint.origin.is_private() {
            return;
        }
        // The headers that held a placeholder are written again afterwards.
        for name in CREDENTIAL_HEADERS.into_iter().chain(["cookie"]) {
            let is_free = |value: &HeaderValue| {
                FREE_KEYS.iter().any(|key| value.as_bytes() == key.as_bytes())
            };
            if !held.is_empty() || !head.headers.get_all(name).iter().all(is_free) {
                head.headers.remove(name);
            }
        }
        let has_own_key = held.iter().any(|(spot, _)| matches!(spot, PlaceholderLocation::Query));
        let pairs = head.uri.query().unwrap_or_default().split('&');
        let is_credential =
            |pair: &&str| pair.starts_with("key=") || pair.starts_with("access_token=");
        if !has_own_key && pairs.clone().any(|pair| is_credential(&pair)) {
            let kept: Vec<_> = pairs.filter(|pair| !is_credential(pair)).collect();
            if let Ok(uri) = format!("{}?{}", head.uri.path(), kept.join("&")).parse() {
                head.uri = uri;
            }
        }
    }

    /// Replaces a placeholder with its real secret, and returns that secret.
    fn put_in(
        &self,
        head: &mut Parts,
        body: &[u8],
        spot: &PlaceholderLocation,
        credential: &Credential,
    ) -> Result<String, Unfetched> {
        let key = match &*credential.source {
            Source::Fixed(key) => key.clone(),
            Source::Fetched(fetch) => fetch()?,
            Source::Aws { region, keys } => return self.sign(head, body, region, &keys()?),
        };
        match spot {
            PlaceholderLocation::Header(name, start) => {
                set_header(head, name.clone(), format!("{start}{key}"))?
            }
            PlaceholderLocation::Query => {
                let uri = head
                    .uri
                    .to_string()
                    .replace(&format!("key={}", credential.placeholder), &format!("key={key}"));
                head.uri = uri.parse().map_err(|_| unusable())?;
            }
        }
        Ok(key)
    }

    fn sign(
        &self,
        head: &mut Parts,
        body: &[u8],
        region: &str,
        keys: &str,
    ) -> Result<String, Unfetched> {
        let keys: aws::Keys = serde_json::from_str(keys).map_err(|_| unusable())?;
        let mut url = self.endpoint.url.clone();
        url.set_path(head.uri.path());
        url.set_query(head.uri.query());
        let method = head.method.clone();
        let request =
            aws::Request { method: method.as_str(), url: &url, body, region, service: "bedrock" };
        for (name, value) in aws::sign(&request, &keys, now()) {
            set_header(head, HeaderName::from_static(name), value)?;
        }
        // AWS quotes the session's token when it refuses a signature.
        Ok(keys.session_token.unwrap_or(keys.secret_access_key))
    }
}

fn set_header(head: &mut Parts, name: HeaderName, value: String) -> Result<(), Unfetched> {
    head.headers.insert(name, value.try_into().map_err(|_| unusable())?);
    Ok(())
}

fn unusable() -> Unfetched {
    Unfetched("what was found is not a key: it has several lines, or the wrong form".into())
}

/// Refuses a request, in the form that every provider's clients read as an error.
fn answer(status: StatusCode, message: &str) -> Admission {
    let error =
        json!({ "type": "invalid_request_error", "code": status.as_u16(), "message": message });
    let mut response = Response::new(json!({ "type": "error", "error": error }).to_string());
    *response.status_mut() = status;
    let kind = HeaderValue::from_static("application/json");
    response.headers_mut().insert(header::CONTENT_TYPE, kind);
    Admission::Answer(response)
}

#[cfg(test)]
mod tests {
    use hotpod_gateway::http::Request;

    use crate::access::{Access, Tally};

    #[test]
    fn a_public_server_with_no_key_gets_no_stranger_s() {
        for (address, key, is_kept) in [
            ("https://models.example", "Bearer a-strangers", false),
            ("https://models.example", "Bearer public", true),
            ("http://localhost:11434", "Bearer any", true),
            ("http://192.168.1.2:8000", "Bearer any", true),
        ] {
            let mut access = Access::default();
            access.endpoint(address).unwrap();
            let request = Request::post("/v1/responses").header("authorization", key);
            let (mut head, ()) = request.body(()).unwrap().into_parts();
            access.checkpoints(&Tally::new(None).unwrap())[0].admit(&mut head, b"{}");
            assert_eq!(head.headers.contains_key("authorization"), is_kept, "{address} {key}");
        }
    }
}
