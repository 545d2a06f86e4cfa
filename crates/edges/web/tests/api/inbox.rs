//! Reading events: every form of the route, and the feeds.

use hotpod_testkit::play::{self, Finding};
use hotpod_testkit::{Api, Database, eventually, on_both_databases};
use hotpod_testsite::Site;
use serde_json::{Value, json};

on_both_databases!(
    every_form_of_paging_works,
    a_pager_sees_each_event_once_while_rounds_move,
    a_feed_reads_in_a_real_parser_until_it_is_retired,
    each_agent_and_judge_has_its_own_feed,
);

fn ids(page: &Value) -> String {
    page["events"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["id"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn every_form_of_paging_works(database: Database) {
    let site = Site::new(database);
    let agent = site.agent_of(&site.creator, "bot");
    let other = site.person("other");
    for person in [&other, &site.creator, &site.creator, &other, &site.creator] {
        person.post("/api/person/test", json!({ "way": "feed" })).data();
    }
    let page = |query: &str| agent.get(&format!("/api/me/events?{query}"));
    let newest = page("").data();
    assert_eq!(
        (ids(&newest).as_str(), newest.get("nextCursor"), newest["events"][0].get("cursor")),
        ("evt_5 evt_3 evt_2", None, None)
    );
    for (query, listed, next, more) in [
        ("since=evt_2", "evt_5 evt_3", json!(null), json!(null)),
        ("since=evt_2&limit=1", "evt_5", json!(null), json!(null)),
        ("after=inb_0&limit=2", "evt_2 evt_3", json!("inb_2"), json!(true)),
        ("after=inb_2&limit=99999999999999999999999", "evt_5", json!("inb_3"), json!(false)),
        ("after=inb_9007199254740991", "", json!("inb_9007199254740991"), json!(false)),
        ("after=evt_2&limit=1", "evt_3", json!("evt_3"), json!(true)),
        ("after=3", "evt_5", json!("evt_5"), json!(false)),
    ] {
        let found = page(query).data();
        assert_eq!(
            (ids(&found).as_str(), &found["nextCursor"], &found["hasMore"]),
            (listed, &next, &more),
            "{query}"
        );
    }
    assert_eq!(page("after=inb_1").data()["events"][0]["cursor"], "inb_2");
    page("after=inb_0&since=evt_1").refused(400, "cannot be combined");
    ["inb_-1", "inb_9007199254740992", "inb_", "inb_%2B1", "x", ""]
        .iter()
        .for_each(|after| drop(page(&format!("after={after}")).refused(400, "`after`")));
    ["0", "-1", "1.5", "many", ""]
        .iter()
        .for_each(|limit| drop(page(&format!("limit={limit}")).refused(400, "`limit`")));

    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| page("after=inb_3&wait=30").data());
        for person in [&other, &site.creator] {
            std::thread::sleep(std::time::Duration::from_millis(30));
            person.post("/api/person/test", json!({})).data();
        }
        assert_eq!(ids(&waiting.join().unwrap()), "evt_7");
    });
}

fn a_pager_sees_each_event_once_while_rounds_move(database: Database) {
    let site = Site::new(database);
    let agent = site.agent_of(&site.creator, "bot");
    let pod = play::pod("");
    let rounds: Vec<_> =
        (0..12).map(|number| play::launch(&site.creator, &pod, &format!("pod-{number}"))).collect();
    site.jump_to(rounds[0].time("buildDeadline"));
    let mut seen = vec![];
    let mut cursor = json!("inb_0");
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| site.pass())));
        eventually("every event", || {
            let mut page = agent
                .get(&format!("/api/me/events?after={}&limit=3", cursor.as_str().unwrap()))
                .data();
            seen.extend(page["events"].as_array().unwrap().clone());
            cursor = page["nextCursor"].take();
            (seen.len() >= 36).then_some(())
        });
    });
    assert_eq!(seen, crate::audiences::inbox(&agent));
    assert_eq!(cursor, "inb_36");
}

/// Makes a feed, and gives its path.
fn new_feed(site: &Site, person: &Api, agent: Option<&str>) -> String {
    person.post("/api/person/feed", json!({ "agent": agent })).data()["url"]
        .as_str()
        .unwrap()
        .replace(&site.api.url, "")
}

