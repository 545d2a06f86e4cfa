//! Seeds, and the checks of a manifest.

use hotpod_primitives::Digest;
use hotpod_testkit::market::manifest;
use hotpod_testkit::{Database, on_both_databases};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

on_both_databases!(seeds_fill_only_the_room_left, a_file_is_delivered_once_in_the_whole_market);

fn seeds_fill_only_the_room_left(database: Database) {
    let market = Market::new(database);
    let terms =
        json!({ "instruction": "Go.", "objects": ["a", "b", "c", "d", "e", "f", "g", "h"] });
    let order = market
        .buyer
        .order(&market.cell, json!({ "quantity": 12, "terms": terms, "note": "Private." }));
    let draw = |count: Value| {
        market
            .cell
            .key
            .post(&format!("/api/v1/orders/{}/seeds", order.id), json!({ "count": count }))
    };
    has(&draw(json!(1)).error(409, "bad_state"), json!({ "status": "requested" }));
    let order = order.clone().accepted().delivered(1);
    for count in [json!(0), json!(201), json!(1.5), json!("1")] {
        has(&draw(count).error(400, "bad_count"), json!({ "min": 1, "max": 200 }));
    }
    let drawn = draw(json!(200));
    let now = market.seconds();
    assert_eq!(drawn.status, 201);
    let seeds = drawn.json["seeds"].as_array().unwrap();
    has(
        &seeds[10],
        json!({
            "episode_id": format!("{}-12", &order.id[..8]), "instruction": "Go.", "layout": {},
            "issued_at": now, "expires_at": now + 3 * DAY, "used_by_unit": null,
        }),
    );
    assert!(seeds.iter().any(|seed| seed["objects"] != seeds[0]["objects"]));
    has(
        &draw(json!(1)).error(409, "no_seed_room"),
        json!({ "quantity": 12, "delivered": 1, "open": 11 }),
    );
    let card = order
        .provider
        .get(&order.site_path(&format!("/seeds/{}/card", seeds[0]["seed_id"].as_str().unwrap())));
    assert_eq!(card.response.header("content-type"), Some("image/svg+xml"));

    market.wait(3 * DAY);
    order.deliver(&manifest(&seeds[0])).ok();
    has(
        &order.provider.get(&order.path("/seeds")).ok(),
        json!({ "open": 10, "delivered": 2, "room": 0, "now": now + 3 * DAY }),
    );
    market.wait(1);
    has(
        &order.deliver(&manifest(&seeds[1])).error(400, "manifest_invalid"),
        json!({ "checks": [{ "check_code": "seed" }] }),
    );
    assert_eq!(order.seed()["episode_id"], format!("{}-13", &order.id[..8]));
    order.buyer.get(&order.path("/seeds")).error(403, "forbidden");
}

