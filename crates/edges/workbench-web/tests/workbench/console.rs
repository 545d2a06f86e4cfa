//! The console in headless Chromium, and what only it needs of the daemon. The person's scripts are in the test kit.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_testkit::{Api, Person, Repo, npm, output_of};
use serde_json::json;

use crate::{await_file, has};

const HOSTILE: &str =
    "<img src=x onerror=window.hacked=1><script>window.hacked=1</script>[a](javascript:hacked=1)";

/// A person, who is then given a link that signs in.
fn person(bench: &Workbench, script: &str) -> Person {
    let mut person = Person::start(&npm::browser().join(script), &[&bench.root.url, HOSTILE]);
    give_link(bench, &mut person);
    person
}

fn give_link(bench: &Workbench, person: &mut Person) {
    person.asks_for("link");
    let link = output_of(&mut bench.launchpad(&["workbench", "open", "--no-browser"]));
    person.tell(str::from_utf8(&link).unwrap());
}

/// Puts `with` after the first `after` in `host.toml`.
fn amend_host(bench: &Workbench, after: &str, with: &str) {
    let path = bench.path("home/host.toml");
    let new = bench.path("host.new");
    let text = fs::read_to_string(&path).unwrap().replacen(after, &format!("{after}{with}\n"), 1);
    fs::write(&new, text).unwrap();
    fs::rename(new, path).unwrap();
}

#[test]
fn a_ticket_goes_from_filing_to_merge_by_clicking() {
    let stream = [
        json!({ "type": "assistant", "message": { "content": [{ "type": "text", "text": HOSTILE }, { "type": "tool_use", "name": "Bash", "input": { "command": HOSTILE } }] } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "content": HOSTILE }] } }),
        json!({ "type": "result", "result": format!("```json\n{}\n```", json!({ "question": HOSTILE })), "total_cost_usd": 0.25 }),
    ];
    let [said, output, result] = stream;
    let implementer = format!(
        r#"[ "$WORKBENCH_TICKET" = WB-2 ] && await fail && exit
        [ $WORKBENCH_ROLE = draft ] && block '{{"criteria": ["It waves"], "commands": ["true"]}}' && exit
        [ "$WORKBENCH_TICKET" = WB-3 ] && touch wave && exit
        {BUILDS}; echo '{HOSTILE}' > '<img src=x>'; await work
        ! told 'Say goodbye' || echo goodbye >> WB-1
        told 'In English' || printf '%s\n' '{said}' '{output}' '{result}'"#
    );
    let objection = json!({
        "verdict": "changes_requested", "criteria": [{ "id": "C1", "status": "not_met", "note": HOSTILE }],
        "findings": [{ "path": HOSTILE, "line": 1, "severity": "p1", "message": format!("Finding {HOSTILE}") }],
    });
    let remark = json!({
        "verdict": "pass", "criteria": [{ "id": "C1", "status": "met" }, { "id": "C2", "status": "met" }],
        "findings": [{ "path": "WB-1", "line": 2, "severity": "nit", "message": "Too curt" }],
    });
    let reviewer = format!(
        r#"if told "maintainer's question"; then echo 'Because {HOSTILE}'
        elif [ "$(wc -l < WB-1)" = 2 ]; then block '{objection}'; else block '{remark}'; fi"#
    );
    let settings = "[serve]\nconfig_edit = true\n[merge]\ndraft = true";
    let bench = Workbench::start(&implementer, &reviewer, settings);
    let mut person = person(&bench, "console-tickets.js");

    person.asks_for("edit");
    fs::write(bench.path("edit.md"), ticket("Greet others", BUILT, "none")).unwrap();
    output_of(bench.launchpad(&["workbench", "edit", "WB-1"]).arg(bench.path("edit.md")));
    person.tell("");
    for gate in ["work", "fail"] {
        person.asks_for(gate);
        bench.open_gate(gate);
        person.tell("");
    }
    person.asks_for("folder");
    let second = Repo::empty();
    person.tell(second.path().to_str().unwrap());
    person.asks_for("peer");
    let peer = Workbench::start(BUILDS, "pass", "");
    let address = peer.root.url.trim_start_matches("http://");
    amend_host(&peer, "[serve]\n", &format!("origins = ['{}']", bench.root.url));
    amend_host(&bench, "", &format!("[console]\ndaemons = ['{address}']"));
    person.tell(address);
    give_link(&peer, &mut person);
    person.finish();

    assert!(bench.repo.git(&["show", "main:WB-1"]).ends_with("goodbye"));
    has(&bench.get("/shipped"), json!({ "rows": [{ "ticket": "WB-1" }] }));
    has(
        &bench.get("/status"),
        json!({ "workers": 3, "toil": { "24h": { "by_actor": { "operator": 0 } } } }),
    );
    has(
        &bench.root.get("/prefs").document(),
        json!({ "day_log": { "preset": "manual", "items": { "intervention": false } } }),
    );
    has(&peer.get("/tickets/WB-1"), json!({ "title": "Far away" }));
}

