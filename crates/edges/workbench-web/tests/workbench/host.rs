//! The registry, the configuration, the preferences, and a restart.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_testkit::{Repo, eventually, output_of};
use serde_json::{Value, json};

use crate::{AUTO, each, has};

#[test]
fn one_projects_failure_is_only_that_projects() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    let other = Repo::empty();
    other.commit(&[]);
    other.git(&["branch", "--move", "trunk"]);
    let project = |words: &[&str]| {
        output_of(&mut bench.launchpad(&[&["workbench", "project"], words].concat()))
    };
    project(&["add", other.path().to_str().unwrap(), "--name=the other"]);
    let api = bench.project("the%20other");
    let dir = bench.path("home/projects/the other");
    has(
        &api.get("/status").document(),
        json!({ "admission": "enabled", "supervisor": { "state": "live" }, "schema_version": 2 }),
    );
    assert!(fs::read_to_string(dir.join("config.toml")).unwrap().contains("branch = \"trunk\""));

    fs::write(dir.join("config.toml"), "[loop]\nworker = 2").unwrap();
    has(&api.get("/board").refused(503, "loop.worker").json, json!({ "project": "the other" }));
    has(
        &bench.root.get("/status").document(),
        json!({
            "sweep": { "state": "fresh", "exit": 0 }, "actions": true,
            "projects": [{ "name": "demo", "error": null, "supervisor": { "pid": 0 }, "runs": [] }, { "name": null, "error": "…loop.worker", "admission": null }],
        }),
    );
    has(
        &bench.root.get("/attention").document()["items"],
        json!([{ "kind": "project_error", "project": "the other" }]),
    );
    fs::write(dir.join("config.toml"), "").unwrap();
    for name in ["store.db", "store.db-wal", "store.db-shm"] {
        drop(fs::remove_file(dir.join(name)));
    }
    api.get("/runs").refused(503, "no store");
    api.get("/peers").document();
    has(
        &bench.root.get("/attention").document()["items"],
        json!([{ "kind": "no_store", "detail": "…project add" }]),
    );
    fs::write(dir.join("store.db"), "not a database, whatever its name may say").unwrap();
    api.get("/runs").refused(503, "not a database");
    project(&["remove", "the other"]);
    api.get("/status").refused(404, "host.toml");

    project(&["disable", "demo"]);
    bench.file(&ticket("Later", BUILT, "none"));
    has(&bench.get("/status"), json!({ "admission": "disabled" }));
    project(&["add", "--name=demo"]);
    bench.reaches(1, "done");
    assert_eq!(each(&bench.get("/holds")["rows"], "action"), "release_hold disable");
    let second = bench.launchpad(&["autopilot", "--serve", "0", "--", "false"]).output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("already serving"));
}

#[test]
fn the_configuration_is_redacted_checked_and_backed_up() {
    let bench = Workbench::start(
        "true",
        "true",
        "wrapper = ['env', 'API_KEY=made-up-0123456789']\n# Mine\n[serve]\nconfig_edit = true",
    );
    let put = |revision: &Value, body: Value| {
        bench.api.with_header("if-match", revision.as_str().unwrap()).send(
            "PUT",
            "/config",
            body.to_string().as_bytes(),
        )
    };
    let first = bench.get("/config");
    has(
        &first,
        json!({ "text": "…API_KEY=[credential]", "values": { "loop": { "workers": 1 }, "agents": { "wrapper": ["env", "API_KEY=[credential]"] } } }),
    );
    put(&json!(""), json!({})).refused(428, "If-Match");
    put(&first["revision"], json!({ "patch": { "loop.workers": 0 } })).refused(400, "loop.workers");
    put(&first["revision"], json!({ "text": first["text"] })).refused(400, "redaction");
    let second = put(&first["revision"], json!({ "patch": { "loop.workers": 2, "console.colour": "teal", "agents.reviewer": null } })).document();
    has(&second, json!({ "text": "…# Mine", "values": { "agents": { "reviewer": null } } }));
    has(&bench.get("/status"), json!({ "workers": 2, "colour": "teal", "config_edit": true }));
    has(
        &put(&first["revision"], json!({ "text": "" })).refused(409, "changed").json,
        json!({ "current": second["revision"] }),
    );
    let kept = ["config.toml", "config.toml.bak"]
        .map(|name| fs::read_to_string(bench.path("home/projects/demo").join(name)).unwrap());
    assert!(kept[0].contains("made-up-0123456789") && !kept[1].contains("teal"));
}

#[test]
fn preferences_keep_their_shape_and_a_restart_keeps_the_address() {
    let bench = Workbench::start("true", "true", "");
    let put = |body: Value| bench.root.send("PUT", "/prefs", body.to_string().as_bytes());
    assert_eq!(bench.root.get("/prefs").document(), json!({ "day_log": null, "updated_ms": null }));
    let log = json!({ "preset": "manual", "items": { "review-round_2": false }, "projects": {} });
    put(json!({ "day_log": log })).document();
    put(json!({ "theme": 1 })).refused(400, "theme");
    put(json!({ "day_log": { "preset": "manual", "items": { "a": 1 }, "projects": {} } }))
        .refused(400, "day_log.items.a");
    put(json!({ "day_log": { "preset": "manual", "items": { "a b": true }, "projects": {} } }))
        .refused(400, "day_log.items");
    put(json!({ "day_log": " ".repeat(16 << 10) })).refused(400, "16 KiB");
    assert_eq!(put(json!({})).document()["day_log"], log);

    let started = bench.root.get("/status").document()["daemon"]["started_ms"].as_i64();
    has(&bench.root.post("/actions/restart-daemon", json!({})).document(), json!({ "ok": true }));
    eventually("the new daemon", || {
        bench
            .root
            .try_send("GET", "/status", b"")
            .ok()
            .filter(|reply| reply.json["daemon"]["started_ms"].as_i64() > started)
    });
    assert_eq!(bench.root.get("/prefs").document()["day_log"], log);
    fs::write(bench.path("home/console-prefs.json"), "{").unwrap();
    has(
        &bench.root.get("/prefs").document(),
        json!({ "day_log": null, "error": "…console-prefs.json" }),
    );
    assert_eq!(put(json!({ "day_log": null })).document().get("error"), None);
}
