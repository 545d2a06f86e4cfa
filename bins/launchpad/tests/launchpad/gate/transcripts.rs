//! What the gate runs, and what its transcript says.

use std::fs;
use std::os::unix::fs::symlink;

use hotpod_primitives::Digest;
use hotpod_wire::transcript::CheckStatus::{Error, Failed, Passed};
use serde_json::{Value, json};

use super::pod::{Pod, REPORT_PASS};

fn durations() -> Pod {
    let mut pod = Pod::new(&[]);
    pod.base = pod.overlay("pod");
    pod
}

#[test]
fn a_transcript_has_these_bytes_every_time() {
    let check = json!({"run": REPORT_PASS});
    let pod = Pod::checked_by(check.clone(), &[]);
    let commit = pod.commit(&[("work", "")]);
    let digest = Digest::of(format!(".launchpad/checks/round-1/check.json\0{check}\0"));
    let expected = format!(
        concat!(
            r#"{{"base":"{}","bundleHash":"{}","checks":[{{"name":"round-1","round":1,"status":"passed","tests":[{{"name":"t","status":"passed"}}]}}],"#,
            r#""commit":"{}","harnessDigest":"{}","harnessTouched":false,"project":"pod","protocol":"launchpad-gate/1","result":"pass","round":1,"#,
            r#""runner":{{"cpus":2,"image":"host","memory":"2g","network":"none","pids":512,"readOnly":true,"timeoutSeconds":600,"user":"1000:1000"}}}}"#
        ),
        pod.base,
        pod.git.tree_of(commit).unwrap(),
        commit,
        digest
    );
    assert_eq!(pod.gate().transcript.unwrap(), expected);

    let ran =
        pod.launchpad(&["gate", "--base", "HEAD~", "--project", "pod", "--round", "1", "--json"]);
    let printed: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(printed["transcriptHash"], Digest::of(&expected).to_string());
    assert_eq!(fs::read_to_string(pod.path("gate-transcript.json")).unwrap(), expected);
}

#[test]
fn the_fixture_entries_fare_as_described() {
    let pod = durations();
    for entry in ["thorough", "plain", "hasty"] {
        pod.overlay(&format!("entries/{entry}"));
        pod.gate().passed();
    }
    assert_eq!(pod.gate_round(2).statuses(), [Passed, Failed]);
    pod.overlay("entries/broken");
    pod.gate().ended(Failed, "printed \"86400\", expected 93784");
    pod.overlay("entries/both-ways");
    pod.gate_round(2).passed();
}

#[test]
fn earlier_rounds_run_in_order_each_in_a_fresh_sandbox() {
    let fresh = |then: &str| {
        json!({"run": format!("test ! -e a -a ! -e /tmp/a && touch a /tmp/a && {then}"), "report": "exit-code"}).to_string()
    };
    let pod = Pod::new(&[
        (".launchpad/checks/round-1/check.json", &fresh("false")),
        (".launchpad/checks/round-2/notes.md", "No check."),
        (".launchpad/checks/round-3/check.json", r#"{"name": "no command"}"#),
        (".launchpad/checks/round-4/check.json", &fresh("test $LAUNCHPAD_ROUND = 4")),
        (".launchpad/checks/round-6/check.json", &fresh("true")),
    ]);
    let checks = pod.gate_round(5).read().checks;
    let checks: Vec<_> = checks.iter().map(|check| (check.name.as_str(), check.status)).collect();
    assert_eq!(checks, [("round-1", Failed), ("no command", Error), ("round-4", Passed)]);
}

#[test]
fn a_crash_no_test_or_a_pass_with_exit_1_is_no_pass() {
    let cases = [
        ("kill -SEGV $$".to_owned(), "exited with code 139"),
        ("true".to_owned(), "reported no test"),
        ("mkfifo $LAUNCHPAD_GATE_OUT".to_owned(), "reported no test"),
        ("ln -s /dev/zero $LAUNCHPAD_GATE_OUT".to_owned(), "reported no test"),
        (format!("{REPORT_PASS}; exit 1"), "exited with code 1"),
    ];
    for (run, reason) in cases {
        Pod::checked_by(json!({"run": run}), &[]).gate().ended(Failed, reason);
    }
}

#[test]
fn changed_checks_fail_the_entry_and_the_base_s_still_run() {
    let pod = Pod::asserting("test ! -e .launchpad/checks/added");
    pod.commit(&[(".launchpad/checks/added", "")]);
    let ran = pod.gate();
    ran.ended(Passed, "changes .launchpad/checks");
    assert!(ran.read().harness_touched);

    fs::remove_dir_all(pod.path(".launchpad")).unwrap();
    symlink("/tmp", pod.path(".launchpad")).unwrap();
    pod.commit(&[]);
    pod.gate().ended(Passed, "changes .launchpad/checks");
}

#[test]
fn exactly_the_committed_tree_is_tested() {
    let pod = Pod::asserting(
        "test -e hidden\ntest $(wc -c < text) = 12\ntest -L link\ntest ! -e uncommitted",
    );
    symlink("text", pod.path("link")).unwrap();
    let attributes = "hidden export-ignore\ntext export-subst eol=crlf\n";
    pod.commit(&[("hidden", ""), ("text", "$Format:%H$\n"), (".gitattributes", attributes)]);
    pod.write("uncommitted", "");
    let ran = pod.gate();
    ran.passed();
    assert!(ran.stderr.contains("uncommitted changes"));
}

#[test]
fn a_commit_off_the_base_is_refused() {
    let mut pod = Pod::asserting("true");
    pod.base = pod.commit(&[("later", "")]);
    pod.git.call(["reset", "--quiet", "--hard", "HEAD~"]).run().unwrap();
    let ran = pod.gate();
    assert_eq!((ran.code, &ran.transcript), (1, &None));
    assert!(ran.stderr.contains("does not descend"), "{}", ran.stderr);
}

#[test]
fn protected_paths_are_the_base_s() {
    let run = "test \"$(cat tests/* spec/a.test src/a)\" = basebasebaseentry";
    let check = json!({"run": run, "report": "exit-code", "protect": ["tests/", "**/*.test"]});
    let pod = Pod::checked_by(
        check,
        &[("tests/a", "base"), ("tests/b", "base"), ("spec/a.test", "base")],
    );
    fs::remove_file(pod.path("tests/b")).unwrap();
    fs::remove_dir_all(pod.path("spec")).unwrap();
    symlink("src", pod.path("spec")).unwrap();
    pod.commit(&[("tests/a", "entry"), ("tests/added", "entry"), ("src/a", "entry")]);
    pod.gate().passed();
}

#[test]
fn checks_committed_from_windows_run() {
    let script = format!("\u{feff}#!/bin/sh\r\nif true; then\r\n{REPORT_PASS}\r\nfi\r\n");
    let check = "\u{feff}{\r\n  \"run\": \"./.launchpad/checks/round-1/run.sh\"\r\n}\r\n";
    let files = [
        (".launchpad/checks/round-1/check.json", check),
        (".launchpad/checks/round-1/run.sh", &script),
    ];
    Pod::new(&files).gate().passed();
}

#[test]
fn node_s_own_test_runner_needs_no_glue() {
    let run = "node --test --test-reporter=junit --test-reporter-destination=$LAUNCHPAD_GATE_OUT a.test.mjs";
    let test = "import test from 'node:test'; test('adds', () => {});";
    Pod::checked_by(json!({"run": run, "tests": ["adds"]}), &[("a.test.mjs", test)])
        .gate()
        .passed();
}
