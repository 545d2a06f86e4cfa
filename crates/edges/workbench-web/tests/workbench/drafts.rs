//! Getting started: one command, a project, and a plain issue as a ticket.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_testkit::{Api, Repo, eventually};
use serde_json::{Value, json};

use crate::{AUTO, cli, has, refused};

const ISSUE: &str = "\u{feff}Crash on empty input\r\n\r\n## Steps\r\nRun it with nothing.\r\n";

fn drafted(bench: &Workbench, state: &str) -> Value {
    eventually(state, || {
        Some(bench.get("/tickets/WB-1")).filter(|seen| seen["drafting"]["state"] == state)
    })
}

#[test]
fn an_issue_becomes_a_draft_that_runs_only_once_it_is_confirmed() {
    let proposal =
        json!({ "criteria": ["It copes (tests/it.sh)"], "commands": [BUILT], "estimate_min": 5 });
    let bench = Workbench::start("echo 'No idea'", "pass", AUTO);
    fs::write(bench.path("issue.txt"), ISSUE).unwrap();
    assert!(
        cli(&bench, &format!("file {}", bench.path("issue.txt").display())).contains("as a draft")
    );
    has(&drafted(&bench, "failed"), json!({ "drafting": { "error": "…no fenced json block" } }));

    let script = format!(
        "if [ $WORKBENCH_ROLE = draft ]; then test -s README && block '{proposal}'; else {BUILDS}; fi"
    );
    bench.configure(&script, "pass", AUTO);
    bench.act("complete-draft", json!({ "ticket": "WB-1" }));
    has(
        &drafted(&bench, "proposed"),
        json!({
            "title": "Crash on empty input", "column": "backlog", "problems": [], "runs": [],
            "verification_commands": [BUILT], "body": "…### Steps\n\nRun it with nothing.",
        }),
    );
    has(&bench.get("/attention")["items"], json!([{ "kind": "draft", "proposed": true }]));
    refused(&bench, "complete-draft", json!({ "ticket": "WB-1" }), "lacks no section");
    cli(&bench, "move WB-1 ready");
    bench.reaches(1, "done");
    has(
        &bench.get("/tickets?q=empty+CRASH")["matches"],
        json!([{ "title": "Crash on empty input", "open": false }]),
    );
}

#[test]
fn fields_and_text_turn_into_each_other() {
    let bench = Workbench::start("true", "true", "");
    let form = |sent: Value| bench.api.post("/tickets/form", sent).document();
    let body = ticket("Both ways", BUILT, "none");
    let fields = form(json!({ "body": body }))["fields"].take();
    has(
        &fields,
        json!({ "title": "Both ways", "criteria": "It works (tests/it.sh)", "commands": BUILT }),
    );
    assert_eq!(form(json!({ "fields": fields }))["body"], body);
    let commented = ticket("Lossy", "# mind this remark\ntrue", "none");
    has(&form(json!({ "body": commented })), json!({ "fields": null }));
}

#[test]
fn markdown_gives_no_html_picture_or_script() {
    let bench = Workbench::start("true", "true", "");
    let text = "a <b onclick=x> [b](javascript:x) ![c](https://example.test/c.png) **d**";
    assert_eq!(
        bench.root.post("/markdown", json!({ "text": text })).document()["children"][0]["children"],
        json!([
            "a <b onclick=x> ", { "tag": "span", "children": ["b"] }, " ",
            { "tag": "a", "href": "https://example.test/c.png", "children": ["c"] }, " ", { "tag": "strong", "children": ["d"] },
        ])
    );
}

#[test]
fn one_command_adds_the_repository_and_serves_with_buttons_on() {
    let bench = Workbench::unstarted();
    fs::remove_file(bench.path("home/host.toml")).unwrap();
    let words = ["workbench", "start", "--at=0", "--no-browser", "--project=first", "--", "false"];
    let mut daemon = bench.launchpad(&words).stdout(Stdio::piped()).spawn().unwrap();
    let link = BufReader::new(daemon.stdout.take().unwrap()).lines().nth(1).unwrap().unwrap();
    let (url, code) = link.split_once("/#code=").unwrap();
    let token = Api::new(url).post("/login", json!({ "code": code })).json["token"].take();
    let console = Api::new(url).with_key(token.as_str().unwrap_or_default());
    let other = Repo::empty();
    let added = console.post("/projects", json!({ "path": other.path(), "name": "second" }));
    let missing = console.post("/projects", json!({ "path": "/nowhere" }));
    let status = console.get("/status");
    let again = bench.launchpad(&words).output().unwrap();
    daemon.kill().unwrap();
    daemon.wait().unwrap();

    assert_eq!([added.status, missing.status], [201, 400]);
    has(
        &status.json,
        json!({ "actions": true, "projects": [{ "name": "first" }, { "name": "second" }] }),
    );
    assert!(String::from_utf8_lossy(&again.stdout).starts_with(&format!("{url}/#code=")));
}

#[test]
fn without_actions_the_settings_are_only_read() {
    let mut bench = Workbench::unstarted();
    bench.configure("true", "true", "[serve]\nconfig_edit = true");
    bench.variables.push(("WORKBENCH_SERVE__ACTIONS".into(), "false".into()));
    bench.restart();
    let before = bench.get("/config");
    let at_revision = bench.api.with_header("if-match", before["revision"].as_str().unwrap());
    assert_eq!(at_revision.send("PUT", "/config", br#"{"text": ""}"#).status, 404);
    assert_eq!(bench.get("/config"), before);
}
