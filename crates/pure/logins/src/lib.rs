//! The device login: a terminal asks, a person answers in a browser, and the terminal collects.
//!
//! `G` is what the person grants. Secrets appear here only as hashes.

use hotpod_primitives::{Digest, Span, Timestamp};
use serde::{Deserialize, Serialize};

pub const LIFETIME: Span = Span::seconds(600);
/// How much longer an approved request can be collected.
pub const GRACE: Span = Span::seconds(60);
pub const INTERVAL: Span = Span::seconds(5);
/// The most requests that one address may start in any [`LIFETIME`].
pub const MOST_PER_ADDRESS: usize = 10;

/// The letters of a code. It has no vowels, so that it spells no words, and nothing that looks like
/// a digit.
const ALPHABET: &str = "BCDFGHJKLMNPQRSTVWXZ";

/// Makes the code that a person types, as `XXXX-XXXX`.
pub fn user_code(random: u128) -> String {
    let letter = |place| {
        let index = random / 20u128.pow(place) % 20;
        ALPHABET.chars().nth(index.try_into().ok()?)
    };
    typed_code(&(0..8).filter_map(letter).collect::<String>())
}

/// Normalises a code that a person typed, in any case and spacing.
pub fn typed_code(text: &str) -> String {
    let mut code: String = text.chars().filter(char::is_ascii_alphanumeric).take(9).collect();
    code.make_ascii_uppercase();
    code.insert(code.len().min(4), '-');
    code
}

/// A terminal's request to log in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request<G> {
    pub started_at: Timestamp,
    /// The name suggested for what is granted.
    pub name: Option<String>,
    /// The port on which the terminal listens, for the one-click login.
    pub port: Option<u16>,
    polled_at: Option<Timestamp>,
    stage: Stage<G>,
}

/// How far a request has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Stage<G> {
    Pending,
    /// The person approved it. With a `code`, only a caller who has that code can collect the
    /// grant.
    Approved {
        grant: G,
        code: Option<Digest>,
    },
    Denied,
    Taken,
}

/// What a terminal learns when it polls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Polled<G> {
    Pending,
    ApprovedInBrowser,
    Granted(G),
}

/// Why a poll was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("polled too soon")]
    TooSoon,
    #[error("the request was denied")]
    Denied,
    #[error("this code is not the one that the browser was given for this request")]
    Mismatch,
    #[error("the request expired: start a new login")]
    Expired,
    #[error("this request's key was already taken: start a new login")]
    Taken,
}

impl<G: Clone> Request<G> {
    pub fn new(name: Option<String>, port: Option<u16>, now: Timestamp) -> Self {
        Self { started_at: now, name, port, polled_at: None, stage: Stage::Pending }
    }

    pub fn expires_at(&self) -> Timestamp {
        self.started_at + LIFETIME
    }

    pub fn awaits_answer(&self, now: Timestamp) -> bool {
        matches!(self.stage, Stage::Pending) && now < self.expires_at()
    }

    /// Approves with a grant, or denies without one. False if it is too late to answer.
    pub fn answer(&mut self, grant: Option<G>, code: Option<Digest>, now: Timestamp) -> bool {
        let open = self.awaits_answer(now);
        if open {
            self.stage = grant.map_or(Stage::Denied, |grant| Stage::Approved { grant, code });
        }
        open
    }

    /// Answers a terminal's poll. A refusal changes nothing. A poll with the browser's `code` need
    /// not wait for the interval.
    pub fn poll(&mut self, code: Option<Digest>, now: Timestamp) -> Result<Polled<G>, Refusal> {
        let hasty = code.is_none() && self.polled_at.is_some_and(|at| now < at + INTERVAL);
        let polled = match &self.stage {
            Stage::Taken => Err(Refusal::Taken),
            Stage::Denied => Err(Refusal::Denied),
            Stage::Pending if now >= self.expires_at() => Err(Refusal::Expired),
            _ if now >= self.expires_at() + GRACE => Err(Refusal::Expired),
            _ if hasty => Err(Refusal::TooSoon),
            Stage::Approved { grant, code: wanted } if *wanted == code => {
                Ok(Polled::Granted(grant.clone()))
            }
            _ if code.is_some() => Err(Refusal::Mismatch),
            Stage::Approved { .. } => Ok(Polled::ApprovedInBrowser),
            Stage::Pending => Ok(Polled::Pending),
        }?;
        self.polled_at = Some(now);
        if let Polled::Granted(_) = polled {
            self.stage = Stage::Taken;
        }
        Ok(polled)
    }
}
