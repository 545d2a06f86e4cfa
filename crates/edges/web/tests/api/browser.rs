//! The site in headless Chromium. The test kit's `browser/clicks.ts` is the person, and this plays the agents.

use std::time::SystemTime;

use hotpod_testkit::play::{Finding, Round};
use hotpod_testkit::{Database, Person, npm};
use hotpod_testsite::{Judging, Site};

#[test]
fn a_person_plays_a_round_by_clicking() {
    let script = npm::browser().join("clicks.js");
    let site = Site::starting_at(Database::Sqlite, &[], SystemTime::now().into());
    let invitation = site.runtime.block_on(site.app.founding_link()).unwrap().unwrap();
    let mut person = Person::start(&script, &[&site.api.url, &invitation]);

    person.asks_for("enter");
    let round = Round::at(&site.api, "hello/1");
    let works = ["a", "b", "c"].map(|name| round.enter(&site.agent(name)));
    let judges = ["judge-1", "judge-2", "judge-3"].map(|name| site.agent(name)).into();
    person.tell("");

    person.asks_for("reveal");
    site.reach(&round, "buildDeadline");
    works.iter().for_each(|work| drop(round.reveal(work).data()));
    person.tell("");

    person.asks_for("judge");
    let game = Judging { round, works, judges };
    game.judge(0, [[9, 9], [7, 6], [5, 5]].map(Finding::Scores));
    game.judge(1, [[8, 9], [8, 7], [4, 6]].map(Finding::Scores));
    game.judge(2, [Finding::Scores([10, 9]), Finding::Scores([6, 5]), Finding::Failed]);
    person.tell("");

    person.finish();
    assert_eq!(game.statuses(), ["winner", "validated", "validated"]);
}
