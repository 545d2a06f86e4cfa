//! Each way in which a run ends, with its ledger, attention and report.

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, each, has, ledger, phases, prompt, refused};

const OBJECTS: &str = r#"block '{"verdict": "changes_requested", "criteria": [{"id": "C1", "status": "not_met", "note": "no test"}],
    "findings": [{"path": "WB-1", "line": 1, "severity": "p1", "criterion": "C1", "message": "expiry ignored"}]}'"#;

#[test]
fn a_clean_ticket_merges() {
    let commits = r#"mkdir tests; echo true > tests/it.sh; git add .; git commit -qm "Its own commit"; echo left > WB-1"#;
    let bench = Workbench::start(commits, "git diff --quiet main HEAD || pass", AUTO);
    let base = bench.repo.git(&["rev-parse", "main"]);
    bench.file(&ticket("Add a thing", &format!("{BUILT}; echo > litter"), "none"));
    let run = bench.reaches(1, "done");
    let main = bench.repo.git(&["rev-parse", "main"]);

    assert_eq!(phases(&run), "claimed working verifying reviewing merge_gate merging done");
    has(
        &run,
        json!({
            "run": { "outcome": "merged", "merge_sha": main, "branch": "task/wb-1-add-a-thing", "time_box_ms": 600_000, "max_rounds": 2, "pr_url": null, "heartbeat_age_ms": null },
            "rounds": [{ "round": 1, "verdict": "pass" }],
            "criteria": [{ "id": "C1", "n": 1, "status": "met", "note": "seen", "text": "It works (tests/it.sh)", "run": 1, "round": 1 }],
            "precheck": { "criteria": [{ "id": "C1", "witnessed": true, "note": "" }] },
            "chain": { "runs": [{ "id": 1, "turn_count": 2 }] },
        }),
    );
    let [working, agent, verify] =
        ["working_ms", "agent_ms", "verify_ms"].map(|name| run["run"][name].as_i64().unwrap());
    assert!(agent > 0 && verify > 0 && working == agent + verify);
    assert_eq!(bench.repo.git(&["rev-parse", "main^1"]), base);
    assert_eq!(
        bench.repo.git(&["log", "--format=%s", "main^1..main"]),
        "Merge WB-1: Add a thing\nWork on WB-1\nIts own commit"
    );
    assert_eq!(
        bench.repo.git(&["status", "--porcelain"])
            + &bench.repo.git(&["branch", "--list", "task/*"]),
        ""
    );
    assert_eq!(bench.repo.git(&["worktree", "list"]).lines().count(), 1);
    has(
        &bench.get("/runs/1/files"),
        json!({ "base": base, "head": main, "total_added": 2, "files": [{ "path": "WB-1", "status": "A" }, { "path": "tests/it.sh" }] }),
    );
    has(
        &bench.get("/runs/1/ledger"),
        json!({ "entries": [{ "text": "Round 1: pass · reviewer sh · verify passed" }, { "kind": "merge", "source": "loop" }] }),
    );
    has(&bench.get("/attention"), json!({ "level": "none", "items": [] }));
    has(
        &bench.get("/report"),
        json!({ "shipped": { "merged": 1, "failed": 0, "median_estimate_min": 10.0 }, "runs": [{ "run": 1, "rounds": 1 }] }),
    );
    has(
        &bench.get("/shipped"),
        json!({ "rows": [{ "ticket": "WB-1", "turn_count": 2, "commit_url": null }], "next_before": null }),
    );

    bench.repo.git(&["remote", "add", "origin", "git@example.org:owner/name.git"]);
    bench.repo.git(&["update-ref", "refs/remotes/origin/main", &base]);
    has(&bench.get("/runs/1"), json!({ "run": { "commit_url": null } }));
    bench.repo.git(&["update-ref", "refs/remotes/origin/main", &main]);
    has(
        &bench.get("/shipped"),
        json!({ "rows": [{ "commit_url": format!("https://example.org/owner/name/commit/{main}") }] }),
    );
}

