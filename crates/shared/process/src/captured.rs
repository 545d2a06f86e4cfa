//! The end of a stream, kept in bounded memory.

use std::collections::VecDeque;
use std::io::{self, Write};

/// The last bytes that a child wrote to a stream.
#[derive(Debug, Default)]
pub struct Captured {
    pub bytes: Vec<u8>,
    /// How many bytes came before these and were not kept.
    pub dropped: usize,
}

impl Captured {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// A writer that keeps only the last `keep` bytes.
pub(crate) struct Tail {
    bytes: VecDeque<u8>,
    keep: usize,
    dropped: usize,
}

impl Tail {
    pub fn new(keep: usize) -> Self {
        Self { bytes: VecDeque::new(), keep, dropped: 0 }
    }

    pub fn finish(self) -> Captured {
        Captured { bytes: self.bytes.into(), dropped: self.dropped }
    }
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(self.keep);
        self.bytes.drain(..excess);
        self.dropped = self.dropped.saturating_add(excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