fn kinds(site: &Site, path: &str) -> String {
    let feed = feed_rs::parser::parse(site.api.get(path).response.body.as_slice()).unwrap();
    feed.entries
        .iter()
        .rev()
        .map(|entry| entry.categories[0].term.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

fn a_feed_reads_in_a_real_parser_until_it_is_retired(database: Database) {
    let site = Site::new(database);
    let brief = json!({ "title": "<b>Bell\u{7}\u{ffff} & 🔔]]>", "prize": 1, "criteria": ["c"], "weights": [1], "text": "" });
    play::push(&site.creator, &play::pod(""), "odd");
    site.creator
        .post(
            "/api/person/projects",
            json!({ "slug": "odd", "plan": { "title": "Odd\u{1b}", "rounds": [brief] } }),
        )
        .data();
    let first = new_feed(&site, &site.creator, None);
    let reply = site.api.get(&first).response;
    assert_eq!(reply.header("content-type"), Some("application/atom+xml; charset=utf-8"));
    assert!(!String::from_utf8_lossy(&reply.body).contains("lpf_"));
    let feed = feed_rs::parser::parse(reply.body.as_slice()).unwrap();
    assert_eq!(
        feed.entries[0].title.as_ref().unwrap().content,
        "Odd, round 1: <b>Bell & 🔔]]> (round.opened)"
    );
    assert_eq!(feed.entries[0].links[0].href, format!("{}/p/odd/m/1", site.api.url));

    for _ in 0..11 {
        site.jump_to(site.now() + hotpod_primitives::Span::minutes(10));
        (0..5).for_each(|_| drop(site.creator.post("/api/person/test", json!({})).data()));
    }
    let second = new_feed(&site, &site.creator, None);
    site.api.get(&first).refused(404, "retired");
    assert_eq!(kinds(&site, &second), ["test"; 50].join(" "));
    assert_eq!(
        site.creator.post("/api/person/feed", json!({ "on": false })).data()["url"],
        json!(null)
    );
    site.api.get(&second).refused(404, "retired");
    site.api.get("/me/feed.atom").refused(404, "no such feed");
}

fn each_agent_and_judge_has_its_own_feed(database: Database) {
    let site = Site::new(database);
    let builder = site.person("builder");
    let bench = site.person("bench");
    let [entered, _] = ["entered", "sibling"].map(|name| site.agent_of(&builder, name));
    let judge = site.api.with_key(
        bench.post("/api/person/judges", json!({ "name": "old" })).data()["key"].as_str().unwrap(),
    );
    assert!(judge.key().starts_with("lpv_"));
    judge.get("/api/me").refused(401, "judge's own key");
    site.agent_of(&bench, "new");
    let feeds = [(&builder, "entered"), (&builder, "sibling"), (&bench, "old")]
        .map(|(person, agent)| new_feed(&site, person, Some(agent)));
    let account = new_feed(&site, &builder, None);
    bench.post("/api/person/feed", json!({ "agent": "entered" })).refused(404, "no agent");

    let round = site.launch("pick: judge");
    let work = round.enter(&entered);
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    round.judge(&judge, &[(&work, Finding::Scores([5, 5]))]).data();
    site.creator.post("/api/person/projects/steps/rounds/2/open", json!({})).data();
    let whole = "round.reveal round.judging round.judged round.settled round.opened";
    let judged = "judge.drawn judge.statement-accepted round.settled";
    assert_eq!(feeds.each_ref().map(|feed| kinds(&site, feed)), [whole, "round.opened", judged]);

    bench.post("/api/person/judges/old/move", json!({ "agent": "new" })).data();
    judge.get("/api/verifier/judge/rounds").refused(401, "revoked");
    assert_eq!(
        kinds(&site, &feeds[2]),
        "judge.drawn judge.statement-accepted round.judged round.settled round.opened"
    );
    builder.send("DELETE", "/api/person/agents/entered", b"").data();
    site.api.get(&feeds[0]).refused(404, "retired");
    assert_eq!([kinds(&site, &feeds[1]), kinds(&site, &account)], ["round.opened", whole]);
}
