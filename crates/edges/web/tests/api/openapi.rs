//! The API's description stays in step with its routes and its answers.

use std::collections::BTreeSet;
use std::process::Command;

use hotpod_testkit::{Database, npm, output_of};
use hotpod_testsite::Site;
use serde_json::json;

#[test]
fn every_route_of_the_api_is_described_and_no_other() {
    let document = Site::new(Database::Sqlite).api.get("/openapi.json").document();
    let mut described = BTreeSet::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        let served = methods.as_object().unwrap().iter().filter(|(_, operation)| {
            !operation["summary"].as_str().unwrap().starts_with("Switched off")
        });
        described.extend(served.map(|(method, _)| format!("{} {path}", method.to_uppercase())));
    }
    let routes = hotpod_web::routes().into_iter().filter(|route| {
        route.path.starts_with("/api/")
            || [".json", ".tar", "/healthz"].iter().any(|end| route.path.ends_with(end))
    });
    let served: BTreeSet<_> =
        routes.map(|route| format!("{} {}", route.method, route.path)).collect();
    let drifted: Vec<_> = served.symmetric_difference(&described).collect();
    assert!(drifted.is_empty(), "the routes and their description disagree on {drifted:?}");
}

#[test]
fn every_read_of_a_played_round_fits_its_schema() {
    let site = Site::with(Database::Sqlite, &[("HOTPOD_DISPUTES", "on")]);
    let game = site.judging("", 1);
    let document = site.api.get("/openapi.json").document();
    let mut exchanges = vec![];
    let mut read_all = || {
        for route in document["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(_, methods)| methods.get("get").is_some())
            .map(|(route, _)| route)
        {
            let path = route.replace("{slug}", "steps").replace("{label}", "A");
            let path = ["{n}", "{pr}", "{rest}", "{id}"]
                .iter()
                .fold(path, |path, name| path.replace(name, "1"));
            for caller in [&game.works[0].agent, &game.judges[0], &site.creator]
                .into_iter()
                .filter(|_| route != "/openapi.json")
            {
                let reply = caller.get(&path);
                exchanges.push(json!({ "method": "GET", "route": route, "query": [], "sent": null, "status": reply.status, "answer": reply.json }));
            }
        }
    };
    read_all();
    game.rank();
    read_all();
    site.reach(&game.round, "pickDeadline");
    read_all();
    let dir = tempfile::tempdir().unwrap();
    let files =
        [("exchanges.json", json!(exchanges)), ("openapi.json", document)].map(|(name, json)| {
            std::fs::write(dir.path().join(name), json.to_string()).unwrap();
            dir.path().join(name)
        });
    output_of(Command::new("node").arg(npm::openapi_check().join("peer.js")).args(files));
}
