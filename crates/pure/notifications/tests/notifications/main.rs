//! Who is told what, and how: events, inbox pages, webhooks, feeds and the action queue.
#![cfg(test)]

mod actions;
mod feed;
mod inputs;
mod notices;
mod paging;
mod webhook;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
