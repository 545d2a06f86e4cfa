//! Seats, probes and fallbacks; the clients' streams; and what a child can reach.

use std::fs;

use hotpod_testkit::eventually;
use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, await_file, each, has, install};

#[test]
fn a_failed_probe_selects_the_fallback_or_backs_off() {
    let mut bench = Workbench::unstarted();
    let config = bench.path("home/projects/demo/config.toml");
    let down = json!([
        "sh",
        "-c",
        format!("gates={}; test -e $gates/up || exit 7", bench.path("gates").display())
    ]);
    let seats = |more: &str| {
        format!(
            "[agents]\nimplementer = {down}\ntrimmer = ['false']\nreviewer = {}\n{more}\n{AUTO}",
            bench.seat("pass")
        )
    };
    let without = seats("");
    let with = seats(&format!("implementer_fallback = {}", bench.seat(BUILDS)));
    fs::write(&config, without).unwrap();
    bench.restart();
    bench.file(&ticket("Wait", BUILT, "none"));
    let outages = eventually("an outage", || {
        Some(bench.get("/ledger?since=0")["active_outages"].take())
            .filter(|list| list[0].is_object())
    });
    has(
        &outages,
        json!([{ "kind": "route_down", "project": "demo", "reason": "…exit 7", "run": null }]),
    );
    has(&bench.get("/ledger?since=0&kind=merge")["active_outages"], json!([]));
    has(&bench.get("/tickets/WB-1"), json!({ "status": "ready", "runs": [] }));
    for command in ["attention", "status"] {
        let warned = bench.launchpad(&["workbench", command]).output().unwrap().stderr;
        assert!(String::from_utf8_lossy(&warned).contains("demo cannot start its agents"));
    }

    fs::write(&config, with).unwrap();
    bench.reaches(1, "done");
    assert_eq!(each(&bench.get("/runs/1/turns")["turns"], "route"), "fallback primary");
    has(&bench.get("/ledger?since=0")["active_outages"], json!([]));
    has(
        &bench.get("/status"),
        json!({
            "active_routes": { "implementer": { "command": "sh", "fallback": "sh" }, "adjudicator": { "command": null }, "trimmer": { "command": null, "down": true } },
            "route_probes": { "implementer": { "primary": { "ok": false, "why": "exit 7" }, "fallback": { "ok": true, "why": null } }, "writer": { "primary": null } },
            "route_labels": { "adjudicator": "sh", "implementer_fallback": "sh", "reviewer_fallback": null, "implementer_profiles": {} },
        }),
    );
    bench.open_gate("up");
    bench.act("launch-loop", json!({}));
    bench.file(&ticket("Primary", BUILT, "none"));
    has(&bench.reaches(2, "failed")["run"], json!({ "failure_kind": "no_commits" }));
}

#[test]
fn a_seat_that_goes_down_in_a_turn_hands_it_to_the_fallback() {
    let mut bench = Workbench::unstarted();
    let flaky = format!(
        "gates={}; [ $WORKBENCH_ROLE = probe ] || {{ touch begun; {}; }}; test ! -e $gates/down",
        bench.path("gates").display(),
        bench.awaiting("down")
    );
    let trimmer = bench.seat("rm begun");
    let fallback = bench.seat(BUILDS);
    let more = format!(
        "trimmer = {trimmer}\nimplementer_fallback = {fallback}\nimplementer_profiles.flaky = {}\n{AUTO}",
        json!(["sh", "-c", flaky])
    );
    bench.configure("false", "pass", &more);
    bench.restart();
    bench.file(&(ticket("Hand over", BUILT, "none") + "Implementer: flaky\n"));
    await_file(&bench, "WB-1", "begun");
    bench.open_gate("down");
    bench.reaches(1, "done");
    has(
        &bench.get("/runs/1/turns")["turns"],
        json!([{ "route": "primary", "exit_status": 1 }, { "route": "fallback" }, { "role": "trim" }, { "role": "review" }]),
    );
    assert_eq!(bench.repo.git(&["ls-files"]), "README\nWB-1");
    has(
        &bench.get("/status")["active_routes"]["implementer_profiles.flaky"],
        json!({ "fallback": "sh" }),
    );
}

