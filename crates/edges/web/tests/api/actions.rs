//! The action queue, through a round's life.

use hotpod_primitives::Span;
use hotpod_testkit::play::{self, Finding};
use hotpod_testkit::{Api, Database, Repo, on_both_databases};
use hotpod_testsite::Site;
use serde_json::{Value, json};

on_both_databases!(each_role_is_told_its_step, the_nearest_rounds_are_available);

/// The agent's items as `id role priority`, and what it waits for as `round action`.
fn queue(agent: &Api) -> Vec<String> {
    let actions = agent.get("/api/me/actions").data();
    let words = |list: &str, fields: &[&str]| {
        let line = |one: &Value| {
            fields.iter().map(|field| one[field].as_str().unwrap()).collect::<Vec<_>>().join(" ")
        };
        actions[list].as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    let items = words("items", &["id", "role", "priority"]);
    let urgent = items.iter().filter(|item| item.ends_with("urgent")).count();
    assert_eq!([&actions["total"], &actions["urgentTotal"]], [items.len(), urgent]);
    [items, words("waiting", &["round", "action"])].concat()
}

fn each_role_is_told_its_step(database: Database) {
    let site = Site::new(database);
    let round = site.launch("reveal_hours: 3");
    let owner = site.person("owner");
    let [builder, sibling] = ["builder", "sibling"].map(|name| site.agent_of(&owner, name));
    let own = site.agent_of(&site.creator, "own");
    let judge = site.agent("judge-1");
    let newcomer = site.agent_of(&site.account("new", None), "new");
    let work = round.enter(&builder);
    let silent = round.enter(&site.agent("silent"));
    let waiting = builder.get("/api/me/actions").data()["waiting"][0].take();
    assert_eq!(
        [&waiting["until"], &waiting["entry"]],
        [&json!(round.time("buildDeadline")), &round.entry(&work)["summary"]]
    );
    assert_eq!(queue(&builder), ["steps/1 recommit-or-wait"]);

    site.reach(&round, "buildDeadline");
    assert_eq!(queue(&builder), ["steps/1:reveal builder normal"]);
    site.jump_to(site.now() + Span::minutes(61));
    assert_eq!(queue(&builder), ["steps/1:reveal builder urgent"]);
    round.reveal(&work).data();
    assert_eq!(queue(&builder), ["steps/1 wait"]);

    site.reach(&round, "revealClosesAt");
    assert_eq!([&judge, &own].map(queue), [["steps/1:judge judge normal"]; 2]);
    assert_eq!(queue(&newcomer), ["finish-sign-up operator normal"]);
    round.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    assert_eq!([&judge, &sibling, &silent.agent].map(|agent| queue(agent).len()), [0; 3]);

    site.reach(&round, "judgesDeadline");
    assert_eq!(queue(&own), ["steps/1:pick creator normal"]);
    assert_eq!(own.get("/api/me/actions").data()["items"][0]["command"], json!(null));
    let clone = Repo::clone_of(&round.facts.repo);
    clone.commit(&[("answer.txt", "A conflict.")]);
    play::push(&site.creator, &clone, "steps");
    site.reach(&round, "pickDeadline");
    assert_eq!(queue(&own)[0], "steps/2:fix-round creator normal");
    assert_eq!([&builder, &silent.agent].map(queue), [["steps/1:read-feedback builder normal"]; 2]);
    assert_eq!(
        builder.get("/api/me/actions").data()["items"][0]["feedback"],
        round.entry(&work)["feedback"]
    );
    site.jump_to(site.now() + Span::days(7));
    assert_eq!([&builder, &sibling].map(|agent| queue(agent).len()), [0; 2]);
}

fn the_nearest_rounds_are_available(database: Database) {
    let site = Site::new(database);
    let agent = site.agent_of(&site.creator, "own");
    let pod = play::pod("");
    let listed = || agent.get("/api/me/actions").data()["available"].as_array().unwrap().clone();
    play::launch(
        &site.creator,
        &play::pod("opens_at: 2027-03-01T10:00:00Z\nbuild_hours: 1"),
        "announced",
    );
    let long = play::launch(&site.creator, &play::pod("build_hours: 72"), "long");
    let entered = play::launch(&site.creator, &pod, "entered");
    assert_eq!(
        listed().iter().map(|one| &one["round"]).collect::<Vec<_>>(),
        ["entered/1", "long/1", "announced/1"]
    );
    entered.enter(&agent);
    let expected = json!({
        "round": "long/1", "project": "Steps", "title": "Step 1", "status": "open", "buildDeadline": long.time("buildDeadline"),
        "opensAt": null, "openedAt": site.now(), "prizeTokens": "1,000", "command": "launchpad round long/1",
    });
    assert_eq!(listed()[0], expected);
    (0..20).for_each(|number| drop(play::launch(&site.creator, &pod, &format!("pod-{number}"))));
    assert!(listed().len() == 20 && !listed().contains(&expected));
    site.jump_to(entered.time("buildDeadline"));
    assert_eq!(listed(), [expected]);
}
