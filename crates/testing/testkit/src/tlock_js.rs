//! drand's own tlock-js, as a peer for tests and a baseline for the benchmark.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hotpod_primitives::Digest;
use serde_json::Value;

use crate::{output_of, workspace};

/// Quicknet's published signature of round 1000.
pub const ROUND_1000: &str = "b44679b9a59af2ec876b1a6b1ad52ea9b1615fc3982b19576350f93447cb1125e342b73a8dd2bacbe47e4b6b63ed5e39";

/// Installs, lints and compiles the peer, once for each version of its files.
fn install() -> PathBuf {
    let source = workspace().join("crates/testing/testkit/tlock-js");
    let files = ["package.json", "package-lock.json", "peer.ts", "tsconfig.json"];
    let version = Digest::of_parts(files.map(|name| fs::read(source.join(name)).unwrap()));
    let dir = workspace().join(format!("target/tmp/tlock-js-{version:.12}"));
    if !dir.join("built").exists() {
        fs::create_dir_all(&dir).unwrap();
        for name in files {
            fs::copy(source.join(name), dir.join(name)).unwrap();
        }
        for arguments in ["ci --include=dev --ignore-scripts --no-audit --no-fund", "run build"] {
            output_of(Command::new("npm").args(arguments.split(' ')).current_dir(&dir));
        }
        fs::write(dir.join("built"), "").unwrap();
    }
    dir
}

/// For each `<name>.plain` in `dir`, opens `<name>.ours` to `<name>.opened` and seals
/// `<name>.theirs`, all for quicknet's round 1000. Gives `{sealMs, openMs}`.
pub fn run(dir: &Path) -> Value {
    let printed = output_of(
        Command::new("node").arg(install().join("peer.js")).arg(dir).args(["1000", ROUND_1000]),
    );
    serde_json::from_str(String::from_utf8_lossy(&printed).lines().last().unwrap()).unwrap()
}
