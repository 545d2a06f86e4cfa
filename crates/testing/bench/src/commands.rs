//! What a person waits for on their own machine.

use std::process::Command;

use hotpod_deposits::chain::quicknet;
use hotpod_primitives::Digest;
use hotpod_testkit::{Repo, binary, output_of, play, tlock_js};
use hotpod_tlock::Beacon;

use crate::table::{Table, median_ms};

pub fn measure(table: &mut Table) {
    gate(table);
    seal_and_open(table);
}

/// Bytes that do not compress.
pub fn noise(seed: usize, bytes: usize) -> Vec<u8> {
    (0usize..).flat_map(|block| Digest::of(format!("{seed} {block}")).0).take(bytes).collect()
}

fn gate(table: &mut Table) {
    let pod = Repo::of_fixture("durations/pod");
    let home = tempfile::tempdir().unwrap();
    let base = pod.commit(&[(".launchpad/checks/round-1/check.json", play::CHECK)]);
    pod.overlay("durations/entries/thorough");
    pod.commit(&[]);
    let mut gate = Command::new(binary("launchpad"));
    gate.args(["gate", "--base", &base, "--project", "durations", "--round", "1"]);
    gate.current_dir(pod.path()).env("LAUNCHPAD_HOME", home.path());
    table.within("The gate's own cost", median_ms(21, || drop(output_of(&mut gate))), 100.0);
}

fn seal_and_open(table: &mut Table) {
    let chain = quicknet();
    let plain = noise(0, 7_000_000);
    let dir = tempfile::tempdir().unwrap();
    let beacon = Beacon::verify(&chain, 1000, tlock_js::ROUND_1000).unwrap();
    let mut sealed = Vec::new();
    let seal_ms = median_ms(5, || sealed = hotpod_tlock::seal(&plain, &chain, 1000).unwrap());
    let open_ms =
        median_ms(5, || assert!(hotpod_tlock::open(&sealed, &chain, &beacon).unwrap() == plain));
    std::fs::write(dir.path().join("large.plain"), plain).unwrap();
    std::fs::write(dir.path().join("large.ours"), sealed).unwrap();
    let theirs = tlock_js::run(dir.path());
    for (what, ours, field, target) in
        [("Seal 7 MB", seal_ms, "sealMs", 30.0), ("Open 7 MB", open_ms, "openMs", 4.0)]
    {
        let theirs = theirs[field].as_f64().unwrap();
        let baseline = format!("{:.0}× faster than tlock-js's {theirs:.0} ms", theirs / ours);
        table.row(
            what,
            &format!("{ours:.0} ms"),
            &baseline,
            &format!("{target}×"),
            theirs / ours >= target,
        );
    }
}
