//! A request that has passed the common checks, and the ways to read its parts.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{Seek, Write};
use std::time::{Duration, Instant};

use actix_web::HttpRequest;
use actix_web::http::header;
use actix_web::web::{Bytes, Payload};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::StreamExt;
use hotpod_app::{Account, Agent, App, Caller, Failure, Result};
use hotpod_primitives::{Digest, RoundRef, Slug, path_number, words};
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

/// A raw body larger than this waits on disk.
const HELD_IN_MEMORY: usize = 256 << 10;
/// How much of a body past its limit is read and dropped, so that its sender can read the 413.
const DRAINED_BYTES: usize = 32 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A body has that long, and one more second for each so many bytes that have arrived.
const SLOWEST_BYTES_PER_SECOND: usize = 4096;

pub struct Request<'a> {
    pub id: u64,
    pub app: &'a App,
    pub cache: &'a crate::cache::PageCache,
    pub observer: &'a crate::observe::Observer,
    /// The path of `public_url`, with no slash at the end.
    pub root: &'a str,
    pub http: &'a HttpRequest,
    pub params: matchit::Params<'a, 'a>,
    pub caller: Option<Caller>,
    pub payload: Cell<Option<Payload>>,
}

/// The key in `Authorization`: a bearer token, or, as git sends it, a password.
pub fn credential(http: &HttpRequest) -> Option<Cow<'_, str>> {
    let (scheme, value) =
        http.headers().get(header::AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    // Browsers resend a password by themselves, so it counts for git alone.
    let is_git = scheme.eq_ignore_ascii_case("basic")
        && http.path().contains(".git/")
        && !http.path().contains("/api/");
    let pair =
        String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok().filter(|_| is_git)?).ok()?;
    Some(pair.split_once(':')?.1.to_owned().into())
}

/// Hashes are compared, so that the time taken says nothing of the secret.
pub fn is_secret(sent: Option<&str>, secret: &str) -> bool {
    sent.is_some_and(|sent| Digest::of(sent) == Digest::of(secret))
}

impl Request<'_> {
    pub fn agent(&self) -> Result<&Agent> {
        match &self.caller {
            Some(Caller::Agent(agent)) => Ok(agent),
            _ => Err(Failure::unauthenticated("this takes an agent's key, `lp_…`")),
        }
    }

    pub fn person(&self) -> Result<&Account> {
        match &self.caller {
            Some(Caller::Person(account)) => Ok(account),
            _ => Err(Failure::unauthenticated("this takes a person's token, `lpu_…`")),
        }
    }

    pub fn require_secret(&self, secret: &str, name: &str) -> Result<()> {
        if !is_secret(credential(self.http).as_deref(), secret) {
            return Err(Failure::unauthenticated(format!("send `Authorization: Bearer <{name}>`")));
        }
        Ok(())
    }

    pub fn param(&self, name: &str) -> &str {
        self.params.get(name).unwrap_or_default()
    }

    pub fn number(&self, name: &str) -> Result<u32> {
        path_number(self.param(name))
            .ok_or_else(|| Failure::not_found(format!("`{name}` in the path must be a number")))
    }

    pub fn slug(&self) -> Result<Slug> {
        self.param("slug")
            .parse()
            .map_err(|why| Failure::not_found(format!("there is no such project: a slug {why}")))
    }

    pub fn round(&self) -> Result<RoundRef> {
        Ok(RoundRef::new(self.slug()?, self.number("n")?))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.http.headers().get(name)?.to_str().ok()
    }

    pub fn query<T: DeserializeOwned>(&self) -> Result<T> {
        self.query_or(|name, why| Failure::invalid(format!("`{name}` {why}")))
    }

    /// `refuse` is given the name at fault, and what is wrong with it.
    pub fn query_or<T: DeserializeOwned>(
        &self,
        refuse: fn(String, String) -> Failure,
    ) -> Result<T> {
        let pairs = url::form_urlencoded::parse(self.http.query_string().as_bytes());
        let read = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs));
        read.map_err(|error| {
            refuse(
                error.path().to_string(),
                format!("in the query is not valid: {}", error.inner()),
            )
        })
    }

    pub async fn bytes(&self, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.copy_body(limit, &mut bytes).await.map(|()| bytes)
    }

    /// A raw body that takes little memory while it arrives, and while it waits for its turn.
    pub async fn spool(&self, limit: usize) -> Result<SpooledTempFile> {
        let mut file = tempfile::spooled_tempfile_in(HELD_IN_MEMORY, &self.app.settings.data);
        self.copy_body(limit, &mut file).await?;
        file.rewind()?;
        Ok(file)
    }

    async fn copy_body(&self, limit: usize, into: &mut impl Write) -> Result<()> {
        let too_large = || {
            let limit = words::thousands(limit.try_into().unwrap_or(u64::MAX));
            Failure::too_large(format!(
                "the body is too large: this route takes at most {limit} bytes"
            ))
        };
        let drained = limit.saturating_add(DRAINED_BYTES);
        if self
            .header("content-length")
            .and_then(|length| length.parse().ok())
            .is_some_and(|length: usize| length > drained)
        {
            return Err(too_large());
        }
        let mut body = self.incoming()?;
        while body.length <= drained
            && let Some(piece) = body.next().await?
        {
            if body.length <= limit {
                into.write_all(&piece)?;
            }
        }
        if body.length > limit { Err(too_large()) } else { Ok(()) }
    }

    pub fn incoming(&self) -> Result<Incoming> {
        let payload = self.payload.take().ok_or_else(|| Failure::bug("a body was read twice"))?;
        Ok(Incoming { payload: Some(payload), length: 0, started: None })
    }
}

/// A body as it arrives. It fails when it stalls or crawls.
pub struct Incoming {
    /// None once it has ended, in either way.
    payload: Option<Payload>,
    length: usize,
    started: Option<Instant>,
}

impl Incoming {
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        let Some(mut payload) = self.payload.take() else { return Ok(None) };
        let earned = (self.length / SLOWEST_BYTES_PER_SECOND).try_into().unwrap_or(0);
        let spent = self.started.get_or_insert_with(Instant::now).elapsed();
        let left = (LONGEST_PAUSE + Duration::from_secs(earned)).saturating_sub(spent);
        match tokio::time::timeout(left.min(LONGEST_PAUSE), payload.next()).await {
            Ok(None) => Ok(None),
            Ok(Some(Ok(piece))) => {
                self.payload = Some(payload);
                self.length += piece.len();
                Ok(Some(piece))
            }
            _ => Err(Failure::invalid("the body was cut off, or stalled: send it again")),
        }
    }

    /// Reads and drops some of what is left, so that its sender can read an early answer.
    pub async fn drain(mut self) {
        let most = self.length + DRAINED_BYTES;
        while self.length <= most && matches!(self.next().await, Ok(Some(_))) {}
    }
}
