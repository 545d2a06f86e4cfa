//! Entries that would never end, or take all that the machine has.

use std::fs;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use hotpod_wire::transcript::CheckStatus::{Error, Failed, Timeout};
use serde_json::json;

use super::pod::{LAUNCHPAD, Pod};

/// A pod with the smallest memory cap there is.
fn small(run: &str) -> Pod {
    let file = "---\ntitle: T\nmemory: 256m\n---\n# Round 1: R\nprize: 1\ncriteria:\n- C\n";
    Pod::checked_by(json!({"run": run, "report": "exit-code"}), &[(".launchpad/project.md", file)])
}

/// A number of seconds to sleep that no other process on the machine has as an argument.
fn marker(test: u32) -> String {
    format!("9{}.{test}", std::process::id())
}

fn is_running(marker: &str) -> bool {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|process| fs::read(process.ok()?.path().join("cmdline")).ok());
    lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes())
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120));
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_loop_times_out() {
    Pod::checked_by(json!({"run": "while :; do :; done", "timeoutSeconds": 0.2}), &[])
        .gate()
        .ended(Timeout, "time limit of 0.2s, which `timeoutSeconds`");
}

#[test]
fn a_flood_is_stopped_and_only_its_tail_shown() {
    let marker = marker(1);
    let ran = Pod::checked_by(
        json!({"run": format!("sleep {marker} & cat /dev/zero | tr '\\0' x")}),
        &[],
    )
    .gate();
    ran.ended(Error, "too much output");
    assert!(ran.stderr.len() < 20_000);
    eventually(|| !is_running(&marker));
}

#[test]
fn forking_without_end_is_stopped() {
    let marker = marker(2);
    let run = format!("(while :; do sleep {marker} & done); exec sleep {marker}");
    Pod::checked_by(json!({"run": run}), &[]).gate().ended(Error, "too many processes");
    assert!(!is_running(&marker));
}

#[test]
fn a_child_that_holds_the_pipe_does_not_outlive_the_check() {
    let marker = marker(3);
    Pod::asserting(&format!("setsid sleep {marker} &")).gate().passed();
    assert!(!is_running(&marker));
}

#[test]
fn memory_is_capped_for_all_processes_together() {
    let hold = "{ head -c 100000000 /dev/zero; sleep 200; } | tail -c 100000000";
    small(&format!("for _ in 1 2 3; do {hold} & done; wait"))
        .gate()
        .ended(Error, "memory limit of 256m, which `memory` in");
}

#[test]
fn disk_is_capped() {
    for file in ["/dev/shm/big", "/out/big"] {
        small(&format!("head -c 140000000 /dev/zero > {file}"))
            .gate()
            .ended(Failed, "No space left");
    }
    small("fallocate -l 600M big && fallocate -l 600M /tmp/big")
        .gate()
        .ended(Error, "disk limit of 1024 MiB, which is 4 times the `memory` in");
}

#[test]
fn files_do_not_count_as_memory() {
    Pod::asserting("fallocate -l 5G big").gate().passed();
}

#[test]
fn a_program_that_is_refused_memory_is_told_of_the_cap() {
    small("python3 -c 'bytearray(300 << 20)'").gate().ended(Failed, "memory limit of 256m");
}

#[test]
fn killing_the_gate_ends_its_sandbox() {
    let marker = marker(4);
    let pod = Pod::asserting(&format!("sleep {marker}"));
    let mut gate = pod.gate_command(LAUNCHPAD, 1).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| is_running(&marker));
    gate.kill().unwrap();
    gate.wait().unwrap();
    eventually(|| !is_running(&marker));
}