#[test]
fn the_clients_streams_become_turns_and_transcripts() {
    let mut bench = Workbench::unstarted();
    let echoed = |events: &[serde_json::Value]| {
        format!(
            "cat <<END\n{}\nEND",
            events
                .iter()
                .map(|event| event.to_string().replace('`', "\\`"))
                .collect::<Vec<_>>()
                .join("\n")
        )
    };
    let claude = echoed(&[
        json!({ "type": "system", "subtype": "init", "session_id": "session-1" }),
        json!({ "type": "assistant", "message": { "content": [{ "type": "tool_use", "id": "t1", "name": "Bash", "input": { "command": "env\nls" } }] } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "tool_use_id": "t1", "is_error": true, "content": "key a-made-up-key-0123456789" }] } }),
        json!({ "type": "result", "result": "Done.", "total_cost_usd": 0.5, "usage": { "input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7 } }),
    ]);
    let codex = echoed(&[
        json!({ "type": "thread.started", "thread_id": "thread-1" }),
        json!({ "type": "item.completed", "item": { "id": "i1", "type": "command_execution", "command": "ls", "aggregated_output": "[$ANTHROPIC_API_KEY]", "status": "completed" } }),
        json!({ "type": "item.completed", "item": { "id": "i2", "type": "agent_message", "text": "```json\n{\"verdict\": \"pass\", \"criteria\": [{\"id\": \"C1\", \"status\": \"met\"}]}\n```" } }),
        json!({ "type": "turn.completed", "usage": { "input_tokens": 30, "cached_input_tokens": 20, "output_tokens": 4 } }),
    ]);
    install(
        &mut bench,
        "claude",
        &format!(
            "case \"$*\" in *stream-json\\ --verbose*--model=opus) echo x > WB-1 ;; *) exit 1 ;; esac\n{claude}"
        ),
    );
    install(&mut bench, "codex", &format!("[ \"$1 $2\" = 'exec --json' ] || exit 1\n{codex}"));
    fs::write(
        bench.path("home/projects/demo/config.toml"),
        format!(
            "[agents]\nimplementer = ['claude', '--model', 'opus']\nreviewer = ['codex']\n{AUTO}"
        ),
    )
    .unwrap();
    let nowhere = bench.path("nowhere").display().to_string();
    bench.variables.extend(
        [
            ("ANTHROPIC_API_KEY", "a-made-up-key-0123456789"),
            ("CODEX_API_KEY", "another-made-up-key"),
            ("CLAUDE_CONFIG_DIR", &nowhere),
            ("CODEX_HOME", &nowhere),
        ]
        .map(|(name, value)| (name.into(), value.into())),
    );
    bench.restart();
    bench.file(&ticket("Stream", "test -z \"$ANTHROPIC_API_KEY\" # claude", "none"));
    bench.reaches(1, "done");
    let turns = bench.get("/runs/1/turns")["turns"].take();
    has(
        &turns,
        json!([
            { "role": "implement", "label": "claude opus", "session_id": "session-1", "input_tokens": 100, "output_tokens": 7, "cost_usd": 0.5, "exit_status": 0 },
            { "role": "review", "label": "codex", "session_id": "thread-1", "input_tokens": 30, "output_tokens": 4, "cost_usd": null },
        ]),
    );
    let transcript = |turn: usize| {
        bench.get(&format!("/runs/1/turns/{}/transcript", turns[turn]["id"]))["entries"].take()
    };
    has(
        &transcript(0),
        json!([
            { "speaker": "user" },
            { "speaker": "command", "text": "env\nls", "tool": "Bash", "call": "t1", "summary": "env", "failed": false, "cut": false },
            { "speaker": "tool", "text": "key [credential]", "call": "t1", "failed": true },
            { "speaker": "assistant", "text": "Done." },
        ]),
    );
    has(
        &transcript(1),
        json!([{}, { "speaker": "command" }, { "text": "[]" }, { "speaker": "assistant" }]),
    );
    bench.api.get("/runs/1/turns/1/transcript").refused(404, "transcript unavailable");
    let leak = bench
        .api
        .post("/tickets", json!({ "body": "# a-made-up-key-0123456789", "column": "backlog" }));
    has(&leak.json["problems"], json!(["…known secret"]));
}

