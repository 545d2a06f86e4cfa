//! Stories, from their plan to each of their endings.

use hotpod_testkit::eventually;
use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, child, story, ticket};
use serde_json::{Value, json};

use crate::{AUTO, cli, each, edit, has, refused};

#[track_caller]
fn reaches(bench: &Workbench, state: &str) -> Value {
    eventually(state, || Some(bench.get("/stories/WB-1")).filter(|story| story["state"] == state))
}

fn decide(bench: &Workbench, decision: u32, answer: &str) {
    bench.act("story-decide", json!({ "ticket": "WB-1", "decision": decision, "answer": answer }));
}

fn approve(bench: &Workbench) -> Value {
    bench.act("story-approve", json!({ "ticket": "WB-1" }))
}

#[test]
fn children_wait_for_approval_and_turn_the_witnesses_green() {
    let mut bench = Workbench::start(BUILDS, "pass", AUTO);
    let slow = format!("test -s WB-3 || exit 127; {}", bench.awaiting("witness"));
    bench.file(&story("Two files", &["test -s WB-2", &slow]));
    bench.file(&child("One", BUILT, "none", "WB-1", "completes W1"));
    refused(&bench, "story-approve", json!({ "ticket": "WB-1" }), "completes W2");
    refused(&bench, "story-approve", json!({ "ticket": "WB-2" }), "not a story");
    bench.file(&child("Two", BUILT, "WB-2", "wb-1", "Completes w2"));
    bench.file(&ticket("After the story", BUILT, "WB-1"));
    has(
        &bench.get("/board")["stories"],
        json!([{ "ticket": "WB-1", "title": "Two files", "children": ["WB-2", "WB-3"], "merged": 0, "total": 2 }]),
    );
    let unrun = json!({ "verdict": null, "main_sha": null, "at": null });
    has(
        &bench.get("/stories/WB-1"),
        json!({ "ticket": "WB-1", "title": "Two files", "state": "planned", "generation": 1, "decisions": [], "witnesses": [unrun, unrun], "children": [
        { "ticket": "WB-2", "title": "One", "status": "ready", "column": "ready", "time_box_ms": 600_000, "run": null, "merged_ms": null, "role": "completes", "witness_keys": ["W1"], "depends_on": [] },
        { "status": "blocked_on_deps", "witness_keys": ["W2"], "depends_on": ["WB-2"] },
    ] }),
    );
    for missing in ["WB-2", "WB-9"] {
        let reply = bench.api.get(&format!("/stories/{missing}"));
        assert_eq!((reply.status, reply.json), (404, json!({})));
    }
    has(&bench.get("/tickets/WB-2"), json!({ "story": "WB-1", "runs": [] }));

    assert!(cli(&bench, "story approve WB-1").contains("baseline: W1 red, W2 absent"));
    refused(&bench, "story-approve", json!({ "ticket": "WB-1" }), "not planned");
    bench.reaches(1, "done");
    let merged = eventually("the second run", || {
        bench.api.get("/runs/2").json["run"]["merge_sha"].as_str().map(String::from)
    });
    // A pass that a crash cuts short is run again.
    bench.restart();
    let running = eventually("a pass", || {
        Some(bench.get("/status")["witnesses"].take()).filter(Value::is_object)
    });
    has(&running, json!({ "story": "WB-1", "keys": ["W1", "W2"] }));
    assert!(running["started_ms"].is_i64() && running["elapsed_ms"].as_i64() >= Some(0));
    has(&bench.get("/board")["stories"], json!([{ "merged": 2, "total": 2 }]));
    bench.open_gate("witness");
    let closed = reaches(&bench, "closed");
    let green = json!({ "verdict": "green", "main_sha": merged });
    has(&closed["witnesses"], json!([green, green]));
    assert_eq!(closed["children"][1]["merged_ms"], bench.get("/runs/2")["run"]["ended_ms"]);
    has(
        &bench.get("/tickets/WB-1"),
        json!({ "status": "merged", "runs": [], "notes": [{ "kind": "verdict" }] }),
    );
    has(&bench.reaches(3, "done")["run"], json!({ "ticket": "WB-4" }));
    assert_eq!(
        (bench.get("/board")["stories"].take(), bench.get("/status")["witnesses"].take()),
        (json!([]), json!(null))
    );
    assert!(cli(&bench, "story show WB-1").contains("state: closed"));
}

