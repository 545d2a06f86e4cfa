//! Scouts: waves, budgets, reports, filing, messages, stops and crashes.

use hotpod_testkit::eventually;
use hotpod_testkit::workbench::{BUILT, SCOUTS, Workbench, ticket};
use serde_json::{Value, json};

use crate::{AUTO, cli, each, has, refused};

/// Prints a result. Unlike `block`, it takes any JSON.
fn says(result: Value) -> String {
    format!("block '{}'", result.to_string().replace('\'', "\\u0027"))
}

fn launch(bench: &Workbench, ask: &str, mut more: Value) -> Value {
    more["ask"] = ask.into();
    more["kind"] = more.get("kind").cloned().unwrap_or("bug".into());
    bench.act("scout", more)
}

#[track_caller]
pub fn once(bench: &Workbench, id: u32, holds: impl Fn(&Value) -> bool) -> Value {
    eventually("a scout to get there", || Some(bench.get(&format!("/scouts/{id}"))).filter(&holds))
}

#[track_caller]
pub fn ends(bench: &Workbench, id: u32, phase: &str) -> Value {
    let seen = once(bench, id, |seen| {
        ["done", "failed", "stopped"].contains(&seen["scout"]["phase"].as_str().unwrap())
    });
    assert_eq!(seen["scout"]["phase"], phase, "{seen:#}");
    seen
}

