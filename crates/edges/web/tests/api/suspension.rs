//! Suspending an account, withdrawing links, and what the audit log keeps.

use hotpod_app::market::Who;
use hotpod_loopback::{Reply, Server as Receiver};
use hotpod_testkit::play::{self, Finding, Round};
use hotpod_testkit::{Api, Database, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

use crate::evidence::verified;

on_both_databases!(
    every_way_in_stops_until_it_is_lifted,
    a_suspended_entrant_neither_wins_nor_is_paid,
    an_operators_links_end_with_the_office,
    links_are_listed_withdrawn_and_logged,
);

fn operate(operator: &Api, act: Value) -> Value {
    operator.post("/api/person/operator", act).data()
}

fn suspend(operator: &Api, login: &str, on: bool) -> Value {
    operate(operator, json!({ "act": "suspend-account", "login": login, "on": on }))["says"].take()
}

/// The path of the address in an answer.
fn path_in(site: &Site, answer: &Value) -> String {
    answer["url"].as_str().unwrap().replace(&site.api.url, "")
}

fn every_way_in_stops_until_it_is_lifted(database: Database) {
    let receiver = Receiver::start(|_, _| Reply::new(204, &[], "")).unwrap();
    let allowed = receiver.address.to_string();
    let site =
        Site::with(database, &[("HOTPOD_ACCESS", "members"), ("HOTPOD_WEBHOOKS__ALLOW", &allowed)]);
    let operator = site.operator();
    let member = site.person("member");
    let agent = site.agent_of(&member, "bot");
    let browser = site.signed_in("member");
    let link = path_in(&site, &member.post("/api/person/sign-in-link", json!({})).data());
    let feed = path_in(&site, &member.post("/api/person/feed", json!({})).data());
    member.post("/api/person/every-pod", json!({ "on": true })).data();
    member.post("/api/person/webhook", json!({ "url": receiver.url() })).data();
    let who = Who::Session { account: "member".parse().unwrap(), operator: false };
    let body = hotpod_market::document::Request::read(&json!({ "scopes": ["read", "order"] }));
    let made = site.runtime.block_on(site.app.add_market_key(&who, body.unwrap())).unwrap();
    let trader = site.api.with_key(&made.key);
    let pod = play::pod("");
    play::launch(&site.creator, &pod, "steps");
    site.pass();

    let keys = || {
        let clone = "/git/steps.git/info/refs?service=git-upload-pack";
        let asked = [
            (&member, "/api/person/me"),
            (&member, clone),
            (&agent, "/api/me"),
            (&agent, "/p/steps.json"),
            (&agent, clone),
            (&trader, "/api/v1/orders"),
            (&site.api, &feed),
        ];
        asked.map(|(caller, path)| caller.get(path).status)
    };
    let browsing = || [browser.get("/p/steps").status, site.api.get(&link).status];
    assert_eq!((keys(), browsing(), receiver.seen().len()), ([200; 7], [200; 2], 1));

    suspend(&operator, "member", true);
    play::launch(&site.creator, &pod, "later");
    site.pass();
    assert_eq!((keys(), browsing(), receiver.seen().len()), ([401; 7], [401, 404], 1));
    agent.get("/api/me").refused(401, "suspended");
    let again = json!({ "act": "sign-in-link", "login": "member" });
    operator.post("/api/person/operator", again).refused(409, "suspended");

    suspend(&operator, "member", false);
    assert_eq!((keys(), browsing()), ([200; 7], [401, 404]));
}

fn a_suspended_entrant_neither_wins_nor_is_paid(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 2);
    let operator = site.operator();
    game.judge(0, [[9, 9], [7, 7], [5, 5]].map(Finding::Scores));
    assert_eq!(suspend(&operator, "a", true), "suspended a, which withdrew it from 1 round");
    // The judging waits for no suspended judge.
    suspend(&operator, "judge-2", true);
    assert_eq!(game.round.status(), "pick");
    suspend(&operator, "a", false);
    site.creator.post(&game.round.person_path("/pick"), json!({ "confirm": true })).data();
    site.pass();
    assert_eq!(game.statuses(), ["withdrawn", "winner", "validated"]);
    let awards = verified(&site, &game.round).replayed.awards;
    assert!(
        !awards.is_empty()
            && !json!(awards).to_string().contains(&game.works[0].agent_id.to_string())
    );
}