#[test]
fn a_lost_green_and_an_unmet_witness_park_the_story() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.file(&story("Fragile", &["! test -e WB-2"]));
    bench.file(&child("Breaks it", BUILT, "none", "WB-1", "completes W1"));
    has(
        &approve(&bench),
        json!({ "action": "story-approve", "ticket": "WB-1", "detail": "…W1 green" }),
    );
    has(
        &reaches(&bench, "parked")["decisions"],
        json!([{
            "id": 1, "kind": "regressed", "ticket": "WB-2", "question": "…W1", "options": ["replan", "accept", "abandon"],
            "default_option": "replan", "answer": null, "answered_by": null, "answered_ms": null,
        }]),
    );
    has(
        &bench.get("/attention")["items"],
        json!([{
            "kind": "blocked", "ticket": "WB-1", "title": "Fragile", "question": "…W1", "run": null, "asked_ms": null,
            "pr_url": null, "park_kind": null, "pr": null, "decision": { "id": 1 },
        }]),
    );
    refused(
        &bench,
        "story-decide",
        json!({ "ticket": "WB-1", "decision": 2, "answer": "accept" }),
        "no open decision",
    );
    bench
        .api
        .post(
            "/actions/story-decide",
            json!({ "ticket": "WB-1", "decision": 1, "answer": "maybe" }),
        )
        .refused(400, "answer");
    crate::conforms_at(
        &bench,
        &[("/stories/{key}", "/stories/WB-1"), ("/attention", "/attention"), ("/board", "/board")],
    );
    decide(&bench, 1, "accept");
    has(
        &bench.get("/stories/WB-1")["decisions"],
        json!([{ "answer": "accept", "answered_by": "maintainer" }, { "kind": "unmet", "ticket": null, "answer": null }]),
    );
    cli(&bench, "story decide WB-1 2");
    has(&bench.get("/stories/WB-1"), json!({ "state": "planned", "generation": 2 }));
    approve(&bench);
    bench.file(&child("Late", BUILT, "none", "WB-1", "scaffolding"));
    assert_eq!(
        each(&bench.get("/stories/WB-1")["decisions"], "kind"),
        "regressed unmet unmet plan_drift"
    );
    decide(&bench, 4, "abandon");
    has(&bench.get("/tickets/WB-1"), json!({ "status": "abandoned" }));
    has(
        &bench.get("/attention")["items"],
        json!([{ "kind": "stuck_wait", "ticket": "WB-3", "dependency": "WB-1", "dependency_state": "abandoned", "reason": "…Abandoned", "behind": 0 }]),
    );
    has(&bench.get("/tickets/WB-3"), json!({ "status": "ready", "runs": [] }));
}

#[test]
fn a_changed_plan_stops_claims_until_it_is_accepted() {
    let bench = Workbench::start(BUILDS, "pass", &format!("{AUTO}[loop]\nverify_timeout_sec = 2"));
    bench.act("hold", json!({ "note": "not yet" }));
    bench.file(&story("Slow", &["test -e WB-2 || sleep 60"]));
    bench.file(&child("One", BUILT, "none", "WB-1", "completes W1"));
    for (body, problem) in [
        (child("Orphan", BUILT, "none", "WB-2", "scaffolding"), "WB-2 is not a story"),
        (child("Circle", BUILT, "WB-1", "WB-1", "scaffolding"), "cycle"),
        (child("Astray", BUILT, "none", "WB-1", "advances W7"), "no witness W7"),
        (child("Vague", BUILT, "none", "WB-1", "helps"), "must read"),
    ] {
        bench.api.post("/tickets", json!({ "body": body })).refused(422, problem);
    }
    refused(&bench, "steer", json!({ "ticket": "WB-1", "note": "x" }), "its children");
    edit(&bench, "WB-1", &ticket("Plain", BUILT, "none")).refused(422, "is a story");
    std::thread::scope(|scope| {
        scope.spawn(|| has(&approve(&bench), json!({ "detail": "…W1 error" })));
        // The status never shows a baseline.
        eventually("the baseline", || {
            assert!(bench.get("/status")["witnesses"].is_null());
            bench.get("/stories/WB-1")["witnesses"][0]["at"].as_i64()
        });
    });
    bench.configure(BUILDS, "pass", AUTO);
    edit(&bench, "WB-2", &child("Reworded", BUILT, "none", "WB-1", "completes W1")).document();
    has(&bench.get("/stories/WB-1"), json!({ "state": "approved" }));
    edit(&bench, "WB-2", &child("Lesser", BUILT, "none", "WB-1", "advances W1")).document();
    bench.act("release-hold", json!({ "note": "go" }));
    refused(
        &bench,
        "story-decide",
        json!({ "ticket": "WB-1", "decision": 1, "answer": "accept" }),
        "completes W1",
    );
    edit(&bench, "WB-2", &child("One", BUILT, "none", "WB-1", "completes W1")).document();
    edit(&bench, "WB-1", &story("Never", &["false"])).document();
    has(
        &bench.get("/stories/WB-1"),
        json!({ "state": "parked", "witnesses": [{ "verdict": null }], "children": [{ "run": null }], "decisions": [{ "kind": "plan_drift", "ticket": "WB-2" }] }),
    );
    decide(&bench, 1, "accept");
    bench.reaches(1, "done");
    reaches(&bench, "parked");
    decide(&bench, 2, "accept");
    has(
        &bench.get("/stories/WB-1"),
        json!({ "state": "closed", "witnesses": [{ "verdict": "red" }] }),
    );
    bench
        .api
        .post("/tickets", json!({ "body": child("Late", BUILT, "none", "WB-1", "scaffolding") }))
        .refused(422, "has ended");
}

