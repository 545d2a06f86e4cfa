//! What uploads and downloads share: how much one request carries, and when to give up.

use std::time::{Duration, Instant};

use hotpod_market::custody::PART_BYTES;

use crate::failure::{Failure, Outcome};

const MOST_BYTES: i64 = 8 * PART_BYTES;
const PAUSES_MS: [u64; 6] = [0, 200, 1000, 3000, 10_000, 20_000];

/// Requests grow on a fast link, and stay short on a slow one, where a break then loses little.
pub struct Pace {
    pub bytes: i64,
    least: i64,
    failures: usize,
}

impl Pace {
    pub fn new(least: i64) -> Self {
        Self { bytes: least, least, failures: 0 }
    }

    /// Times one request.
    pub fn run<T, E>(&mut self, request: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        let started = Instant::now();
        let done = request()?;
        self.failures = 0;
        self.bytes = match started.elapsed().as_secs() {
            0 => (self.bytes * 2).min(MOST_BYTES),
            1..5 => self.bytes,
            _ => (self.bytes / 2).max(self.least),
        };
        Ok(done)
    }

    /// Waits, if fresh links may get past this failure, and otherwise gives it back.
    pub fn bear(&mut self, failure: Failure) -> Outcome {
        let passing = ["link_expired", "wrong_offset", "upload_interrupted", "unreachable"];
        let may_pass = passing.contains(&&*failure.code) || failure.status >= Some(500);
        match PAUSES_MS.get(self.failures) {
            _ if !may_pass => return Err(failure),
            None => return Err(failure.hint("Run it again, and it goes on from where it stopped.")),
            Some(pause) => std::thread::sleep(Duration::from_millis(*pause)),
        }
        (self.bytes, self.failures) = (self.least, self.failures + 1);
        Ok(())
    }
}