#[test]
fn a_story_a_scout_and_a_bake_off_run_by_clicking() {
    let tasks = json!({ "tasks": [{ "title": HOSTILE, "question": "How long is it?", "paths": ["README"], "mode": "read" }] });
    let evidence = json!([{ "file": "README", "line": 1 }, { "command": HOSTILE, "output": HOSTILE }, { "url": "https://example.com/" }]);
    let report = json!({ "report": {
        "title": HOSTILE, "headline": "It counts to two.", "summary": HOSTILE, "bullets": ["One", "Two", HOSTILE],
        "findings": [{ "title": "It has two lines", "status": "confirmed", "evidence": evidence }],
        "actions": [{ "title": "Add a third line", "why": HOSTILE, "kind": "fix", "body": ticket("Add a third line", BUILT, "none") }],
    } });
    let agent = format!(
        r#"case $WORKBENCH_ROLE in
        plan) block '{tasks}' ;; help) await help; echo '{HOSTILE}' ;; synthesize) block '{report}' ;;
        answer) echo 'Quite {HOSTILE}' ;; *) {BUILDS} ;; esac"#
    );
    let scores = json!({ "A": { "scores": [8, 7], "reason": HOSTILE }, "B": { "scores": [3, 4], "reason": "Thin" } });
    let judge = format!("if [ $WORKBENCH_ROLE = judge ]; then block '{scores}'; else pass; fi");
    let bench = Workbench::start(&agent, &judge, crate::AUTO);
    let mut person = person(&bench, "console-stories.js");
    person.asks_for("help");
    bench.open_gate("help");
    person.tell("");
    person.finish();

    has(
        &bench.get("/stories/WB-1"),
        json!({ "state": "closed", "decisions": [{ "answer": "accept", "answered_by": "maintainer" }] }),
    );
    has(&bench.get("/scouts"), json!({ "scouts": [{ "kind": "recon", "filed": 1 }] }));
}

#[test]
fn every_file_is_served_to_anyone_under_a_policy_that_names_only_the_peers() {
    let bench = Workbench::start("true", "true", "");
    let anyone = Api::new(&bench.root.url);
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/console");
    for part in ["", "/pages", "/views"] {
        for file in fs::read_dir(format!("{folder}{part}")).unwrap().map(Result::unwrap) {
            let path = format!("{part}/{}", file.file_name().display());
            let kinds = [
                (".js", "text/javascript"),
                (".css", "text/css"),
                (".html", "text/html; charset=utf-8"),
            ];
            let kind = kinds.iter().find(|(ending, _)| path.ends_with(ending));
            let served = anyone.get(&path);
            assert_eq!(
                served.response.header("content-type"),
                Some(kind.map_or("application/json", |kind| kind.1)),
                "{path}"
            );
            assert_eq!(served.status, if kind.is_some() { 200 } else { 404 });
            assert_eq!(served.response.header("cache-control"), Some("no-store"));
        }
    }
    assert_eq!(anyone.get("/pages/%2e%2e%2fmain.js").status, 404);

    let policy = || anyone.get("/").response.header("content-security-policy").unwrap().to_owned();
    assert!(
        policy().contains("frame-ancestors 'none'") && policy().ends_with("connect-src 'self'")
    );
    amend_host(&bench, "", "[console]\ndaemons = ['desk.example:7710', 'https://far.example']");
    hotpod_testkit::eventually("the peers", || {
        policy().ends_with("'self' desk.example:7710 https://far.example").then_some(())
    });
    amend_host(&bench, "daemons = [", "'a; script-src *',");
    hotpod_testkit::eventually("the refusal", || {
        (bench.root.get("/peers").status != 200).then_some(())
    });
    assert!(!policy().contains('*'));
}

#[test]
fn a_diff_shows_uncommitted_work_without_secrets_and_is_cut_at_a_line() {
    let mut bench = Workbench::unstarted();
    bench.variables.push(("DEPLOY_TOKEN".into(), "hunter2-hunter2-hunter2".into()));
    let script =
        "echo \"key $DEPLOY_TOKEN\" > é; await more; seq 300000 > ü; touch done; await never";
    bench.configure(script, "pass", "pass_env = ['DEPLOY_TOKEN']");
    bench.restart();
    bench.file(&ticket("Grow", BUILT, "none"));
    bench.reaches(1, "working");
    let diff = hotpod_testkit::eventually("the edit", || {
        Some(bench.get("/runs/1/diff")).filter(|diff| diff["total_added"] == 1)
    });
    has(
        &diff,
        json!({ "files": [{ "path": "é" }], "patch": "…+++ b/é\n@@ -0,0 +1 @@\n+key ", "cut": false }),
    );
    assert!(!diff.to_string().contains("hunter2"));

    bench.open_gate("more");
    await_file(&bench, "WB-1", "done");
    let diff = bench.get("/runs/1/diff");
    has(&diff, json!({ "total_added": 300_001, "cut": true }));
    let patch = diff["patch"].as_str().unwrap();
    assert!((1 << 19..=1 << 20).contains(&patch.len()) && patch.ends_with('\n'));
}
