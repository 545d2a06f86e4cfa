//! How a caller learns of long work on files.

use std::cell::Cell;
use std::path::Path;

/// Long work on files that is about to start.
pub enum Transfer<'a> {
    Hashing(&'a Path),
    Uploading(&'a Path),
    Fetching { unit: i64 },
}

/// Is told of a transfer and its size in bytes, and gives the meter that counts it.
pub type Progress<'a> = &'a dyn Fn(Transfer, u64) -> Meter;

/// Counts one transfer's bytes. It is dropped when the transfer ends.
pub struct Meter {
    done: Cell<u64>,
    show: Box<dyn Fn(u64)>,
}

impl Meter {
    /// `show` is given the bytes done so far.
    pub fn new(show: impl Fn(u64) + 'static) -> Self {
        Self { done: Cell::new(0), show: Box::new(show) }
    }

    pub(crate) fn set(&self, bytes: u64) {
        self.done.set(bytes);
        (self.show)(bytes);
    }

    pub(crate) fn add(&self, bytes: i64) {
        self.set(self.done.get().saturating_add_signed(bytes));
    }
}
