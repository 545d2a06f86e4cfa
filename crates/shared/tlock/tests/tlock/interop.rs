//! drand's tlock-js opens what we seal, and we open what it seals. Needs Node and the npm registry.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_deposits::chain::quicknet;
use hotpod_primitives::Digest;
use hotpod_process::Process;
use hotpod_tlock::{open, seal};

use crate::{SIGNATURE, beacon};

const PEER: [(&str, &str); 4] = [
    ("package.json", include_str!("../peer/package.json")),
    ("package-lock.json", include_str!("../peer/package-lock.json")),
    ("tsconfig.json", include_str!("../peer/tsconfig.json")),
    ("peer.ts", include_str!("../peer/peer.ts")),
];

fn run(dir: &Path, program: &str, arguments: &[&str]) {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(dir);
    let finished = Process::new(command, Duration::from_secs(600)).merge_stderr().run();
    let finished = finished.unwrap_or_else(|error| panic!("this test needs {program}: {error}"));
    assert!(finished.succeeded(), "{program} {}:\n{}", finished.end, finished.stdout.text());
}

/// Installs, lints and compiles the peer, once for each version of its files.
fn peer() -> PathBuf {
    let version = Digest::of_parts(PEER.map(|(_, text)| text));
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("tlock-peer-{version:.12}"));
    if !dir.join("built").exists() {
        fs::create_dir_all(&dir).unwrap();
        PEER.iter().for_each(|(name, text)| fs::write(dir.join(name), text).unwrap());
        run(&dir, "npm", &["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]);
        run(&dir, "npm", &["run", "build"]);
        fs::write(dir.join("built"), "").unwrap();
    }
    dir
}

#[test]
fn tlock_js_and_we_open_each_others_files() {
    // Every length of the armor's last line, and both sides of each boundary between age's chunks.
    let chunks = [1, 2, 3].into_iter().flat_map(|count| (count << 16) - 1..=(count << 16) + 1);
    let sizes: Vec<usize> = (1..=48).chain(chunks).chain([1000, 1 << 20]).collect();
    let plain = |size: usize| -> Vec<u8> {
        (0..=u8::MAX).rev().cycle().skip(size % 251).take(size).collect()
    };
    let dir = tempfile::tempdir().unwrap();
    let path = |size: usize, kind: &str| dir.path().join(format!("{size}.{kind}"));
    for &size in &sizes {
        fs::write(path(size, "plain"), plain(size)).unwrap();
        fs::write(path(size, "ours"), seal(&plain(size), &quicknet(), 1000).unwrap()).unwrap();
    }
    run(&peer(), "node", &["peer.js", dir.path().to_str().unwrap(), "1000", SIGNATURE]);
    for size in sizes {
        assert!(fs::read(path(size, "opened")).unwrap() == plain(size), "they opened {size} bytes");
        let theirs = fs::read(path(size, "theirs")).unwrap();
        assert!(open(&theirs, &quicknet(), &beacon()) == Ok(plain(size)), "we opened {size} bytes");
    }
}
