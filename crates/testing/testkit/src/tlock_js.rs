//! drand's own tlock-js, as a peer for tests and a baseline for the benchmark.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{npm, output_of};

/// Quicknet's published signature of round 1000.
pub const ROUND_1000: &str = "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39";

const FILES: [&str; 4] = ["package.json", "package-lock.json", "peer.ts", "tsconfig.json"];

/// For each `<name>.plain` in `dir`, opens `<name>.ours` to `<name>.opened` and seals
/// `<name>.theirs`, all for quicknet's round 1000. Gives `{sealMs, openMs}`.
pub fn run(dir: &Path) -> Value {
    let printed = output_of(
        Command::new("node")
            .arg(npm::build("crates/testing/testkit/tlock-js", &FILES).join("peer.js"))
            .arg(dir)
            .args(["1000", ROUND_1000]),
    );
    serde_json::from_str(String::from_utf8_lossy(&printed).lines().last().unwrap()).unwrap()
}
