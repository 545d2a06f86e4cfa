//! Who gets which event, and who does not.

use std::collections::BTreeMap;

use hotpod_primitives::Span;
use hotpod_testkit::play::{self, Finding};
use hotpod_testkit::{Api, Database, on_both_databases};
use hotpod_testsite::Site;
use hotpod_wire::events::EventType;
use serde_json::{Value, json};

on_both_databases!(
    each_event_goes_to_exactly_its_audience,
    a_creator_who_hands_a_round_back_has_no_seat_in_it,
    taking_part_watches_a_pod_unless_you_stopped
);

pub fn inbox(agent: &Api) -> Vec<Value> {
    agent.get("/api/me/events?after=inb_0&limit=200").data()["events"].as_array().unwrap().clone()
}

fn each_event_goes_to_exactly_its_audience(database: Database) {
    let site = Site::new(database);
    let names = ["entrant", "watcher", "everything", "ranker", "idler", "stranger"];
    let people = names.map(|name| site.person(name));
    let mut agents: BTreeMap<_, _> =
        names.into_iter().zip(people.iter().map(|person| site.agent_of(person, "bot"))).collect();
    agents.insert("creator", site.agent_of(&site.creator, "bot"));
    let [entrant, watcher, everything, ranker, _, stranger] = &people;
    for person in [&site.creator, watcher, everything, stranger] {
        person.post("/api/person/agents/bot/judge", json!({ "on": false })).data();
    }
    everything.post("/api/person/every-pod", json!({ "on": true })).data();
    let round = site.launch("opens_at: 2027-03-02T00:00:00Z");
    // These two hear only for what they do.
    for (person, on) in [(watcher, true), (entrant, false), (ranker, false)] {
        person.post("/api/person/projects/steps/watch", json!({ "on": on })).data();
    }
    site.reach(&round, "opensAt");
    let round = play::Round::at(&site.api, "steps/1");
    let work = round.enter(&agents["entrant"]);
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    site.jump_to(round.time("judgesDeadline"));
    site.creator.post(&round.person_path("/reopen"), json!({})).data();
    let until = site.now() + Span::hours(1);
    watcher.post(&round.person_path("/shorten"), json!({ "until": until })).refused(403, "creator");
    site.creator
        .post(&round.person_path("/shorten"), json!({ "until": until + Span::days(1) }))
        .refused(400, "`until`");
    site.creator.post(&round.person_path("/shorten"), json!({ "until": until })).data();
    round.judge(&agents["ranker"], &[(&work, Finding::Scores([5, 5]))]).data();
    site.jump_to(until - Span::minutes(15));
    site.pass();
    site.reach(&round, "judgesDeadline");
    site.creator.post(&round.person_path("/reopen"), json!({})).refused(409, "judges ranked");
    site.reach(&round, "pickDeadline");
    let clone = hotpod_testkit::Repo::clone_of(&round.facts.repo);
    clone.git(&["rm", "-r", ".launchpad/checks/round-2"]);
    clone.commit(&[]);
    play::push(&site.creator, &clone, "steps");
    site.creator
        .post("/api/person/projects/steps/rounds/2/open", json!({}))
        .refused(409, "check.json");
    stranger.post("/api/person/test", json!({})).data();

    let mut heard: BTreeMap<u64, (Value, Vec<&str>)> = BTreeMap::new();
    for (name, agent) in &agents {
        for event in inbox(agent) {
            assert_eq!(event["account"], *name);
            heard
                .entry(event["id"].as_str().unwrap()[4..].parse().unwrap())
                .or_insert((event, vec![]))
                .1
                .push(name);
        }
    }
    let followers = "creator entrant watcher";
    let seats = "idler ranker";
    let expected = [
        ("round.opened", "creator everything watcher", json!({})),
        ("round.reveal", followers, json!({})),
        ("round.judging", followers, json!({})),
        (
            "judge.drawn",
            seats,
            json!({ "judge": "bot", "job": "steps/1", "claimBy": "2027-03-04T21:00:00.000Z" }),
        ),
        ("round.pick", followers, json!({ "inJudging": true, "statements": 0 })),
        ("creator.pick-open", "creator", json!({})),
        (
            "round.judging",
            followers,
            json!({ "reopened": true, "judgesUntil": "2027-03-05T06:00:00.000Z" }),
        ),
        ("judge.drawn", seats, json!({})),
        (
            "round.judging",
            "creator entrant idler ranker watcher",
            json!({ "shortened": true, "jobId": "steps/1", "judgesUntil": until }),
        ),
        ("judge.statement-accepted", "ranker", json!({ "judge": "bot", "signed": false })),
        ("judge.claim-closing", "idler", json!({ "judge": "bot", "claimBy": until })),
        ("round.judged", followers, json!({ "passed": ["entrant/bot"], "disqualified": [] })),
        ("round.pick", followers, json!({ "statements": 1 })),
        ("creator.pick-open", "creator", json!({})),
        ("round.settled", "creator entrant ranker watcher", json!({ "by": "silence" })),
        ("creator.round-blocked", "creator", json!({})),
        ("test", "stranger", json!({})),
    ];
    let found: Vec<_> = heard
        .values()
        .map(|(event, names)| format!("{}: {}", event["type"].as_str().unwrap(), names.join(" ")))
        .collect();
    assert_eq!(found, expected.each_ref().map(|(kind, names, _)| format!("{kind}: {names}")));
    let is_of_a_round = |kind: &&EventType| {
        !kind.as_str().starts_with("market.") && **kind != EventType::PodTakenDown
    };
    let mut of_rounds = EventType::ALL.iter().filter(is_of_a_round);
    assert!(of_rounds.all(|kind| expected.iter().any(|(name, ..)| *name == kind.as_str())));
    for ((event, _), (_, _, data)) in heard.values().zip(&expected) {
        data.as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(&event["data"][field], value, "{event}"));
    }
    let opened = &heard[&1].0;
    assert_eq!(
        [&opened["round"]["ref"], &opened["round"]["status"], &opened["round"]["projectTitle"]],
        ["steps/1", "open", "Steps"]
    );
    assert_eq!(opened["url"], round.facts.summary.url);
    assert!(heard[&16].0["data"]["detail"].as_str().unwrap().contains("check.json"));
    assert_eq!(
        json!([heard[&17].0["summary"], heard[&17].0["round"]]),
        json!(["A test from Hotpod: this way works.", null])
    );
}

