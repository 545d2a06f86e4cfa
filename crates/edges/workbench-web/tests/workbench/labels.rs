//! Finished work is never stranded, and what the answers say is what happened.

use std::fs;

use hotpod_testkit::eventually;
use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, child, story, ticket};
use serde_json::json;

use crate::{AUTO, WAITING, await_file, cli, conforms_at, each, has, prompt, refused};

#[test]
fn open_pull_requests_merge_once_approvals_are_automatic() {
    let bench = Workbench::start(BUILDS, "pass", "");
    for run in 1..=2 {
        bench.file(&ticket("Open", BUILT, "none"));
        bench.reaches(run, WAITING);
    }
    bench.configure("false", "false", AUTO);
    bench.reaches(3, "done");
    bench.reaches(4, "done");
    assert_eq!(bench.repo.git(&["ls-files"]), "README\nWB-1\nWB-2");
}

#[test]
fn a_blocked_merge_is_requeued_with_its_approval_and_counted_once() {
    let bench = Workbench::start(BUILDS, "pass", "");
    bench.repo.git(&["branch", "--move", "master"]);
    bench.configure(BUILDS, "pass", "[merge]\nbranch = 'master'");
    bench.file(&ticket("Blocked", BUILT, "none"));
    bench.reaches(1, WAITING);
    let approved = bench.get("/runs/1/merge")["head_sha"].take();
    fs::write(bench.repo.path().join("WB-1"), "mine").unwrap();
    bench.act("merge", json!({ "run": 1 }));
    bench.reaches(2, "failed");
    has(&bench.get("/board")["columns"][5]["tickets"], json!([{ "failed": true }]));
    assert!(cli(&bench, "board").contains("failed"));
    fs::remove_file(bench.repo.path().join("WB-1")).unwrap();
    bench.act("requeue", json!({ "ticket": "WB-1", "note": "I moved it" }));
    bench.reaches(3, "done");
    assert_eq!(bench.repo.git(&["rev-parse", "master^2"]), approved);
    has(&bench.get("/runs/3/turns"), json!({ "turns": [] }));
    assert!(cli(&bench, "run 3 --view ledger").contains("MERGED to master"));

    has(
        &bench.get("/report"),
        json!({
            "shipped": { "merged": 1, "failed": 1, "abandoned": 0 },
            "runs": [{ "result": "approved" }, { "result": "failed" }, { "result": "merged" }],
        }),
    );
    has(
        &bench.get("/history?since=0&state=merged"),
        json!({
            "counts": { "state": { "merged": 1, "failed": 1, "abandoned": 0, "active": 0 } },
            "continued": 1,
            "rows": [{ "so_far": { "tries": 2, "rounds": 1 } }],
        }),
    );
}

#[test]
fn merging_and_asking_wait_for_no_worker() {
    let script = format!("{BUILDS}; [ $WORKBENCH_TICKET = WB-1 ] || await never");
    let bench = Workbench::start(&script, "if told 'Why?'; then echo Because.; else pass; fi", "");
    bench.file(&ticket("Quick", BUILT, "none"));
    bench.reaches(1, WAITING);
    bench.file(&ticket("Slow", BUILT, "none"));
    bench.reaches(2, "working");
    bench.act("ask", json!({ "run": 1, "question": "Why?" }));
    bench.reaches(3, WAITING);
    bench.act("hold", json!({ "note": "A moment" }));
    bench.act("merge", json!({ "run": 3 }));
    has(&bench.get("/pulls")["pulls"], json!([{ "ticket": "WB-1", "stage": "queued" }]));
    bench.act("release-hold", json!({ "note": "Go" }));
    has(&bench.reaches(4, "done")["run"], json!({ "outcome": "merged" }));
    has(&bench.get("/status")["runs"], json!([{ "id": 2, "phase": "working" }]));
}

#[test]
fn a_hint_and_a_send_back_outlast_a_kill_during_their_turn() {
    let script = format!("{BUILDS}; [ $WORKBENCH_RUN != 2 ] || {{ touch begun; await never; }}");
    let mut bench = Workbench::start(&script, "pass", "");
    bench.file(&ticket("Notes", BUILT, "none"));
    bench.reaches(1, WAITING);
    bench.act("hold", json!({ "note": "A moment" }));
    bench.act("send-back", json!({ "run": 1, "note": "Add a line" }));
    bench.act("steer", json!({ "ticket": "WB-1", "note": "Mind the gap", "hint": true }));
    bench.act("release-hold", json!({ "note": "Go" }));
    await_file(&bench, "WB-1", "begun");
    bench.restart();
    bench.reaches(3, WAITING);
    let told = prompt(&bench, 3, 0);
    assert!(told.contains("Add a line") && told.contains("Mind the gap"), "{told}");
    has(&bench.get("/tickets/WB-1")["steers"], json!([{ "read_by": 3 }]));
    has(&bench.get("/pulls/1")["send_backs"], json!([{ "note": "Add a line", "read_by": 3 }]));
}

