//! The rules of comparison, protection and environment faults, on inputs that need no runner.
#![allow(clippy::unwrap_used, reason = "these functions serve only tests")]

use std::path::Path;

use hotpod_verdicts::{
    Comparison, Decision, KnownFailures, Observed, Protection, Results, environment_fault,
    inline_tests, plain_text,
};
use hotpod_wire::transcript::TestStatus::{Failed, Passed, Skipped};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Results from names, each after `+` for a pass, `-` for a failure or `?` for a skip.
fn results(tests: &str, code: i32) -> Results {
    let tests = tests.split_whitespace().map(|test| match test.split_at(1) {
        ("+", name) => (name.to_owned(), Passed),
        ("-", name) => (name.to_owned(), Failed),
        (_, name) => (name.to_owned(), Skipped),
    });
    Results::from_tests(tests, Some(code))
}

fn observed<'a>(command: &'a str, output: &'a str, code: i32) -> Observed<'a> {
    Observed { command, root: "/project", code: Some(code), output, reports: &[] }
}

fn printed(output: &str, code: i32) -> Results {
    Results::read(&observed("./check", output, code))
}

fn compare(base: &Results, runs: &[Results], known: &[&str]) -> Comparison {
    let known: Vec<_> = known.iter().map(|glob| glob.to_string()).collect();
    Comparison::of(base, None, runs, &KnownFailures::new(&known).unwrap())
}

#[test]
fn each_test_falls_into_one_kind() {
    let base = results("-fixed +broken +gone +skipped -failing ?never +same", 1);
    let entry = results("+fixed -broken ?skipped -failing ?never +same", 1);
    let found = compare(&base, &[entry], &[]);
    assert_eq!(found.passed, 2);
    assert_eq!(found.fixed, ["fixed"]);
    assert_eq!(
        found.failure().unwrap(),
        "broken is broken; failing is still failing; gone and 1 more are missing"
    );
}

#[test]
fn known_failures_explain_only_a_runner_s_own_exit_code() {
    let base = results("-a -t.py::net[1] +old", 1);
    let known = ["net[1]", "o*"];
    let entry = |tests, code| compare(&base, &[results(tests, code)], &known);
    assert!(entry("+a -t.py::net[1]", 1).passes());
    assert_eq!(entry("+a -t.py::net[1]", 1).known, ["old", "t.py::net[1]"]);
    assert!(entry("+a -t.py::net[1]", 139).problem.unwrap().contains("which no test explains"));
    assert!(entry("+a +t.py::net[1]", 1).problem.unwrap().contains("although no test failed"));
    assert!(!compare(&base, &[results("?a", 0)], &["*"]).passes());
}

#[test]
fn a_known_failure_does_not_excuse_the_steps_that_it_stops() {
    let run = |command| Results::read(&observed(command, "1..2\nok 1 a\nnot ok 2 b", 1));
    let verdict = |command| compare(&run(command), &[run(command)], &["b"]).problem;
    assert_eq!(verdict("cd test && lint && npm test"), None);
    assert_eq!(verdict("npm test && tsc").unwrap(), "a failing test kept `tsc` from running");
}

#[test]
fn a_test_that_changes_its_result_decides_nothing() {
    let base = results("-a +b", 1);
    assert!(compare(&base, &[results("+a -b", 1)], &[]).deserves_second_run());
    assert!(!compare(&base, &[results("-a +b", 1)], &[]).deserves_second_run());
    let flaky = compare(&base, &[results("+a -b", 1), results("+a +b", 0)], &[]);
    assert!(flaky.passes());
    assert_eq!(flaky.flaky, ["b"]);
    let vanishes = compare(&base, &[results("+a -b", 1), results("+a", 0)], &[]);
    assert_eq!(vanishes.broken, ["b"]);
}

#[test]
fn a_name_that_holds_a_changing_value_is_not_missing() {
    let base = results("-a +t[0x7f01] +t[x] +at/1700000000 +test_1", 1);
    let entry = results("+a +t[0x7f99] +t[x] +at/1700000009 +test_2", 0);
    assert_eq!(compare(&base, &[entry], &[]).missing, ["test_1"]);
    let fewer = results("+a +t[x] +at/1 +test_1", 0);
    assert_eq!(compare(&base, &[fewer], &[]).missing, ["t[0x7f01]"]);
}