#[test]
fn a_scout_reports_files_answers_and_makes_another_pass() {
    let bench = Workbench::start(SCOUTS, "pass", "");
    has(
        &launch(&bench, "Why  two lines? It had one.", json!({ "author": "reader" })),
        json!({ "action": "scout", "scout": 1 }),
    );
    let done = ends(&bench, 1, "done");
    let main = bench.repo.git(&["rev-parse", "HEAD"]).trim().to_owned();
    has(
        &done,
        json!({
            "scout": {
                "id": 1, "title": "The README's lines", "ask": "Why  two lines? It had one.", "kind": "bug", "reason": "pass 1 reported",
                "lead": "implementer", "helper": "implementer", "swarm": 4, "tasks_done": 2, "tasks_total": 2, "findings": 1,
                "actions": 1, "filed": 0, "to_file": 1, "heartbeat_age_ms": null, "subject": null, "base_sha": main, "host": "local",
                "budget": { "minutes": 30, "helper_turns": 12, "waves": 2 }, "totals": { "lead_turns": 2, "helper_turns": 2, "tokens": null, "cost_usd": null },
            },
            "tasks": [
                { "id": 1, "pass": 1, "wave": 1, "title": "Read it", "question": "What does it say?", "paths": ["README"], "mode": "read", "route": "implementer",
                  "phase": "done", "tokens": null, "cost_usd": null, "excerpt": "Task 1 saw: one", "reason": null },
                { "title": "Count the lines", "mode": "run", "paths": [] },
            ],
            "actions": [{ "position": 1, "pass": 1, "title": "Add a line", "why": "Two are too few.", "kind": "fix", "layer": null, "covers": null, "revises": null, "ticket": null, "filed_ms": null }],
            "thread": [],
        }),
    );
    let scout = &done["scout"];
    let task = &done["tasks"][0];
    for (timed, span) in [(scout, "elapsed_ms"), (task, "duration_ms")] {
        assert_eq!(
            timed[span],
            timed["ended_ms"].as_i64().unwrap() - timed["started_ms"].as_i64().unwrap()
        );
    }
    let mut report = done["reports"][0]["report"].clone();
    report["actions"].take();
    assert_eq!(
        report,
        json!({
            "headline": "It has two lines.", "summary": "Both helpers read it.", "bullets": ["One", "Two", "No third"], "actions": null, "cut": [], "prior": null,
            "reproduction": { "level": "command", "hypotheses": [{ "hypothesis": "It is short", "separates": "wc", "verdict": "supported" }] },
            "findings": [{ "title": "Two lines", "status": "confirmed", "evidence": [
                { "file": "README", "line": 2, "verified": true, "why": null },
                { "file": "README", "line": 3, "verified": false, "why": "the file has no line 3 in the base commit" },
                { "file": "../outside", "line": null, "verified": false, "why": "the base commit has no such file" },
                { "command": "wc -l README", "output": "2" }, { "url": "https://example.test/7" }, { "text": "It looks short" },
            ] }],
        })
    );
    assert_eq!(
        each(&done["events"], "kind"),
        "scout_queued scout_planning scout_swarming scout_task scout_task scout_synthesizing scout_done"
    );
    has(&done["events"][0], json!({ "id": 1, "summary": "bug scout queued by reader" }));
    assert_eq!(std::fs::read_to_string(bench.repo.path().join("README")).unwrap(), "one\ntwo\n");

    has(
        &bench.act("scout-file", json!({ "scout": 1, "item": 1, "note": "worth it" })),
        json!({ "ticket": "WB-1" }),
    );
    has(
        &bench.get("/tickets/WB-1"),
        json!({ "title": "Add a line", "column": "backlog", "runs": [], "notes": [{ "note": "worth it" }] }),
    );
    refused(&bench, "scout-file", json!({ "scout": 1, "item": 1 }), "already filed, as WB-1");
    refused(&bench, "scout-file", json!({ "scout": 1, "item": 2 }), "no item 2");
    refused(&bench, "scout-stop", json!({ "scout": 1 }), "has ended");
    refused(
        &bench,
        "scout-message",
        json!({ "scout": 1, "mode": "ask", "text": "?", "answers": 1 }),
        "`answers`",
    );
    cli(&bench, "scout ask 1 Sure?");
    let answered = ends(&bench, 1, "done");
    has(
        &answered["thread"],
        json!([
            { "id": 1, "author": "maintainer", "mode": "ask", "text": "Sure?", "blocks": [], "answers": null, "consumed_by": 10 },
            { "id": 2, "author": "scout", "mode": "answer", "text": "See the finding.", "blocks": [{ "type": "finding", "pass": 1, "index": 1 }], "answers": 1, "consumed_by": null, "consumed_ms": null },
        ]),
    );
    assert_eq!(
        (&answered["thread"][0]["consumed_ms"], &answered["scout"]["ended_ms"]),
        (&answered["events"][9]["at"], &scout["ended_ms"])
    );
    cli(&bench, "scout steer 1 Again --answers 2");
    has(
        &ends(&bench, 1, "done"),
        json!({ "scout": { "findings": 2, "tasks_total": 4, "filed": 1, "to_file": 1 }, "reports": [{ "pass": 1 }, { "pass": 2 }], "actions": [{ "ticket": "WB-1" }, { "position": 2, "pass": 2 }] }),
    );

    cli(&bench, "scout start recon README --subject ticket:wb-1 --swarm 1 --minutes 5");
    let second = ends(&bench, 2, "done");
    has(
        &second["scout"],
        json!({ "subject": { "kind": "ticket", "ref": "WB-1" }, "swarm": 1, "budget": { "minutes": 5 } }),
    );
    assert!(second["tasks"][0]["ended_ms"].as_i64() <= second["tasks"][1]["started_ms"].as_i64());
    has(
        &second["reports"][0]["report"]["prior"],
        json!([{ "scout": 1, "finding": 1, "verdict": "holds", "why": "Unchanged" }, { "finding": 2, "verdict": "unchecked" }]),
    );
    crate::conforms_at(
        &bench,
        &[
            ("/scouts/{scout}", "/scouts/1"),
            ("/scouts/{scout}", "/scouts/2"),
            ("/scouts", "/scouts"),
        ],
    );
    has(
        &bench.get("/scouts?limit=1"),
        json!({ "scouts": [{ "id": 2 }], "limit": 1, "truncated": true }),
    );
    has(
        &bench.get("/scouts?limit=999"),
        json!({ "scouts": [{ "id": 2 }, { "id": 1 }], "limit": 200, "truncated": false }),
    );
    assert!(
        cli(&bench, "scout show 1").contains("A1 fix: Add a line [WB-1]")
            && cli(&bench, "scouts").contains("recon")
    );
}

