//! The market: a buyer orders a quantity of checked work from one provider, and pays for each unit
//! that is accepted.
//!
//! Every change to an order is a method of [`OrderTurn`]. Times are unix seconds, and a window includes
//! its last second. A field that ends in `_units` holds credits, unless its comment says otherwise.

pub mod admin;
pub mod answers;
pub mod cell_key;
pub mod credits;
pub mod custody;
pub mod directory;
pub mod dispute;
pub mod document;
pub mod event;
mod id;
pub mod key;
pub mod manifest;
pub mod next_step;
pub mod order;
pub mod probes;
pub mod provider;
mod randomness;
pub mod receipt;
pub mod record;
mod refusal;
pub mod reputation;
pub mod review;
pub mod robot;
pub mod scrutiny;
pub mod seed;
pub mod terms;
pub mod turn;
pub mod unit;

pub use id::Id;
pub use randomness::Randomness;
pub use refusal::{Refusal, Result};
pub use turn::OrderTurn;

/// Unix seconds.
pub type Time = i64;

pub const HOUR: Time = 3600;
pub const DAY: Time = 24 * HOUR;

pub fn seconds(time: hotpod_primitives::Timestamp) -> Time {
    time.millis().div_euclid(1000)
}

pub fn timestamp(time: Time) -> hotpod_primitives::Timestamp {
    hotpod_primitives::Timestamp::from_millis(time.saturating_mul(1000))
}

/// A length as a number of the contract.
pub fn count(length: usize) -> i64 {
    length.try_into().unwrap_or(i64::MAX)
}

#[expect(clippy::as_conversions, reason = "counts, times and credits stay below 2^53")]
pub fn real(whole: i64) -> f64 {
    whole as f64
}
