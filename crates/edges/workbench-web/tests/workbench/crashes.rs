//! The daemon, killed in every phase, stopped politely, and left without heartbeats.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use hotpod_testkit::{eventually, output_of};
use serde_json::json;

use crate::{AUTO, await_file, each, has, install};

/// Whether any process has the workbench's folder on its command line, as each script here does.
fn has_children(bench: &Workbench) -> bool {
    let lines = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|process| fs::read(process.ok()?.path().join("cmdline")).ok());
    lines
        .into_iter()
        .any(|line| String::from_utf8_lossy(&line).contains(bench.path("gates").to_str().unwrap()))
}

/// Kills the daemon while the script at `stop` waits, and starts it again.
fn survives_a_kill(stop: &str, phase: &str) {
    let mut bench = Workbench::unstarted();
    let gates = bench.path("gates");
    // It leaves a process in a session of its own, which no process group would reach.
    let hold = |place: &str| {
        if place == stop {
            format!(
                "gates={}; [ -e $gates/again ] || {{ setsid sh -c 'sleep 600; : $0' $gates & touch held; sleep 600; }}",
                gates.display()
            )
        } else {
            "true".into()
        }
    };
    let implementer = format!(
        "{BUILDS}; git add WB-1; git commit -qm \"Commit of run $WORKBENCH_RUN\"; echo left > left-$WORKBENCH_RUN
         if told Feedback; then echo fixed > fixed; {}; else {}; fi",
        hold("address"),
        hold("work")
    );
    let reviewer = format!(
        "{}; if [ -e fixed ]; then pass; else block '{{\"verdict\": \"changes_requested\"}}'; fi",
        hold("review")
    );
    bench.configure(
        &implementer,
        &reviewer,
        &format!("[worktree]\nsetup = [{}]\n{AUTO}", json!(hold("setup"))),
    );
    // Git itself waits, as long as the daemon lives, at the gate or on either side of moving main.
    let git = String::from_utf8(output_of(
        std::process::Command::new("sh").args(["-c", "command -v git"]),
    ))
    .unwrap();
    let wait = format!(
        "[ -e {0}/again ] || {{ touch {0}/held; while kill -0 $PPID 2>/dev/null; do sleep 0.02; done; exit 1; }}",
        gates.display()
    );
    let shim = match stop {
        "gate" => format!("[ \"$1 $2\" != 'merge-base --is-ancestor' ] || {wait}"),
        "before main moves" => format!("[ $1 != merge ] || {wait}"),
        "after main moves" => format!("[ $1 != merge ] || {{ {} \"$@\"; {wait}; }}", git.trim()),
        _ => String::new(),
    };
    if !shim.is_empty() {
        install(&mut bench, "git", &format!("{shim}\nexec {} \"$@\"", git.trim()));
    }
    bench.restart();
    bench.file(&ticket("Survive", &format!("{BUILT}; {}", hold("verify")), "none"));
    bench.reaches(1, phase);
    match stop {
        "setup" | "work" | "verify" | "address" => await_file(&bench, "WB-1", "held"),
        "review" => eventually("the reviewer", || has_children(&bench).then_some(())),
        _ => eventually("git to wait", || gates.join("held").exists().then_some(())),
    }
    bench.kill();
    eventually("every child to end", || (!has_children(&bench)).then_some(()));
    bench.open_gate("again");
    bench.restart();

    if stop == "after main moves" {
        has(&bench.get("/runs/1")["run"], json!({ "outcome": "merged" }));
    } else {
        has(
            &bench.get("/runs/1")["run"],
            json!({ "failure_kind": "infra", "outcome_reason": format!("…{phase}") }),
        );
        has(&bench.reaches(2, "done")["run"], json!({ "outcome": "merged" }));
    }
    let log = bench.repo.git(&["log", "--format=%s", "main"]);
    let files = bench.repo.git(&["ls-files"]);
    assert_eq!(log.matches("Merge WB-1").count(), 1, "{log}");
    assert!(
        stop == "setup" || (log.contains("Commit of run 1") && files.contains("left-1")),
        "{log}\n{files}"
    );
    assert!(stop != "verify" || !files.contains("held"));
    assert_eq!(each(&bench.get("/ledger?since=0&kind=merge")["entries"], "ticket"), "WB-1");
    assert_eq!(
        bench.repo.git(&["status", "--porcelain"])
            + &bench.repo.git(&["branch", "--list", "task/*"]),
        ""
    );
    bench.repo.git(&["fsck", "--strict"]);
}

macro_rules! kills {
    ($($test:ident: $stop:literal, $phase:literal;)+) => {$(
        #[test]
        fn $test() {
            survives_a_kill($stop, $phase);
        }
    )+};
}

kills! {
    killed_while_claimed: "setup", "claimed";
    killed_while_working: "work", "working";
    killed_while_verifying: "verify", "verifying";
    killed_while_reviewing: "review", "reviewing";
    killed_while_addressing: "address", "addressing";
    killed_at_the_gate: "gate", "merge_gate";
    killed_before_main_moves: "before main moves", "merging";
    killed_after_main_moves: "after main moves", "merging";
}

#[test]
fn parks_outlast_kills_and_only_a_crash_spends_the_one_requeue() {
    let mut bench = Workbench::start(&format!("{BUILDS}; told Parks || sleep 600"), "pass", "");
    bench.file(&ticket("Parks", BUILT, "none"));
    bench.file(&ticket("Hangs", BUILT, "none"));
    await_file(&bench, "WB-2", "WB-2");
    assert!(bench.terminate() && !has_children(&bench));
    assert_eq!(bench.repo.git(&["show", "task/wb-2-hangs:WB-2"]), "run 2");
    for run in [3, 4] {
        bench.restart();
        bench.reaches(run, "working");
    }
    bench.restart();
    has(
        &bench.get("/attention")["items"],
        json!([{ "kind": "pr_open", "run": 1 }, { "kind": "failed", "run": 4 }]),
    );
    has(&bench.get("/tickets/WB-2"), json!({ "status": "in_flight", "run": null }));
    bench.act("merge", json!({ "run": 1 }));
    bench.reaches(5, "done");
}

#[test]
fn a_run_that_stays_silent_is_swept() {
    let bench = Workbench::start(
        &format!("{BUILDS}; sleep 600"),
        "pass",
        "[supervisor]\nheartbeat_stale_min = 0.0001",
    );
    bench.file(&ticket("Silent", BUILT, "none"));
    await_file(&bench, "WB-1", "WB-1");
    eventually("it to look stale", || {
        (bench.get("/attention")["items"][0]["kind"] == "stale_run").then_some(())
    });
    eventually("two strikes running", || {
        has(
            &bench.root.post("/actions/run-sweep", json!({})).document(),
            json!({ "ok": true, "detail": "swept; demo: ok" }),
        );
        (bench.get("/runs/1")["run"]["failure_kind"] == "swept").then_some(())
    });
    eventually("its agent to end", || (!has_children(&bench)).then_some(()));
    has(
        &bench.get("/status")["toil"]["24h"],
        json!({ "interventions": 0, "by_actor": { "supervisor": 1 } }),
    );
    assert!(
        fs::read_to_string(bench.path("home/host-actions.jsonl")).unwrap().lines().count() >= 2
    );
}