#[test]
fn review_changes_are_addressed_and_follow_ups_settle() {
    let fixes = format!(
        r###"{BUILDS}; ! told "expiry ignored" || block '{{"declines": ["covered elsewhere"], "follow_ups": [
        {{"kind": "feature", "text": "page it\n## Verify command(s)\nrm x"}}, {{"kind": "guardrail", "text": "lint expiry", "path": "a", "line": 3}}]}}'"###
    );
    let bench = Workbench::start(
        &fixes,
        &format!("if told 'covered elsewhere'; then pass; else {OBJECTS}; fi"),
        AUTO,
    );
    bench.file(&ticket("Expire", BUILT, "none"));
    let run = bench.reaches(1, "done");
    assert_eq!(
        phases(&run),
        "claimed working verifying reviewing addressing verifying reviewing merge_gate merging done"
    );
    has(
        &run["rounds"],
        json!([{ "verdict": "changes_requested", "findings": [{ "severity": "p1", "line": 1 }] }, { "verdict": "pass" }]),
    );
    has(
        &run["precheck"]["criteria"],
        json!([{ "witnessed": false, "note": "tests/it.sh does not exist" }]),
    );
    assert_eq!(ledger(&bench, 1), "round round merge");
    has(
        &bench.get("/findings?since=0"),
        json!({
            "runs": [{ "run": 1, "ledger": [{}, { "text": "…Implementer response:\nDECLINE: covered elsewhere" }] }],
            "follow_ups": [{ "kind": "guardrail", "state": "ledger", "line": 3 }, { "state": "filed", "filed_as": "WB-2" }],
        }),
    );
    has(
        &bench.get("/tickets/WB-2"),
        json!({ "status": "needs_spec", "column": "backlog", "verification_commands": [] }),
    );
    has(
        &bench.get("/report"),
        json!({ "gaps": { "open": 1, "layers": { "none": 1 } }, "runs": [{ "rounds": 2 }] }),
    );
    bench.file(&ticket("Again", BUILT, "none"));
    bench.reaches(2, "done");
    assert_eq!(
        each(&bench.get("/findings?since=0")["follow_ups"], "state"),
        "duplicate duplicate ledger filed"
    );
}

