//! Ids, and the chance that they are made from.

use std::fmt;
use std::str::FromStr;

use hotpod_primitives::{Digest, Malformed, text_form};
use uuid::Uuid;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(Uuid);

impl FromStr for Id {
    type Err = Malformed;
    fn from_str(text: &str) -> Result<Self, Malformed> {
        text.parse().map(Self).map_err(|_| Malformed("must be a UUID"))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

text_form!(Id);

/// Stretches 32 secret random bytes into as many as one transaction needs.
#[derive(Debug, Clone)]
pub struct Dice {
    secret: [u8; 32],
    throws: u64,
}

impl Dice {
    pub fn new(secret: [u8; 32]) -> Self {
        Self { secret, throws: 0 }
    }

    pub fn throw(&mut self) -> [u8; 16] {
        self.throws += 1;
        let Digest(hash) = Digest::of_parts([self.secret.as_slice(), &self.throws.to_be_bytes()]);
        hash.first_chunk().copied().unwrap_or_default()
    }

    pub fn id(&mut self) -> Id {
        Id(uuid::Builder::from_random_bytes(self.throw()).into_uuid())
    }

    /// One that sorts by its time, so that an index takes many of them on few pages.
    pub fn id_at(&mut self, now: crate::Time) -> Id {
        let random = self.throw().first_chunk().copied().unwrap_or_default();
        Id(uuid::Builder::from_unix_timestamp_millis(now.unsigned_abs() * 1000, &random)
            .into_uuid())
    }

    /// 32 hex digits.
    pub fn nonce(&mut self) -> String {
        hex::encode(self.throw())
    }

    pub fn shuffled<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        let mut items = items.to_vec();
        items.sort_by_cached_key(|_| self.throw());
        items
    }
}
