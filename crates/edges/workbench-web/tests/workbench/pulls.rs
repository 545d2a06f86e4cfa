//! Pull requests, and the person's own checkout.

use std::fs;

use hotpod_testkit::workbench::{BUILDS, BUILT, Workbench, ticket};
use serde_json::json;

use crate::{AUTO, WAITING, each, edit, has, phases, prompt, refused};

#[test]
fn a_pull_request_is_asked_about_sent_back_and_approved() {
    let bench = Workbench::start(
        BUILDS,
        "if told 'Why so?'; then echo Because.; else pass; fi",
        "[merge]\ndraft = true",
    );
    bench.file(&ticket("Pull", BUILT, "none"));
    bench.reaches(1, WAITING);
    let url = format!("{}/#/demo/pulls/1", bench.root.url);
    has(
        &bench.get("/attention")["items"],
        json!([{
            "kind": "pr_open", "run": 1, "pr_url": url, "park_kind": "pull_request", "round": 1, "waits_on": [], "reason": "…draft",
            "pr": { "number": 1, "title": "A title for WB-1", "state": "draft", "checks": "success", "review": "approved", "threads": 0, "additions": 1, "changed_files": 1, "screenshots": [] },
        }]),
    );
    let readiness = bench.get("/runs/1/merge");
    has(
        &readiness,
        json!({ "ready": false, "reason": "draft", "head_sha": bench.repo.git(&["rev-parse", "task/wb-1-pull"]) }),
    );
    assert_eq!(
        each(&readiness["facts"], "name"),
        "parked human_approval ready_for_review review_approved checks_passed mergeable threads_resolved head_unchanged"
    );
    refused(&bench, "merge", json!({ "run": 1 }), "draft");
    refused(&bench, "resume", json!({ "ticket": "WB-1", "note": "go" }), "is not paused");

    bench.act("mark-ready", json!({ "run": 1 }));
    assert_eq!(phases(&bench.reaches(2, WAITING)), format!("claimed merge_gate {WAITING}"));
    refused(&bench, "mark-ready", json!({ "run": 2 }), "run 2 is not a draft held for review");
    has(&bench.get("/runs/1/merge"), json!({ "reason": "not_parked", "head_sha": null }));

    bench.act("ask", json!({ "run": 2, "question": "Why so?" }));
    bench.reaches(3, WAITING);
    has(
        &bench.get("/runs/3/asks")["asks"],
        json!([{ "question": "Why so?", "answer": "Because.", "author": "maintainer", "url": null }]),
    );

    bench.act("send-back", json!({ "run": 3, "note": "One more line" }));
    has(
        &bench.reaches(4, WAITING)["rounds"],
        json!([{ "operator_notes": [{ "note": "One more line", "consumed": true, "run_id": 4, "round": 1 }] }]),
    );
    assert!(prompt(&bench, 4, 0).contains("One more line"));
    bench.act("steer", json!({ "ticket": "WB-1", "note": "And another" }));
    bench.reaches(5, WAITING);
    has(
        &bench.get("/attention")["items"][0]["pr"],
        json!({ "threads": 3, "open_threads": 0, "additions": 3 }),
    );
    refused(&bench, "merge", json!({ "run": 4 }), "not its ticket's newest");

    bench.repo.commit(&[("elsewhere", "main moves")]);
    bench.act("merge", json!({ "run": 5 }));
    has(
        &bench.reaches(6, "done")["run"],
        json!({ "outcome": "merged", "approved_by": "operator", "pr_url": url }),
    );
    assert_eq!(bench.repo.git(&["log", "-1", "--format=%s"]), "Merge WB-1: A title for WB-1");
    assert!(bench.repo.path().join("elsewhere").exists());
    has(
        &bench.get("/report"),
        json!({ "hands_on": { "interventions": 3, "send_backs": 2 }, "notes": [{ "run": 5 }, { "run": 4, "round": 1 }] }),
    );
    has(&bench.get("/shipped")["rows"], json!([{ "id": 6, "run_count": 6, "rounds": 3 }]));
    let report = bench.get("/report");
    let shipped = bench.get("/shipped");
    assert!(report["shipped"]["median_min"].as_f64() > report["runs"][5]["actual_min"].as_f64());
    assert_eq!(report["shipped"]["median_min"], shipped["rows"][0]["actual_min"]);
}

