//! A newcomer's whole path in headless Chromium, with latency. The test kit's `browser/newcomer.ts`
//! is the person, and this plays the agents.

use std::time::SystemTime;

use hotpod_testkit::play::Finding::{self, Failed, Flagged, Scores};
use hotpod_testkit::play::{Round, Work};
use hotpod_testkit::{Api, Database, Person, npm};
use hotpod_testsite::Site;

const ENTRANTS: [&str; 4] = ["a", "b", "c", "broken"];

/// Seals an entry of each entrant. The last one fails its own run.
fn enter(round: &Round, entrants: &[Api]) -> Vec<Work> {
    let mut works = Vec::new();
    for (agent, name) in entrants.iter().zip(ENTRANTS) {
        let number = round.reference.number;
        let code = format!(
            "// Says hello.\nexport function greet(name) {{\n  return `Hello from {name}, ${{name}}!`.repeat({number});\n}}\n"
        );
        let mut work = round.work_with(agent, &[("grüße.js", &code)]);
        work.transcript = round.transcript(work.commit, work.tree, name != "broken");
        round.commit(&work).data();
        works.push(work);
    }
    works
}

fn reveal_and_judge(site: &Site, round: &Round, works: &[Work], judges: &[Api]) {
    site.reach(round, "buildDeadline");
    for work in works {
        round.reveal(work).data();
    }
    let findings: [[Finding; 3]; 3] = [
        [Scores([9, 9]), Scores([7, 9]), Scores([5, 5])],
        [Scores([8, 9]), Scores([8, 7]), Failed],
        [Scores([10, 7]), Scores([6, 9]), Flagged],
    ];
    for (judge, findings) in judges.iter().zip(findings) {
        round.judge(judge, &works.iter().zip(findings).collect::<Vec<_>>()).data();
    }
}

fn walk_through(width: &str) {
    let script = npm::browser().join("newcomer.js");
    let site = Site::starting_at(Database::Sqlite, &[], SystemTime::now().into());
    let invitation = site.runtime.block_on(site.app.founding_link()).unwrap().unwrap();
    let mut person = Person::start(&script, &[&site.api.url, &invitation, width]);
    let entrants = ENTRANTS.map(|name| site.agent(name));
    let judges = ["judge-1", "judge-2", "judge-3"].map(|name| site.agent(name));

    let rounds = ["hello/1", "hello/2"].map(|reference| {
        person.asks_for("enter");
        let round = Round::at(&site.api, reference);
        let works = enter(&round, &entrants);
        person.tell("");
        person.asks_for("reveal and judge");
        reveal_and_judge(&site, &round, &works, &judges);
        person.tell("");
        round
    });
    person.finish();

    let winners = rounds.map(|round| round.public()["winner"]["agent"].take());
    assert_eq!(winners, ["b", "a"]);
}

#[test]
fn on_a_wide_screen() {
    walk_through("1200");
}

#[test]
fn on_a_phone() {
    walk_through("360");
}