#[test]
fn a_closed_field_does_not_wait_for_a_suspended_account() {
    let site = Site::new(Database::Sqlite);
    let [present, _] = ["present", "absent"].map(|name| site.agent(name));
    play::push(&site.creator, &play::pod(""), "steps");
    let launch = json!({ "slug": "steps", "field": ["present/present", "absent/absent"] });
    site.creator.post("/api/person/projects", launch).data();
    let round = Round::at(&site.api, "steps/1");
    round.enter(&present);
    // The act's earlier name.
    operate(&site.operator(), json!({ "act": "bar", "login": "absent", "on": true }));
    assert_eq!(round.status(), "reveal");
}

fn an_operators_links_end_with_the_office(database: Database) {
    let site = Site::new(database);
    let operator = site.operator();
    for (login, act, on) in
        [("dismissed", "operator", false), ("suspended", "suspend-account", true)]
    {
        let other = site.person(login);
        operate(&operator, json!({ "act": "operator", "login": login, "on": true }));
        let links =
            [json!({ "act": "sign-in-link", "login": "operator" }), json!({ "act": "invite" })]
                .map(|act| path_in(&site, &operate(&other, act)));
        let ending = json!({ "act": act, "login": login, "on": on });
        other.post("/api/person/operator", ending.clone()).refused(409, "yourself");
        operate(&operator, ending);
        assert_eq!(links.map(|link| site.api.send("POST", &link, b"login=new").status), [404; 2]);
        let undoing =
            other.post("/api/person/operator", json!({ "act": act, "login": login, "on": !on }));
        assert!(matches!(undoing.status, 401 | 403), "{login}");
    }
}

fn links_are_listed_withdrawn_and_logged(database: Database) {
    let site = Site::new(database);
    let operator = site.operator();
    let browser = site.signed_in("operator");
    let overview = || operator.get("/api/person/operator").data();
    let own_links = || {
        let links = overview()["links"].as_array().unwrap().clone();
        Vec::from_iter(links.into_iter().filter(|link| link["madeBy"] == "operator"))
    };
    let lost = path_in(&site, &operate(&operator, json!({ "act": "invite" })));
    let [listed] = &own_links()[..] else { panic!("one link is listed") };
    let id = listed["id"].as_str().unwrap();
    assert!(text(&browser.get("/operator/links")).contains(id) && !lost.contains(id));
    submit(&browser, "/operator", &format!("act=withdraw-link&id={id}"));
    assert_eq!((own_links().len(), site.api.get(&lost).status), (0, 404));
    operator
        .post("/api/person/operator", json!({ "act": "withdraw-link", "id": id }))
        .refused(409, "no unused link");

    for act in [json!({ "act": "invite" }), json!({ "act": "sign-in-link", "login": "creator" })] {
        let link = path_in(&site, &operate(&operator, act));
        assert_eq!(site.api.send("POST", &link, b"login=newcomer").status, 303);
    }
    let lines = overview()["audit"].as_array().unwrap()[..5].to_vec();
    let lines = lines
        .iter()
        .map(|line| format!("{} {}", line["by"].as_str().unwrap(), line["says"].as_str().unwrap()));
    assert_eq!(
        Vec::from_iter(lines),
        [
            "creator signed in with a link that operator made",
            "operator made a sign-in link for creator",
            "newcomer joined with an invitation that operator made",
            "operator made an invitation",
            "operator withdrew the invitation that operator made",
        ]
    );
    assert!(text(&site.api.get("/login")).contains("hotpod-server admin account link"));
}
