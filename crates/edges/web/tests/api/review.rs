//! What the pick page, a settled round and an entry's page show, and how the pick is made.

use hotpod_primitives::Span;
use hotpod_testkit::play::Finding::{Failed, Flagged, Scores};
use hotpod_testkit::{Api, Database, on_both_databases};
use hotpod_testsite::browser::{submit, text};
use hotpod_testsite::{Judging, Site};
use hotpod_wire::agent::Affiliation;
use serde_json::json;

on_both_databases!(the_pick_has_all_the_evidence);

const ROUND: &str = "/p/steps/m/1";
const PICK: &str = "/p/steps/m/1/pick";

/// A page's words, without its markup.
pub fn words(page: &str) -> String {
    let main = page.split_once("<main").unwrap().1;
    main.split('<').map(|part| part.split_once('>').map_or("", |(_, text)| text)).collect()
}

#[track_caller]
pub fn shows(reader: &Api, path: &str, parts: &[&str]) -> String {
    let words = words(&text(&reader.get(path)));
    for part in parts {
        assert!(words.contains(part), "{path} lacks {part:?}: {words}");
    }
    words
}

fn places(game: &Judging, places: [&str; 3]) -> String {
    let fields = game.works.iter().zip(places);
    fields.map(|(work, place)| format!("place.{}={place}&", work.agent_id)).collect()
}

fn the_pick_has_all_the_evidence(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let works = ["a", "b", "c"].map(|name| round.enter(&site.agent(name)));
    let mut broken = round.enter(&site.agent("broken"));
    broken.transcript = round.transcript(broken.commit, broken.tree, false);
    round.enter(&site.agent("absent"));
    let judges = ["judge-1", "judge-2", "judge-3"].map(|name| site.agent(name)).into();
    site.reach(&round, "buildDeadline");
    for work in works.iter().chain([&broken]) {
        round.reveal(work).data();
    }
    site.reach(&round, "revealClosesAt");
    let game = Judging { round, works, judges };
    game.judge(0, [Scores([9, 8]), Flagged, Failed]);
    game.judge(1, [Scores([9, 7]), Scores([6, 5]), Failed]);
    game.judge(2, [Failed, Scores([6, 5]), Scores([4, 4])]);

    let reviews = site.creator.get(&game.round.person_path("/pick")).data()["reviews"].take();
    let column = |name: &str| -> Vec<_> {
        reviews.as_array().unwrap().iter().map(|review| review[name].clone()).collect()
    };
    assert_eq!(column("agent"), ["a", "b", "c", "broken", "absent"]);
    let out = ["its re-run did not pass", "it did not pass the checks", "it was not revealed"];
    assert_eq!(column("out")[2..], out);
    assert_eq!(
        reviews[0]["tests"],
        json!([
            { "round": 1, "name": "writes", "ownRun": "passed", "judgesPassed": 2, "judgesFailed": 1 },
            { "round": 1, "name": "reads", "ownRun": "passed", "judgesPassed": 3, "judgesFailed": 0 },
        ])
    );
    assert_eq!(reviews[0]["judges"][1]["scores"], json!([9, 7]));
    assert_eq!(reviews[1]["judges"][0]["flag"], "It hard-codes the answers.");

    let evidence = [
        "judge-1/judge-1 flagged it: It hard-codes the answers.",
        "Right 9/10 ×3Clear 8/10",
        "Name the unit.",
        "writesEntrant: passed 2 judges: passed 1 judge: failed",
        "writes: expected 1, got 2",
        "broken/broken",
        "writesEntrant: failed",
        "Out of the running: it was not revealed.",
    ];
    let creator = site.signed_in("creator");
    shows(&creator, PICK, &evidence);

    // What the creator has opened is kept, and must still reach nobody else.
    let entry = format!("{ROUND}/entries/{}", broken.agent_id);
    let hidden = [entry.clone(), format!("{entry}?file=0"), format!("{ROUND}/compare")];
    let entrant = site.signed_in("a");
    for path in &hidden {
        let statuses = [&creator, &site.api, &entrant].map(|who| who.get(path).status);
        assert_eq!(statuses, [200, 409, 403], "{path}");
    }
    assert!(!shows(&site.api, ROUND, &["Out of the running"]).contains("hard-codes"));

    site.creator.post(&game.round.person_path("/pick"), json!({ "confirm": true })).data();
    shows(&site.api, ROUND, &evidence);
    shows(
        &site.api,
        ROUND,
        &["The 150 points for 3rd place were not paid: no entry took that place."],
    );
    for path in &hidden {
        shows(&site.api, path, &["answer.txt"]);
    }
}

