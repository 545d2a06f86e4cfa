//! A provider's refusal or outage, which says nothing about the agent.

use std::fmt;

use hotpod_primitives::{Span, Timestamp, words};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST_MESSAGE: usize = 400;
/// The wait above which a rate limit counts as long. A client waits out a shorter one by itself.
const LONG_LIMIT: Span = Span::seconds(90);
const NO_CREDIT: [&str; 4] =
    ["credit balance", "insufficient_quota", "insufficient credit", "insufficient balance"];
const BAD_KEY: [&str; 3] = ["api_key_invalid", "api key not valid", "api key expired"];
/// What a 403 says when the account is at fault, and not the request.
const FORBIDDEN_CREDIT: [&str; 2] = ["limit", "credit"];
const FORBIDDEN_LOGIN: [&str; 3] = ["expired", "revoked", "security token"];
/// Phrases that mark a limit which lasts for hours or days, whether or not the answer says how
/// long.
const USED_UP: [&str; 4] = ["usage_limit_reached", "usage limit", "perday", "quota_exhausted"];

/// Why a provider did not answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TroubleKind {
    /// The key or login is bad.
    Login,
    Credit,
    /// A plan's or a day's allowance is used up.
    Limit,
    /// It is overloaded, broken or out of reach, or asks for a short pause.
    Outage,
    /// It will not take the request, as when the model does not exist.
    Request,
}

/// One refusal or outage of a provider.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trouble {
    pub kind: TroubleKind,
    /// The provider's own words.
    pub message: String,
    pub resets_at: Option<Timestamp>,
}

impl Trouble {
    pub fn new(kind: TroubleKind, message: &str) -> Self {
        let message = words::one_line(message).chars().take(LONGEST_MESSAGE).collect();
        Self { kind, message, resets_at: None }
    }

    /// Reads an answer that is no success. `header` takes a name in lower case.
    pub fn read<'a>(
        status: u16,
        header: impl Fn(&str) -> Option<&'a str>,
        body: &str,
        now: Timestamp,
    ) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let error = json.get("error").unwrap_or(json);
        let said = ["/message", "/Message", "/detail", ""];
        let said = said.iter().find_map(|pointer| error.pointer(pointer)?.as_str());
        let message = match said.unwrap_or(body).trim() {
            "" => format!("HTTP {status}"),
            message => message.into(),
        };
        let lower = body.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let resets_at = resets_at(&header, error, now);
        let is_used_up = says(&USED_UP)
            || header("anthropic-ratelimit-unified-status") == Some("rejected")
            || resets_at.is_some_and(|at| at > now + LONG_LIMIT);
        let kind = match status {
            _ if status == 402 || says(&NO_CREDIT) => TroubleKind::Credit,
            _ if status == 401 || says(&BAD_KEY) => TroubleKind::Login,
            403 if says(&FORBIDDEN_LOGIN) => TroubleKind::Login,
            403 if says(&FORBIDDEN_CREDIT) => TroubleKind::Credit,
            // A key that is refused one model may still have another.
            403 if says(&["api key"]) && !says(&["model"]) => TroubleKind::Login,
            400 | 429 if is_used_up => TroubleKind::Limit,
            408 | 429 | 500.. => TroubleKind::Outage,
            _ => TroubleKind::Request,
        };
        let resets_at = resets_at.filter(|_| status == 429 || status >= 500);
        Self { resets_at, ..Self::new(kind, &message) }
    }

    /// Reads an error that came inside a stream, after its status had said that all was well.
    pub fn read_in_stream(error: &str, now: Timestamp) -> Self {
        let is_the_request = ["invalid_request", "context_length", "invalid_prompt"];
        let status = if is_the_request.iter().any(|sign| error.contains(sign)) { 400 } else { 429 };
        Self::read(status, |_| None, error, now)
    }

    /// Whether the same run may succeed later, with nothing mended.
    pub fn is_temporary(&self) -> bool {
        matches!(self.kind, TroubleKind::Limit | TroubleKind::Outage)
    }
}

fn resets_at<'a>(
    header: &impl Fn(&str) -> Option<&'a str>,
    error: &Value,
    now: Timestamp,
) -> Option<Timestamp> {
    // Seconds that fit 32 bits cannot overflow a time.
    let seconds = |text: &str| {
        let whole = text.trim().split(['.', 's']).next()?;
        Some(Span::seconds(whole.parse::<u32>().ok()?.into()))
    };
    let field = |name| seconds(&error.get(name)?.to_string());
    let since_1970 = field("resets_at")
        .or_else(|| seconds(header("anthropic-ratelimit-unified-reset")?))
        .map(|span| Timestamp::from_millis(span.millis()));
    let details = error.get("details").and_then(Value::as_array).into_iter().flatten();
    let mut delays = details.filter_map(|detail| seconds(detail.get("retryDelay")?.as_str()?));
    let delay = header("retry-after").and_then(seconds);
    let is_allowed = header("anthropic-ratelimit-unified-status")
        .is_some_and(|status| status.starts_with("allowed"));
    let delay = delay.or_else(|| field("resets_in_seconds")).or_else(|| delays.next());
    since_1970.filter(|_| !is_allowed).or(delay.map(|delay| now + delay))
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let what = match self.kind {
            TroubleKind::Login => "its provider refused its login",
            TroubleKind::Credit => "its account has no credit",
            TroubleKind::Limit => "its account reached a usage limit",
            TroubleKind::Outage => "its provider is unavailable",
            TroubleKind::Request => "its provider refused its request",
        };
        match self.resets_at {
            Some(at) => write!(f, "{what} until {at}: {}", self.message.trim_end_matches('.')),
            None => write!(f, "{what}: {}", self.message.trim_end_matches('.')),
        }
    }
}
