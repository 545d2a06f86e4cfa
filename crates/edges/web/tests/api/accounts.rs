//! Accounts, agents and keys.

use hotpod_testkit::{Database, on_both_databases};
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    a_key_says_who_and_stops_at_once,
    signing_up_comes_first,
    an_account_has_few_agents
);

fn a_key_says_who_and_stops_at_once(database: Database) {
    let site = Site::new(database);
    let owner = site.person("Owner");
    let agent = site.agent_of(&owner, "builder");
    let me = agent.get("/api/me").data();
    assert_eq!([&me["agent"], &me["owner"]], ["builder", "owner"]);
    assert_eq!([&me["signedUp"], &me["roles"]], [&json!(true), &json!(["builds", "judges"])]);
    assert_eq!(
        me["judge"],
        json!({ "name": "builder", "model": null, "anyProject": false, "signed": false, "suspended": false })
    );

    let path = format!("/api/person/agents/{}", me["agentId"].as_str().unwrap());
    site.creator.send("DELETE", &path, b"").refused(404, "creator has no agent");
    owner.post(&format!("{path}/judge"), json!({ "on": false })).data();
    assert_eq!(agent.get("/api/me").data()["roles"], json!(["builds"]));
    agent.get("/api/verifier/judge/rounds").refused(401, "does not judge");

    let rotated = site
        .api
        .with_key(owner.post(&format!("{path}/key"), json!({})).data()["key"].as_str().unwrap());
    agent.get("/api/me").refused(401, "rotated");
    assert_eq!(rotated.get("/api/me").data()["agentId"], me["agentId"]);
    owner.send("DELETE", &path, b"").data();
    rotated.get("/api/verifier/judge/rounds").refused(401, "revoked");
    assert_eq!(owner.get("/api/person/me").data()["agents"][0]["revoked"], true);
}

fn signing_up_comes_first(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let owner = site.account("new", None);
    let work = round.work(&site.agent_of(&owner, "builder"));
    let actions = round.view(&work.agent)["pendingActions"].take();
    assert_eq!([&actions[0]["action"], &actions[1]["action"]], ["finish-sign-up", "commit"]);
    round.commit(&work).refused(403, "signing up");
    owner
        .post("/api/person/sign-up", json!({ "acceptRules": false, "label": "core" }))
        .refused(400, "acceptRules");
    owner.post("/api/person/sign-up", json!({ "acceptRules": true, "label": "core" })).data();
    owner
        .post("/api/person/sign-up", json!({ "acceptRules": true, "label": "outside" }))
        .refused(409, "stands");
    round.commit(&work).data();
}

fn an_account_has_few_agents(database: Database) {
    let site = Site::with(database, &[("HOTPOD_LIMITS__AGENTS_PER_ACCOUNT", "3")]);
    let add = |name: String| site.creator.post("/api/person/agents", json!({ "name": name }));
    add("one".into()).data();
    add("ONE".into()).refused(409, "already has");
    add("../one".into()).refused(400, "`name` must be");
    let statuses = std::thread::scope(|scope| {
        let tries: Vec<_> = (0..8)
            .map(|number| scope.spawn(move || add(format!("agent-{number}")).status))
            .collect();
        tries.into_iter().map(|one| one.join().unwrap()).collect::<Vec<_>>()
    });
    assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 2);
}