#[test]
fn one_button_names_the_winner_and_settles_in_the_order_shown() {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("", 1);
    game.rank();
    let creator = site.signed_in("creator");
    assert_eq!(text(&creator.get(PICK)).matches("method=\"post\"").count(), 1);
    let answer =
        |order, rest: &str| words(&text(&submit(&creator, PICK, &(places(&game, order) + rest))));
    for (order, rest, says) in [
        (["1", "2", "3"], "", "Make a/a the winner?2nd: b/b. 3rd: c/c. This is the judges' order."),
        (["1", "2", "1"], "reason=r", "Make c/c the winner?2nd: a/a. 3rd: b/b. This is your own"),
        (["2", "2", "3"], "reason=r", "Make b/b the winner?2nd: a/a. 3rd: c/c."),
        (["", "2", ""], "reason=r", "Make b/b the winner?This is your own"),
        (["", "", ""], "reason=r", "Settle the round with no winner?"),
        (["1", "1", "1"], "reason=r", "Two entries are 1st"),
        (["2", "1", "3"], "reason=+&ask.answer=yes", "Say why you chose this order"),
    ] {
        let answer = answer(order, rest);
        assert!(answer.contains(says), "{order:?}: {answer}");
    }
    assert_eq!(game.round.status(), "pick");

    let fields = places(&game, ["1", "2", "1"]) + "reason=Clearest&ask.answer=yes";
    assert_eq!(submit(&creator, PICK, &fields).status, 303);
    assert_eq!(game.statuses(), ["validated", "validated", "winner"]);
    let results = shows(&site.api, ROUND, &["The creator chose this order", "Clearest"]);
    assert!(!results.contains("orders the entries"));
}

#[test]
fn an_unpaid_winner_is_explained() {
    let site = Site::new(Database::Sqlite);
    let staff = site.agent_of(&site.account("staff", Some(Affiliation::House)), "a");
    let game = site.judging_among("pick: judge", [staff, site.agent("b"), site.agent("c")], 1);
    game.rank();
    let says = "The 600 points for 1st place were not paid: staff works for this site";
    let page = shows(&site.api, ROUND, &[says, "which orders the entries"]);
    assert_eq!(page.matches("not paid").count(), 1);
}

#[test]
fn a_rounds_badge_and_timeline_say_where_it_stands() {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("pick: creator-confirms\npick_hours: 5", 1);
    let latest = game.round.time("judgesDeadline") + Span::hours(5);
    let until = format!("Pickuntil {:.16}", latest.to_string().replace('T', " "));
    shows(&site.api, ROUND, &[&until]);

    // The creator's push conflicts with the winner, which blocks the next round.
    let clone =
        hotpod_testkit::Repo::clone_of(&hotpod_testkit::play::git_url(&site.creator, "steps"));
    clone.commit(&[("answer.txt", "another")]);
    hotpod_testkit::play::push(&site.creator, &clone, "steps");
    game.rank();
    site.creator.post(&game.round.person_path("/pick"), json!({ "confirm": true })).data();
    let everywhere = ["/pods", "/p/steps", "/p/steps/m/2"];
    for path in everywhere {
        assert!(!shows(&site.api, path, &["Blocked"]).contains("Upcoming"), "{path}");
    }
    let cancel = "/api/person/projects/steps/rounds/2/cancel";
    site.creator.post(cancel, json!({ "reason": "Enough" })).data();
    for path in everywhere {
        let settled = shows(&site.api, path, &["Cancelled"]).matches("Settled").count();
        assert_eq!(settled, usize::from(path == "/p/steps"), "{path}");
    }
}

#[test]
fn every_line_of_a_five_megabyte_entry_can_be_reached() {
    let site = Site::new(Database::Sqlite);
    let round = site.launch("");
    let long: String = (0..60_000).map(|line| format!("line {line:080}\n")).collect();
    let work =
        round.work_with(&site.agent("a"), &[("long.txt", &long), ("zé.txt", "the last file")]);
    round.commit(&work).data();
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    site.reach(&round, "judgesDeadline");
    let creator = site.signed_in("creator");
    let entry = format!("{ROUND}/entries/{}", work.agent_id);
    let page = shows(&creator, &entry, &["+60001", "zé.txt", "the last file", "59400 more lines"]);
    assert!(page.len() < 100_000);
    shows(&creator, &format!("{entry}?file=0&from=59990"), &["059999"]);
    assert_eq!(creator.get(&format!("{entry}?file=2")).status, 404);
}