#[test]
fn bad_requests_name_their_fault_and_routes_need_no_store() {
    let settings =
        "[scout]\nlead = 'opus'\nleads.opus = ['true', '--model', 'big']\nhelpers.down = ['false']";
    let bench = Workbench::start("true", "true", settings);
    has(&bench.get("/scouts"), json!({ "scouts": [], "limit": 20, "truncated": false }));
    for (path, status, why) in [
        ("?limit=0", 400, "limit"),
        ("?limit=x", 400, "limit"),
        ("/0", 400, "positive"),
        ("/-1", 400, "positive"),
        ("/7", 404, "no such scout"),
        ("/99999999999999999999", 404, "no such scout"),
    ] {
        bench.api.get(&format!("/scouts{path}")).refused(status, why);
    }
    for (name, value) in [
        ("kind", json!("spy")),
        ("ask", json!(" ")),
        ("lead", json!("none")),
        ("swarm", json!(0)),
        ("minutes", json!(481)),
        ("subject", json!("run:x")),
        ("subject", json!(4)),
    ] {
        let mut body = json!({ "ask": "Why?", "kind": "bug" });
        body[name] = value;
        bench.api.post("/actions/scout", body).refused(400, name);
    }
    bench
        .api
        .post("/actions/scout-message", json!({ "scout": 1, "mode": "answer", "text": "x" }))
        .refused(400, "mode");
    refused(
        &bench,
        "scout",
        json!({ "ask": "Why?", "kind": "bug", "subject": { "kind": "run", "ref": "9" } }),
        "run:9",
    );
    refused(&bench, "scout-stop", json!({ "scout": 1 }), "no scout 1");
    let routes = json!({
        "leads": [{ "name": "opus", "harness": "true", "model": "big", "default": true, "probe": null }],
        "helpers": [{ "name": "implementer", "harness": "sh", "model": null, "default": true, "probe": null }, { "name": "down", "harness": "false", "model": null, "default": false, "probe": null }],
        "defaults": { "lead": "opus", "helper": "implementer", "swarm": 4, "minutes": 30, "helper_turns": 12, "waves": 2 },
    });
    assert_eq!(bench.get("/scouts/routes"), routes);
    launch(&bench, "Say nothing. Ever.", json!({}));
    has(
        &ends(&bench, 1, "failed")["scout"],
        json!({ "title": "Say nothing", "reason": "…twice: the answer has no fenced json block", "totals": { "lead_turns": 2 } }),
    );
    refused(
        &bench,
        "scout-message",
        json!({ "scout": 1, "mode": "ask", "text": "x" }),
        "failed with no report",
    );

    bench.configure(SCOUTS, "true", settings);
    launch(&bench, "Why?", json!({ "lead": "implementer", "helper": "down" }));
    has(
        &ends(&bench, 2, "done")["tasks"][0],
        json!({ "phase": "failed", "route": "down", "reason": "…could not start: the scout-helper:down failed its check" }),
    );
    std::fs::remove_file(bench.path("home/projects/demo/store.db")).unwrap();
    has(
        &bench.get("/scouts/routes"),
        json!({ "leads": [{ "probe": { "ok": true, "why": null } }], "helpers": [{ "name": "implementer" }] }),
    );
    assert!(cli(&bench, "scout routes").contains("opus"));
    assert_eq!(["/scouts", "/scouts/1"].map(|path| bench.api.get(path).status), [503, 503]);
}

#[test]
fn spent_budgets_force_the_report() {
    let tasks = says(json!({ "tasks": [{ "question": "Quick?" }, { "question": "Broken?" }] }));
    let script = format!(
        "[ $WORKBENCH_ROLE = help ] && {{ told 'in time' && await never; told Broken && echo 'It broke' && exit 3; echo Fine; exit; }}
        if told 'report now'; then block '{{\"report\": {{\"summary\": \"Enough\"}}}}'; else {tasks}; fi"
    );
    let bench = Workbench::start(&script, "true", "[scout]\nhelper_turns = 3\nwaves = 5");
    launch(&bench, "Go on", json!({}));
    let done = ends(&bench, 1, "done");
    has(
        &done["tasks"],
        json!([{ "wave": 1 }, { "phase": "failed", "reason": "exit 3: It broke" }, { "wave": 2, "title": "Quick?" }]),
    );
    has(
        &done["reports"][0]["report"],
        json!({ "headline": null, "bullets": null, "reproduction": null, "findings": [] }),
    );
    bench.configure(&script, "true", "[scout]\nwaves = 1");
    launch(&bench, "Go on", json!({}));
    assert_eq!(each(&ends(&bench, 2, "done")["tasks"], "wave"), "1 1");
    bench.configure(&script, "true", "budget_scale = 0.13");
    launch(&bench, "Not in time", json!({ "minutes": 1, "swarm": 1 }));
    has(
        &ends(&bench, 3, "done"),
        json!({ "tasks": [{ "phase": "stopped" }, { "phase": "stopped", "started_ms": null }], "reports": [{ "report": { "cut": ["Quick?", "Broken?"] } }] }),
    );
}

