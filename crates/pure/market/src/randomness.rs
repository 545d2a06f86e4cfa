//! The randomness that ids, nonces and shuffles are made from.

use hotpod_primitives::{Digest, Timestamp};

use crate::id::{Id, TIME_BITS};

/// Stretches 32 secret random bytes into as many as one transaction needs.
#[derive(Debug, Clone)]
pub struct Randomness {
    secret: [u8; 32],
    draws: u64,
    millis: u64,
}

impl Randomness {
    pub fn new(secret: [u8; 32]) -> Self {
        Self { secret, draws: 0, millis: 0 }
    }

    pub fn at(self, now: Timestamp) -> Self {
        Self { millis: now.millis().unsigned_abs(), ..self }
    }

    pub fn throw(&mut self) -> [u8; 16] {
        self.draws += 1;
        let Digest(hash) = Digest::of_parts([self.secret.as_slice(), &self.draws.to_be_bytes()]);
        hash.first_chunk().copied().unwrap_or_default()
    }

    pub fn id(&mut self) -> Id {
        Id(uuid::Builder::from_random_bytes(self.throw()).into_uuid())
    }

    /// A UUID of version 8, which ends in its time. Its start stays random, since people and episodes
    /// name an order by its first eight digits.
    pub fn dated_id(&mut self) -> Id {
        let bits = u128::from_be_bytes(self.throw()) << TIME_BITS | u128::from(self.millis);
        Id(uuid::Builder::from_custom_bytes(bits.to_be_bytes()).into_uuid())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dated_ids_start_at_random_and_are_stored_in_the_order_of_their_times() {
        let mut randomness = Randomness::new([3; 32]);
        let ids = Vec::from_iter((0..500).map(|step| {
            randomness = randomness.clone().at(Timestamp::from_millis(1_800_000_000_000 + step));
            randomness.dated_id()
        }));
        assert!(ids.is_sorted_by_key(|id| id.time_first().to_string()));
        assert!(ids.iter().all(|id| id.time_first().time_last() == *id));
        let starts = ids.iter().map(|id| format!("{:.8}", id.to_string()));
        assert_eq!(std::collections::BTreeSet::from_iter(starts).len(), 500);
    }
}
