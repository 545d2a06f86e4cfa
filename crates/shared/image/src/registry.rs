//! Fetches from a registry by digest, with an anonymous token where it asks for one.

use std::io::{Read, Write};
use std::time::Duration;

use hotpod_outbound::{Guard, Http, Method, OutboundError, Request, Url};
use hotpod_primitives::Digest;
use http_auth::ChallengeParser;
use ring::digest::{Context, SHA256};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::manifest::MEDIA_TYPES;
use crate::{Address, ImageError, Result, unusable};

const LARGEST_DOCUMENT: u64 = 4 << 20;
const MOST_REQUESTS: usize = 8;
const PAUSES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(5)];

/// A client for one repository of an image registry.
pub(crate) struct Registry<'a> {
    address: &'a Address,
    http: Http,
    token: Option<String>,
}

/// A registry's answer to a request for a token.
#[derive(Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl<'a> Registry<'a> {
    pub fn new(address: &'a Address, guard: Guard) -> Self {
        Self { address, http: Http::guarded(guard), token: None }
    }

    pub fn document<T: DeserializeOwned>(&mut self, kind: &str, digest: Digest) -> Result<T> {
        let bytes = self.fetch(kind, digest, LARGEST_DOCUMENT, || Ok(Vec::new()))?;
        serde_json::from_slice(&bytes)
            .or_else(|why| unusable(format!("sha256:{digest} is not an image's document: {why}")))
    }

    /// Downloads a manifest or blob, with retries. Each try writes to a `fresh` sink, and the one
    /// that holds the whole download is returned.
    pub fn fetch<W: Write>(
        &mut self,
        kind: &str,
        digest: Digest,
        most_bytes: u64,
        fresh: impl Fn() -> std::io::Result<W>,
    ) -> Result<W> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut sink = fresh()?;
            match (self.fetch_once(kind, digest, most_bytes, &mut sink), pauses.next()) {
                (Err(ImageError::Unreachable(OutboundError::Unreachable(_))), Some(pause)) => {
                    std::thread::sleep(pause);
                }
                (done, _) => return done.map(|()| sink),
            }
        }
    }

    fn fetch_once(
        &mut self,
        kind: &str,
        digest: Digest,
        most_bytes: u64,
        to: &mut dyn Write,
    ) -> Result<()> {
        let mut body =
            self.open(&format!("{}/{kind}/sha256:{digest}", self.address.api()), most_bytes)?;
        let mut hash = Context::new(&SHA256);
        let mut buffer = vec![0; 64 << 10];
        while let count @ 1.. = body.read(&mut buffer).map_err(passing)? {
            let piece = buffer.get(..count).unwrap_or_default();
            hash.update(piece);
            to.write_all(piece)?;
        }
        if hash.finish().as_ref() != digest.0 {
            return unusable(format!(
                "what the registry sent does not have the digest sha256:{digest}"
            ));
        }
        Ok(())
    }

    fn open(&mut self, address: &str, most_bytes: u64) -> Result<impl Read + use<>> {
        let mut url = parse(None, address)?;
        let home = url.origin();
        let mut asked = false;
        for _ in 0..MOST_REQUESTS {
            let mut request = Request::new(Method::GET, url.as_str());
            request.timeout = Duration::from_secs(60 + (most_bytes >> 17));
            request.limit_bytes = Some(most_bytes);
            request.headers.push(("accept", MEDIA_TYPES.into()));
            // Blobs often lie with another host, which has no business with the token.
            let token = self.token.as_ref().filter(|_| url.origin() == home);
            request.headers.extend(token.map(|token| ("authorization", format!("Bearer {token}"))));
            let (answer, body) = self.http.stream(&request)?;
            match (answer.status, answer.header("location"), answer.header("www-authenticate")) {
                (200, ..) => return Ok(body),
                (301..=308, Some(next), _) => url = parse(Some(&url), next)?,
                (401, _, Some(challenge)) if !asked => {
                    (self.token, asked) = (Some(self.token_for(challenge)?), true)
                }
                (401 | 403, ..) => return unusable("its registry does not let everyone pull it"),
                (404, ..) => return unusable("its registry has nothing with that digest"),
                (status @ (408 | 429 | 500..), ..) => return Err(busy(status)),
                (status, ..) => return unusable(format!("its registry answered {status}")),
            }
        }
        unusable("its registry redirects without end")
    }

    fn token_for(&self, challenges: &str) -> Result<String> {
        let bearer = ChallengeParser::new(challenges)
            .flatten()
            .find(|one| one.scheme.eq_ignore_ascii_case("bearer"));
        let parameter = |name: &str| {
            let found =
                bearer.as_ref()?.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.to_unescaped())
        };
        let Some(realm) = parameter("realm") else {
            return unusable("its registry does not let everyone pull it");
        };
        let mut url = parse(None, &realm)?;
        url.query_pairs_mut()
            .extend_pairs(parameter("service").map(|service| ("service", service)))
            .append_pair("scope", &format!("repository:{}:pull", self.address.repository));
        let answer = self.http.send(&Request::new(Method::GET, url.as_str()))?;
        if matches!(answer.status, 408 | 429 | 500..) {
            return Err(busy(answer.status));
        }
        let grant = serde_json::from_slice::<Grant>(&answer.body).ok();
        let token = grant.and_then(|grant| grant.token.or(grant.access_token));
        token.map_or_else(
            || unusable(format!("its registry gave no token, but {}", answer.status)),
            Ok,
        )
    }
}

/// Makes the error for a temporary failure, which is worth another try.
fn passing(why: impl ToString) -> ImageError {
    OutboundError::Unreachable(why.to_string()).into()
}

fn busy(status: u16) -> ImageError {
    passing(match status {
        429 => "it limits anonymous pulls from this address, so try again later".into(),
        _ => format!("it answered {status}"),
    })
}

fn parse(base: Option<&Url>, text: &str) -> Result<Url> {
    Url::options()
        .base_url(base)
        .parse(text)
        .or_else(|why| unusable(format!("its registry's address is unusable: {why}")))
}
