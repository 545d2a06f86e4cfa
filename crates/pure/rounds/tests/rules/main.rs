//! The rules together: worked cases, a seeded simulation, and the evidence of what it played.
#![cfg(test)]

mod eligibility;
mod simulation;
mod vectors;
mod world;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run. A failure prints its shrunken commands.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
