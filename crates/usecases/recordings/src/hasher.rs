//! A file's SHA-256 and size, taken as its bytes pass.

use std::io::{self, Read};

use hotpod_market::count;
use hotpod_primitives::Digest;

use crate::Meter;

pub struct Hasher {
    context: ring::digest::Context,
    /// How many bytes it has taken.
    pub bytes: i64,
}

impl Default for Hasher {
    fn default() -> Self {
        Self { context: ring::digest::Context::new(&ring::digest::SHA256), bytes: 0 }
    }
}

impl Hasher {
    pub fn update(&mut self, bytes: &[u8], meter: &Meter) {
        self.context.update(bytes);
        self.bytes += count(bytes.len());
        meter.add(count(bytes.len()));
    }

    /// Takes all that `source` gives.
    pub fn read(&mut self, mut source: impl Read, meter: &Meter) -> io::Result<()> {
        let mut buffer = vec![0; 1 << 20];
        while let length @ 1.. = source.read(&mut buffer)? {
            self.update(buffer.get(..length).unwrap_or_default(), meter);
        }
        Ok(())
    }

    pub fn finish(self) -> Digest {
        Digest(self.context.finish().as_ref().try_into().unwrap_or_default())
    }
}