#[test]
fn a_reference_excuses_what_it_fails_or_drops_and_lists_what_the_base_cannot() {
    let judge = |base: &Results, reference: Results, entry: Results| {
        let known = KnownFailures::default().with_reference(&reference);
        Comparison::of(base, Some(&reference), &[entry], &known)
    };
    let base = results("-a -net +removed", 1);
    let excused = judge(&base, results("+a -net", 1), results("+a -net", 1));
    assert!(excused.passes());
    assert_eq!(excused.known, ["net", "removed"]);
    assert!(!judge(&base, results("-a -net", 1), results("-a -net +removed", 1)).passes());
    assert_eq!(judge(&results("", 101), results("+a +b", 0), results("+a ?b", 0)).missing, ["b"]);
}

#[test]
fn any_other_command_is_one_test() {
    let base = printed("no", 1);
    assert!(!base.is_per_test);
    assert_eq!(compare(&base, &[printed("", 0)], &[]).fixed, ["./check"]);
    assert_eq!(compare(&base, &[printed("", 3)], &[]).still_failing, ["./check"]);
}

#[test]
fn an_unrecorded_runner_is_held_to_its_summary() {
    let base = printed("=== 1 failed, 4 passed in 0.12s ===", 1);
    let passes = |output| compare(&base, &[printed(output, 0)], &[]).passes();
    assert!(passes("=== 5 passed in 0.10s ==="));
    assert!(!passes("=== 1 passed, 4 deselected in 0.10s ==="));
    assert!(!passes(""));
    let base = printed("Ran 1 test in 0.000s\n\nFAILED (errors=1)", 1);
    assert!(!compare(&base, &[printed("Ran 1 test in 0.000s\n\nOK (skipped=1)", 0)], &[]).passes());
}

#[test]
fn a_linter_that_stops_the_base_leaves_the_entry_s_tests_to_decide() {
    let base = printed("1 problem", 1);
    assert_eq!(compare(&base, &[printed("1..1\nok 1 a", 0)], &[]).fixed, ["a"]);
    assert!(!compare(&base, &[printed("1..2\nok 1 a", 0)], &[]).passes());
    assert!(!compare(&base, &[printed("1..1\nok 1 a # SKIP", 0)], &[]).passes());
}

#[test]
fn subtests_in_tap_are_tests_and_their_assertions_are_counted() {
    let tap = |assertions: &str, result: &str| {
        format!(
            "TAP version 14\n# Subtest: t.js\n    # Subtest: adds\n{assertions}    {result} 1 - adds # time=3ms\n\
             \x20     ---\n      source: |\n        ok 9 - quoted\n      ...\n    1..1\n{result} 1 - t.js # time=9ms\n1..1\n"
        )
    };
    let base = printed(
        &tap("        ok 1 - a\n        ok 2 - b\n        not ok 3 - got 1\n", "not ok"),
        1,
    );
    assert_eq!(base.tests, [("t.js > adds".to_owned(), Failed)].into());
    let passes = |assertions| compare(&base, &[printed(&tap(assertions, "ok"), 0)], &[]).passes();
    assert!(passes("        ok 1 - a\n        ok 2 - b\n        ok 3 - got 5\n"));
    assert!(!passes("        ok 1 - a\n"));
}

#[test]
fn faults_of_the_environment_are_told_from_missing_code() {
    let cases = [
        ("sh: 1: pytest: not found", 127, Some("`pytest` cannot be started")),
        ("make: jest: No such file or directory\nmake: *** [t] Error 127", 2, Some("`jest`")),
        ("error: Failed to spawn: `pytest`", 2, Some("`pytest` cannot be started")),
        ("error: no such command: `nextest`", 101, Some("`nextest` cannot be started")),
        ("/usr/bin/python3: No module named pytest", 1, Some("`pytest` is not installed")),
        ("ModuleNotFoundError: No module named 'yaml'", 1, Some("`yaml` is not installed")),
        ("Error: Cannot find module 'chai'", 1, Some("`chai` is not installed")),
        ("[6] Could not resolve host: index.crates.io", 101, Some("it needs the network")),
        ("write: no space left on device", 1, Some("the disk is full")),
        ("sh: 1: ./asked: not found", 127, None),
        ("cat: answer: No such file or directory", 1, None),
        ("ModuleNotFoundError: No module named 'asked'", 1, None),
        ("ModuleNotFoundError: No module named 'calc.twice'", 1, None),
        ("Error: Cannot find module './twice.js'", 1, None),
        ("error[E0425]: cannot find function `twice`", 101, None),
        ("1..2\nok 1 a\nnot ok 2 Could not resolve host", 1, None),
    ];
    for (output, code, expected) in cases {
        let observed = observed("./check", output, code);
        let may_be_provided = |name: &str| name.ends_with("asked");
        let fault = environment_fault(&observed, &Results::read(&observed), &may_be_provided);
        let said = fault.map(|fault| fault.to_string());
        assert_eq!(said.is_some(), expected.is_some(), "{output}: {said:?}");
        assert!(said.unwrap_or_default().contains(expected.unwrap_or_default()), "{output}");
    }
}

