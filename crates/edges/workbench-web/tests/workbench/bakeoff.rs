//! Tickets that are settled by a bake-off.

use hotpod_testkit::workbench::{Workbench, ticket};
use serde_json::json;

use crate::{AUTO, await_file, cli, each, edit, has, phases};

/// Scores each entry by the number in its file, and flags a 10. It fails if it can tell who wrote what.
const JUDGE: &str = r#"[ $WORKBENCH_ROLE = judge ] || { pass; exit; }
if told 'Work on' || told entry- || [ -e .git ] || [ -e entries/A/.git ] || [ -e /git-objects ]; then exit 1; fi
rows=; for label in $(ls entries); do n=$(cat entries/$label/answer); flag=$([ $n = 10 ] && echo copied)
rows="$rows,\"$label\": {\"scores\": [$n, 5], \"reason\": \"It says $n\", \"flag\": \"$flag\"}"; done
block "{${rows#,}}""#;

fn start(implementer: &str, profiles: &[(&str, &str)], judges: &[&str], more: &str) -> Workbench {
    let mut bench = Workbench::unstarted();
    let profiles = profiles
        .iter()
        .map(|(name, script)| format!("implementer_profiles.{name} = {}\n", bench.seat(script)));
    let judges =
        (1..).zip(judges).map(|(n, script)| format!("judges.judge-{n} = {}\n", bench.seat(script)));
    bench.configure(implementer, JUDGE, &(profiles.chain(judges).collect::<String>() + more));
    bench.restart();
    bench
}

fn body(entrants: &str) -> String {
    ticket("Answer", "test $(cat answer) -gt 0", "none") + &format!("\nBake-off: {entrants}\n")
}

#[test]
fn the_best_passing_entry_wins_and_goes_through_the_gate() {
    let best = "told Polish && echo polished > note; echo 8 > answer";
    let profiles = [
        ("best", best),
        ("wrong", "echo 0 > answer"),
        ("cheat", "echo 10 > answer"),
        ("idle", "true"),
    ];
    let bench = start("echo 3 > answer", &profiles, &[JUDGE, JUDGE, "echo Unsure"], "");
    for (entrants, problem) in [
        ("best", "2 to 8"),
        ("best, nobody", "`nobody`"),
        ("best, best\nImplementer: best", "not both"),
    ] {
        bench.api.post("/tickets", json!({ "body": body(entrants) })).refused(422, problem);
    }
    bench.file(&body("implementer, best, wrong, cheat and idle"));
    let run = bench.reaches(1, "awaiting_merge_approval");
    assert_eq!(
        phases(&run),
        "claimed working verifying reviewing working verifying reviewing merge_gate awaiting_merge_approval"
    );
    let scored = json!({ "error": null, "scores": [{}, {}, {}] });
    has(
        &run["bakeoff"],
        json!({
            "winner": 2, "out_of": 20,
            "entries": [
                { "profile": "implementer", "rank": 2, "points": 8.0 }, { "profile": "best", "rank": 1, "points": 13.0, "verdict": "ranked" },
                { "failure": "…verify failed", "rank": null }, { "verdict": "disqualified", "rank": null }, { "failure": "it changed nothing" },
            ],
            "sheets": [scored, scored, { "judge": "judges.judge-3", "scores": [], "error": "…must be JSON" }],
        }),
    );
    assert_eq!(each(&run["bakeoff"]["sheets"][0]["scores"], "label"), "A B C");
    has(
        &bench.get("/runs/1/ledger")["entries"][0],
        json!({ "kind": "note", "text": "…entry 2 (best) won" }),
    );
    assert!(cli(&bench, "run 1").contains("disqualified"));
    assert_eq!(bench.repo.git(&["show", "task/wb-1-answer-entry-1:answer"]).trim(), "3");
    // Later fixes are the winner's.
    bench.act("send-back", json!({ "run": 1, "note": "Polish it" }));
    bench.reaches(2, "awaiting_merge_approval");
    bench.act("merge", json!({ "run": 2 }));
    bench.reaches(3, "done");
    assert_eq!(
        ["answer", "note"]
            .map(|name| std::fs::read_to_string(bench.repo.path().join(name)).unwrap()),
        ["8\n", "polished\n"]
    );
    assert_eq!(
        [&["branch"][..], &["worktree", "list"]].map(|listing| bench
            .repo
            .git(listing)
            .lines()
            .count()),
        [1, 1]
    );
}

