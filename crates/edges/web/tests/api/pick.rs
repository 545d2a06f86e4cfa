//! The pick, settlement and the ledger.

use hotpod_primitives::chain::Head;
use hotpod_primitives::{Digest, Span};
use hotpod_testkit::play::{self, Finding};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_wire::agent::Affiliation;
use hotpod_wire::ledger::Records;
use hotpod_wire::operator::OperatorAct;
use serde_json::{Value, json};

use hotpod_testsite::Site;

on_both_databases!(
    a_confirmed_round_pays_its_places,
    an_override_needs_a_reason_and_no_self_dealing,
    an_unjudged_round_is_the_creators_or_nobodys,
    the_house_wins_but_is_not_paid,
    a_cancelled_round_closes_with_its_reason,
    the_ledger_verifies_while_rounds_settle,
);

fn awards(site: &Site) -> Value {
    let awards = site.api.get("/api/ledger/awards").data()["awards"].take();
    awards
        .as_array()
        .unwrap()
        .iter()
        .map(|award| json!([award["agent"], award["place"], award["amount"]]))
        .collect()
}

fn a_confirmed_round_pays_its_places(database: Database) {
    let site = Site::new(database);
    let game = site.judging("payout: top2-67-33\npick: creator-confirms\npick_hours: 2", 2);
    let round = &game.round;
    let path = game.round.person_path("/pick");
    site.creator.post(&path, json!({ "confirm": true })).refused(409, "`judging`");
    site.creator.get(&path).refused(409, "`judging`");
    assert_eq!(round.time("judgesDeadline"), round.time("rankDeadline"));
    game.rank();
    assert_eq!(round.time("pickDeadline"), site.now() + Span::hours(2));
    let stranger = site.person("stranger");
    stranger.post(&path, json!({})).refused(403, "creator");
    stranger.get("/api/person/projects/steps/pulls/1").refused(403, "creator");
    assert!(
        site.creator.get("/api/person/projects/steps/pulls/1").data()["diff"]
            .as_str()
            .unwrap()
            .contains("answer.txt")
    );

    assert_eq!(site.creator.post(&path, json!({ "confirm": true })).data()["winner"]["agent"], "a");
    site.creator.post(&path, json!({ "confirm": true })).refused(409, "`closed`");
    assert_eq!(game.statuses(), ["winner", "validated", "validated"]);
    let entries = game.works.each_ref().map(|work| round.entry(work));
    assert_eq!(
        entries.each_ref().map(|entry| entry["place"].clone()),
        [json!(1), json!(2), json!(null)]
    );
    assert_eq!(
        entries.each_ref().map(|entry| &entry["summary"]),
        ["placed 1st, for 670 points", "placed 2nd, for 330 points", "placed 3rd"]
    );
    let feedback = &entries[2]["feedback"];
    assert_eq!(
        json!([feedback["place"], feedback["points"], feedback["outOf"], feedback["out"]]),
        json!([3, 20, 40, null])
    );
    let said = json!({ "judge": "judge-1", "points": 20, "place": 3, "good": "It reads.", "fix": "Name the unit.", "reason": "Sound." });
    assert_eq!(feedback["judges"][0], said);
    assert_eq!(awards(&site), json!([["a", 1, 670], ["b", 2, 330]]));
    let page = site.api.get("/api/ledger/awards?limit=1").data();
    assert_eq!([&page["hasMore"], &page["awards"][0]["round"]], [&json!(true), &json!("steps/1")]);
    assert_eq!(site.api.get("/api/ledger/awards?account=b").data()["awards"][0]["seq"], 2);
    let account = site
        .runtime
        .block_on(async { site.app.person(site.app.account("a".parse().unwrap()).await?).await });
    assert_eq!(account.unwrap().points, 670);
}

fn an_override_needs_a_reason_and_no_self_dealing(database: Database) {
    let site = Site::new(database);
    let game = site.judging_among(
        "",
        [site.agent("a"), site.agent_of(&site.creator, "own"), site.agent("c")],
        1,
    );
    game.rank();
    let pick = |body| site.creator.post(&game.round.person_path("/pick"), body);
    pick(json!({ "order": ["c", "own"] })).refused(400, "`reason` is needed");
    pick(json!({ "order": ["own", "a"], "reason": "Mine." }))
        .refused(403, "creator/own is the creator's own");
    pick(json!({ "order": ["c", "c"], "reason": "Twice." })).refused(400, "twice");
    pick(json!({ "order": ["nobody"], "reason": "Who?" })).refused(400, "no entry");
    pick(json!({ "order": ["c"], "confirm": true })).refused(400, "not both");
    let settled = pick(json!({ "order": [game.works[2].agent_id, "creator/own"], "reason": "a copies its answer." })).data();
    assert_eq!(
        [&settled["pick"]["by"], &settled["pick"]["reason"]],
        ["creator", "a copies its answer."]
    );
    assert_eq!(game.statuses(), ["validated", "validated", "winner"]);
    assert_eq!(awards(&site), json!([["c", 1, 600], ["own", 2, 250]]));
}

