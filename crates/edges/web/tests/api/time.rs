//! Announced openings, late schedulers, outages and long polls.

use hotpod_primitives::{Span, Timestamp};
use hotpod_testkit::{Database, on_both_databases};
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    an_early_opening_keeps_its_deadlines_and_a_late_one_counts_from_then,
    nobody_loses_time_to_an_outage,
    a_late_scheduler_leaves_each_stage_its_time,
    a_long_poll_answers_when_the_round_moves,
);

fn at(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn an_early_opening_keeps_its_deadlines_and_a_late_one_counts_from_then(database: Database) {
    let site = Site::new(database);
    let round = site.launch("opens_at: 2027-03-27T17:00:00+08:00");
    assert_eq!(
        (round.status().as_str(), round.time("buildDeadline")),
        ("upcoming", at("2027-03-29T09:00:00Z"))
    );
    site.creator
        .post(&round.person_path("/open"), json!({ "at": "2027-03-27T17:00:00" }))
        .refused(400, "offset");
    for _ in 0..2 {
        let saved = site
            .creator
            .post(&round.person_path("/open"), json!({ "at": round.time("opensAt") }))
            .data();
        assert_eq!(saved["timeline"], json!(round.facts.summary.timeline));
    }
    site.creator.post(&round.person_path("/open"), json!({})).data();
    let times = ["opensAt", "openedAt", "buildDeadline"].map(|name| round.time(name));
    assert_eq!(times, [at("2027-03-27T09:00:00Z"), site.now(), at("2027-03-29T09:00:00Z")]);

    site.reach(&round, "buildDeadline");
    let next = site
        .creator
        .post("/api/person/projects/steps/rounds/2/open", json!({ "at": "2027-04-01T00:00:00Z" }))
        .data();
    assert_eq!(next["status"], "upcoming");
    site.jump_to(at("2027-04-01T05:00:00Z"));
    site.pass();
    let timeline = site.api.get("/p/steps/m/2.json").data()["timeline"].take();
    assert_eq!(
        [&timeline["opensAt"], &timeline["buildDeadline"]],
        ["2027-04-01T00:00:00.000Z", "2027-04-03T05:00:00.000Z"]
    );
}

fn nobody_loses_time_to_an_outage(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let work = round.enter(&site.agent("a"));
    let [build, announced, rank] =
        ["buildDeadline", "revealDeadline", "rankDeadline"].map(|name| round.time(name));
    site.be_down_until(build + Span::days(3));
    // A cron pass while no server is up closes no window.
    site.pass();
    site.runtime.block_on(site.app.beat()).unwrap();
    assert_eq!(round.status(), "reveal");
    let times = ["buildDeadline", "revealDeadline", "revealClosesAt", "rankDeadline"]
        .map(|name| round.time(name));
    assert_eq!(times, [build, announced, announced + Span::days(3), rank + Span::days(3)]);

    round.reveal(&work).data();
    for deadline in ["judgesDeadline", "pickDeadline"] {
        let before = round.time(deadline);
        site.jump_to(before - Span::minutes(5));
        site.be_down_until(before + Span::hours(1));
        site.runtime.block_on(site.app.beat()).unwrap();
        site.pass();
        assert_eq!(round.time(deadline), site.now() + Span::minutes(5));
        site.reach(&round, deadline);
    }
    assert_eq!(round.status(), "closed");
}

fn a_late_scheduler_leaves_each_stage_its_time(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let [work, _] = ["a", "b"].map(|name| round.enter(&site.agent(name)));
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    site.jump_to(round.time("rankDeadline") + Span::days(1));
    site.pass();
    assert_eq!(
        (round.status().as_str(), round.time("judgesDeadline")),
        ("judging", site.now() + Span::hours(9))
    );
    site.jump_to(round.time("rankDeadline") + Span::days(1));
    site.pass();
    assert_eq!(
        (round.status().as_str(), round.time("pickDeadline")),
        ("pick", site.now() + Span::hours(1))
    );
}

fn a_long_poll_answers_when_the_round_moves(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    round.enter(&site.agent("a"));
    assert_eq!(site.api.get("/p/steps/m/1.json?until=reveal&wait=0").data()["status"], "open");
    site.api.get("/p/steps/m/1.json?until=soon").refused(400, "`until`");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| site.api.get("/p/steps/m/1.json?until=reveal&wait=30").data());
        std::thread::sleep(std::time::Duration::from_millis(50));
        site.reach(&round, "buildDeadline");
        assert_eq!(waiting.join().unwrap()["status"], "reveal");
    });
    // Whoever waits is not kept waiting by a late scheduler.
    site.jump_to(round.time("revealClosesAt"));
    assert_eq!(site.api.get("/p/steps/m/1.json?until=closed&wait=30").data()["status"], "closed");
}
