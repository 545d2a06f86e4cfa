//! What a person does to a live run: pausing, steering and aborting it.

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, await_file, each, has, ledger, phases, prompt, refused};

#[test]
fn a_pause_lets_the_step_finish() {
    let bench = Workbench::start(&format!("{BUILDS}; await go"), "pass", AUTO);
    bench.file(&ticket("Pause", BUILT, "none"));
    await_file(&bench, "WB-1", "WB-1");
    bench.act("pause", json!({ "run": 1, "note": "lunch" }));
    let status = bench.get("/status");
    has(
        &status["runs"],
        json!([{ "phase": "working", "stop_requested": "lunch", "stop_action": "pause", "verify_started_ms": null, "run_count": 1 }]),
    );
    assert!(status["runs"][0]["work_started_ms"].is_i64());
    has(&bench.get("/attention"), json!({ "level": "working" }));
    has(&bench.get("/runs/1/files")["files"], json!([{ "path": "WB-1", "status": "A" }]));
    bench.open_gate("go");
    has(&bench.reaches(1, "paused")["run"], json!({ "outcome": "paused" }));
    has(&bench.get("/attention")["items"], json!([{ "kind": "paused", "note": "lunch" }]));
    refused(&bench, "pause", json!({ "run": 1, "note": "again" }), "not live");

    bench.act("hold", json!({ "note": "wait" }));
    bench.act("resume", json!({ "ticket": "WB-1", "note": "back" }));
    has(
        &bench.get("/status"),
        json!({ "admission": "held", "hold_note": "wait", "runs": [], "queued": [{ "ticket": "WB-1", "reason": "lunch" }] }),
    );
    bench.act("release-hold", json!({ "note": "go" }));
    assert_eq!(
        phases(&bench.reaches(2, "done")),
        "claimed verifying reviewing merge_gate merging done"
    );
    has(
        &bench.get("/history?since=0"),
        json!({ "rows": [{ "id": 2 }, { "resumed_as": 2 }], "counts": { "state": { "active": 0, "merged": 1 } } }),
    );
    has(
        &bench.get("/holds?limit=1"),
        json!({ "rows": [{ "action": "release_hold", "actor": "operator" }], "truncated": true }),
    );
    has(
        &bench.get("/report")["hands_on"],
        json!({ "interventions": 4, "by_action": { "pause": 1, "resume": 1 } }),
    );
}

#[test]
fn steers_reach_the_implementer() {
    let bench = Workbench::start(
        &format!("{BUILDS}; told Hurry || told Late || sleep 600"),
        "await go; pass",
        AUTO,
    );
    bench.act("hold", json!({ "note": "wait" }));
    bench.file(&ticket("Steer", BUILT, "none"));
    for note in ["Standing", "Retracted"] {
        bench.act("steer", json!({ "ticket": "WB-1", "note": note, "author": "someone" }));
    }
    let retracted = bench.get("/tickets/WB-1")["steers"][0]["id"].take();
    bench.act("steer-withdraw", json!({ "ticket": "WB-1", "id": retracted }));
    refused(&bench, "steer", json!({ "ticket": "WB-1", "note": " " }), "needs a note");
    bench.act("release-hold", json!({ "note": "go" }));
    await_file(&bench, "WB-1", "WB-1");
    bench.act("steer", json!({ "ticket": "WB-1", "note": "Hurry", "hint": true, "now": true }));
    bench.reaches(1, "reviewing");
    bench.act("steer", json!({ "ticket": "WB-1", "note": "Late", "hint": true }));
    bench.open_gate("go");
    has(
        &bench.reaches(1, "done")["steer_notes"],
        json!([{ "interrupt": true, "run": 1, "consumed_by": 1 }, { "note": "Late", "consumed_by": 1 }]),
    );
    assert_eq!(
        each(&bench.get("/runs/1/turns")["turns"], "role"),
        "implement implement review implement review"
    );
    let heard = |turn| {
        ["Standing", "Retracted", "Hurry", "Late"]
            .map(|note| prompt(&bench, 1, turn).contains(note))
    };
    assert_eq!(
        [0, 1, 3].map(heard),
        [[true, false, false, false], [true, false, true, false], [true, false, false, true]]
    );
    has(
        &bench.get("/report")["steers"],
        json!([{ "author": "someone", "run": null, "consumed_by": 1 }, { "consumed_by": null }, {}, {}]),
    );
    refused(&bench, "steer", json!({ "ticket": "WB-1", "note": "More" }), "closed");
}

#[test]
fn an_abort_stops_the_agent_and_keeps_its_work() {
    let bench = Workbench::start(&format!("{BUILDS}; told again || sleep 600"), "pass", AUTO);
    for title in ["Resumed", "Closed", "Cancelled"] {
        bench.file(&ticket(title, BUILT, "none"));
    }
    await_file(&bench, "WB-1", "WB-1");
    bench.act("abort", json!({ "run": 1, "note": "wrong way" }));
    has(
        &bench.reaches(1, "killed")["run"],
        json!({ "outcome": "abandoned", "outcome_reason": "aborted: wrong way" }),
    );
    assert_eq!(bench.repo.git(&["show", "task/wb-1-resumed:WB-1"]), "run 1");
    await_file(&bench, "WB-2", "WB-2");
    bench.act("abort", json!({ "run": 2, "note": "not wanted", "close": true }));
    await_file(&bench, "WB-3", "WB-3");
    let cancelled = bench
        .api
        .with_header("if-match", "1")
        .post("/tickets/WB-3/cancel", json!({ "note": "wrong scope" }));
    has(&cancelled.document(), json!({ "revision": 2, "run": 3 }));
    bench.reaches(3, "killed");
    has(
        &bench.get("/attention")["items"],
        json!([{ "kind": "blocked", "ticket": "WB-1", "question": "aborted: wrong way" }]),
    );
    assert_eq!(
        ["WB-2", "WB-3"].map(|key| bench.get(&format!("/tickets/{key}"))["status"].take()),
        ["abandoned"; 2]
    );
    assert_eq!(ledger(&bench, 1), "intervention");
    bench.act("resume", json!({ "ticket": "WB-1", "note": "try again" }));
    bench.reaches(4, "done");
    has(&bench.get("/report")["shipped"], json!({ "merged": 1, "abandoned": 3, "failed": 0 }));
}
