//! Filing, checking, editing, moving, cancelling and searching.

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::{Value, json};

use crate::{AUTO, each, edit, has};

fn held() -> Workbench {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.act("hold", json!({ "note": "wait" }));
    bench
}

#[test]
fn tickets_are_filed_edited_moved_and_cancelled_at_their_revisions() {
    let bench = held();
    let valid = ticket("First", BUILT, "none");
    let post = |revision: &str, path: &str, body: Value| {
        bench.api.with_header("if-match", revision).post(&format!("/tickets{path}"), body)
    };
    post("", "", json!({ "body": "# Thin" })).refused(422, "`## Summary` is missing");
    post("", "", json!({ "body": valid, "column": "canceled" })).refused(400, "column");
    post("", "", json!({ "body": valid, "priority": 5 })).refused(400, "priority");
    post("", "", json!({ "body": ticket("Orphan", BUILT, "WB-9"), "column": "backlog" }))
        .refused(422, "WB-9 is not a ticket");
    has(
        &post(
            "",
            "",
            json!({ "body": valid, "priority": 2, "labels": ["Über"], "author": "other" }),
        )
        .json,
        json!({ "ticket": "WB-1", "revision": 1 }),
    );
    assert_eq!(post("", "", json!({ "body": "# Thin 100%", "column": "backlog" })).status, 201);
    bench.file(&ticket("Third", BUILT, "WB-1"));
    bench.file(&ticket("Fourth", BUILT, "WB-3"));
    has(
        &bench.get("/board"),
        json!({ "editable": true, "stories": [], "columns": [
        { "state": "backlog", "tickets": [{ "ticket": "WB-2" }] },
        { "state": "needs_spec", "tickets": [] },
        { "state": "blocked_on_deps", "tickets": [{ "waits_on": ["WB-1"], "ticket_url": null }, {}] },
        { "state": "ready", "tickets": [{ "priority": 2, "labels": ["Über"], "revision": 1, "time_box_ms": 600_000, "column": "ready" }] },
        { "state": "blocked_on_operator" },
        { "state": "in_flight" },
    ] }),
    );

    edit(&bench, "WB-1", &ticket("First", BUILT, "WB-4")).refused(422, "cycle");
    edit(&bench, "WB-1", "# Thin").refused(422, "missing");
    has(
        &post("", "/check", json!({ "body": "# Thin", "ticket": "WB-2" })).document(),
        json!({ "blocks": false, "problems": ["…Summary", "…criteria", "…Verify", "…Estimate"] }),
    );
    let checked = post(
        "",
        "/check",
        json!({ "body": ticket("Self", "/bin/true", "WB-2"), "ticket": "WB-2" }),
    )
    .document();
    has(
        &checked,
        json!({ "blocks": true, "problems": ["…itself"], "advisories": ["…absolute path"] }),
    );
    post("", "/check", json!({ "body": " " })).refused(400, "body");
    assert_eq!(bench.api.get("/tickets/check").response.header("allow"), Some("POST"));

    edit(&bench, "WB-1", &valid.replace("- [ ] It", "- [ ] New\n- [ ] It")).document();
    edit(&bench, "WB-1", &valid.replace("- [ ] It", "- [ ] Newer\n- [ ] It")).document();
    has(
        &bench.get("/tickets/WB-1"),
        json!({
            "criteria": [{ "id": "C3", "text": "Newer" }, { "id": "C1" }], "priority": 2, "claimed": null,
            "current": { "revision": 3, "author": "console" }, "revisions": [{ "revision": 3 }, {}, { "body": valid }],
        }),
    );
    has(
        &post("2", "/WB-1/move", json!({ "column": "backlog" })).refused(409, "read it again").json,
        json!({ "current": 3 }),
    );
    post("-1", "/WB-1/move", json!([])).refused(428, "If-Match");
    post("3", "/WB-1/move", json!([])).refused(400, "JSON object");
    post("3", "/WB-1/move", json!({ "column": "ready" })).refused(422, "already in ready");
    post("1", "/WB-2/move", json!({ "column": "ready" })).refused(422, "missing");
    post("3", "/WB-1/cancel", json!({ "note": " " })).refused(400, "note");
    has(
        &post("3", "/WB-1/cancel", json!({ "note": "wrong scope" })).document(),
        json!({ "revision": 4, "run": null }),
    );
    post("4", "/WB-1/move", json!({ "column": "ready" })).refused(422, "closed");
    has(
        &bench.get("/tickets/WB-1"),
        json!({ "status": "abandoned", "column": "canceled", "notes": [{ "kind": "cancel" }] }),
    );
    has(
        &bench.get("/attention")["items"],
        json!([{ "ticket": "WB-3", "dependency_state": "abandoned", "reason": "wrong scope", "behind": 1 }]),
    );

    has(&bench.get("/tickets?q=+%C3%BCBER+"), json!({ "q": "üBER", "tickets": ["WB-1"] }));
    has(&bench.get("/tickets?q=%25")["tickets"], json!(["WB-2"]));
    has(&bench.get("/tickets?q=wb-3")["tickets"], json!(["WB-3", "WB-4"]));
    bench.api.get("/tickets?q=+").refused(400, "q is required");
    let missing = bench.api.get("/tickets/WB-9");
    assert_eq!((missing.status, missing.json), (404, json!({})));
}

#[test]
fn claims_follow_priority_then_number_and_skip_the_backlog() {
    let bench = held();
    for (priority, column, depends_on) in [
        (0, "ready", "none"),
        (4, "ready", "none"),
        (1, "backlog", "none"),
        (1, "ready", "WB-1"),
        (2, "ready", "none"),
    ] {
        bench.api.post("/tickets", json!({ "body": ticket("Order", BUILT, depends_on), "priority": priority, "column": column }));
    }
    bench.act("release-hold", json!({ "note": "go" }));
    bench.reaches(4, "done");
    assert_eq!(each(&bench.get("/runs")["rows"], "ticket"), "WB-5 WB-2 WB-1 WB-4");
    bench
        .api
        .with_header("if-match", "1")
        .post("/tickets/WB-3/move", json!({ "column": "ready" }))
        .document();
    has(&bench.reaches(5, "done")["run"], json!({ "ticket": "WB-3" }));
}