#[test]
fn a_child_has_only_its_worktree_and_what_is_passed() {
    let mut bench = Workbench::unstarted();
    let token = bench.path("home/machine-token");
    let config = bench.repo.path().join(".git/config");
    let looks = format!(
        "test ! -e {} && test -z \"$PRIVATE$LAUNCHPAD_TOKEN\" && test $PASSED$WRAPPED = yesyes",
        token.display()
    );
    let implementer = format!(
        "{looks} && {BUILDS}; git config user.name changed; git branch -f main HEAD; git tag made; echo > .git; true"
    );
    bench.configure(
        &implementer,
        "echo scribble > README; pass",
        &format!("pass_env = ['PASSED']\nwrapper = ['env', 'WRAPPED=yes']\n{AUTO}"),
    );
    bench
        .variables
        .extend(["PRIVATE", "PASSED", "LAUNCHPAD_TOKEN"].map(|name| (name.into(), "yes".into())));
    bench.restart();
    let before = fs::read(&config).unwrap();
    bench.file(&ticket("Confined", &format!("{BUILT} && {looks} && git log -1"), "none"));
    bench.reaches(1, "done");
    assert_eq!(fs::read(&config).unwrap(), before);
    assert_eq!(
        [bench.repo.git(&["tag"]), bench.repo.git(&["show", "main:README"])],
        ["", "one\ntwo"]
    );
}

#[test]
fn an_agent_is_asked_to_stop_before_it_is_killed() {
    let bench = Workbench::start(
        "trap 'echo tidied > last; exit' TERM; echo Thinking; touch begun; while :; do sleep 0.02; done",
        "pass",
        "",
    );
    bench.file(&ticket("Polite", BUILT, "none"));
    await_file(&bench, "WB-1", "begun");
    let step = || bench.get("/runs/1/turns")["live"][0]["entries"][0]["text"].clone();
    hotpod_testkit::eventually("its step", || (step() == "Thinking").then_some(()));
    bench.act("abort", json!({ "run": 1, "note": "enough" }));
    bench.reaches(1, "killed");
    assert!(step().is_null());
    assert_eq!(bench.repo.git(&["show", "task/wb-1-polite:last"]), "tidied");
}

/// Runs a ticket whose implementer is given a token, and `leaks` it.
fn fails_for_its_token(bench: &mut Workbench, leaks: &str) {
    bench.configure(leaks, "pass", &format!("pass_env = ['DEPLOY_TOKEN']\n{AUTO}"));
    bench.variables.push(("DEPLOY_TOKEN".into(), "a-made-up-token-0123".into()));
    bench.restart();
    bench.file(&ticket("Leak", BUILT, "none"));
    has(
        &bench.reaches(1, "failed")["run"],
        json!({ "outcome_reason": "…quotes a credential (DEPLOY_TOKEN)" }),
    );
}

#[test]
fn a_credential_in_an_lfs_file_does_not_merge() {
    let mut bench = Workbench::unstarted();
    std::fs::create_dir_all(bench.repo.path().join(".git/lfs/objects")).unwrap();
    // It lies across the end of the first piece that is read.
    let leaks = format!(
        "echo '*.bin filter=lfs -text' > .gitattributes; {BUILDS}
         head -c 1048570 /dev/zero > large.bin; echo $DEPLOY_TOKEN >> large.bin"
    );
    fails_for_its_token(&mut bench, &leaks);
    assert!(
        bench
            .repo
            .git(&["show", "task/wb-1-leak:large.bin"])
            .starts_with("version https://git-lfs")
    );
}

#[test]
fn work_that_quotes_a_credential_does_not_merge() {
    let mut bench = Workbench::unstarted();
    let leaks = format!(
        "echo $DEPLOY_TOKEN > notes; git add .; git commit -qm Notes; git rm -q notes; {BUILDS}"
    );
    fails_for_its_token(&mut bench, &leaks);
}
