//! Every report format.

use hotpod_pods::{Check, Exit};
use hotpod_wire::transcript::CheckStatus;

fn read(report: &str) -> String {
    let tests = hotpod_pods::report::tests(report.as_bytes());
    let tests: Vec<_> = tests.iter().map(|test| format!("{}={}", test.name, test.status)).collect();
    tests.join(" ")
}

const JUNIT: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<testsuites><testsuite name="s">
  <testcase classname="c" name="a &amp; b" time="0.1"/>
  <testcase name="d"><failure message="no"><![CDATA[<testcase name="x"/>]]></failure></testcase>
  <testcase name="c"><skipped/></testcase>
  <testsuite><testcase name="e"><error/><skipped/></testcase></testsuite>
  <testcase name="f"><system-out>error</system-out></testcase>
</testsuite></testsuites>"#;

#[test]
fn our_own_format_sorts_by_utf16_code_unit() {
    let report = r#"{"tests": [{"name": "～", "status": "pass"}, {"name": "😀", "status": "fail"},
        {"name": 7, "status": "passed"}, {"name": "a", "status": "PASS"}, {"name": "B"}]}"#;
    assert_eq!(read(report), "7=passed B=skipped a=skipped 😀=failed ～=passed");
}

#[test]
fn vitest_names_by_full_name_then_title() {
    let report = r#"{"testResults": [{"assertionResults": [{"fullName": "s b", "title": "b", "status": "passed"},
        {"title": "a", "status": "pending"}]}, {}, {"assertionResults": [{"title": "c", "status": "failed"}]}]}"#;
    assert_eq!(read(report), "a=skipped c=failed s b=passed");
}

#[test]
fn junit_cases_fail_on_a_failure_or_an_error() {
    assert_eq!(
        read(&format!("\u{feff}{JUNIT}")),
        "a & b=passed c=skipped d=failed e=failed f=passed"
    );
}

#[test]
fn junit_counts_no_test_that_did_not_run_and_no_report_with_an_error() {
    let cases = r#"<testcase name="a" status="disabled"/><testcase name="b" status="notrun"/>
        <testcase name="c" status="run" result="suppressed"/><testcase name="d" status="run"/>"#;
    assert_eq!(
        read(&format!("<testsuite>{cases}</testsuite>")),
        "a=skipped b=skipped c=skipped d=passed"
    );
    for suite in [r#"<testsuite name="s"><error/>"#, r#"<testsuite name="s" errors="1">"#] {
        assert_eq!(
            read(&format!(
                r#"<testsuites errors="1">{suite}<testcase name="a"/></testsuite></testsuites>"#
            )),
            "a=passed s (error outside its tests)=failed"
        );
    }
}

#[test]
fn junit_tests_of_one_name_are_told_apart_by_their_class_or_file() {
    let report = br#"<testsuite><testcase classname="t.User" name="get"/><testcase file="g.py" name="get"/></testsuite>"#;
    let check = |keys: &str| Check::read(1, format!(r#"{{"run": "x"{keys}}}"#).as_bytes());
    for listed in [r#"["t.User.get", "g.py.get"]"#, r#"["t.User::get", "g.py::get"]"#] {
        let result = check(&format!(r#", "tests": {listed}"#)).result(Exit::Code(0), report);
        assert_eq!(result.status, CheckStatus::Passed, "{listed}");
    }
    assert!(check(r#", "tests": ["get", "get"]"#).notes[0].contains("twice"));
    let unlisted = check("").result(Exit::Code(0), report);
    assert!(unlisted.tests.iter().all(|test| test.name == "get"), "transcripts keep their names");
}

#[test]
fn an_unreadable_or_cut_off_report_has_no_tests() {
    for report in ["", "ok", "[]", r#"{"tests": 3}"#, r#"{"tests": [{"#, &"[".repeat(100_000)] {
        assert_eq!(read(report), "");
    }
    for length in 0..JUNIT.len() {
        assert_eq!(read(&JUNIT[..length]), "", "{length}");
    }
}