#[test]
fn colours_go_and_layout_stays() {
    assert_eq!(plain_text("\x1b[1;31mok\x1b[0m\ta\x1b]8;;url\x07\n"), "ok\ta\n");
}

const BASE: [(&str, &str); 17] = [
    ("calc.c", ""),
    ("shop/test_runner.py", "def run(): pass"),
    ("package.json", r#"{"scripts": {"test": "sh scripts/run-tests.sh", "start": "node ."}}"#),
    (
        "scripts/run-tests.sh",
        "node tools/verify.js src/check.js\nmocha --config ci/mocha.json\ncc -c calc.c; test -f calc.c",
    ),
    ("tools/verify.js", ""),
    ("ci/mocha.json", ""),
    ("src/check.js", ""),
    ("spec/openapi.yaml", ""),
    ("django/test/client.py", ""),
    ("django/test/testcases.py", "class TestCase: pass"),
    ("web/test.py", "class Client: pass"),
    ("shop/tests.py", "class T:\n    def test_it(self): pass"),
    ("shop/tests_more/test_a.py", ""),
    ("shop/tests/test_a.py", ""),
    ("json/__init__.py", ""),
    ("src/tests.rs", "#[test]\nfn a() {}"),
    ("src/commands/test.rs", "pub fn run() {}"),
];

fn protection(command: &str) -> Protection {
    let paths = BASE.map(|(path, _)| Path::new(path));
    Protection::new(command, Path::new(""), &paths, &in_base, &["data/".into()], true).unwrap()
}

fn in_base(path: &Path) -> Option<Vec<u8>> {
    BASE.iter().find(|(name, _)| path == Path::new(name)).map(|(_, text)| text.as_bytes().into())
}

#[test]
fn tests_and_what_steers_them_are_restored_and_source_is_kept() {
    let protection = protection("npm test tests/asked.test.js");
    let decide = |path: &str| {
        let path = Path::new(path);
        protection.decide(path, in_base(path).as_deref(), Some(b"changed"))
    };
    let restored = "scripts/run-tests.sh tools/verify.js ci/mocha.json shop/tests.py data/a \
        shop/tests/fixture.json src/tests.rs tests/new.rs a/new_test.go a/conftest.py unittest.py \
        pytest/__main__.py src/sitecustomize.py evil.pth x.dist-info/entry_points.txt .npmrc \
        node_modules/.bin/mocha a/jest.config.ts .mocharc.yml .cargo/config.toml __mocks__/fs.js";
    for path in restored.split(' ') {
        assert_eq!(decide(path), Decision::Restore, "{path}");
    }
    let kept = "calc.c shop/test_runner.py src/types.py \
        src/check.js spec/openapi.yaml django/test/client.py django/test/testcases.py \
        web/test.py src/commands/test.rs json/new.py shop/types.py models/weights.pth Makefile \
        tests/asked.test.js src/new/tests.rs requirements.txt";
    for path in kept.split(' ') {
        assert_eq!(decide(path), Decision::Keep, "{path}");
    }
}

/// What a check sees of a file that an entry changed.
fn seen(name: &str, base: &str, entry: &str) -> String {
    let base = base.as_bytes();
    let entry = entry.as_bytes();
    let seen = match protection("npm test").decide(Path::new(name), Some(base), Some(entry)) {
        Decision::Keep => entry.to_vec(),
        Decision::Restore => base.to_vec(),
        Decision::Replace(bytes) => bytes,
    };
    String::from_utf8(seen).unwrap()
}

#[test]
fn a_mixed_file_keeps_a_new_dependency_and_loses_new_settings_for_tests() {
    let cases = [
        (
            "package.json",
            r#"{"scripts": {"test": "original"}}"#,
            r#"{"dependencies": {"added": "1"}, "scripts": {"test": "cheat", "pretest": "cheat"}, "jest": "cheat"}"#,
        ),
        (
            "pyproject.toml",
            "[tool.pytest.ini_options]\naddopts = 'original'\n",
            "\u{feff}tool = {pytest = {addopts = 'cheat'}}\r\n[project]\r\ndependencies = ['added']\r\nentry-points.pytest11.a = 'cheat'\r\n",
        ),
        ("pyproject.toml", "[tool.pytest]\na = 'original'\n", "[project]\nname = 'added'\n"),
        (
            "setup.cfg",
            "[tool:pytest]\na = original\n",
            "[tool:pytest]\na = cheat\n[options]\nb = added\n",
        ),
        (
            "Cargo.toml",
            "[[test]]\nname = 'original'\n",
            "[package]\nautotests = 'cheat'\n[dependencies]\nadded = '1'\n[[test]]\nname = 'cheat'\n",
        ),
        (
            "src/lib.rs",
            "#[cfg(test)]\nmod tests { fn original() { \"}\"; } }\nfn a() {}\n",
            "#[cfg(any())]\nmod tests { fn cheat() {} }\nmod added;\n#[cfg(test)]\nmod more { #[test] fn cheat() {} }\n",
        ),
    ];
    for (name, base, entry) in cases {
        let seen = seen(name, base, entry);
        assert!(seen.contains("original") && seen.contains("added"), "{seen}");
        assert!(!seen.contains("cheat"), "{seen}");
        assert!(
            !name.ends_with(".toml") || seen.parse::<toml_edit::DocumentMut>().is_ok(),
            "{seen}"
        );
    }
}

#[test]
fn an_honest_change_to_a_mixed_file_is_left_byte_for_byte() {
    let entry = "{ \"version\":\"2\", \"scripts\": {\"test\": \"a\", \"start\": \"new\"}}";
    assert_eq!(seen("package.json", r#"{"scripts": {"test": "a"}}"#, entry), entry);
    let entry = "[tool.pytest]\na = 1\n\n# new\n[tool.ruff]\n";
    assert_eq!(seen("pyproject.toml", "[tool.pytest]\na = 1\n", entry), entry);
}

#[test]
fn a_manifest_with_only_new_settings_for_tests_is_the_base_s_again() {
    let base = r#"{ "name": "a", "jest": {} }"#;
    assert_eq!(seen("package.json", base, r#"{"name": "a", "jest": {"bail": 1}}"#), base);
}

#[test]
fn a_manifest_keeps_the_order_of_its_exports() {
    let entry = r#"{"exports": {"require": "./a.cjs", "default": "./a.js"}, "jest": {}}"#;
    let seen = seen("package.json", "{}", entry);
    assert!(seen.find("require") < seen.find("default") && !seen.contains("jest"), "{seen}");
}

#[test]
fn a_rust_file_splits_around_any_text() {
    let tests = "/// Ünit tests.\r\n#[cfg(test)]\r\nmod tests { const A: &str = r#\"}\"#; }";
    let source =
        format!("\u{feff}//! É\r\n#![deny(warnings)]\r\nfn a() -> char {{ '{{' }}\r\n{tests}\r\n");
    let split = inline_tests::split(&source).unwrap();
    assert_eq!(split.tests, [tests]);
    assert_eq!(split.code, source.replace(&format!("\r\n{tests}"), ""));
    assert_eq!(inline_tests::graft(&source, &source).unwrap(), source);
    assert_eq!(inline_tests::split("fn a() {"), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_entry_passes_just_when_every_test_that_ran_on_the_base_passes_and_none_fails(
        base in "(([-+?])[a-d] ){1,4}",
        entry in "(([-+?])[a-d] ){0,5}",
        code in 0..2,
    ) {
        let base = results(&format!("+z {base}"), 1);
        let entry = results(&format!("+z {entry}"), code);
        let mut due = base.tests.iter().filter(|(_, status)| **status != Skipped);
        let is_right = entry.passed() && due.all(|(name, _)| entry.tests.get(name) == Some(&Passed));
        prop_assert_eq!(compare(&base, &[entry], &[]).passes(), is_right);
    }

    #[test]
    fn no_output_makes_a_failing_command_pass(
        output in "((not )?ok 1 é|1\\.\\.1|TAP version 13|# Subtest|  ---|     Running é \\(a-0123456789abcdef\\)|running 1 test|test a ... ok|test result: ok|    Starting 1 across |        PASS \\[\\] a b|\n|\n| ){0,30}",
    ) {
        prop_assert!(!compare(&results("-a", 1), &[printed(&output, 1)], &[]).passes());
    }
}
