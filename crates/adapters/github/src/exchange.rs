//! One request to GitHub: its headers, its limits, when to try again, and paging.

use std::time::Duration;

use hotpod_outbound::{Method, Request, Response};
use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::source::RepoName;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{GitHub, GitHubError, Result};

const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];
/// GitHub itself gives up on a request after ten seconds.
const TIMEOUT: Duration = Duration::from_secs(15);
const MOST_PAGES: usize = 100;
const TOO_QUICKLY: &str = "submitted too quickly";
const CALM: Span = Span::minutes(10);

fn message(response: &Response) -> String {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let parts =
        ["/message", "/errors/0/message"].iter().filter_map(|at| body.pointer(at)?.as_str());
    parts.collect::<Vec<_>>().join(": ").chars().take(300).collect()
}

pub fn read<T: DeserializeOwned>(response: &Response) -> Result<T> {
    match response.status {
        200..300 => serde_json::from_slice(&response.body)
            .map_err(|error| GitHubError::Down(format!("its answer cannot be read: {error}"))),
        300..400 => Err(GitHubError::Refused(
            "the repository was renamed or moved on GitHub: give it its old name back".into(),
        )),
        status => Err(GitHubError::Refused(format!(
            "GitHub refused with {status}: {}",
            message(response)
        ))),
    }
}

/// Both of GitHub's limits answer 403 or 429, and a third, on making things, answers 422. Where no
/// header says how long, it asks for a minute, and longer after each of the `strikes` before.
fn limited_until(response: &Response, now: Timestamp, strikes: u32) -> Option<Timestamp> {
    let seconds = |name| response.header(name)?.parse().ok().map(Span::seconds);
    let reset = seconds("x-ratelimit-reset")
        .filter(|_| response.header("x-ratelimit-remaining") == Some("0"));
    let told =
        seconds("retry-after").map(|wait| now + wait).or(reset.map(|at| Timestamp::default() + at));
    let says = |words| message(response).contains(words);
    let is_limit = match response.status {
        403 => told.is_some() || says("rate limit") || says(TOO_QUICKLY),
        422 => says(TOO_QUICKLY),
        status => status == 429,
    };
    is_limit.then(|| told.unwrap_or(now + Span::minutes(1 << strikes.min(4))))
}

/// A rate limit that was met.
#[derive(Clone, Copy)]
pub struct Pause {
    until: Timestamp,
    /// How many came in a row. Reads go on working under some, so only a calm spell ends the row.
    strikes: u32,
}

impl GitHub {
    /// Any answer below 500 that is neither a rate limit nor a time-out. A failed read is tried again.
    pub(crate) fn exchange(
        &self,
        repo: Option<&RepoName>,
        token: &str,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Response> {
        let repo = repo.cloned();
        let last = self.limited.lock().get(&repo).copied();
        let now = (self.clock)();
        if let Some(pause) = last.filter(|pause| pause.until > now) {
            return Err(GitHubError::Limited(pause.until));
        }
        let strikes = last.filter(|pause| now < pause.until + CALM).map_or(0, |last| last.strikes);
        let headers = vec![
            ("authorization", format!("Bearer {token}")),
            ("accept", "application/vnd.github+json".into()),
            ("content-type", "application/json".into()),
            ("x-github-api-version", "2022-11-28".into()),
        ];
        let body = body.map(Value::to_string).unwrap_or_default();
        let mut delays = RETRY_DELAYS.into_iter();
        let request = Request {
            method,
            url,
            headers,
            body: body.as_bytes(),
            timeout: TIMEOUT,
            limit_bytes: Some(16 << 20),
        };
        let response = loop {
            let why = match self.http.send(&request) {
                Ok(response) if response.status < 500 && response.status != 408 => break response,
                Ok(response) => format!("HTTP {}", response.status),
                Err(error) => error.to_string(),
            };
            std::thread::sleep(
                delays
                    .next()
                    .filter(|_| request.method == Method::GET)
                    .ok_or(GitHubError::Down(why))?,
            );
        };
        let Some(until) = limited_until(&response, (self.clock)(), strikes) else {
            return Ok(response);
        };
        self.limited.lock().insert(repo, Pause { until, strikes: strikes + 1 });
        Err(GitHubError::Limited(until))
    }

    /// As the installation. A token that GitHub no longer takes is replaced once.
    pub(crate) fn call(
        &self,
        repo: &RepoName,
        method: Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Response> {
        match self.exchange(Some(repo), &self.access(repo)?.token, method.clone(), url, body)? {
            refused if refused.status == 401 => {
                self.exchange(Some(repo), &self.renew(repo)?.token, method, url, body)
            }
            response => Ok(response),
        }
    }

    /// The first wanted item of a list, from as many pages as it takes.
    pub(crate) fn find<T: DeserializeOwned>(
        &self,
        repo: &RepoName,
        mut url: String,
        wanted: impl Fn(&T) -> bool,
    ) -> Result<Option<T>> {
        for _ in 0..MOST_PAGES {
            let page = self.call(repo, Method::GET, &url, None)?;
            let found = read::<Vec<T>>(&page)?.into_iter().find(&wanted);
            let next =
                page.header("link").into_iter().flat_map(|links| links.split(',')).find_map(
                    |link| link.trim().strip_suffix(r#">; rel="next""#)?.strip_prefix('<'),
                );
            // The token goes to GitHub's own address and no other.
            match next
                .filter(|next| found.is_none() && next.starts_with(&format!("{}/", self.api_url)))
            {
                Some(next) => url = next.to_owned(),
                None => return Ok(found),
            }
        }
        Ok(None)
    }
}
