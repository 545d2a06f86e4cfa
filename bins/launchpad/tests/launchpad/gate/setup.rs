//! `setup`, lockfiles that cannot be installed, wrapped tests and huge reports.

use hotpod_loopback::{Reply, Server};
use hotpod_wire::transcript::CheckStatus::{Error, Failed};
use serde_json::json;

use super::pod::{LAUNCHPAD, Pod};

#[test]
fn setup_runs_once_on_the_base_and_reaches_only_what_is_allowed() {
    let [allowed, private] =
        [(); 2].map(|()| Server::start(|_, _| Reply::new(200, &[], "fetched")).unwrap());
    let get = |server: &Server| {
        format!(
            "python3 -c \"import urllib.request as u; u.urlretrieve('{}/x', 'made')\"",
            server.url()
        )
    };
    let setup = format!("! {} && {} && cp edited /tmp/seen", get(&private), get(&allowed));
    let run = "grep fetched made && grep base /tmp/seen && test edited -nt made -a same -ot made";
    let pod = Pod::checked_by(
        json!({"run": run, "setup": setup, "report": "exit-code"}),
        &[("edited", "base"), ("same", "")],
    );
    for version in ["one", "two"] {
        pod.commit(&[("edited", version), ("made", "forged")]);
        let mut gate = pod.gate_command(LAUNCHPAD, 1);
        gate.env("LAUNCHPAD_ALLOW_HOSTS", allowed.address.to_string());
        pod.run(gate).passed();
    }
    assert_eq!((allowed.seen().len(), private.seen().len()), (1, 0));
}

#[test]
fn packages_from_outside_a_registry_count_against_the_entry() {
    let cargo = "[[package]]\nname = \"x\"\nsource = \"git+https://example.invalid\"";
    let uv = "[[package]]\nname = \"x\"\nsource = { git = \"https://example.invalid\" }";
    for lockfile in [("Cargo.lock", cargo), ("uv.lock", uv)] {
        let pod = Pod::asserting(": cargo python");
        pod.commit(&[lockfile, ("pyproject.toml", "")]);
        pod.gate().ended(Error, "from elsewhere than");
    }
}

#[test]
fn wrapped_tests_are_the_base_s() {
    let mut pod = Pod::new(&[("tests/all.sh", "test -e built")]);
    pod.launchpad(&["pod", "init", "--wrap", "sh tests/all.sh"]).passed();
    pod.base = pod.commit(&[]);
    pod.commit(&[("tests/all.sh", "true")]);
    pod.gate().ended(Failed, "sh tests/all.sh is still failing");
    pod.commit(&[("built", "")]);
    pod.gate().passed();
}

#[test]
fn a_wrapped_pod_compares_each_test_with_the_base() {
    let tests = "import unittest, calc, time\nclass T(unittest.TestCase):\n    def test_add(self):\n        \
        print('\\x1b[31mred\\x1b[0m')\n        self.assertEqual(calc.add(2, 3), 5)\n    def test_net(self): self.fail()\n\
        setattr(T, f'test_at {time.time_ns()}', lambda self: None)\n";
    let wrong = "def add(a, b): return a - b\n";
    let mut pod = Pod::new(&[("calc.py", wrong), ("test_calc.py", tests)]);
    pod.launchpad(&["pod", "init", "--wrap", "python3 -m unittest"]).passed();
    let described = std::fs::read_to_string(pod.path(".launchpad/project.md")).unwrap();
    assert!(described.contains("python3 -m unittest") && !described.contains("greets"));
    let check =
        json!({"run": "python3 -m unittest", "report": "tests", "knownFailures": "test_net"});
    let written = std::fs::read_to_string(pod.path(".launchpad/checks/round-1/check.json"));
    assert!(written.unwrap().contains(r#""report": "tests""#));
    pod.base = pod.commit(&[(".launchpad/checks/round-1/check.json", &check.to_string())]);

    pod.commit(&[("unittest.py", ""), ("test_calc.py", "")]);
    let shadowed = pod.gate();
    shadowed.ended(Failed, "test_calc.T.test_add is still failing");
    assert!(shadowed.stderr.contains("red") && !shadowed.stderr.contains("[31m"));
    pod.commit(&[("calc.py", "import os\nos._exit(0)\n")]);
    pod.gate().ended(Failed, "unittest stopped before the end of its tests");
    pod.commit(&[("calc.py", &wrong.replace('-', "+"))]);
    let right = pod.gate();
    right.passed();
    assert_eq!(right.transcript, pod.gate().transcript);
}

#[test]
fn a_wrapped_pod_takes_only_the_test_script_from_the_base_s_manifest() {
    let test = "require('node:test')('says', () => require('node:assert').equal(require('./package.json').says, 'hi'));";
    let manifest =
        |script: &str, says: &str| json!({"scripts": {"test": script}, "says": says}).to_string();
    let check = json!({"run": "npm test", "report": "tests", "tools": ["npm", "node"]});
    let pod = Pod::checked_by(
        check,
        &[("package.json", &manifest("node --test", "")), ("a.test.js", test)],
    );
    pod.commit(&[("package.json", &manifest("true", "no"))]);
    pod.gate().ended(Failed, "a.test.js > says is still failing");
    pod.commit(&[("package.json", &manifest("false", "hi"))]);
    pod.gate().passed();
}

#[test]
fn a_huge_report_is_folded_and_keeps_its_failure() {
    let run = r#"(echo '<a><testcase name="bad"><failure/></testcase>'; seq -f '<testcase name="%g"/>' 9000; echo '</a>') > $LAUNCHPAD_GATE_OUT"#;
    let ran = Pod::checked_by(json!({ "run": run }), &[]).gate();
    ran.ended(Failed, "1 of 9001 failed");
    let names: Vec<_> =
        ran.read().checks.remove(0).tests.into_iter().map(|test| test.name).collect();
    assert_eq!(names, ["(9000 passed, not listed)", "bad"]);
}