#[test]
fn scouts_queue_stop_and_fail_in_a_crash() {
    let mut bench = Workbench::start(
        &format!("[ $WORKBENCH_ROLE = help ] && await help$WORKBENCH_TASK\n{SCOUTS}"),
        "true",
        "",
    );
    let is_swarming = |seen: &Value| each(&seen["tasks"], "phase") == "running running";
    (0..5).for_each(|_| drop(launch(&bench, "Why?", json!({}))));
    let running = once(&bench, 1, is_swarming)["scout"].take();
    has(
        &running,
        json!({ "phase": "swarming", "reason": null, "ended_ms": null, "totals": null, "tasks_done": 0 }),
    );
    assert!(running["heartbeat_age_ms"].is_i64() && running["elapsed_ms"].is_i64());
    once(&bench, 2, is_swarming);
    has(
        &bench.get("/scouts/3")["scout"],
        json!({ "phase": "queued", "started_ms": null, "elapsed_ms": null, "heartbeat_age_ms": null, "base_sha": null, "host": null }),
    );
    cli(&bench, "scout stop 1 enough");
    has(
        &bench.get("/scouts/1"),
        json!({ "scout": { "phase": "stopped", "reason": "…enough" }, "tasks": [{ "phase": "stopped" }, { "phase": "stopped" }] }),
    );
    once(&bench, 3, is_swarming);
    bench.restart();
    has(
        &bench.get("/scouts/2"),
        json!({ "scout": { "phase": "failed", "reason": "…workbench stopped" }, "tasks": [{ "phase": "stopped" }, {}] }),
    );
    once(&bench, 4, is_swarming);
    once(&bench, 5, is_swarming);
    cli(&bench, "scout stop 4 --task 2");
    refused(&bench, "scout-stop", json!({ "scout": 4, "task": 2 }), "no queued or running task 2");
    bench.open_gate("help1");
    assert_eq!(each(&ends(&bench, 4, "done")["tasks"], "phase"), "done stopped");
    assert!(bench.terminate());
    bench.restart();
    assert_eq!(each(&bench.get("/scouts")["scouts"], "phase"), "failed done failed failed stopped");
}

#[test]
fn a_defect_is_revised_and_a_guardrail_covers_its_rows() {
    let revise = says(
        json!({ "report": { "summary": "s", "actions": [{ "title": "Reword", "kind": "revise", "body": ticket("Possible", BUILT, "none") }] } }),
    );
    let script = format!(
        r#"case $WORKBENCH_ROLE in
        implement) told Impossible && block '{{"contradiction": {{"criteria": ["C1"], "reason": "It cannot"}}}}' && exit
            echo x > $WORKBENCH_TICKET; block '{{"follow_ups": [{{"kind": "guardrail", "text": "Lint it"}}]}}';;
        *) told Reword? && {revise} && exit
            row=$(printf %s "$prompt" | sed -n 's/^- \(G[0-9]*\): Lint it/\1/p')
            block '{{"report": {{"summary": "s", "actions": [{{"title": "Lint", "kind": "guardrail", "layer": "static", "covers": ["'$row'"]}}]}}}}';;
        esac"#
    );
    let bench = Workbench::start(&script, "pass", AUTO);
    bench.file(&ticket("Impossible", BUILT, "none"));
    bench.reaches(1, "failed");
    for (id, subject, revises) in
        [(1, "defect:1", true), (2, "ticket:WB-1", true), (3, "run:1", false)]
    {
        launch(&bench, "Reword?", json!({ "subject": subject }));
        let wanted = if revises {
            json!({ "scout": { "to_file": 0 }, "actions": [{ "kind": "revise", "revises": { "ticket": "WB-1", "revision": 1 } }] })
        } else {
            json!({ "scout": { "to_file": 1, "totals": { "lead_turns": 2 } }, "actions": [{ "kind": "investigate", "revises": null }] })
        };
        has(&ends(&bench, id, "done"), wanted);
    }
    assert!(cli(&bench, "scout show 1").contains("A1 revise WB-1 r1: Reword"));
    refused(&bench, "scout-file", json!({ "scout": 1, "item": 1 }), "rewrites a ticket");
    cli(&bench, "scout revise 1 1");
    assert!(
        !bench
            .launchpad(&["workbench", "scout", "revise", "2", "1"])
            .output()
            .unwrap()
            .status
            .success()
    );
    bench.reaches(2, "done");

    launch(&bench, "What recurs?", json!({ "kind": "guardrails" }));
    has(
        &ends(&bench, 4, "done")["actions"],
        json!([{ "kind": "guardrail", "layer": "static", "covers": ["…G"] }]),
    );
    assert!(cli(&bench, "scout show 4").contains("A1 guardrail static: Lint (covers 1)"));
    cli(&bench, "scout file 4 1");
    has(&bench.get("/report")["gaps"], json!({ "open": 0, "layers": { "static": 1 } }));
    launch(&bench, "What recurs?", json!({ "kind": "guardrails" }));
    has(
        &ends(&bench, 5, "done")["actions"],
        json!([{ "kind": "investigate", "layer": null, "covers": null }]),
    );
}

