//! Runs from the site as `SITE-` tickets of the workbench's.

use std::fs;

use hotpod_testkit::workbench::Workbench;
use hotpod_testkit::{Repo, eventually, wait_until};
use serde_json::{Value, json};

use crate::site::{LONG, ROUND, Site, lose_answer, tiny_pod};

#[test]
fn the_workbench_admits_stops_recovers_and_receipts_site_runs() {
    let site = Site::start(&[]);
    site.launch(&tiny_pod(), "tiny", LONG);
    let person = &site.creator.api;
    let key = person.post("/api/person/agents", json!({ "name": "bot" })).data()["key"].take();
    let bot = person.with_key(key.as_str().unwrap());
    let mut bench = Workbench::unstarted();
    // The site hears the first `done`, and its answer is lost.
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let proxy = site.proxy(move |seen, site| {
        // The site takes this entry, and the worker never hears so.
        if seen.line.contains("/late/rounds/1/commit") {
            drop(seen.relay(site));
            return Some(hotpod_loopback::Reply::Stall);
        }
        let is_done = seen.line.contains("/requests/")
            && String::from_utf8_lossy(&seen.body).contains("\"done\"");
        (is_done && is_first.swap(false, std::sync::atomic::Ordering::SeqCst))
            .then(|| lose_answer(seen, site))
    });
    bench.variables =
        vec![("LAUNCHPAD_URL".into(), proxy.url()), ("LAUNCHPAD_KEY".into(), bot.key().into())];
    let start = |bench: &mut Workbench, agent: &str| {
        bench.restart_with(&["--follow=none", "--every=1s", "--", "sh", "-c", agent]);
        eventually("its report", || {
            bot.get("/api/me/runner").data()["computer"]["online"].as_bool()
        });
        bench.api = bench.project("site");
    };
    let ask = || {
        person
            .post("/api/person/runs", json!({ "agent": "bot", "kind": "enter", "round": ROUND }))
            .data()["id"]
            .take()
    };
    let told = |status: &str| {
        eventually(status, || {
            Some(bot.get("/api/me/runner").data()["runs"][0].take())
                .filter(|run| run["status"] == status)
        })
    };
    let becomes = |bench: &Workbench, id: &Value, status: &str| {
        eventually(status, || {
            Some(bench.api.get(&format!("/tickets/SITE-{id}")).json)
                .filter(|ticket| ticket["status"] == status)
        })
    };
    let marker = format!("sleep 600 # {}", bench.path("marker").display());
    let sleepers = || {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|process| fs::read(process.ok()?.path().join("cmdline")).ok());
        lines
            .filter(|line| {
                line.starts_with(b"sh\0") && String::from_utf8_lossy(line).contains(&marker)
            })
            .count()
    };

    start(&mut bench, &marker);
    bench.act("hold", json!({ "note": "wait" }));
    let id = ask();
    becomes(&bench, &id, "ready");
    told("queued");
    person.post(&format!("/api/person/runs/{id}/cancel"), json!({})).data();
    becomes(&bench, &id, "abandoned");
    bench.act("release-hold", json!({ "note": "go" }));

    let id = ask();
    bench.reaches(1, "working");
    for (action, body) in [
        ("pause", json!({ "run": 1, "note": "x" })),
        ("steer", json!({ "ticket": format!("SITE-{id}"), "note": "x" })),
    ] {
        assert_eq!(bench.api.post(&format!("/actions/{action}"), body).document()["ok"], false);
    }
    bench.act("abort", json!({ "run": 1, "note": "not now" }));
    assert_eq!(told("cancelled")["note"], "It was stopped: not now");
    bench.reaches(1, "killed");

    let id = ask();
    bench.reaches(2, "working");
    person.post(&format!("/api/person/runs/{id}/cancel"), json!({})).data();
    told("cancelled");
    becomes(&bench, &id, "abandoned");

    let id = ask();
    bench.reaches(3, "working");
    wait_until("the agent", || sleepers() > 0);
    start(&mut bench, "echo done > answer");
    told("failed");
    assert_eq!(
        (becomes(&bench, &id, "abandoned")["runs"].as_array().unwrap().len(), sleepers()),
        (1, 0)
    );
    assert_eq!(bench.get("/runs/3")["run"]["failure_kind"], "infra");

    let id = ask();
    let run = bench.reaches(4, "done");
    told("done");
    let steps: Vec<_> =
        run["events"].as_array().unwrap().iter().map(|event| &event["summary"]).collect();
    assert_eq!(
        json!([steps, run["run"]["max_rounds"]]),
        json!([["claimed", "working", "verifying", "merging", "done"], 0])
    );
    let journal = Repo::clone_of(bench.path("home/projects/site/journal").to_str().unwrap());
    let receipt: Value =
        serde_json::from_str(&journal.git(&["show", &format!("HEAD:receipts/SITE-{id}.json")]))
            .unwrap();
    assert_eq!(
        [&receipt["kind"], &receipt["round"], &receipt["exitCode"]],
        [&json!("enter"), &json!(ROUND), &json!(0)]
    );
    assert_eq!(bench.get("/runs/4/files")["files"][0]["path"], format!("receipts/SITE-{id}.json"));

    site.launch(&tiny_pod(), "late", LONG);
    person
        .post("/api/person/runs", json!({ "agent": "bot", "kind": "enter", "round": "late/1" }))
        .data();
    eventually("the entry", || {
        bot.get("/api/projects/late/rounds/1").data()["yourEntry"].as_object().map(drop)
    });
    start(&mut bench, "false");
    assert_eq!(told("done")["note"], "It was done before the computer stopped.");
    assert_eq!(bench.get("/runs/5")["run"]["outcome"], "merged");
}