fn an_unjudged_round_is_the_creators_or_nobodys(database: Database) {
    let site = Site::new(database);
    let game = site.judging_among(
        "pick: judge",
        [site.agent_of(&site.creator, "own"), site.agent("b"), site.agent("c")],
        0,
    );
    site.reach(&game.round, "judgesDeadline");
    assert_eq!(game.round.time("pickDeadline"), site.now() + Span::hours(12));
    let pick = |body| site.creator.post(&game.round.person_path("/pick"), body);
    pick(json!({ "confirm": true })).refused(409, "nothing to confirm");
    pick(json!({ "order": ["b", "own"], "reason": "Mine." })).refused(403, "creator's own");
    site.reach(&game.round, "pickDeadline");
    assert_eq!([&game.round.public()["winner"], &awards(&site)], [&json!(null), &json!([])]);
    assert_eq!(game.statuses(), ["validated"; 3]);
}

fn the_house_wins_but_is_not_paid(database: Database) {
    let site = Site::new(database);
    let house = site.agent_of(&site.account("a", Some(Affiliation::House)), "a");
    let game = site.judging_among("", [house, site.agent("b"), site.agent("c")], 1);
    game.rank();
    site.runtime
        .block_on(
            site.app
                .operate(None, OperatorAct::House { login: "b".parse().unwrap(), on: true }.into()),
        )
        .unwrap();
    site.reach(&game.round, "pickDeadline");
    let entries = game.round.public()["commitments"].take();
    let rows =
        [0, 1, 2].map(|n| json!([entries[n]["label"], entries[n]["status"], entries[n]["place"]]));
    assert_eq!(
        json!(rows),
        json!([
            ["house", "winner", null],
            ["outside", "validated", null],
            ["outside", "validated", 3]
        ])
    );
    assert_eq!(awards(&site), json!([["c", 3, 150]]));
}

fn a_cancelled_round_closes_with_its_reason(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let work = round.enter(&site.agent("a"));
    site.creator
        .post(&round.person_path("/cancel"), json!({ "reason": " " }))
        .refused(400, "`reason`");
    let closed = site
        .creator
        .post(&round.person_path("/cancel"), json!({ "reason": "Wrong brief." }))
        .data();
    assert_eq!([&closed["status"], &closed["cancelled"]], ["closed", "Wrong brief."]);
    assert_eq!(round.entry(&work)["status"], "ineligible");
    assert_eq!(
        work.agent.get("/api/projects").data()["projects"][0]["currentRound"]["ref"],
        "steps/2"
    );

    site.creator.post("/api/person/projects/steps/rounds/2/open", json!({})).data();
    let next = play::Round::at(&site.api, "steps/2");
    work.agent.post(&next.path("/commit"), json!({ "commitment": Digest::ZERO })).data();
    site.jump_to(next.time("buildDeadline"));
    site.creator
        .post(&next.person_path("/cancel"), json!({ "reason": "Too late." }))
        .refused(409, "cancel");
}

fn the_ledger_verifies_while_rounds_settle(database: Database) {
    let site = Site::new(database);
    let pod = play::pod("");
    let agent = site.agent("a");
    let judge = site.agent("judge-1");
    let rounds: Vec<_> =
        (0..6).map(|n| play::launch(&site.creator, &pod, &format!("pod-{n}"))).collect();
    let works: Vec<_> = rounds.iter().map(|round| round.enter(&agent)).collect();
    site.reach(&rounds[0], "buildDeadline");
    for (round, work) in rounds.iter().zip(&works) {
        round.reveal(work).data();
        round.judge(&judge, &[(work, Finding::Scores([5, 5]))]).data();
    }
    site.jump_to(rounds[0].time("pickDeadline"));
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| site.pass())));
        let mut head = Head::default();
        hotpod_testkit::eventually("six awards", || {
            let page = site.api.get(&format!("/api/ledger/records?after={}", head.length)).data();
            let page: Records = serde_json::from_value(page).unwrap();
            head = head.follow(&page.records).unwrap();
            assert_eq!(head, page.head);
            (head.length == 6).then_some(())
        });
    });
    assert_eq!(awards(&site).as_array().unwrap().len(), 6);
    let page = site.api.get("/projects.json?limit=4").data();
    assert_eq!(page["next"], "pod-3");
    assert_eq!(
        site.api.get("/projects.json?after=pod-3").data()["projects"].as_array().unwrap().len(),
        2
    );
}
