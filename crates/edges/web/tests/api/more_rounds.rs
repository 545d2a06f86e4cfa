//! A launched pod gains rounds: by a push, through the API, and on its page.

use hotpod_testkit::play::{self, CHECK, Round};
use hotpod_testkit::{Database, Repo, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

on_both_databases!(a_pushed_round_joins_with_its_checks, an_added_round_builds_on_the_winner);

const POD_FILE: &str = ".launchpad/project.md";
const ROUNDS: &str = "/api/person/projects/steps/rounds";

fn titles(site: &Site) -> Vec<Value> {
    let pod = site.api.get("/p/steps.json").data();
    pod["rounds"].as_array().unwrap().iter().map(|round| round["title"].clone()).collect()
}

fn cancel(site: &Site, number: u32) {
    site.creator.post(&format!("{ROUNDS}/{number}/cancel"), json!({ "reason": "Wrong." })).data();
}

fn a_pushed_round_joins_with_its_checks(database: Database) {
    let site = Site::new(database);
    let pod = play::pod("build_hours: 3");
    play::launch(&site.creator, &pod, "steps");
    [1, 2].into_iter().for_each(|number| cancel(&site, number));
    let open = || site.creator.post(&format!("{ROUNDS}/3/open"), json!({}));
    let push = |path: &str, text: &str| {
        pod.commit(&[(path, text)]);
        play::push(&site.creator, &pod, "steps");
    };
    let file = std::fs::read_to_string(pod.path().join(POD_FILE)).unwrap();
    let with_prize = |prize| {
        format!("{file}# Round 3: More\n\nprize: {prize}\ncriteria:\n- Right\n\nDo more.\n")
    };
    open().refused(404, "`# Round 3`");
    push(POD_FILE, &with_prize("5"));
    open().refused(404, "round-3/check.json");
    push(POD_FILE, &with_prize("lots"));
    push(".launchpad/checks/round-3/check.json", CHECK);
    open().refused(404, "project.md, line");
    assert_eq!(titles(&site).len(), 2);

    push(POD_FILE, &with_prize("5"));
    assert_eq!(titles(&site), ["Step 1", "Step 2", "More"]);
    assert_eq!(
        site.api.get("/projects.json").data()["projects"][0]["currentRound"]["ref"],
        "steps/3"
    );
    let opened = open().data();
    assert_eq!(
        json!([opened["status"], opened["brief"], opened["prize"]]),
        json!(["open", "Do more.", 5])
    );
    let round = Round::at(&site.api, "steps/3");
    assert!(round.time("buildDeadline") - site.now() < hotpod_primitives::Span::hours(4));
}

fn an_added_round_builds_on_the_winner(database: Database) {
    let site = Site::new(database);
    let game = site.judging("pick: judge", 1);
    game.rank();
    site.creator.post(&format!("{ROUNDS}/2/open"), json!({})).data();
    let second = Round::at(&site.api, "steps/2");
    let work = second.enter(&game.works[1].agent);
    site.reach(&second, "buildDeadline");
    second.reveal(&work).data();
    second.judge(&game.judges[0], &[(&work, play::Finding::Scores([5, 5]))]).data();
    site.reach(&second, "judgesDeadline");

    let add = |prize: u64, run: &str| {
        let checks = json!({ "type": "command", "run": run, "knownFailures": ["slow*"] });
        let body = json!({ "round": 3, "title": "More", "prize": prize, "criteria": ["Right"], "weights": [1], "text": "", "checks": checks });
        site.creator.post(ROUNDS, body)
    };
    add(35_000_000, "npm test").refused(400, "`prize`");
    add(5, " ").refused(400, "`run`");
    assert_eq!(add(5, "npm test").data()["knownDefects"]["defects"][0]["fix"], "Name the unit.");
    add(5, "make").refused(409, "not the next round");
    site.creator.post(&format!("{ROUNDS}/3/open"), json!({})).data();

    let clone = Repo::clone_of(&second.facts.repo);
    assert_eq!(clone.git(&["rev-parse", "HEAD^"]), work.commit.to_string());
    let check = clone.git(&["show", "HEAD:.launchpad/checks/round-3/check.json"]);
    let expected = json!({ "run": "npm test", "knownFailures": ["slow*"], "report": "tests" });
    assert_eq!(serde_json::from_str::<Value>(&check).unwrap(), expected);
}

#[test]
fn a_pod_that_began_in_the_browser_goes_on_after_a_cancellation() {
    let site = Site::new(Database::Sqlite);
    site.creator.post("/api/person/drafts", json!({ "slug": "steps", "checks": "wrong" })).data();
    site.creator.post("/api/person/projects", json!({ "slug": "steps" })).data();
    cancel(&site, 1);
    let browser = site.signed_in("creator");
    assert!(text(&browser.get("/p/steps")).contains("Add a round"));
    assert!(text(&browser.get("/p/steps/rounds/new")).contains("Delete the checks of round 1"));
    let send = |prize| {
        let fields = format!(
            "round=2&title.2=Again&prize.2={prize}&criteria.2=Right&checks=script&script=right&drop=on"
        );
        submit(&browser, "/p/steps/rounds/new", &fields)
    };
    let refused = send("many");
    assert!(refused.status == 400 && text(&refused).contains("value=\"Again\""));
    assert_eq!(send("5").response.header("location"), Some("/p/steps/m/2"));
    // As from a tab that was opened before.
    assert_eq!(send("5").status, 409);
    assert_eq!(titles(&site).len(), 2);
    let opened = site.creator.post(&format!("{ROUNDS}/2/open"), json!({})).data();
    let clone = Repo::clone_of(opened["repo"].as_str().unwrap());
    let files = ["check.json", "kit.mjs", "run.mjs"]
        .map(|name| format!(".launchpad/checks/round-2/{name}"));
    assert_eq!(clone.git(&["ls-files", ".launchpad/checks"]), files.join("\n"));
}