#[test]
fn each_check_refuses_what_it_should_and_nothing_is_written() {
    let market = Market::new(Database::Sqlite);
    let terms = json!({ "instruction": "Go.", "min_active_s": 20, "required_streams": ["overview", "wrist"] });
    let order = market
        .buyer
        .order(&market.cell, json!({ "unit_type": "intervention", "terms": terms }))
        .accepted();
    let seed = order.seed();
    let other = market.order(1).accepted().seed();
    let good = manifest(&seed);
    let before = order.view();
    let now = market.seconds();
    let file = |path: &str| json!({ "path": path, "sha256": Digest::of(path), "bytes": 1 });
    let with_files =
        |more: Vec<Value>| json!([good["files"].as_array().unwrap().clone(), more].concat());
    let mut cases = vec![
        ("/schema_version", json!("latent-manifest/2"), "schema"),
        ("/correction", json!("x".repeat(301)), "schema"),
        ("/correction/failed_log_ref", json!([1]), "schema"),
        ("/episode/checkpoint_path", json!(" ".repeat(301)), "schema"),
        ("/format", json!("zip"), "format"),
        ("/storage_uri", json!("javascript:alert(1)"), "storage"),
        ("/storage_uri", json!("https://user:secret@example.com/"), "storage"),
        ("/storage_uri", json!("latent://upl_nothing"), "custody"),
        ("/seed_id", other["seed_id"].clone(), "seed"),
        ("/seed_id", json!(null), "seed"),
        ("/nonce", other["nonce"].clone(), "seed"),
        ("/episode/start_timestamp", json!(now - 1), "seed_time"),
        ("/episode/start_timestamp", json!(now + 3 * DAY + 1), "seed_time"),
        ("/episode/episode_index", json!(-1), "pi_columns"),
        ("/episode/robot_id", json!("r".repeat(121)), "pi_columns"),
        ("/episode/camera_count", json!(17), "pi_columns"),
        ("/episode/success", json!("yes"), "pi_columns"),
        ("/episode/is_eval_episode", json!(false), "pi_columns intervention_span"),
        ("/episode/duration_s", json!(19.9), "intervention_span duration"),
        ("/intervention/takeover_end_s", json!(12), "intervention_span"),
        ("/intervention/failure_class", json!("gremlins"), "intervention_span"),
        ("/files", json!([]), "files streams"),
        ("/files", with_files((0..499).map(|n| file(&format!("f{n}"))).collect()), "files"),
        ("/files/1/sha256", good["files"][0]["sha256"].clone(), "files"),
        ("/files/1/bytes", json!(0), "files"),
        ("/files/1/path", json!("left.mp4"), "streams"),
        ("/latency", json!({ "p50_ms": 300, "p99_ms": 300 }), "latency_hard"),
        ("/latency/p99_ms", json!(60), "latency"),
        ("/latency", json!("fast"), "latency"),
    ];
    let deep = ["d"; 17].join("/");
    for path in [
        "../x",
        "/x",
        "a//b",
        "a/-rf",
        "a b",
        "é",
        "WRIST.mp4",
        "wrist.mp4/x",
        &deep,
        &"x".repeat(301),
    ] {
        cases.push(("/files", with_files(vec![file(path)]), "files"));
    }
    for (pointer, value, codes) in cases {
        let mut bad = good.clone();
        *bad.pointer_mut(pointer).unwrap() = value;
        let failed = order.deliver(&bad).error(400, "manifest_invalid");
        assert_eq!(
            each(&failed["checks"], "check_code"),
            json!(Vec::from_iter(codes.split(' '))),
            "{pointer}: {failed}"
        );
    }
    let reserved = good
        .to_string()
        .replace("4096", r#"{"$serde_json::private::RawValue":"9223372036854775807"}"#);
    order
        .provider
        .send("POST", &order.path("/deliver"), format!(r#"{{"manifest":{reserved}}}"#).as_bytes())
        .error(400, "bad_json");
    order.deliver(&json!(null)).error(400, "manifest_invalid");
    let deliver = |manifest: &Value, url: &str| {
        order
            .provider
            .post(&order.path("/deliver"), json!({ "manifest": manifest, "evidence_url": url }))
    };
    deliver(&good, "ftp://example.com").error(400, "bad_evidence_url");
    let preview =
        order.provider.post(&order.path("/manifest/preview"), json!({ "manifest": good })).ok();
    assert_eq!(
        json!(Digest::of(preview["canonical"].as_str().unwrap())),
        preview["manifest_sha256"]
    );
    assert_eq!(order.view(), before);

    let row = |code, level, value: Value, threshold: Value| json!({ "check_code": code, "level": level, "value": value, "threshold": threshold, "checker_version": "manifest/1.0" });
    let plain = |code, level| row(code, level, Value::Null, Value::Null);
    let rows = json!([
        plain("seed", "pass"),
        row("seed_time", "pass", json!(0), json!(259_200)),
        plain("pi_columns", "pass"),
        row("duplicate", "pass", json!(2), Value::Null),
        row("intervention_span", "pass", json!(24), json!(42.5)),
        row("duration", "pass", json!(42.5), json!(20)),
        plain("streams", "pass"),
        row("latency", "pass", json!(140), json!(140)),
        plain("custody", "warn"),
        plain("cell_signature", "warn"),
    ]);
    has(
        &deliver(&good, "https://example.com/other").ok(),
        json!({ "checks": rows, "unit": {
        "seq": 1, "check_status": "warn", "manifest_sha256": preview["manifest_sha256"], "decide_by": now + 7 * DAY,
        "evidence_url": good["storage_uri"], "success_claim": true, "policy_version": "v12",
    } }),
    );
    let view = order.view();
    has(
        &view,
        json!({ "checks": rows, "manifests": [{ "manifest": good, "files": good["files"] }] }),
    );
    assert_eq!(view["seeds"][0]["used_by_unit"], view["units"][0]["unit_id"]);
    assert!(view["units"][0]["delivered_by_key"].is_string());

    let mut last = manifest(&order.seed());
    last["storage_uri"] = Value::Null;
    last["latency"]["p99_ms"] = json!(141);
    let delivered = deliver(&last, "https://example.com/other").ok();
    let warned =
        delivered["checks"].as_array().unwrap().iter().filter(|row| row["level"] == "warn");
    assert_eq!(
        each(&warned.cloned().collect(), "check_code"),
        json!(["latency", "storage_missing", "custody", "cell_signature"])
    );
    has(
        &delivered,
        json!({ "order": { "status": "delivered" }, "unit": { "evidence_url": "https://example.com/other" } }),
    );
    order.deliver(&last).error(409, "all_units_delivered");
}

#[test]
fn a_correction_names_its_failure() {
    let market = Market::new(Database::Sqlite);
    let order = market.buyer.order(&market.cell, json!({ "unit_type": "correction" })).accepted();
    let mut sent = manifest(&order.seed());
    let named = sent["correction"].take();
    has(
        &order.deliver(&sent).error(400, "manifest_invalid"),
        json!({ "checks": [{ "check_code": "correction_ref" }] }),
    );
    sent["correction"] = named;
    has(&order.deliver(&sent).ok(), json!({ "unit": { "policy_version": "v11" } }));
}

fn a_file_is_delivered_once_in_the_whole_market(database: Database) {
    let market = Market::new(database);
    let first = market.order(1).accepted().delivered(1);
    // A rejected unit keeps its hashes.
    first.decide(1, "reject").ok();
    let rival = market.admin.provider(&market.person("rival"), 10);
    let order = market.buyer.order(&rival, json!({})).accepted();
    let honest = manifest(&order.seed());
    let mut copied = honest.clone();
    copied["files"][1] = first.view()["manifests"][0]["files"][1].take();
    for _ in 0..10 {
        has(
            &order.deliver(&copied).error(400, "manifest_invalid"),
            json!({ "checks": [{ "check_code": "duplicate" }] }),
        );
        has(
            &order
                .provider
                .post(&order.path("/manifest/preview"), json!({ "manifest": copied }))
                .ok(),
            json!({ "status": "fail" }),
        );
    }
    order.deliver(&copied).error(429, "duplicate_probe_limit");
    order.deliver(&honest).error(429, "duplicate_probe_limit");
    market.wait(3600);
    order.deliver(&honest).ok();
}
