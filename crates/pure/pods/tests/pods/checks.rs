//! `check.json`, the harness and the status rule.
#![cfg(test)]

use hotpod_pods::{Check, Exit, Harness, Tool, advice};
use hotpod_primitives::Digest;
use hotpod_wire::transcript::CheckStatus::{Error, Failed, Passed, Timeout};
use serde_json::json;

fn harness(files: &[(&str, &str)]) -> Harness {
    let file = |(path, text): &(&str, &str)| {
        (format!(".launchpad/checks/{path}"), text.as_bytes().to_vec())
    };
    Harness::from_files(files.iter().map(file).collect())
}

#[test]
fn the_digest_covers_paths_and_contents_in_utf16_order() {
    let harness = harness(&[("\u{ff5e}", "3"), ("😀", "2"), ("a", "1")]);
    let joined =
        ".launchpad/checks/a\x001\0.launchpad/checks/😀\x002\0.launchpad/checks/\u{ff5e}\x003\0";
    assert_eq!(harness.digest(), Digest::of(joined));
    assert_eq!((harness.files()[0].sha256, harness.files()[0].size), (Digest::of("1"), 1));
    assert_eq!(Harness::from_files(vec![(".launchpad/checks2/a".into(), vec![])]).files(), []);
}

#[test]
fn checks_come_in_round_order_and_keep_their_names() {
    let run = r#"{"run": "true"}"#;
    let harness = harness(&[
        ("round-10/check.json", run),
        ("round-2/check.json", r#"{"name": "no command"}"#),
        ("round-11/check.json", run),
        ("round-3/deep/round-4/check.json", run),
    ]);
    let checks = harness.checks(10);
    let read: Vec<_> = checks.iter().map(|check| (check.round, check.name.as_str())).collect();
    assert_eq!(read, [(2, "no command"), (10, "round-10")]);
    assert_eq!(checks[0].result(Exit::Code(0), b"").status, Error);
}

#[test]
fn the_status_is_the_first_that_applies() {
    let listed = r#"{"run": "x", "tests": ["b", "a"]}"#;
    let open = r#"{"run": "x"}"#;
    let cases = [
        (open, Exit::Code(0), "a:pass b:todo", Passed),
        (open, Exit::TimedOut, "a:pass", Timeout),
        (open, Exit::NoCode, "a:pass", Error),
        (open, Exit::Code(1), "a:pass", Failed),
        (open, Exit::Code(0), "", Failed),
        (open, Exit::Code(0), "a:skipped", Failed),
        (open, Exit::Code(0), "a:pass b:fail", Failed),
        (listed, Exit::Code(0), "a:pass b:passed", Passed),
        (listed, Exit::Code(0), "a:pass", Failed),
        (listed, Exit::Code(0), "a:pass b:skipped", Failed),
        (listed, Exit::Code(0), "a:pass b:pass b:pass", Failed),
        (listed, Exit::Code(0), "a:pass b:pass c:pass", Failed),
        (r#"{"run": "x", "report": "exit-code"}"#, Exit::Code(0), "a:fail", Passed),
        (r#"{"run": "x", "report": "exit-code"}"#, Exit::Code(2), "a:pass", Failed),
    ];
    for (file, exit, tests, expected) in cases {
        let tests = tests.split(' ').filter_map(|test| test.split_once(':'));
        let tests: Vec<_> =
            tests.map(|(name, status)| json!({"name": name, "status": status})).collect();
        let report = json!({"tests": tests}).to_string();
        let result = Check::read(1, file.as_bytes()).result(exit, report.as_bytes());
        assert_eq!(result.status, expected, "{file} {exit:?} {report}");
    }
}

#[test]
fn a_round_learns_why_it_cannot_open() {
    let cases = [
        ("round-2/check.json", "{}", "round 1 has no checks"),
        ("Round-1/Check.json", "{}", "in that letter case"),
        ("round-1/check.json", r#"{"run": "x",}"#, "line 1 column 13"),
        ("round-1/check.json", "{}", "`run` is missing"),
        ("round-1/check.json", r#"{"run": "x", "tests": []}"#, "`tests` is empty"),
        ("round-1/check.json", r#"{"run": "x", "timeoutSeconds": 0}"#, "above 0"),
        ("round-1/check.json", r#"{"run": "x", "protect": ["a["]}"#, "`protect`"),
        ("round-1/check.json", r#"{"run": "x", "tools": ["../x"]}"#, "a program's name"),
        ("round-1/check.json", r#"{"run": "node .launchpad\\checks\\run.js"}"#, "must be spelt"),
        ("round-1/check.json", r#"{"run": "node .launchpad/checks/Run.js"}"#, "must be spelt"),
    ];
    for (path, text, expected) in cases {
        let problems = harness(&[(path, text), ("run.js", "")]).problems(1);
        assert!(problems.len() == 1 && problems[0].contains(expected), "{text}: {problems:?}");
    }
    let windows = "\u{feff}{\r\n\"Run\": \"node ./.launchpad/checks/run.js\", \"timeout_seconds\": \"5\"}\r\n";
    assert_eq!(harness(&[("round-1/check.json", windows), ("run.js", "")]).problems(1), [""; 0]);
}

#[test]
fn only_scripts_that_a_check_runs_lose_their_carriage_returns() {
    let harness = harness(&[
        ("round-1/check.json", r#"{"run": "sh .launchpad/checks/run.sh"}"#),
        ("run.sh", "\u{feff}cd $(dirname $0)\r\n./tool < input.txt\r\n"),
        ("tool", "#!/usr/bin/env node\r\nmain()\r\n"),
        ("input.txt", "a\r\n"),
        ("sample.sh", "a\r\n"),
    ]);
    let repaired: Vec<_> = harness.repaired_scripts(1).into_values().collect();
    assert_eq!(
        repaired,
        [&b"cd $(dirname $0)\n./tool < input.txt\n"[..], b"#!/usr/bin/env node\nmain()\r\n"]
    );
}

#[test]
fn tools_have_names_and_versions() {
    let first = |run| Tool::first_of(run).map(|tool| tool.name);
    assert_eq!(first("A=1 exec $LAUNCHPAD_AS_ENTRY python3 x.py").as_deref(), Some("python3"));
    for run in [
        "cd a && make",
        "./run.sh",
        "$X y",
        "[ -f a ]",
        "exec 3> log",
        "A='x y z' make",
        "f() { :; }",
    ] {
        assert_eq!(first(run), None, "{run}");
    }
    let cases = [
        ("node", "", true),
        ("node 20", "v20.11.1", true),
        ("node@20.x", "v22.0.0", false),
        ("node>=20.11", "v20.9.0", false),
        ("node >= 20.11", "v22.0.0", true),
        ("b2sum 9", "b2sum (GNU coreutils) 9.1", true),
        ("go 1.22+", "go version go1.23.4 linux/amd64", true),
    ];
    for (tool, output, accepted) in cases {
        assert_eq!(tool.parse::<Tool>().unwrap().accepts(output), accepted, "{tool}");
    }
}

#[test]
fn advice_names_missing_files_and_entries_loaded_in_process() {
    let notes = |check: &str, script: &str| {
        let harness = harness(&[("round-1/check.json", check), ("round-1/run.mjs", script)]);
        advice::notes(&harness, &harness.checks(1)[0], |path| path.ends_with("run.mjs")).join("\n")
    };
    let usual = r#"{"run": "node .launchpad/checks/round-1/run.mjs"}"#;
    assert_eq!(notes(usual, "import a from '../lib.mjs';\nrun(`import '../../../a.mjs'`)"), "");
    assert!(notes(usual, "import { a } from \"../../../a.mjs\";").contains("loads the entry's"));
    assert!(notes(r#"{"run": "node gone.mjs"}"#, "").contains("`gone.mjs`, which does not exist"));
    assert!(notes(r#"{"run": "python3 -m pytest"}"#, "").contains("`pytest` loads the entry"));
    assert!(notes(r#"{"run": "x", "timeout": 5}"#, "").contains("did you mean `timeoutSeconds`?"));
}
