//! Pools, and the draw from them.

use hotpod_primitives::{Digest, Span};
use hotpod_testkit::play::Finding::Scores;
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::Site;
use serde_json::{Value, json};

use crate::audiences::inbox;
use crate::evidence::verified;

on_both_databases!(a_judge_joins_and_leaves_pools, seats_follow_the_beacon_and_pass_on_when_missed);

fn a_judge_joins_and_leaves_pools(database: Database) {
    let site = Site::new(database);
    site.launch("");
    let judge = site.agent("judge-1");
    let roaming = site.agent("judge-2");
    let own = site.agent_of(&site.creator, "own");
    let pool = |agent: &hotpod_testkit::Api, act: &str| {
        agent.send("POST", &format!("/api/judges/pools/{act}"), b"")
    };
    pool(&judge, "nothing/join").refused(404, "no project");
    pool(&own, "steps/join").refused(403, "creator");
    pool(&judge, "steps/leave").refused(409, "not in the pool");
    assert_eq!(
        [(); 2].map(|()| pool(&judge, "steps/join").data()["already"].take()),
        [false, true]
    );
    roaming.post("/api/judges/any", json!({ "on": "yes" })).refused(400, "`on`");
    roaming.post("/api/judges/any", json!({ "on": true })).data();
    assert_eq!(roaming.get("/api/me").data()["judge"]["anyProject"], true);
    let expected = json!({
        "judge": "judge-1", "agent": "judge-1", "keyPrefix": &judge.key()[..10], "model": null, "anyProject": false, "suspended": false, "pools": ["steps"],
    });
    assert_eq!(judge.get("/api/judges/me").data(), expected);
    assert_eq!(
        judge.get("/p/steps/judges.json").data(),
        json!({ "draw": false, "pool": 1, "anyProject": 1 })
    );
    assert_eq!(own.get("/p/steps/judges.json").data()["members"][0]["agent"], "judge-1");
    pool(&judge, "steps/leave").data();
    assert_eq!(site.api.get("/p/steps/judges.json").data()["pool"], 0);
}

fn seats_follow_the_beacon_and_pass_on_when_missed(database: Database) {
    let site = Site::with(database, &[("LAUNCHPAD_JUDGE_DRAW", "1"), ("HOTPOD_JUDGE_SEATS", "2")]);
    let round = site.launch("");
    let work = round.enter(&site.agent("a"));
    let mut pooled = ["pooled-1", "pooled-2", "pooled-3"].map(|name| (name, site.agent(name)));
    let roaming = site.agent("roaming");
    let outsider = site.agent("outsider");
    for agent in pooled.iter().map(|(_, agent)| agent).chain([&work.agent]) {
        agent.post("/api/judges/pools/steps/join", json!({})).data();
    }
    roaming.post("/api/judges/any", json!({ "on": true })).data();
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    site.pass();
    pooled[0].1.get(&round.job_path()).refused(403, "not drawn");
    // Too late: the candidates were fixed before the beacon existed.
    outsider.post("/api/judges/pools/steps/join", json!({})).data();

    site.jump_to(site.now() + Span::seconds(1));
    site.pass();
    let beacon = site
        .api
        .get(&format!("/beacon/{}/public/latest", round.drand().chain.chain_hash))
        .document();
    pooled.sort_by_key(|(name, _)| {
        Digest::of(format!("{}:{name}", beacon["randomness"].as_str().unwrap()))
    });
    let [first, second, third] = pooled.each_ref().map(|(_, agent)| agent);
    let told = |agent| {
        inbox(agent)
            .iter()
            .map(|event| event["type"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!([first, second, third, &roaming].map(told), ["judge.drawn", "judge.drawn", "", ""]);
    assert_eq!(inbox(first)[0]["data"]["claimBy"], json!(site.now() + Span::minutes(60)));
    assert_eq!(
        [first, third].map(|agent| agent.get("/api/me/actions").data()["total"].take()),
        [1, 0]
    );
    assert_eq!(third.get("/api/verifier/judge/rounds").data()["rounds"], json!([]));

    let claim = format!("start before {}", site.now() + Span::minutes(60));
    let queued = || {
        let item = first.get("/api/me/actions").data()["items"][0].take();
        (item["detail"].as_str().unwrap().contains(&claim), item["priority"] == "urgent")
    };
    assert_eq!(queued(), (true, true));
    first.get(&round.job_path()).data();
    assert_eq!(queued(), (false, false));
    for _ in 0..2 {
        site.jump_to(site.now() + Span::minutes(60));
        site.pass();
    }
    [second, third]
        .iter()
        .for_each(|agent| drop(agent.get(&round.job_path()).refused(409, "not claimed in time")));
    outsider.get(&round.job_path()).refused(403, "not drawn");
    for judge in [&roaming, first] {
        assert_eq!(round.status(), "judging");
        round.judge(judge, &[(&work, Scores([5, 5]))]).data();
    }
    site.reach(&round, "pickDeadline");
    let seats = site.api.get("/p/steps/m/1/verdicts.json").document()["jobs"][0]["seats"].take();
    let expected = [
        (pooled[0].0, "answered"),
        (pooled[1].0, "missed"),
        (pooled[2].0, "missed"),
        ("roaming", "answered"),
    ];
    assert_eq!(
        seats,
        expected
            .map(|(account, state)| json!({ "account": account, "state": state }))
            .into_iter()
            .collect::<Value>()
    );
    assert_eq!(
        json!(verified(&site, &round).draws),
        json!([[beacon["round"], beacon["signature"]]])
    );
}

#[test]
fn pools_follow_a_judge_that_moves_onto_an_agent() {
    let site = Site::new(Database::Sqlite);
    site.launch("");
    let owner = site.person("owner");
    let made = owner.post("/api/person/judges", json!({ "name": "old" })).data();
    let old = site.api.with_key(made["key"].as_str().unwrap());
    let new = site.agent_of(&owner, "new");
    old.post("/api/judges/pools/steps/join", json!({})).data();
    old.post("/api/judges/any", json!({ "on": true })).data();
    owner.post("/api/person/judges/old/move", json!({ "agent": "new" })).data();
    let me = new.get("/api/judges/me").data();
    assert_eq!(json!([me["pools"], me["anyProject"]]), json!([["steps"], true]));
    assert_eq!(site.api.get("/p/steps/judges.json").data()["pool"], 1);
}
