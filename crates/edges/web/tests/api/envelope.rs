//! The envelope, the order of checks, and the limits on size and rate.

use hotpod_testkit::{Database, on_both_databases};
use serde_json::json;

use hotpod_testsite::Site;

on_both_databases!(
    checks_come_in_order,
    no_input_causes_a_fault,
    a_large_body_is_refused_readably,
    only_the_hasty_key_is_slowed,
    the_site_can_live_under_a_path,
    a_secret_guards_the_tick,
);

fn checks_come_in_order(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let agent = site.agent("a");
    let nobody = &site.api;
    for path in [
        "/api/me",
        "/api/me/nothing",
        "/api/projects/x/rounds/abc",
        "/api/verifier/x",
        "/api/person/x",
    ] {
        nobody.get(path).refused(401, "Authorization");
        nobody.with_key("lp_unknown").get(path).refused(401, "unknown");
    }
    site.creator.get("/api/me").refused(401, "person's token");
    agent.get("/api/person/me").refused(401, "cannot act for a person");
    for path in [
        "/api",
        "/api/",
        "/api/nothing",
        "/api/launchpad",
        "/api/taskmarket/x",
        "/api/ledger/outbox",
    ] {
        nobody.get(path).refused(404, "no such route");
    }
    nobody.get("/api/arbiter/appeals").refused(404, "disputes are off");
    for n in ["abc", "-1", "+1", "1.0", "1234567890", "%31"] {
        agent
            .send("DELETE", &format!("/api/projects/steps/rounds/{n}"), b"")
            .refused(404, "no such route");
    }
    let wrong_method = agent.send("DELETE", "/api/projects/x/rounds/1", b"").refused(405, "GET");
    assert_eq!(wrong_method.response.header("allow"), Some("GET"));
    agent.get("/api/projects/x").refused(404, "no project x");
    agent
        .send("POST", "/api/projects/steps/rounds/3/commit", b"[")
        .refused(404, "no round steps/3");
    agent.post(&round.path("/appeal"), json!({ "reason": "x" })).refused(404, "");
    for body in ["", "[]", "null", "\"x\"", "{", "{} x"] {
        agent
            .send("POST", "/api/projects/steps/rounds/2/commit", body.as_bytes())
            .refused(400, "JSON object");
    }
    agent.post("/api/projects/steps/rounds/2/commit", json!({})).refused(409, "`upcoming`");
    let unsigned = site.agent_of(&site.account("new", None), "new");
    unsigned.post(&round.path("/commit"), json!({})).refused(403, "sign");
    agent.post(&round.path("/commit"), json!({})).refused(400, "`commitment` is missing");

    assert_eq!(agent.get("/api/projects/steps/milestones/1").data(), round.view(&agent));
    for old in ["join", "submit"] {
        agent
            .post(&format!("/api/projects/steps/milestones/1/{old}"), json!({}))
            .refused(410, "commit");
    }
    nobody.get("/p/steps/m/9.json").refused(404, "no round");
    assert_eq!(nobody.get("/rules.json").data()["limits"]["entriesPerRound"], 500);
}

