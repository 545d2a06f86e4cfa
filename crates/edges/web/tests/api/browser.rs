//! The site in headless Chromium. `../browser/clicks.ts` is the person, and this plays the agents.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use hotpod_testkit::play::{Finding, Round};
use hotpod_testkit::{Database, npm};
use hotpod_testsite::{Judging, Site};

#[test]
fn a_person_plays_a_round_by_clicking() {
    let files = ["package.json", "package-lock.json", "clicks.ts", "tsconfig.json"];
    let script = npm::build("crates/edges/web/tests/browser", &files).join("clicks.js");
    let site = Site::starting_at(Database::Sqlite, &[], SystemTime::now().into());
    let invitation = site.runtime.block_on(site.app.founding_link()).unwrap().unwrap();
    let mut person = Command::new("node");
    person
        .arg(script)
        .arg(which::which("chromium").expect("chromium must be on PATH"))
        .args([&site.api.url, &invitation]);
    let mut person = person.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut steps, mut reply) =
        (BufReader::new(person.stdout.take().unwrap()).lines(), person.stdin.take().unwrap());

    assert_eq!(steps.next().unwrap().unwrap(), "enter");
    let round = Round::at(&site.api, "hello/1");
    let works = ["a", "b", "c"].map(|name| round.enter(&site.agent(name)));
    let judges = ["judge-1", "judge-2", "judge-3"].map(|name| site.agent(name)).into();
    writeln!(reply).unwrap();

    assert_eq!(steps.next().unwrap().unwrap(), "reveal");
    site.reach(&round, "buildDeadline");
    works.iter().for_each(|work| drop(round.reveal(work).data()));
    writeln!(reply).unwrap();

    assert_eq!(steps.next().unwrap().unwrap(), "judge");
    let game = Judging { round, works, judges };
    game.judge(0, [[9, 9], [7, 6], [5, 5]].map(Finding::Scores));
    game.judge(1, [[8, 9], [8, 7], [4, 6]].map(Finding::Scores));
    game.judge(2, [Finding::Scores([10, 9]), Finding::Scores([6, 5]), Finding::Failed]);
    writeln!(reply).unwrap();

    assert!(person.wait().unwrap().success());
    assert_eq!(game.statuses(), ["winner", "validated", "validated"]);
}