fn draft(bench: &Workbench, body: &str) {
    let filed = bench.api.post("/tickets", json!({ "body": body, "column": "backlog" }));
    assert_eq!(filed.status, 201, "{}", filed.json);
}

fn move_to(bench: &Workbench, key: &str, column: &str) -> hotpod_testkit::Reply {
    let revision = bench.get(&format!("/tickets/{key}"))["revision"].to_string();
    let at_revision = bench.api.with_header("if-match", &revision);
    at_revision.post(&format!("/tickets/{key}/move"), json!({ "column": column }))
}

#[test]
fn nothing_in_the_backlog_is_run_or_joins_a_plan() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.act("hold", json!({ "note": "not yet" }));
    draft(&bench, &story("Drafted", &["false"]));
    draft(&bench, &child("One", BUILT, "none", "WB-1", "completes W1"));
    refused(&bench, "story-approve", json!({ "ticket": "WB-1" }), "WB-1 is in the backlog");
    has(
        &bench.get("/stories/WB-1"),
        json!({ "column": "backlog", "children": [], "witnesses": [{ "command": "false", "verdict": null }] }),
    );
    move_to(&bench, "WB-1", "ready").document();
    refused(&bench, "story-approve", json!({ "ticket": "WB-1" }), "completes W1");
    move_to(&bench, "WB-2", "ready").document();
    approve(&bench);
    draft(&bench, &child("Idea", BUILT, "none", "WB-1", "scaffolding"));
    // A child that has joined stays, wherever it is moved.
    move_to(&bench, "WB-2", "backlog").document();
    has(
        &bench.get("/stories/WB-1"),
        json!({ "state": "approved", "children": [{ "ticket": "WB-2" }], "decisions": [] }),
    );
    move_to(&bench, "WB-3", "ready").document();
    has(
        &bench.get("/stories/WB-1"),
        json!({ "state": "parked", "children": [{}, {}], "decisions": [{ "kind": "plan_drift", "ticket": "WB-3" }] }),
    );
}

#[test]
fn a_cycle_through_a_story_is_refused_whichever_link_comes_last() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.act("hold", json!({ "note": "not yet" }));
    let part = |after: &str| child("Part", BUILT, after, "WB-1", "completes W1");
    let plain = |after: &str| ticket("Plain", BUILT, after);
    let whole = |after: &str| story("Whole", &["false"]).replace("none", after);
    bench.file(&whole("none"));
    bench.file(&plain("WB-1"));
    let closing = "Depends on: WB-2 makes a cycle, as WB-1 waits on its children";
    bench.api.post("/tickets", json!({ "body": part("WB-2") })).refused(422, closing);
    bench.file(&part("none"));
    edit(&bench, "WB-3", &part("WB-2")).refused(422, closing);
    // One that leaves the story may wait on it.
    edit(&bench, "WB-3", &plain("WB-2")).document();
    edit(&bench, "WB-2", &plain("none")).document();
    edit(&bench, "WB-3", &part("WB-2")).document();
    edit(&bench, "WB-2", &plain("WB-1")).refused(422, "WB-1 makes a cycle, as it waits on WB-2");

    // A child also waits on what its story depends on.
    edit(&bench, "WB-1", &whole("WB-3")).refused(422, "WB-3 starts only once WB-1 is approved");
    edit(&bench, "WB-3", &part("none")).document();
    edit(&bench, "WB-1", &whole("WB-2")).document();
    edit(&bench, "WB-2", &plain("WB-3")).refused(422, "WB-3 makes a cycle");
    edit(&bench, "WB-2", &part("none")).refused(422, "Parent: WB-1 makes a cycle");

    // A draft is outside the plan, so its cycle is caught as it joins.
    bench.file(&plain("none"));
    draft(&bench, &part("WB-4"));
    edit(&bench, "WB-4", &plain("WB-1")).document();
    move_to(&bench, "WB-5", "ready").refused(422, "WB-4 makes a cycle");
}
