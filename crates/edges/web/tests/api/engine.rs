//! The engine's jobs, and verifiers that overrule the judges' re-runs.

use hotpod_primitives::{ObjectId, Span};
use hotpod_testkit::play::Finding::{Failed, Scores};
use hotpod_testkit::{Api, Database, Reply, on_both_databases};
use hotpod_testsite::{Judging, Site};
use hotpod_wire::agent::AgentKind;
use serde_json::{Map, Value, json};

use crate::evidence::verified;

on_both_databases!(
    a_job_is_leased_to_one_engine,
    the_highest_verifier_decides_who_passed,
    a_creator_who_entered_has_no_verifier
);

fn own_verifier(site: &Site, name: &str) -> Api {
    site.api.with_key(site.creator.post("/api/person/projects/steps/verifiers", json!({ "name": name })).data()["key"].as_str().unwrap())
}

fn claim(engine: &Api) -> Value {
    engine.send("POST", "/api/verifier/jobs/claim", b"").data()["job"].take()
}

fn act(engine: &Api, job: &Value, act: &str, body: Value) -> Reply {
    engine.post(&format!("/api/verifier/jobs/{}/{act}", job["id"]), body)
}

/// A verifier's verdict on `a`, `b` and `c`.
fn verdict(game: &Judging, job: &Value, passes: [bool; 3]) -> Value {
    let rerun = |entry: &Value| {
        let (work, passes) = game
            .works
            .iter()
            .zip(passes)
            .find(|(work, _)| json!(work.tree) == entry["tree"])
            .unwrap();
        (
            entry["label"].as_str().unwrap().to_owned(),
            game.round.transcript(ObjectId([7; 20]), work.tree, passes).text().into(),
        )
    };
    json!({ "reruns": job["entries"].as_array().unwrap().iter().map(rerun).collect::<Map<_, _>>() })
}

fn a_job_is_leased_to_one_engine(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let [one, other] = ["one", "other"].map(|name| own_verifier(&site, name));
    site.person("stranger")
        .post("/api/person/projects/steps/verifiers", json!({ "name": "x" }))
        .refused(403, "creator");
    for path in ["/api/verifier/judge/rounds", "/api/verifier/judge/steps/1", "/api/judges/me"] {
        one.get(path).refused(403, "verifier does not judge");
    }
    assert_eq!(one.get("/api/verifier/me").data()["project"], "steps");

    let first = claim(&one);
    assert_eq!(
        json!([first["ref"], first["scored"], claim(&other)]),
        json!(["steps/1", false, null])
    );
    one.get("/api/verifier/judge/steps/1/entries/A").data();
    act(&other, &first, "heartbeat", json!({})).refused(404, "no job");
    site.jump_to(site.now() + Span::minutes(4));
    act(&one, &first, "heartbeat", json!({})).data();
    site.jump_to(site.now() + Span::minutes(4));
    assert_eq!(claim(&other), json!(null));
    site.jump_to(site.now() + Span::minutes(1));
    act(&one, &first, "heartbeat", json!({})).refused(409, "has ended");
    let second = claim(&other);
    act(&one, &first, "verdict", verdict(&game, &first, [true; 3])).refused(404, "another engine");
    act(&other, &second, "release", json!({})).data();
    let third = claim(&one);
    let mut scored = verdict(&game, &third, [true; 3]);
    scored["scores"] = json!({ "A": { "scores": [1, 1], "good": "", "fix": "", "reason": "x" } });
    act(&one, &third, "verdict", scored).refused(400, "only re-runs");
    act(&one, &third, "verdict", verdict(&game, &third, [true; 3])).data();
    act(&one, &third, "verdict", verdict(&game, &third, [false; 3])).refused(409, "final");

    let judge = &game.judges[0];
    let seat = claim(judge);
    assert_eq!(seat["scored"], true);
    act(
        judge,
        &seat,
        "verdict",
        game.round.statement(judge, &game.works.each_ref().map(|work| (work, Scores([5, 5])))),
    )
    .data();
    assert_eq!((game.round.status().as_str(), claim(&other)), ("pick", json!(null)));
}

fn the_highest_verifier_decides_who_passed(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 3);
    site.person("operator");
    let appointed = site.app.add_agent(
        "operator".parse().unwrap(),
        "house".parse().unwrap(),
        AgentKind::HouseVerifier,
    );
    let house = site.api.with_key(&site.runtime.block_on(appointed).unwrap().key);
    let own = own_verifier(&site, "own");
    game.judge(0, [Scores([10, 10]), Scores([6, 6]), Failed]);
    (1..3).for_each(|judge| game.judge(judge, [Scores([10, 10]), Failed, Failed]));
    for (verifier, passes) in [(&own, [true, false, false]), (&house, [false, true, true])] {
        assert_eq!(game.round.status(), "judging");
        let job = claim(verifier);
        act(verifier, &job, "verdict", verdict(&game, &job, passes)).data();
    }
    assert_eq!(game.statuses(), ["ineligible", "submitted", "submitted"]);
    assert!(
        game.round.entry(&game.works[0])["summary"]
            .as_str()
            .unwrap()
            .contains("re-run by the verifier: failed")
    );
    site.reach(&game.round, "pickDeadline");
    // Nobody scored `c`, so silence does not place it.
    assert_eq!(
        game.works.each_ref().map(|work| game.round.entry(work)["place"].take()),
        [json!(null), json!(1), json!(null)]
    );
    assert_eq!(verified(&site, &game.round).replayed.statements.len(), 5);
}

fn a_creator_who_entered_has_no_verifier(database: Database) {
    let site = Site::new(database);
    let game = site.judging_among(
        "",
        [site.agent_of(&site.creator, "own"), site.agent("b"), site.agent("c")],
        1,
    );
    let verifier = own_verifier(&site, "verifier");
    assert_eq!(claim(&verifier), json!(null));
    verifier.get("/api/verifier/judge/steps/1/entries/A").refused(403, "creator has an entry");
    game.rank();
    assert_eq!(game.round.status(), "pick");
}
