//! drand's tlock-js opens what we seal, and we open what it seals. Needs Node and the npm registry.

use std::fs;

use hotpod_deposits::chain::quicknet;
use hotpod_tlock::{open, seal};

use crate::beacon;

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
    hotpod_testkit::tlock_js::run(dir.path());
    for size in sizes {
        assert!(fs::read(path(size, "opened")).unwrap() == plain(size), "they opened {size} bytes");
        let theirs = fs::read(path(size, "theirs")).unwrap();
        assert!(open(&theirs, &quicknet(), &beacon()) == Ok(plain(size)), "we opened {size} bytes");
    }
}