#[test]
fn entrants_are_sealed_and_keep_their_work_through_an_abort_and_a_crash() {
    let quick = "echo 4 > answer; git add answer; git commit -qm sealed-work";
    let sees = "git cat-file --batch-all-objects --batch | grep -qa";
    let slow = format!(
        "await look; {sees} sealed-work && echo seen >> turns; git fsck || echo broken >> turns
        echo turn >> turns; git add turns; git commit -qm own-work; touch in-$WORKBENCH_RUN; await go; echo 6 > answer"
    );
    let mut bench = start(quick, &[("slow", &slow)], &[], AUTO);
    // Nor can an entry's code, while it is screened.
    let alone = format!("case $(git branch --show-current) in *-2) ! {sees} sealed-work;; esac");
    bench.file(&body("implementer, slow").replace("-gt 0", &format!("-gt 0\n{alone}")));
    hotpod_testkit::eventually("the quick turn", || {
        bench.api.get("/runs/1/turns").json["turns"].get(0).cloned()
    });
    bench.open_gate("look");
    await_file(&bench, "WB-1-entry-2", "in-1");
    bench.act("abort", json!({ "run": 1, "note": "wait" }));
    bench.reaches(1, "killed");
    bench.act("resume", json!({ "ticket": "WB-1", "note": "go on" }));
    await_file(&bench, "WB-1-entry-2", "in-2");
    bench.restart();
    bench.open_gate("go");
    has(
        &bench.reaches(3, "done")["bakeoff"],
        json!({ "winner": 2, "sheets": [{ "judge": "reviewer" }] }),
    );
    assert_eq!(
        std::fs::read_to_string(bench.repo.path().join("turns")).unwrap(),
        "turn\nturn\nturn\n"
    );
}

#[test]
fn a_bake_off_with_no_winner_fails_or_asks() {
    let asks = r#"told Seven && echo 7 > answer || block '{"question": "Which number?"}'"#;
    let profiles = [("wrong", "echo 0 > answer"), ("fine", "echo 1 > answer"), ("asks", asks)];
    let bench = start("true", &profiles, &["echo Unsure"], AUTO);
    for (run, entrants, kind) in [
        (1, "implementer, implementer", "no_commits"),
        (2, "wrong, implementer", "verify"),
        (3, "fine, fine", "review_route"),
    ] {
        bench.file(&body(entrants));
        has(
            &bench.reaches(run, "failed"),
            json!({ "run": { "failure_kind": kind }, "bakeoff": { "winner": null } }),
        );
    }
    bench.file(&body("implementer, asks"));
    bench.reaches(4, "blocked_on_operator");
    bench.act("resume", json!({ "ticket": "WB-4", "note": "Seven" }));
    has(&bench.reaches(5, "done")["bakeoff"], json!({ "winner": 2, "sheets": [] }));
}

#[test]
fn a_changed_line_drops_the_old_bake_off() {
    let profiles = [("best", "echo 8 > answer"), ("alt", "echo 5 > answer")];
    let mut bench = Workbench::unstarted();
    // The reviewer gives no verdict, so that each run fails after its build.
    let seats = profiles
        .map(|(name, script)| format!("implementer_profiles.{name} = {}\n", bench.seat(script)));
    let judge = format!("judges.only = {}\n", bench.seat(JUDGE));
    bench.configure("echo 3 > answer", "echo Unsure", &(seats.concat() + &judge));
    bench.restart();
    let requeue = |run, body: &str| {
        edit(&bench, "WB-1", body).document();
        bench.act("requeue", json!({ "ticket": "WB-1", "force": true, "note": "Again" }));
        bench.reaches(run, "failed")["bakeoff"].take()
    };
    let answer = || bench.repo.git(&["show", "task/wb-1-answer:answer"]);
    bench.file(&body("implementer, best"));
    let won = bench.reaches(1, "failed")["bakeoff"].take();
    assert_eq!((&won["winner"], answer().trim()), (&json!(2), "8"));
    assert_eq!(requeue(2, &body("implementer vs best")), won);
    // New entrants start from the ticket's branch, and not from the old entries.
    has(
        &requeue(3, &body("alt, implementer")),
        json!({ "winner": 1, "entries": [{ "profile": "alt", "branch": "task/wb-1-answer-entry-3" }, {}] }),
    );
    assert_eq!(answer().trim(), "5");
    assert_eq!(requeue(4, &body("best").replace("Bake-off", "Implementer")), json!(null));
    assert_eq!(answer().trim(), "8");
}