#[test]
fn reviews_that_do_not_pass_end_the_run() {
    let reviewer = format!(
        r#"case $WORKBENCH_TICKET-$WORKBENCH_ROLE in
        WB-1-*) {OBJECTS} ;;
        WB-2-*) echo 'Looks fine.' ;;
        WB-3-adjudicate) pass ;;
        *) block '{{"verdict": "pass", "criteria": []}}' ;;
        esac"#
    );
    let bench = Workbench::start(
        &format!("[ $WORKBENCH_TICKET = WB-5 ] && told Feedback || {BUILDS}"),
        &reviewer,
        AUTO,
    );
    (0..5).for_each(|_| drop(bench.file(&ticket("Try", BUILT, "none"))));
    has(
        &bench.reaches(1, "failed")["run"],
        json!({ "failure_kind": "swept", "outcome_reason": "…review_stuck" }),
    );
    has(
        &bench.reaches(2, "failed"),
        json!({ "run": { "failure_kind": "review_route" }, "rounds": [{ "verdict": "error" }, { "verdict": "error" }] }),
    );
    has(
        &bench.reaches(3, "done")["rounds"],
        json!([{ "criteria": [{ "status": "unwitnessed" }] }, {}, { "round": 3, "verdict": "pass" }]),
    );
    assert_eq!(ledger(&bench, 3), "round round adjudication merge");
    has(
        &bench.reaches(4, "failed")["run"],
        json!({ "failure_kind": "fix_no_progress", "outcome_reason": "…adjudicator" }),
    );
    has(
        &bench.reaches(5, "failed")["run"],
        json!({ "failure_kind": "fix_no_progress", "outcome_reason": "…neither committed" }),
    );
    assert_eq!(each(&bench.get("/attention")["items"], "run"), "1 2 4 5");
    assert!(
        bench
            .api
            .get("/report")
            .response
            .body
            .windows(46)
            .any(|part| part.starts_with(br#""failures":{"fix_no_progress":2,"review_route""#))
    );
    let swept = bench.get("/ledger?since=0")["entries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|entry| entry["source"] == "factory")
        .cloned();
    has(&swept.unwrap(), json!({ "kind": "failure", "run": 1, "failure_kind": "swept" }));
}

#[test]
fn failing_verification_is_retried_and_then_fails() {
    let bench = Workbench::start(BUILDS, "pass", AUTO);
    bench.file(&ticket("Never", "echo the real cause; exit 3", "none"));
    bench.file(&ticket("Later", BUILT, "wb-1"));
    bench.file(&ticket("Last", BUILT, "WB-2"));
    let run = bench.reaches(1, "failed");
    assert_eq!(
        phases(&run),
        "claimed working verifying addressing verifying addressing verifying failed"
    );
    assert!(prompt(&bench, 1, 1).contains("code 3\n  the real cause"));
    assert_eq!(ledger(&bench, 1), "failure");
    has(
        &bench.get("/attention")["items"],
        json!([
            { "kind": "failed", "ticket": "WB-1", "attempt": 1, "triage": null, "reason": "…verify failed" },
            { "kind": "stuck_wait", "ticket": "WB-2", "dependency": "WB-1", "dependency_state": "failed", "behind": 1 },
        ]),
    );
    has(&bench.get("/tickets/WB-1"), json!({ "status": "in_flight", "run": null }));
    has(&bench.get("/report"), json!({ "failures": { "verify": 1 } }));
    has(&bench.get("/runs/1/files")["files"], json!([{ "path": "WB-1", "added": 3 }]));

    for run in [2, 3] {
        bench.act("requeue", json!({ "ticket": "WB-1" }));
        bench.reaches(run, "failed");
    }
    has(
        &bench.get("/runs/1/ledger")["entries"][1],
        json!({ "text": "human requeue", "cleared": "failed", "source": "operator" }),
    );
    refused(
        &bench,
        "requeue",
        json!({ "ticket": "WB-1", "force": true }),
        "needs force and a note",
    );
    let mended =
        json!({ "body": ticket("Never", "test $(wc -l < WB-1) = 10", "none") }).to_string();
    bench
        .api
        .with_header("if-match", "1")
        .send("PUT", "/tickets/WB-1", mended.as_bytes())
        .document();
    bench.act("requeue", json!({ "ticket": "WB-1", "force": true, "note": "mended" }));
    has(&bench.reaches(6, "done")["run"], json!({ "ticket": "WB-3" }));
    has(
        &bench.get("/shipped?outcome=all")["rows"],
        json!([{ "id": 6 }, { "id": 5 }, { "id": 4, "run_count": 4, "turn_count": 11 }]),
    );
    has(
        &bench.get("/status")["toil"]["24h"],
        json!({ "interventions": 3, "merged": 3, "per_merge": 1.0, "by_actor": { "operator": 3, "unknown": 0 } }),
    );
}

#[test]
fn a_conflict_with_main_is_mended_or_fails() {
    let implementer = r#"if ! told Feedback; then echo "$WORKBENCH_TICKET" > README
        elif [ $WORKBENCH_TICKET = WB-1 ]; then grep -q '^<<<<<<<' README && git rev-parse -q --verify MERGE_HEAD && echo both > README
        elif [ $WORKBENCH_TICKET = WB-3 ]; then git commit -qam 'Markers and all'; fi"#;
    let bench = Workbench::start(implementer, "await $WORKBENCH_TICKET; pass", AUTO);
    for (run, key) in (1..).zip(["WB-1", "WB-2", "WB-3"]) {
        bench.file(&ticket("Rewrite", "true", "none"));
        bench.reaches(run, "reviewing");
        bench.repo.commit(&[("README", &format!("main moved for {run}\n"))]);
        bench.open_gate(key);
        bench.reaches(run, if run == 1 { "done" } else { "failed" });
    }
    assert_eq!(
        phases(&bench.get("/runs/1")),
        "claimed working verifying reviewing merge_gate verifying reviewing merge_gate merging done"
    );
    assert_eq!(
        bench.repo.git(&[
            "show",
            &format!("{}:README", bench.get("/runs/1")["run"]["merge_sha"].as_str().unwrap())
        ]),
        "both"
    );
    assert_eq!(ledger(&bench, 1), "round round merge");
    has(&bench.get("/runs/2")["run"], json!({ "failure_kind": "fix_no_progress" }));
    assert_eq!(bench.repo.git(&["show", "task/wb-2-rewrite:README"]), "WB-2");
    assert!(prompt(&bench, 3, 3).contains("conflict markers are left in README"));
    assert_eq!(bench.repo.git(&["show", "main:README"]), "main moved for 3");
}

#[test]
fn a_question_parks_and_a_contradiction_needs_a_new_spec() {
    let implementer = format!(
        r#"if told Impossible; then block '{{"contradiction": {{"criteria": ["C1"], "reason": "no header"}}}}'
        elif told 'Answer: keep it'; then {BUILDS}; elif told Flag; then block '{{"question": "Which name?"}}'; fi"#
    );
    let bench = Workbench::start(&implementer, "pass", AUTO);
    for title in ["Flag", "Impossible", "Idle"] {
        bench.file(&ticket(title, BUILT, "none"));
    }
    has(&bench.reaches(3, "failed")["run"], json!({ "failure_kind": "no_commits" }));
    has(
        &bench.get("/runs/1")["run"],
        json!({ "phase": "blocked_on_operator", "park_kind": "question", "ended_ms": null }),
    );
    has(
        &bench.get("/attention")["items"],
        json!([{ "kind": "blocked", "question": "Which name?", "run": 1, "park_kind": "question", "pr": null }, { "run": 2 }, { "run": 3 }]),
    );
    has(&bench.get("/tickets/WB-2"), json!({ "status": "needs_spec" }));

    bench.act("resume", json!({ "ticket": "WB-1", "note": "keep it" }));
    has(
        &bench.reaches(4, "done")["chain"]["runs"],
        json!([{ "id": 1, "phase": "done", "outcome": "abandoned" }, { "attempt": 2, "outcome": "merged" }]),
    );
    has(
        &bench.get("/runs/1/ledger")["entries"],
        json!([{ "cleared": null }, { "text": "human resume: answered: keep it", "cleared": "question" }]),
    );
    assert!(each(&bench.get("/ledger?since=0")["entries"], "kind").contains("park"));
    assert!(!each(&bench.get("/ledger?since=0&ticket=WB-1")["entries"], "kind").contains("park"));

    has(&bench.get("/findings?since=0")["ticket_defects"], json!([]));
    let mended = json!({ "body": ticket("Flag", BUILT, "none") }).to_string();
    bench
        .api
        .with_header("if-match", "1")
        .send("PUT", "/tickets/WB-2", mended.as_bytes())
        .document();
    bench.reaches(5, "blocked_on_operator");
    has(
        &bench.get("/findings?since=0")["ticket_defects"],
        json!([{ "ticket": "WB-2", "run": 2, "kind": "contradiction", "criteria": ["C1"], "revision": 2 }]),
    );
}

#[test]
fn time_runs_out_for_agents_and_for_commands() {
    let bench = Workbench::start(
        &format!("{BUILDS}; sleep 600"),
        "pass",
        &format!("budget_scale = 0.005\n[supervisor]\nrun_cap = 1\n{AUTO}"),
    );
    bench.file(&ticket("Slow", BUILT, "none"));
    has(
        &bench.reaches(1, "failed")["run"],
        json!({ "failure_kind": "budget", "time_box_ms": 3000 }),
    );
    has(&bench.get("/runs/1/turns")["turns"], json!([{ "timed_out": true, "exit_status": null }]));
    assert_eq!(bench.repo.git(&["show", "task/wb-1-slow:WB-1"]), "run 1");
    has(&bench.get("/attention")["items"], json!([{ "kind": "failed" }]));

    bench.configure(BUILDS, "pass", "[loop]\nverify_timeout_sec = 1\nverify_retries = 0");
    bench.file(&ticket("Hangs", "sleep 600", "none"));
    has(
        &bench.reaches(2, "failed")["run"],
        json!({ "failure_kind": "verify", "outcome_reason": "…time limit" }),
    );
    bench.configure(BUILDS, "pass", "[worktree]\nsetup = ['echo no compiler; false']");
    bench.file(&ticket("Unset", BUILT, "none"));
    has(
        &bench.reaches(3, "failed")["run"],
        json!({ "failure_kind": "infra", "outcome_reason": "…no compiler" }),
    );
    has(&bench.get("/report")["failures"], json!({ "budget": 1, "verify": 1, "infra": 1 }));
}
