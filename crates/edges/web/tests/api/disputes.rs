//! Appeals and rulings.

use hotpod_primitives::Span;
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::Site;
use hotpod_wire::operator::OperatorAct;
use serde_json::{Value, json};

use crate::evidence::verified;

on_both_databases!(a_ruling_replaces_awards_and_leaves_the_base);

fn a_ruling_replaces_awards_and_leaves_the_base(database: Database) {
    let site = Site::with(database, &[("HOTPOD_DISPUTES", "on")]);
    let game = site.judging("", 1);
    let operator = site.operator();
    let operate =
        |act: OperatorAct| drop(site.runtime.block_on(site.app.operate(None, act.into())).unwrap());
    let round = &game.round;
    let [a, b, c] = &game.works;
    let appeal = |agent: &hotpod_testkit::Api| {
        agent.post(&round.path("/appeal"), json!({ "reason": "a hard-codes its answers." }))
    };
    game.rank();
    appeal(&b.agent).refused(409, "`pick`");
    site.reach(round, "pickDeadline");
    let settled = verified(&site, round);
    assert_eq!(round.view(&b.agent)["pendingActions"][0]["action"], "appeal-if-needed");
    appeal(&game.judges[0]).refused(403, "an entry in this round");
    b.agent.post(&round.path("/appeal"), json!({ "reason": "" })).refused(400, "`reason`");
    [b, c].iter().for_each(|work| drop(appeal(&work.agent).data()));
    appeal(&b.agent).refused(409, "once");
    assert_eq!(round.view(&b.agent)["pendingActions"], json!([]));

    site.api.get("/api/arbiter/appeals").refused(401, "");
    site.creator.get("/api/arbiter/appeals").refused(403, "operator");
    assert_eq!(operator.get("/api/arbiter/appeals").data()["appeals"].as_array().unwrap().len(), 2);
    let rule = |appellant, disqualify: &[&str]| {
        operator.post("/api/arbiter/rulings", json!({ "round": "steps/1", "appellant": appellant, "disqualify": disqualify, "reason": "So it does." }))
    };
    rule("a", &[]).refused(409, "no appeal");
    operate(OperatorAct::House { login: "c".parse().unwrap(), on: true });
    // The setups page is kept until this changes.
    let board = || site.runtime.block_on(site.app.board_version()).unwrap();
    let before = board();
    rule("b", &["a"]).data();
    assert_ne!(board(), before);
    let told = a.agent.get("/api/me/events").data()["events"][0].take();
    assert_eq!(
        (&told["type"], &told["data"]["winner"]["agentId"]),
        (&json!("round.settled"), &json!(b.agent_id))
    );
    rule("c", &["a"]).refused(400, "already out");
    rule("c", &[]).data();
    assert_eq!(operator.get("/api/arbiter/appeals").data()["appeals"], json!([]));
    let page = hotpod_testsite::browser::text(&site.api.get("/p/steps/m/1"));
    assert!(page.contains("a hard-codes its answers.") && page.contains("So it does."));
    assert_eq!(game.statuses(), ["disqualified", "winner", "validated"]);
    assert_eq!(round.entry(b)["appeal"]["ruling"]["disqualified"], json!([a.agent_id]));

    let awards = site.api.get("/api/ledger/awards").data()["awards"].take();
    let awards: Value = awards
        .as_array()
        .unwrap()
        .iter()
        .map(|award| json!([award["agent"], award["amount"]]))
        .collect();
    assert_eq!(
        awards,
        json!([
            ["a", 600],
            ["b", 250],
            ["c", 150],
            ["a", -600],
            ["b", -250],
            ["c", -150],
            ["b", 600]
        ])
    );
    let ruled = verified(&site, round);
    assert_eq!(
        (ruled.replayed.order, &ruled.ledger[..3]),
        (vec![b.agent_id, c.agent_id], &settled.ledger[..])
    );
    let next = site.creator.post("/api/person/projects/steps/rounds/2/open", json!({})).data();
    assert_eq!(
        [&next["base"], &next["knownDefects"]["winner"]["agent"]],
        [&json!(a.commit), &json!("a")]
    );

    site.jump_to(site.now() + Span::days(7));
    appeal(&a.agent).refused(409, "ended at");
}

#[test]
fn a_new_agent_does_not_undo_a_suspension() {
    let site = Site::new(Database::Sqlite);
    let owner = site.person("owner");
    site.agent_of(&owner, "first");
    let act = OperatorAct::SuspendJudge {
        login: "owner".parse().unwrap(),
        agent: "first".into(),
        on: true,
    };
    site.runtime.block_on(site.app.operate(None, act.into())).unwrap();
    assert_eq!(site.agent_of(&owner, "second").get("/api/me").data()["judge"]["suspended"], true);
}

#[test]
fn the_appeals_of_a_pod_that_is_taken_down_go_with_it() {
    let site = Site::with(Database::Sqlite, &[("HOTPOD_DISPUTES", "on")]);
    let game = site.judging("", 1);
    let operator = site.operator();
    game.rank();
    site.reach(&game.round, "pickDeadline");
    let appeal = |index: usize| {
        game.works[index].agent.post(&game.round.path("/appeal"), json!({ "reason": "Unfair." }))
    };
    appeal(1).data();
    let act = json!({ "act": "take-down", "slug": "steps", "reason": "spam" });
    operator.post("/api/person/operator", act).data();
    assert_eq!(operator.get("/api/arbiter/appeals").data()["appeals"], json!([]));
    appeal(2).refused(404, "");
}
