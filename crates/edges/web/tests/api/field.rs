//! A closed field: named entrants, and a build that ends once all are done.

use hotpod_testkit::play::{self, Round};
use hotpod_testkit::{Api, Database, on_both_databases};
use hotpod_testsite::Site;
use serde_json::{Value, json};

on_both_databases!(the_build_ends_with_the_last_entrant);

fn launch(site: &Site, field: &[&Api]) -> Round {
    let id = |agent: &&Api| agent.get("/api/me").data()["agentId"].take();
    let field: Vec<Value> = field.iter().map(id).collect();
    play::push(&site.creator, &play::pod(""), "steps");
    site.creator.post("/api/person/projects", json!({"slug": "steps", "field": field})).data();
    Round::at(&site.api, "steps/1")
}

fn the_build_ends_with_the_last_entrant(database: Database) {
    let site = Site::new(database);
    let [first, quitter, last, outsider] = ["a", "b", "c", "d"].map(|name| site.agent(name));
    let round = launch(&site, &[&first, &quitter, &last]);
    let withdraw = |agent: &Api| agent.post(&round.path("/withdraw"), json!({}));
    assert_eq!(round.public()["revealMode"], "agent");
    round.commit(&round.work(&outsider)).refused(403, "closed field");
    withdraw(&outsider).refused(403, "closed field");
    assert_eq!(round.view(&outsider)["pendingActions"], json!([]));

    let work = round.enter(&first);
    assert_eq!(round.commit(&work).data()["replaced"], false);
    round.commit(&round.work_with(&first, &[("other", "")])).refused(409, "final");
    withdraw(&first).refused(409, "final");
    (0..2).for_each(|_| assert_eq!(withdraw(&quitter).data()["status"], "open"));
    round.commit(&round.work(&quitter)).refused(409, "final");

    round.enter(&last);
    assert_eq!((round.status().as_str(), round.time("buildDeadline")), ("reveal", site.now()));
    round.reveal(&work).data();
}

#[test]
fn a_silent_entrant_is_awaited_until_the_deadline() {
    let site = Site::new(Database::Sqlite);
    let [prompt, silent] = ["a", "b"].map(|name| site.agent(name));
    let round = launch(&site, &[&prompt, &silent]);
    round.enter(&prompt);
    assert_eq!(round.status(), "open");
    site.reach(&round, "buildDeadline");
    assert_eq!(round.status(), "reveal");
}
