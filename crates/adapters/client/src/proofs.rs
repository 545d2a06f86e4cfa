//! A robot's proof on each request. It is dated by the site's clock, since a robot's is often wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use hotpod_cells::{Signer, proof};
use hotpod_outbound::Response;
use hotpod_primitives::{Salt, Timestamp};

/// Signs a robot's requests.
pub struct Prover {
    signer: Arc<Signer>,
    credential_id: String,
    /// Random bytes for nonces. Each nonce is some of these, and a count.
    random: Salt,
    proofs: AtomicU64,
    /// How far the site's clock is ahead, in seconds.
    skew: AtomicI64,
}

fn own_time() -> i64 {
    Timestamp::from(SystemTime::now()).millis() / 1000
}

impl Prover {
    /// Makes a prover. `credential_id` is empty while pairing.
    pub fn new(signer: Arc<Signer>, credential_id: String, random: Salt) -> Self {
        Self { signer, credential_id, random, proofs: 0.into(), skew: 0.into() }
    }

    pub(crate) fn header(&self, method: &str, path: &str, body: &[u8]) -> (&'static str, String) {
        let request = proof::Request { method, path, body, credential_id: &self.credential_id };
        let nonce = format!("{:.32}-{}", self.random, self.proofs.fetch_add(1, Relaxed));
        let now = own_time().saturating_add(self.skew.load(Relaxed));
        (proof::HEADER, request.prove(&self.signer, now, &nonce))
    }

    /// Learns the site's time. True if the last proof may have been refused for its date.
    pub(crate) fn set_clock(&self, response: &Response) -> bool {
        let time = response.header("latent-server-time").and_then(|time| time.parse::<i64>().ok());
        let Some(skew) = time.map(|time| time.saturating_sub(own_time())) else { return false };
        let moved = self.skew.swap(skew, Relaxed).abs_diff(skew);
        response.status == 401 && moved > proof::SKEW_SECONDS.unsigned_abs() / 2
    }
}
