//! Pod files, checks and reports as people and test runners write them.

mod checks;
mod lockfiles;
mod npm;
mod pod_file;
mod reports;

/// The same few hundred cases on every run.
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