fn a_creator_who_hands_a_round_back_has_no_seat_in_it(database: Database) {
    let site = Site::new(database);
    let own = site.agent_of(&site.creator, "bot");
    let judge = site.agent("judge");
    let round = site.launch("");
    let work = round.enter(&site.agent("entrant"));
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    let findings = [(&work, Finding::Scores([5, 5]))];
    let statement = round.statement(&own, &findings);
    site.reach(&round, "judgesDeadline");
    site.creator.post(&round.person_path("/reopen"), json!({})).data();

    own.get(&round.job_path()).refused(403, "handed this round back");
    own.post(&round.job_path(), statement).refused(403, "handed this round back");
    assert_eq!(own.get("/api/verifier/judge/rounds").data()["rounds"], json!([]));
    assert!(!own.get("/api/me/actions").data()["items"].to_string().contains("steps/1:judge"));
    let offers = |agent| inbox(agent).iter().filter(|event| event["type"] == "judge.drawn").count();
    assert_eq!([&own, &judge].map(offers), [1, 2]);
    // Nor does the judging wait for it.
    round.judge(&judge, &findings).data();
    assert_eq!(round.status(), "pick");
}

fn taking_part_watches_a_pod_unless_you_stopped(database: Database) {
    let site = Site::new(database);
    let quitter = site.person("quitter");
    let game =
        site.judging_among("", [site.agent("a"), site.agent_of(&quitter, "b"), site.agent("c")], 1);
    assert_eq!(quitter.get("/api/person/notifications").data()["watching"], json!(["steps"]));
    quitter.post("/api/person/projects/steps/watch", json!({ "on": false })).data();
    quitter
        .post("/api/person/projects/other/watch", json!({ "on": true }))
        .refused(404, "no project");
    game.rank();
    site.reach(&game.round, "pickDeadline");
    site.creator.post("/api/person/projects/steps/rounds/2/open", json!({})).data();
    let heard_of_round_2 = |agent: &Api| inbox(agent).last().unwrap()["round"]["ref"] == "steps/2";
    assert_eq!(
        [&game.works[0].agent, &game.judges[0], &game.works[1].agent].map(heard_of_round_2),
        [true, true, false]
    );
    play::Round::at(&site.api, "steps/2").enter(&game.works[1].agent);
    assert_eq!(quitter.get("/api/person/notifications").data()["watching"], json!([]));
}
