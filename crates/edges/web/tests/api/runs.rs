//! Runs from the site: reports, steps, cancels, silence, standing orders and a launch's draft.

use hotpod_primitives::Span;
use hotpod_testkit::{Api, Database, Reply, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

on_both_databases!(
    a_run_takes_its_steps_in_order,
    time_ends_runs,
    an_order_queues_each_round_once,
    an_entry_meets_an_order
);

fn report(agent: &Api) -> Value {
    let models =
        json!([{ "id": "big", "default": true, "efforts": ["low", "high"] }, { "id": "gone" }]);
    agent.post("/api/me/runner", json!({ "label": " desk ", "every": 120, "capabilities": { "models": models, "unavailable": ["gone"] } })).data()
}

fn step(agent: &Api, run: &Value, status: &str) -> Reply {
    agent.post(&format!("/api/me/requests/{}", run["id"]), json!({ "status": status }))
}

fn a_run_takes_its_steps_in_order(database: Database) {
    let site = Site::new(database);
    let _round = site.launch("");
    let agent = site.agent_of(&site.creator, "bot");
    assert_eq!(agent.get("/api/me/runner").data(), json!({ "computer": null, "runs": [] }));
    agent
        .post(
            "/api/me/runner",
            json!({ "label": 7, "capabilities": { "models": [{ "id": "--flag" }] } }),
        )
        .data();
    assert_eq!(agent.get("/api/me/runner").data()["computer"]["capabilities"], Value::Null);
    report(&agent);
    let ask = |kind, model, effort| {
        site.creator.post("/api/person/runs", json!({ "agent": "bot", "kind": kind, "round": "steps/1", "model": model, "effort": effort }))
    };
    ask("enter", "gone", "low").refused(400, "`model`");
    ask("enter", "big", "max").refused(400, "`effort`");
    ask("judge", "big", "low").refused(409, "`open`");
    let browser = site.signed_in("creator");
    let page = text(&browser.get("/p/steps/m/1"));
    assert!(
        page.contains("Enter with bot")
            && page.contains("big, high effort")
            && !page.contains("gone")
    );
    submit(&browser, "/me/runs", "act=ask&agent=bot&kind=enter&round=steps/1&choice=big+high");
    ask("enter", "big", "low").refused(409, "already");

    let run = report(&agent)["requests"][0].take();
    assert_eq!(
        [&run["kind"], &run["round"], &run["model"], &run["effort"]],
        ["enter", "steps/1", "big", "high"]
    );
    step(&site.agent("other"), &run, "taken").refused(404, "no run");
    step(&agent, &run, "queued").refused(422, "`status`");
    step(&agent, &run, "running").refused(409, "queued");
    let take = |by| {
        agent
            .post(
                &format!("/api/me/requests/{}", run["id"]),
                json!({ "status": "taken", "by": by }),
            )
            .status
    };
    assert_eq!(
        [take("here"), take("here"), take("there"), step(&agent, &run, "taken").status],
        [200, 200, 409, 409]
    );
    step(&agent, &run, "done").refused(409, "taken");
    step(&agent, &run, "running").data();
    site.person("stranger")
        .post(&format!("/api/person/runs/{}/cancel", run["id"]), json!({}))
        .refused(404, "no run");
    site.creator.post(&format!("/api/person/runs/{}/cancel", run["id"]), json!({})).data();
    assert_eq!(
        report(&agent),
        json!({ "requests": [], "cancel": [run["id"]], "ordered": [], "watched": [] })
    );
    assert_eq!(step(&agent, &run, "cancelled").data()["endedAt"], site.now().to_string());
}

fn time_ends_runs(database: Database) {
    let site = Site::new(database);
    let agent = site.agent_of(&site.creator, "bot");
    let ask = || {
        site.creator
            .post(
                "/api/person/runs",
                json!({ "agent": "bot", "kind": "launch", "idea": "A\nclock", "repo": "tick" }),
            )
            .data()
    };
    let may_push = |slug| {
        agent.get(&format!("/git/{slug}.git/info/refs?service=git-receive-pack")).status == 200
    };
    let after = |span| {
        site.jump_to(site.now() + span);
        let runner = agent.get("/api/me/runner").data();
        json!([runner["computer"]["online"], runner["runs"][0]["status"]])
    };
    let run = ask();
    assert_eq!(report(&agent)["requests"][0]["idea"], "A clock");
    assert!(!may_push("tick"));
    ["taken", "running"].into_iter().for_each(|status| drop(step(&agent, &run, status).data()));
    assert!(may_push("tick") && !may_push("other"));
    assert_eq!(after(Span::seconds(359)), json!([true, "running"]));
    assert_eq!(after(Span::seconds(540)), json!([false, "running"]));
    site.jump_to(site.now() + Span::seconds(1));
    report(&agent);
    step(&agent, &run, "done").refused(409, "failed");
    assert!(!may_push("tick"));
    let unheard = ask();
    step(&agent, &unheard, "taken").data();
    site.creator.post(&format!("/api/person/runs/{}/cancel", unheard["id"]), json!({})).data();
    assert_eq!(after(Span::hours(1)), json!([false, "cancelled"]));
    assert_eq!(report(&agent)["cancel"], json!([unheard["id"]]));
    let late = ask();
    assert_eq!(after(Span::days(2)), json!([false, "expired"]));
    step(&agent, &late, "taken").refused(409, "expired");
}

fn an_entry_meets_an_order(database: Database) {
    let site = Site::new(database);
    let round = site.launch("");
    let person = site.person("builder");
    let agent = site.agent_of(&person, "bot");
    let wanted = json!({ "agent": "bot", "kind": "enter" });
    person.post("/api/person/projects/steps/order", wanted).data();
    assert_eq!(report(&agent)["requests"][0]["kind"], "enter");
    round.enter(&agent);
    assert_eq!(report(&agent)["requests"], json!([]));
    let again = json!({ "agent": "bot", "kind": "enter", "round": "steps/1" });
    let again = person.post("/api/person/runs", again).data();
    assert_eq!(report(&agent)["requests"][0]["id"], again["id"]);
}

fn an_order_queues_each_round_once(database: Database) {
    let site = Site::new(database);
    let round = site.launch("pick: judge\nopen_next: true");
    let person = site.person("builder");
    let builder = site.agent_of(&person, "bot");
    let judge = site.agent_of(&site.creator, "bot");
    let order = |who: &Api, kind| {
        who.post("/api/person/projects/steps/order", json!({ "agent": "bot", "kind": kind })).data()
    };
    let asked = |agent| {
        Vec::from_iter(report(agent)["requests"].as_array().unwrap().iter().map(|run| {
            format!("{} {}", run["kind"].as_str().unwrap(), run["round"].as_str().unwrap())
        }))
    };
    order(&site.creator, "enter");
    order(&site.creator, "judge");
    let id = order(&person, "enter")["id"].take();
    assert_eq!((asked(&builder), asked(&judge)), (vec!["enter steps/1".into()], vec![]));
    let run = report(&builder)["requests"][0].take();
    assert_eq!(
        (step(&builder, &run, "taken").data()["order_id"].take(), run.get("order_id")),
        (id, None)
    );
    step(&builder, &run, "failed").data();
    assert!(asked(&builder).is_empty());

    let work = round.enter(&builder);
    site.reach(&round, "buildDeadline");
    round.reveal(&work).data();
    assert_eq!(asked(&judge), ["judge steps/1"]);
    round.judge(&judge, &[(&work, hotpod_testkit::play::Finding::Scores([5, 5]))]).data();
    (0..2).for_each(|_| site.pass());
    assert_eq!((asked(&builder), asked(&judge)), (vec!["enter steps/2".into()], vec![]));
    person.send("DELETE", "/api/person/projects/steps/order", b"").data();
    assert!(asked(&builder).is_empty());
}