#[test]
fn usage_is_counted_and_a_crash_under_an_answer_keeps_the_report() {
    let mut bench = Workbench::unstarted();
    let said = json!({ "type": "result", "result": "Seen", "total_cost_usd": 0.25, "usage": { "input_tokens": 40, "output_tokens": 2 } });
    crate::install(&mut bench, "claude", &format!("cat > /dev/null; echo '{said}'"));
    let script = format!("[ $WORKBENCH_ROLE = answer ] && await never\n{SCOUTS}");
    bench.configure(&script, "true", "[scout]\nhelper = 'paid'\nhelpers.paid = ['claude']");
    let nowhere = bench.path("nowhere").display().to_string();
    bench.variables.push(("CLAUDE_CONFIG_DIR".into(), nowhere));
    bench.variables.push(("ANTHROPIC_API_KEY".into(), "a-made-up-key".into()));
    bench.restart();
    launch(&bench, "Why?", json!({}));
    let paid = json!({ "excerpt": "Seen", "tokens": 42, "cost_usd": 0.25 });
    has(
        &ends(&bench, 1, "done"),
        json!({ "tasks": [paid, paid], "scout": { "totals": { "tokens": 84, "cost_usd": 0.5 } } }),
    );
    bench.act("scout-message", json!({ "scout": 1, "mode": "ask", "text": "Sure?" }));
    has(
        &once(&bench, 1, |seen| seen["thread"][0]["consumed_by"].is_i64())["scout"],
        json!({ "phase": "answering" }),
    );
    bench.restart();
    has(
        &bench.get("/scouts/1"),
        json!({ "scout": { "phase": "done", "findings": 1 }, "thread": [{}, { "text": "…Ask again", "answers": 1 }] }),
    );
}

#[test]
fn a_report_can_be_asked_about_and_steered_however_a_later_pass_ends() {
    let script = format!("[ $WORKBENCH_ROLE = plan ] && told Linger && await plan\n{SCOUTS}");
    let mut bench = Workbench::start(&script, "true", "");
    let message = |mode: &str, text: &str| json!({ "scout": 1, "mode": mode, "text": text });
    launch(&bench, "Why?", json!({}));
    ends(&bench, 1, "done");
    for (place, ending) in [(0, "stopped"), (3, "failed")] {
        bench.act("scout-message", message("steer", "Linger"));
        once(&bench, 1, |seen| seen["thread"][place]["consumed_by"].is_i64());
        refused(&bench, "scout-message", message("ask", "Yet?"), "not done");
        match ending {
            "stopped" => _ = bench.act("scout-stop", json!({ "scout": 1 })),
            _ => bench.restart(),
        }
        ends(&bench, 1, ending);
        bench.act("scout-message", message("ask", "Sure?"));
        has(&ends(&bench, 1, ending)["thread"][place + 2], json!({ "text": "See the finding." }));
    }
    bench.open_gate("plan");
    bench.act("scout-message", message("steer", "Again"));
    assert_eq!(each(&ends(&bench, 1, "done")["reports"], "pass"), "1 4");
}