#[test]
fn an_approval_covers_one_commit_and_one_set_of_terms() {
    let bench = Workbench::start(BUILDS, "pass", "");
    bench.file(&ticket(
        "Guard",
        &format!("{BUILT}; test ! -e strict -o $(wc -l < WB-1) -ge 3"),
        "none",
    ));
    bench.reaches(1, WAITING);
    let worktree = bench.path("home/projects/demo/worktrees/WB-1");
    bench.repo.git(&[
        "-C",
        worktree.to_str().unwrap(),
        "commit",
        "--allow-empty",
        "--message=By hand",
    ]);
    refused(&bench, "merge", json!({ "run": 1 }), "head_moved");
    bench.act("send-back", json!({ "run": 1, "note": "look again" }));
    bench.reaches(2, WAITING);

    let before = bench.repo.git(&["rev-parse", "main"]);
    bench.repo.commit(&[("WB-1", "main's own")]);
    has(&bench.get("/runs/2/merge"), json!({ "reason": "conflicting" }));
    bench.repo.git(&["reset", "--hard", &before]);
    bench.repo.commit(&[("strict", "")]);
    bench.act("merge", json!({ "run": 2 }));
    has(&bench.reaches(3, WAITING)["run"], json!({ "approved_at": null }));

    edit(&bench, "WB-1", &ticket("Guard", BUILT, "none")).document();
    refused(&bench, "merge", json!({ "run": 3 }), "edited after the review");
    bench.configure(BUILDS, "pass", AUTO);
    bench.reaches(4, "blocked_on_operator");
    bench.configure(BUILDS, "pass", "");
    has(
        &bench.get("/attention")["items"],
        json!([{ "kind": "blocked", "question": "…changed", "pr": { "number": 1 } }]),
    );
    bench.act("resume", json!({ "ticket": "WB-1", "note": "build it" }));
    assert!(phases(&bench.reaches(5, WAITING)).starts_with("claimed working"));
    bench.act("abort", json!({ "run": 5, "note": "no", "close": true }));
    assert_eq!(bench.repo.git(&["log", "--merges", "main"]), "");
}

#[test]
fn uncommitted_work_in_the_checkout_is_never_touched() {
    let bench = Workbench::start(
        &format!("{BUILDS}; [ $WORKBENCH_TICKET != WB-2 ] || echo three >> README"),
        "pass",
        AUTO,
    );
    bench.repo.commit(&[("staged", "old")]);
    let repo = &bench.repo;
    let at = |name: &str| bench.repo.path().join(name);
    repo.git(&["config", "merge.autoStash", "true"]);
    repo.git(&["config", "core.hooksPath", "hooks"]);
    repo.commit(&[
        ("hooks/post-merge", "#!/bin/sh\nrm README"),
        ("hooks/post-checkout", "#!/bin/sh\nexit 1"),
    ]);
    for hook in ["hooks/post-merge", "hooks/post-checkout"] {
        fs::set_permissions(at(hook), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    }
    let mine = ["README", "staged", "WB-3", "WB-4"];
    mine.iter().for_each(|name| fs::write(at(name), "mine").unwrap());
    repo.git(&["add", "staged"]);
    let status = repo.git(&["status", "--porcelain"]);
    for run in 1..=4 {
        bench.file(&ticket("Land", BUILT, "none"));
        if run == 1 {
            bench.reaches(run, "done");
        } else {
            has(
                &bench.reaches(run, "failed")["run"],
                json!({ "failure_kind": "merge_lock", "merge_sha": null }),
            );
        }
        if run == 3 {
            assert_eq!(repo.git(&["status", "--porcelain"]), status);
            // The next one meets a file that the person ignores, and that its own branch tracks.
            bench.configure(
                &format!("{BUILDS}; git add -f WB-4; git commit -qm Forced"),
                "pass",
                AUTO,
            );
            fs::write(at(".gitignore"), "WB-4\n").unwrap();
        }
    }
    assert_eq!(mine.map(|name| fs::read_to_string(at(name)).unwrap()), ["mine"; 4]);
    assert!(at("WB-1").exists() && repo.git(&["stash", "list"]).is_empty());

    repo.git(&["-c", "core.hooksPath=/dev/null", "switch", "--create", "topic"]);
    bench.configure("true", "pass", AUTO);
    bench.act("requeue", json!({ "ticket": "WB-2" }));
    bench.reaches(5, "done");
    assert_eq!(
        [repo.git(&["show", "main:README"]), fs::read_to_string(at("README")).unwrap()],
        ["one\ntwo\nthree", "mine"]
    );
}

#[test]
fn workers_merge_in_turn() {
    let bench = Workbench::start(BUILDS, "await go; pass", &format!("[loop]\nworkers = 3\n{AUTO}"));
    for run in 1..=3 {
        bench.file(&ticket("Together", BUILT, "none"));
        bench.reaches(run, "reviewing");
    }
    bench.open_gate("go");
    (1..=3).for_each(|run| has(&bench.reaches(run, "done")["run"], json!({ "outcome": "merged" })));
    assert_eq!(bench.repo.git(&["rev-list", "--count", "--first-parent", "main"]), "4");
    assert_eq!(bench.repo.git(&["ls-files"]), "README\nWB-1\nWB-2\nWB-3");
}
