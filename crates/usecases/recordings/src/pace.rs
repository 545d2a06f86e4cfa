//! What uploads and downloads share: how much one request carries, and when to give up.

use std::time::{Duration, Instant};

use hotpod_client::ClientError;
use hotpod_market::custody::PART_BYTES;

use crate::{RecordingError, Result};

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
    pub fn run<T>(&mut self, request: impl FnOnce() -> hotpod_client::Result<T>) -> Result<T> {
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

    /// Waits, if fresh links may get past this error, and otherwise gives it back.
    pub fn wait_out(&mut self, error: RecordingError) -> Result {
        let error = match error {
            RecordingError::Site(error) if may_pass(&error) => error,
            other => return Err(other),
        };
        let Some(pause) = PAUSES_MS.get(self.failures) else {
            return Err(RecordingError::GaveUp(error));
        };
        std::thread::sleep(Duration::from_millis(*pause));
        self.bytes = self.least;
        self.failures += 1;
        Ok(())
    }
}

fn may_pass(error: &ClientError) -> bool {
    matches!(error, ClientError::NoAnswer { .. })
        || error.has_code(&["link_expired", "wrong_offset", "upload_interrupted"])
        || error.status() >= Some(500)
}
