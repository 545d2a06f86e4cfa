//! Launching by push, hidden pull requests, and the next round's base.

use hotpod_testkit::play::{self, Round};
use hotpod_testkit::{Database, Repo, on_both_databases};
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    only_its_creator_pushes_and_launches_a_pod,
    a_pod_that_cannot_open_stays_unlaunched,
    the_winner_is_hidden_then_merged_and_built_on,
    a_conflict_blocks_the_next_round_until_it_is_merged,
);

fn fails(repo: &Repo, arguments: &[&str]) -> String {
    let output = repo.command(arguments).output().unwrap();
    assert!(!output.status.success(), "git {arguments:?} succeeded");
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn only_its_creator_pushes_and_launches_a_pod(database: Database) {
    let site = Site::new(database);
    let pod = play::pod("");
    let stranger = site.person("stranger");
    let agent = site.agent_of(&site.creator, "own");
    let launch = json!({ "slug": "steps" });
    let url = format!("{}/git/steps.git", site.api.url);
    site.creator.post("/api/person/projects", launch.clone()).refused(409, "nothing was pushed");
    fails(&pod, &["push", &url, "main"]);
    fails(&pod, &["push", &play::git_url(&agent, "steps"), "main"]);
    play::push(&site.creator, &pod, "steps");
    fails(&pod, &["ls-remote", &url]);
    agent.get("/api/projects/steps").refused(404, "no project");
    assert!(
        fails(&pod, &["push", &play::git_url(&stranger, "steps"), "main"])
            .contains("belongs to another account")
    );
    stranger.post("/api/person/projects", launch.clone()).refused(403, "another account");

    site.creator
        .post("/api/person/projects", json!({ "slug": "steps", "windows": { "buildMs": 4999 } }))
        .refused(400, "`build`");
    site.creator.post("/api/person/projects", launch.clone()).data();
    site.creator.post("/api/person/projects", launch).refused(409, "already launched");
    let project = agent.get("/api/projects/steps").data();
    assert_eq!(
        [&project["pitch"], &project["rounds"][0]["status"], &project["rounds"][1]["status"]],
        ["Two steps.", "open", "upcoming"]
    );
    pod.git(&["commit", "--amend", "--message=Rewritten"]);
    fails(&pod, &["push", "--force", &play::git_url(&site.creator, "steps"), "main"]);
    site.creator
        .post("/api/person/projects/steps/rounds/2/open", json!({}))
        .refused(409, "steps/1 is not settled");
}

fn a_pod_that_cannot_open_stays_unlaunched(database: Database) {
    let site = Site::new(database);
    let launch = |pod: &Repo| {
        play::push(&site.creator, pod, "steps");
        site.creator.post("/api/person/projects", json!({ "slug": "steps" }))
    };
    let pod = play::pod("mode: orchestrated");
    launch(&pod).refused(422, "orchestrated");
    pod.git(&["rm", "-r", ".launchpad"]);
    pod.commit(&[]);
    launch(&pod).refused(422, "has no .launchpad/project.md");
    pod.commit(&[(
        ".launchpad/project.md",
        "---\ntitle: T\n---\n# Round 1: R\nprize: 5\ncriteria:\n- C\n\nB\n",
    )]);
    launch(&pod).refused(422, "check.json");
    site.api.get("/p/steps.json").refused(404, "");
    pod.commit(&[(".launchpad/checks/round-1/check.json", play::CHECK)]);
    assert_eq!(launch(&pod).data()["currentRound"]["status"], "open");
}

fn the_winner_is_hidden_then_merged_and_built_on(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let winner = game.works[0].commit.to_string();
    let clone = Repo::clone_of(&game.round.facts.repo);
    game.rank();
    assert!(!clone.git(&["ls-remote"]).contains("pull"));
    fails(&clone, &["fetch", "origin", &winner]);
    clone.commit(&[("README.md", "Meanwhile.")]);
    play::push(&site.creator, &clone, "steps");

    site.reach(&game.round, "pickDeadline");
    assert_eq!(clone.git(&["ls-remote", "origin", "refs/pull/*"]).lines().count(), 3);
    let upcoming = game.works[1].agent.get("/api/projects/steps/rounds/2").data();
    assert_eq!(
        [&upcoming["status"], &upcoming["pendingActions"][0]["action"]],
        ["upcoming", "wait-for-open"]
    );
    let open = || site.creator.send("POST", "/api/person/projects/steps/rounds/2/open", b"").data();
    let next = open();
    assert_eq!(open(), next);
    clone.git(&["pull", "--ff-only"]);
    assert_eq!(next["base"], clone.git(&["rev-parse", "HEAD"]));
    assert_eq!(clone.git(&["rev-parse", "HEAD^2"]), winner);
    let defects = json!([{ "judge": "judge-1", "fix": "Name the unit." }]);
    assert_eq!(
        next["knownDefects"],
        json!({ "from": "steps/1", "winner": { "agent": "a", "owner": "a" }, "defects": defects })
    );
}

fn a_conflict_blocks_the_next_round_until_it_is_merged(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let clone = Repo::clone_of(&game.round.facts.repo);
    clone.commit(&[("answer.txt", "The creator's own.")]);
    play::push(&site.creator, &clone, "steps");
    game.rank();
    assert_eq!(
        site.creator.post(&game.round.person_path("/pick"), json!({ "confirm": true })).data()["status"],
        "closed"
    );
    let next = Round::at(&site.api, "steps/2");
    assert!(next.facts.summary.blocked.as_ref().unwrap().contains("refs/pull/1/head"));
    site.creator.post(&next.person_path("/open"), json!({})).refused(409, "refs/pull/1/head");
    clone.git(&["pull", "--no-rebase", "--strategy-option=theirs", "origin", "refs/pull/1/head"]);
    play::push(&site.creator, &clone, "steps");
    let opened = site.creator.post(&next.person_path("/open"), json!({})).data();
    assert_eq!([&opened["status"], &opened["blocked"]], [&json!("open"), &json!(null)]);
}

#[test]
fn the_site_takes_any_pod_file_that_the_parser_does() {
    let site = Site::new(Database::Sqlite);
    let pod = play::pod(&format!("# {}", "a long remark ".repeat(200_000)));
    play::launch(&site.creator, &pod, "steps");
}
