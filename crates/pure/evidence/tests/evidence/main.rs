//! A small round's evidence: what its files say, and which check catches each change to them.
#![cfg(test)]

mod files;
mod round;
mod tampering;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
