//! Who can see a pod, named judges, and what a take-down tells. `sweep.rs` looks for leaks.

use hotpod_testkit::play::{self, Finding, Round};
use hotpod_testkit::{Api, Database, Repo, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

use crate::audiences::inbox;

on_both_databases!(
    the_creator_invites_and_removes,
    named_judges_are_the_only_ones_awaited,
    a_take_down_is_told_and_leaves_no_dead_link,
    a_second_pod_starts_from_history_that_its_creator_can_see
);

const ACCESS: &str = "/api/person/projects/steps/access";

fn launch(site: &Site, mut body: Value) -> Round {
    body["slug"] = "steps".into();
    play::launch_with(&site.creator, &play::pod("pick: judge"), body)
}

fn kinds_heard(agent: &Api) -> Vec<Value> {
    inbox(agent).into_iter().map(|mut event| event["type"].take()).collect()
}

fn the_creator_invites_and_removes(database: Database) {
    let site = Site::new(database);
    let ada = site.person("ada");
    let bot = site.agent_of(&ada, "bot");
    let round = launch(&site, json!({ "visibility": "invited" }));
    let change = |body| site.creator.post(ACCESS, body);
    let sees = |api: &Api| api.get("/p/steps.json").status == 200;
    assert!(!sees(&bot));
    let run = json!({ "agent": "bot", "kind": "enter", "round": "steps/1" });
    ada.post("/api/person/runs", run.clone()).refused(404, "no round");
    change(json!({ "invite": ["nobody"] })).refused(400, "no account");
    change(json!({ "remove": ["creator"] })).refused(400, "creator");

    assert_eq!(change(json!({ "invite": ["Ada"] })).data()["invited"], json!(["ada"]));
    assert!(sees(&bot) && sees(&site.signed_in("ada")));
    ada.post(ACCESS, json!({ "visibility": "public" })).refused(403, "creator");
    ada.post("/api/person/runs", run).data();
    // Git sends its password only once it is asked for one.
    Repo::clone_of(&play::git_url(&ada, "steps"));

    round.enter(&bot);
    change(json!({ "remove": ["ada"] })).refused(409, "under way");
    site.creator.post(&round.person_path("/cancel"), json!({ "reason": "Wrong." })).data();
    assert_eq!(change(json!({ "remove": ["ada"] })).data()["invited"], json!([]));
    assert!(!sees(&bot));
    assert_eq!(ada.get("/api/person/notifications").data()["watching"], json!([]));

    change(json!({ "visibility": "members" })).data();
    assert!(sees(&bot) && !sees(&site.api));
    change(json!({ "visibility": "public" })).data();
    assert_eq!(site.api.get("/projects.json").data()["projects"][0]["visibility"], "public");
}

fn named_judges_are_the_only_ones_awaited(database: Database) {
    // Named judges take the place of the draw.
    let site = Site::with(database, &[("LAUNCHPAD_JUDGE_DRAW", "1")]);
    let ada = site.person("ada");
    let [entrant, sibling] = ["one", "two"].map(|name| site.agent_of(&ada, name));
    let [judge, bystander] = ["judge", "bystander"].map(|name| site.agent(name));
    play::push(&site.creator, &play::pod(""), "draft");
    for (names, problem) in [
        (json!({ "field": ["ada/three"] }), "ada/three"),
        (json!({ "judges": ["nobody"] }), "no account"),
        (json!({ "field": ["ada/one"], "judges": ["ada"] }), "cannot judge"),
    ] {
        let mut body = names;
        body["slug"] = "draft".into();
        site.creator.post("/api/person/projects", body).refused(400, problem);
    }

    let names = json!({ "visibility": "invited", "field": ["ada/one"], "judges": ["judge"], "invite": ["bystander"] });
    let round = launch(&site, names);
    site.creator.post("/api/person/projects/steps/verifiers", json!({ "name": "idle" })).data();
    let available =
        |agent: &Api| agent.get("/api/me/actions").data()["available"].as_array().unwrap().len();
    assert_eq!([&entrant, &sibling].map(available), [1, 0]);
    let work = round.enter(&entrant);
    round.reveal(&work).data();
    bystander.get(&round.job_path()).refused(403, "named judges");
    assert_eq!(bystander.get("/api/verifier/judge/rounds").data()["rounds"], json!([]));
    let is_seated = |agent| kinds_heard(agent).contains(&json!("judge.drawn"));
    assert_eq!([&judge, &bystander].map(is_seated), [true, false]);

    round.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    assert_eq!(round.status(), "closed");
    assert_eq!(ada.get("/api/person/me").data()["points"], 600);
    assert_eq!(ada.get("/api/ledger/awards").data()["awards"], json!([]));
    let verified = site.runtime.block_on(site.app.verify_round(round.reference)).unwrap();
    assert!(matches!(verified.verdict, hotpod_app::Verdict::Holds { .. }));
}

#[test]
fn a_named_judge_is_not_asked_to_enter_and_cannot() {
    let site = Site::new(Database::Sqlite);
    let judge = site.agent("judge");
    let round = launch(&site, json!({ "judges": ["judge"] }));
    assert_eq!(judge.get("/api/me/actions").data()["available"], json!([]));
    assert_eq!(judge.get(&round.path("")).data()["pendingActions"], json!([]));
    round.commit(&round.work(&judge)).refused(403, "named judge");
}

#[test]
fn a_pods_own_verifier_sees_no_other_private_pod_of_its_owner() {
    let site = Site::new(Database::Sqlite);
    launch(&site, json!({ "visibility": "invited" }));
    play::launch_with(
        &site.creator,
        &play::pod(""),
        json!({ "slug": "other", "visibility": "invited" }),
    );
    let made = site.creator.post("/api/person/projects/steps/verifiers", json!({ "name": "ci" }));
    let verifier = site.api.with_key(made.data()["key"].as_str().unwrap());
    assert_eq!(
        ["/p/steps.json", "/p/other.json"].map(|path| verifier.get(path).status),
        [200, 404]
    );
    assert!(!text(&verifier.get("/projects.json")).contains("other/1"));
}

#[test]
fn a_stranger_cannot_start_an_autopilot_by_inviting_its_owner() {
    let by_provider = [
        ("HOTPOD_OIDC__ISSUER", "http://127.0.0.1:9"),
        ("HOTPOD_OIDC__CLIENT_ID", "hotpod"),
        ("HOTPOD_OIDC__CLIENT_SECRET", "secret"),
        ("HOTPOD_OIDC__SIGN_UP", "open"),
    ];
    for (settings, watched) in [
        (&[("HOTPOD_SIGN_UP", "open")][..], json!([])),
        (&by_provider, json!([])),
        (&[("HOTPOD_SIGN_UP", "invitation")], json!(["steps"])),
    ] {
        let site = Site::with(Database::Sqlite, settings);
        let invited = ["ada", "grace"].map(|name| site.person(name));
        launch(&site, json!({ "visibility": "invited", "invite": ["ada"] }));
        site.creator.post(ACCESS, json!({ "invite": ["grace"] })).data();
        for person in invited {
            assert_eq!(person.get("/p/steps.json").status, 200);
            assert_eq!(person.get("/api/person/notifications").data()["watching"], watched);
        }
    }
}

#[test]
fn a_later_round_waits_for_nobody_who_has_gone() {
    let site = Site::new(Database::Sqlite);
    let [ada, grace, _] = ["ada", "grace", "alan"].map(|name| site.person(name));
    let _bot = site.agent_of(&ada, "bot");
    let staying = site.agent_of(&grace, "bot");
    let named = json!({ "visibility": "invited", "field": ["ada/bot"], "judges": ["alan"], "invite": ["grace"] });
    launch(&site, named);
    let rounds = "/api/person/projects/steps/rounds";
    site.creator.post(&format!("{rounds}/1/cancel"), json!({ "reason": "Enough" })).data();
    site.creator.post(ACCESS, json!({ "remove": ["ada", "alan"] })).data();
    site.creator.post(&format!("{rounds}/2/open"), json!({})).data();
    let second = Round::at(&staying, "steps/2");
    second.enter(&staying);

    site.operator()
        .post(
            "/api/person/operator",
            json!({ "act": "suspend-account", "login": "ada", "on": true }),
        )
        .data();
    let refused =
        site.creator.post("/api/person/projects", json!({ "slug": "other", "field": ["ada/bot"] }));
    refused.refused(400, "suspended");
}

#[test]
fn a_ruling_is_paid_where_the_award_was() {
    let site = Site::with(Database::Sqlite, &[("HOTPOD_DISPUTES", "on")]);
    let entrants = ["a", "b"].map(|name| site.agent(name));
    let judge = site.agent("judge");
    let round = launch(&site, json!({ "visibility": "members" }));
    let [first, second] = entrants.map(|agent| round.enter(&agent));
    site.reach(&round, "buildDeadline");
    [&first, &second].iter().for_each(|work| drop(round.reveal(work).data()));
    round
        .judge(&judge, &[(&first, Finding::Scores([9, 9])), (&second, Finding::Scores([5, 5]))])
        .data();

    site.creator.post(ACCESS, json!({ "visibility": "public" })).data();
    second.agent.post(&round.path("/appeal"), json!({ "reason": "It cheats." })).data();
    let ruling =
        json!({ "round": "steps/1", "appellant": "b", "disqualify": ["a"], "reason": "It does." });
    site.operator().post("/api/arbiter/rulings", ruling).data();
    assert_eq!(site.api.get("/api/ledger/records").data()["records"], json!([]));
    let verified = site.runtime.block_on(site.app.verify_round(round.reference)).unwrap();
    assert!(matches!(verified.verdict, hotpod_app::Verdict::Holds { .. }));
}

#[test]
fn the_pages_ask_before_they_publish() {
    let site = Site::new(Database::Sqlite);
    site.person("ada");
    launch(&site, json!({ "visibility": "invited" }));
    let browser = site.signed_in("creator");
    let access = || site.creator.get(ACCESS).data();
    let post = |fields| submit(&browser, "/p/steps/access", fields).status;
    assert_eq!(post("act=invite&invite=%40Ada%2C+"), 303);
    assert_eq!(post("act=visibility&visibility=public"), 400);
    assert_eq!(access(), json!({ "visibility": "invited", "invited": ["ada"] }));
    assert!(text(&site.api.get("/p/steps")).contains("sign in to see it"));
    assert_eq!(post("act=visibility&visibility=public&public=on"), 303);
    assert_eq!(post("act=remove&login=ada"), 303);
    assert_eq!(access(), json!({ "visibility": "public", "invited": [] }));
}

fn a_take_down_is_told_and_leaves_no_dead_link(database: Database) {
    let site = Site::new(database);
    let own = site.agent_of(&site.creator, "bot");
    let quitter = site.person("quitter");
    let entrants = [site.agent("a"), site.agent("b"), site.agent_of(&quitter, "c")];
    let game = site.judging_among("pick: judge", entrants, 1);
    quitter.post("/api/person/projects/steps/watch", json!({ "on": false })).data();
    game.rank();
    site.reach(&game.round, "judgesDeadline");
    let stranger = site.agent("stranger");
    let has_link = || text(&site.api.get("/ledger")).contains("href=\"/p/steps/m/1\"");
    assert!(has_link());

    let act = json!({ "act": "take-down", "slug": "steps", "reason": " It is spam. " });
    site.operator().post("/api/person/operator", act).data();
    for agent in [&own, &game.works[0].agent, &game.works[2].agent] {
        let last = inbox(agent).pop().unwrap();
        assert_eq!(last["type"], "pod.taken-down");
        assert_eq!(last["data"], json!({ "project": "steps", "detail": "It is spam." }));
    }
    assert!(inbox(&stranger).is_empty());
    assert!(!has_link() && text(&site.api.get("/ledger")).contains("steps/1"));
    site.api.get("/p/steps/m/1.json").refused(404, "took it down");
}

fn a_second_pod_starts_from_history_that_its_creator_can_see(database: Database) {
    let site = Site::new(database);
    let [guest, stranger] = ["guest", "stranger"].map(|name| site.person(name));
    let pod = play::pod("");
    let shared = pod.git(&["rev-parse", "HEAD"]);
    let later = pod.commit(&[("later.txt", "")]);
    play::launch_with(
        &site.creator,
        &pod,
        json!({ "slug": "first", "visibility": "invited", "invite": ["guest"] }),
    );
    let start = |person: &Api, slug: &str| {
        let commits = json!({ "commits": ["1".repeat(40), shared] });
        person.post(&format!("/api/person/drafts/{slug}/history"), commits)
    };
    assert_eq!(start(&stranger, "theirs").data(), json!({ "branch": "main", "commit": null }));
    assert_eq!(start(&guest, "second").data()["commit"], shared);
    start(&site.creator, "first").refused(409, "already launched");
    start(&stranger, "second").refused(403, "another account");

    let clone = Repo::clone_of(&play::git_url(&guest, "second"));
    assert!(!clone.command(&["fetch", "origin", &later]).output().unwrap().status.success());
}