#[test]
fn needs_say_what_is_needed() {
    let bench = Workbench::start(BUILDS, "pass", "");
    bench.file(&ticket("Conflict", BUILT, "none"));
    bench.reaches(1, WAITING);
    has(&bench.get("/attention")["items"], json!([{ "kind": "pr_open", "obstacle": null }]));
    bench.repo.commit(&[("WB-1", "main's own")]);
    has(&bench.get("/attention")["items"], json!([{ "obstacle": "…conflicts with main" }]));
    bench.act("abort", json!({ "run": 1, "note": "Not now" }));
    bench.file(&story("Plan", &["true"]));
    bench.file(&child("Part", BUILT, "none", "WB-2", "completes W1"));
    has(
        &bench.get("/attention")["items"],
        json!([{ "aborted": true, "park_kind": null }, { "kind": "story_planned", "ticket": "WB-2" }]),
    );
    assert!(cli(&bench, "attention").contains("plan to approve"));
}

#[test]
fn a_pull_request_shows_its_words_commits_and_tests_and_carries_comments_back() {
    let script = r#"if told 'test_it.py:5'; then echo done > fixed; else
        sed -i 's/test_old(self): pass/test_old(self): return/' test_it.py
        echo '    def test_new(self): pass' >> test_it.py; git commit -qam 'Add a test'; fi"#;
    let finding = r#"block '{"verdict": "pass", "criteria": [{"id": "C1", "status": "met"}], "findings": [{"severity": "nit", "message": "Vague"}]}'"#;
    let mut bench = Workbench::unstarted();
    let writer = json!(["sh", "-c", r"printf 'Test more\n\nIt adds **one** test.'"]);
    bench.configure(script, finding, &format!("writer = {writer}"));
    let tests = "import unittest\nclass T(unittest.TestCase):\n    def test_kept(self): pass\n    def test_old(self): pass\n";
    bench.repo.commit(&[("test_it.py", tests)]);
    bench.restart();
    bench.file(&ticket("More", "python3 -m unittest", "none"));
    has(&bench.reaches(1, WAITING)["rounds"], json!([{ "findings": [{ "path": "" }] }]));
    has(
        &bench.get("/pulls/1"),
        json!({
            "title": "Test more", "description": "It adds **one** test.", "commits": [{ "subject": "Add a test" }],
            "tests": { "commands": [{ "passed": true, "rows": [
                { "name": "…test_new", "on_main": null, "with_change": "passed", "effect": "new" },
                { "name": "…test_kept", "on_main": "passed", "effect": "same" },
                { "effect": "same" },
            ] }] },
        }),
    );
    assert_eq!(bench.api.get("/pulls/2").status, 404);

    let comment = |line: u32, removed: bool, text: &str| json!({ "run": 1, "path": "test_it.py", "line": line, "removed": removed, "text": text });
    refused(&bench, "comment", comment(5, true, "Gone"), "has no line 5");
    bench.act("comment", comment(5, false, "Assert something"));
    bench.act("comment", comment(4, true, "Why this?"));
    let slip = bench.act("comment", comment(1, false, "A slip"))["recorded"].take();
    bench.act("comment-withdraw", json!({ "run": 1, "id": slip }));
    conforms_at(
        &bench,
        &[
            ("/pulls", "/pulls"),
            ("/pulls/{number}", "/pulls/1"),
            ("/runs/{run}/lines", "/runs/1/lines"),
        ],
    );
    bench.act("send-back", json!({ "run": 1, "note": "See my comments" }));
    bench.reaches(2, WAITING);
    let told = prompt(&bench, 2, 0);
    for words in
        ["def test_new(self): pass\n  Assert something", "def test_old(self): pass\n  Why this?"]
    {
        assert!(told.contains(words) && !told.contains("A slip"), "{told}");
    }
    assert!(cli(&bench, "pull 1").contains("Assert something"));

    let results = bench.path("home/projects/demo/test-results");
    (0..300).for_each(|n| fs::write(results.join(format!("{n}.json")), "").unwrap());
    cli(&bench, "run-sweep");
    assert_eq!(fs::read_dir(results).unwrap().count(), 200);
}

#[test]
fn an_agents_steps_show_while_it_works() {
    let step = json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": "1", "name": "Bash", "input": { "command": "make" } }] } });
    let end = json!({ "type": "result", "result": "Done", "total_cost_usd": 0.25 });
    let bench = Workbench::start(
        &format!("echo '{step}'; {BUILDS}; await go; echo '{end}'"),
        "await never",
        "",
    );
    bench.file(&ticket("Watch", BUILT, "none"));
    eventually("the step", || {
        Some(bench.get("/status")).filter(|seen| seen["runs"][0]["doing"] == "Bash: make")
    });
    assert_eq!(each(&bench.get("/runs/1/turns")["live"][0]["entries"], "summary"), "make");
    bench.open_gate("go");
    bench.reaches(1, "reviewing");
    has(&bench.get("/status")["runs"], json!([{ "cost_usd": 0.25 }]));
}
