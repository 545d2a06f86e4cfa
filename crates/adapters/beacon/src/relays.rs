//! Fetches a beacon from whichever relay first gives a true one. No relay is trusted.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hotpod_outbound::{Http, Method, OutboundError, Request};
use hotpod_tlock::{Beacon, Chain, TlockError};
use serde::Deserialize;

/// The time allowed for a relay's answer. It is several periods, as a relay holds a request for the
/// next round until that is out.
const TIMEOUT: Duration = Duration::from_secs(10);
const ANSWER_LIMIT_BYTES: u64 = 4096;

/// No relay gave the beacon. Trying again later may work.
#[derive(Debug, thiserror::Error)]
#[error("no relay gave beacon round {round} ({})", reasons.join("; "))]
pub struct Unavailable {
    pub round: u64,
    pub reasons: Vec<String>,
}

/// Why one relay gave no beacon.
#[derive(Debug, thiserror::Error)]
enum RelayError {
    #[error(transparent)]
    NoAnswer(#[from] OutboundError),
    #[error("it answered HTTP {0}")]
    Status(u16),
    #[error("its answer is not a beacon")]
    NotABeacon,
    #[error("it answered with round {0}")]
    OtherRound(u64),
    #[error(transparent)]
    Unverified(#[from] TlockError),
}

/// A client for the relays of one beacon chain.
#[derive(Debug, Clone)]
pub struct Relays {
    chain: Chain,
    urls: Vec<String>,
    http: Http,
    timeout: Duration,
}

/// A relay's answer for one round.
#[derive(Deserialize)]
struct Answer {
    round: u64,
    signature: String,
}

impl Relays {
    pub fn new(chain: Chain, urls: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let urls =
            urls.into_iter().map(|url| url.as_ref().trim_end_matches('/').to_owned()).collect();
        Self { chain, urls, http: Http::trusting(), timeout: TIMEOUT }
    }

    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Fetches a round's beacon. It asks every relay at once, so that a slow one delays nothing.
    /// Ask only for a round that is due.
    pub fn fetch(&self, round: u64) -> Result<Beacon, Unavailable> {
        let (sender, answers) = mpsc::channel();
        let mut reasons = Vec::new();
        for url in self.urls.clone() {
            let relays = self.clone();
            let sender = sender.clone();
            let ask = move || {
                drop(sender.send(relays.ask(&url, round).map_err(|why| format!("{url}: {why}"))))
            };
            if let Err(error) = thread::Builder::new().spawn(ask) {
                reasons.push(error.to_string());
            }
        }
        drop(sender);
        for answer in answers {
            match answer {
                Ok(beacon) => return Ok(beacon),
                Err(reason) => reasons.push(reason),
            }
        }
        reasons.sort();
        Err(Unavailable { round, reasons })
    }

    fn ask(&self, relay: &str, round: u64) -> Result<Beacon, RelayError> {
        let url = format!("{relay}/{}/public/{round}", self.chain.chain_hash);
        let timeout = self.timeout;
        let limit_bytes = Some(ANSWER_LIMIT_BYTES);
        let request = Request { timeout, limit_bytes, ..Request::new(Method::GET, &url) };
        let response = self.http.send(&request)?;
        if response.status != 200 {
            return Err(RelayError::Status(response.status));
        }
        let answer: Answer =
            serde_json::from_slice(&response.body).map_err(|_| RelayError::NotABeacon)?;
        if answer.round != round {
            return Err(RelayError::OtherRound(answer.round));
        }
        Ok(Beacon::verify(&self.chain, round, &answer.signature)?)
    }
}
