//! The workbench as its users meet it: the real daemon, git, SQLite and sandbox, with scripted agents.
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "in a test, a panic is the report"
)]

mod access;
mod agents;
mod bakeoff;
mod board;
mod commands;
mod console;
mod crashes;
mod drafts;
mod endings;
mod host;
mod labels;
mod lists;
mod mcp;
mod pulls;
mod remotes;
mod repositories;
mod scouts;
mod steering;
mod stories;
mod worktrees;

use hotpod_testkit::workbench::Workbench;
use serde_json::{Value, json};

const WAITING: &str = "awaiting_merge_approval";
const AUTO: &str = "[merge]\napprove = \"auto\"\n";

/// Asserts that `seen` has all that `wanted` has. Arrays must be as long.
#[track_caller]
fn has(seen: &Value, wanted: Value) {
    fn holds(seen: &Value, wanted: &Value) -> bool {
        match (seen, wanted) {
            (Value::Object(seen), Value::Object(wanted)) => wanted
                .iter()
                .all(|(name, wanted)| seen.get(name).is_some_and(|seen| holds(seen, wanted))),
            (Value::Array(seen), Value::Array(wanted)) => {
                seen.len() == wanted.len()
                    && seen.iter().zip(wanted).all(|(seen, wanted)| holds(seen, wanted))
            }
            (Value::String(seen), Value::String(wanted)) if wanted.starts_with('…') => {
                seen.contains(wanted.trim_start_matches('…'))
            }
            _ => seen == wanted,
        }
    }
    assert!(holds(seen, &wanted), "wanted {wanted:#}\nin {seen:#}");
}

/// One field of each item, with spaces between.
fn each(list: &Value, field: &str) -> String {
    let words = list
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[field].as_str().map_or(item[field].to_string(), String::from));
    words.collect::<Vec<_>>().join(" ")
}

fn phases(run: &Value) -> String {
    let changes =
        run["events"].as_array().unwrap().iter().filter(|event| event["kind"] == "phase_change");
    each(&changes.cloned().collect(), "summary")
}

fn ledger(bench: &Workbench, run: u32) -> String {
    each(&bench.get(&format!("/runs/{run}/ledger"))["entries"], "kind")
}

/// The prompt of a run's turn, counted from 0.
fn prompt(bench: &Workbench, run: u32, turn: usize) -> String {
    let id = bench.get(&format!("/runs/{run}/turns"))["turns"][turn]["id"].take();
    bench.get(&format!("/runs/{run}/turns/{id}/transcript"))["entries"][0]["text"]
        .as_str()
        .unwrap()
        .into()
}

#[track_caller]
fn refused(bench: &Workbench, action: &str, body: Value, why: &str) {
    let before = bench.get("/ledger?since=0&kind=intervention");
    has(
        &bench.api.post(&format!("/actions/{action}"), body).document(),
        json!({ "ok": false, "recorded": null, "detail": format!("…{why}") }),
    );
    assert_eq!(bench.get("/ledger?since=0&kind=intervention"), before);
}

/// Waits until an agent or a command has made this file in a ticket's worktree.
fn await_file(bench: &Workbench, key: &str, name: &str) {
    let path = bench.path(&format!("home/projects/demo/worktrees/{key}/{name}"));
    hotpod_testkit::eventually(name, || path.exists().then_some(()));
}

/// Replaces a ticket's body, whatever its revision.
fn edit(bench: &Workbench, key: &str, body: &str) -> hotpod_testkit::Reply {
    let path = format!("/tickets/{key}");
    let at_revision = bench.api.with_header("if-match", &bench.get(&path)["revision"].to_string());
    at_revision.send("PUT", &path, json!({ "body": body }).to_string().as_bytes())
}

/// Puts a script on the daemon's `PATH`, from its next start.
fn install(bench: &mut Workbench, name: &str, script: &str) {
    use std::os::unix::fs::PermissionsExt;
    let path = bench.path(&format!("bin/{name}"));
    std::fs::create_dir_all(bench.path("bin")).unwrap();
    std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    bench.variables.push((
        "PATH".into(),
        format!("{}:{}", bench.path("bin").display(), std::env::var("PATH").unwrap()),
    ));
}

/// What `launchpad workbench WORDS` prints. It must succeed.
#[track_caller]
fn cli(bench: &Workbench, words: &str) -> String {
    let words: Vec<_> = ["workbench"].into_iter().chain(words.split(' ')).collect();
    String::from_utf8(hotpod_testkit::output_of(&mut bench.launchpad(&words))).unwrap()
}

/// Holds each route's answer to the OpenAPI document.
fn conforms(bench: &Workbench, answers: Vec<(String, Value)>) {
    let exchanges = answers.into_iter().map(|(route, answer)| json!({ "method": "GET", "route": route, "query": [], "sent": null, "status": 200, "answer": answer }));
    let document = bench.root.get("/openapi.json").document();
    let files = [("exchanges.json", exchanges.collect()), ("openapi.json", document)].map(
        |(name, json)| {
            std::fs::write(bench.path(name), json.to_string()).unwrap();
            bench.path(name)
        },
    );
    let peer = hotpod_testkit::npm::openapi_check().join("peer.js");
    hotpod_testkit::output_of(std::process::Command::new("node").arg(peer).args(files));
}

/// The same, for a project's routes, each with a path of its own.
fn conforms_at(bench: &Workbench, reads: &[(&str, &str)]) {
    conforms(
        bench,
        reads
            .iter()
            .map(|(route, path)| (format!("/projects/{{project}}{route}"), bench.get(path)))
            .collect(),
    );
}