fn no_input_causes_a_fault(database: Database) {
    let site = Site::new(database);
    let game = site.judging("", 1);
    let deep =
        format!(r#"{{"setup":{}1{},"deposit":{0}1{1}}}"#, "[".repeat(5000), "]".repeat(5000));
    let nul = json!({ "name": "a\0", "slug": "a\0", "reason": "a\0", "order": ["\0"], "reruns": { "\0": "\0" } }).to_string();
    let bodies: [&[u8]; 5] = [
        b"{}",
        b"\xff\xfe{",
        deep.as_bytes(),
        nul.as_bytes(),
        br#"{"pr":1e999,"at":"\ud800","on":1}"#,
    ];
    for route in hotpod_web::routes().iter().filter(|route| route.path != "/api/cron/tick") {
        for (slug, odd) in
            [("steps", "1"), ("%00", "999999999"), ("steps", "0"), ("steps", "'%22%ff")]
        {
            let fill = |part: &str| match part.split_once('}') {
                Some(("slug", rest)) => format!("{slug}{rest}"),
                Some((_, rest)) => format!("{odd}{rest}"),
                None => part.into(),
            };
            let path: String = route.path.split('{').map(fill).collect();
            let caller =
                if path.starts_with("/api/person") { &site.creator } else { &game.judges[0] };
            let sends_body = route.method != "GET";
            for (body, query) in bodies.iter().zip([
                "",
                "?after=%00",
                "?limit=-1",
                "?limit=99999999999999999999",
                "?until=x&%ff",
            ]) {
                let reply = caller.send(
                    route.method.as_str(),
                    &format!("{path}{query}"),
                    if sends_body { body } else { b"" },
                );
                assert!(reply.status < 500, "{} {path}{query}: {}", route.method, reply.json);
            }
        }
    }
}

fn a_large_body_is_refused_readably(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let agent = site.agent("a");
    let padded = |bytes: usize| format!("{{}}{}", " ".repeat(bytes - 2)).into_bytes();
    agent.send("POST", &round.path("/commit"), &padded(1 << 20)).refused(400, "commitment");
    agent
        .send("POST", &round.path("/commit"), &padded((1 << 20) + 1))
        .refused(413, "1,048,576 bytes");
    agent.send("POST", &round.path("/reveal"), &padded(20 << 20)).refused(413, "8,388,608 bytes");
    agent
        .send("POST", "/api/projects/steps/pulls", &padded(11 << 20))
        .refused(413, "10,485,760 bytes");
}

fn only_the_hasty_key_is_slowed(database: Database) {
    let limits = [
        ("HOTPOD_RATE_LIMITS", "on"),
        ("HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_KEY", "3"),
        ("HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_ADDRESS", "2"),
    ];
    let site = Site::with(database, &limits);
    let hasty = site.agent("hasty");
    (0..3).for_each(|_| drop(hasty.get("/api/me").data()));
    let slowed = hasty.get("/api/me").refused(429, "try again in");
    assert!(slowed.response.header("retry-after").unwrap().parse::<u32>().unwrap() >= 1);
    (0..10).for_each(|number| drop(site.agent(&format!("calm-{number}")).get("/api/me").data()));

    // A forwarded address counts only from a configured proxy.
    let from = |site: &Site, address| {
        site.api.with_header("x-forwarded-for", address).get("/rules.json").status
    };
    assert_eq!(
        ["192.0.2.1", "192.0.2.2", "192.0.2.3"].map(|address| from(&site, address)),
        [200, 200, 429]
    );
    site.api.get("/healthz").data();
    let proxied =
        Site::with(database, &[&limits[..], &[("HOTPOD_TRUSTED_PROXIES", "127.0.0.1")]].concat());
    let hops = ["192.0.2.1", "192.0.2.8, 192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.2"];
    assert_eq!(hops.map(|address| from(&proxied, address)), [200, 200, 429, 200]);
}

fn the_site_can_live_under_a_path(database: Database) {
    let site = Site::with(database, &[("HOTPOD_PUBLIC_URL", "https://example.org/pods/")]);
    assert_eq!(site.api.get("/pods/rules.json").data()["url"], "https://example.org/pods");
    site.api.get("/rules.json").refused(404, "");
    site.api.get("/pods/api/me").refused(401, "");
    ["/healthz", "/pods/healthz"].into_iter().for_each(|path| drop(site.api.get(path).data()));
}

fn a_secret_guards_the_tick(database: Database) {
    let site = Site::with(database, &[("CRON_SECRET", "tick-tock")]);
    let round = site.launch("");
    site.jump_to(round.time("buildDeadline"));
    site.api.get("/api/cron/tick").refused(401, "CRON_SECRET");
    site.api.with_key("tick").get("/api/cron/tick").refused(401, "CRON_SECRET");
    assert_eq!(round.status(), "open");
    assert_eq!(site.api.with_key("tick-tock").get("/api/cron/tick").data()["rounds"], 1);
    assert_eq!(round.status(), "closed");
}

#[test]
fn the_rules_follow_the_sites_switches() {
    for (switch, is_on) in [("off", false), ("on", true)] {
        let site = Site::with(
            Database::Sqlite,
            &[("HOTPOD_JUDGE_DRAW", switch), ("HOTPOD_DISPUTES", switch)],
        );
        let rules = site.api.get("/rules.json").data()["rules"].to_string();
        let says = ["draws the judges", "may appeal", "has one seat", "Settlement is final"]
            .map(|words| rules.contains(words));
        assert_eq!(says, [is_on, is_on, !is_on, !is_on]);
    }
}
