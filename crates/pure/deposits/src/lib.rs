//! Time-locked deposits: which beacon opens one, what it holds, and how its upload proceeds.

pub mod chain;
mod plaintext;
mod upload;

pub use plaintext::{Header, Unreadable};
pub use upload::Deposit;

/// The largest size of a deposit, as armored text.
pub const MAX_BYTES: u64 = 10 << 20;
pub const CHUNK_BYTES: u64 = 4 << 20;
