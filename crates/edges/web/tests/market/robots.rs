//! Pairing a robot, its proofs, its limits, and revoking it.

use hotpod_cells::proof;
use hotpod_testkit::cells::{Robot, listed, noise, proving, signer};
use hotpod_testkit::market::{Order, manifest};
use hotpod_testkit::{Api, Database};
use serde_json::{Value, json};

use crate::custody::fails;
use crate::pages::{page, path};
use crate::{DAY, Market, each, has};

fn worked_by(robot: &Robot, order: &Order) -> Order {
    Order { provider: robot.api.clone(), ..order.clone() }
}

fn revoke(market: &Market, robot: &Robot, compromised: bool) -> Value {
    let path = format!("/api/market/cells/{}/revoke", robot.cell["cell_id"].as_str().unwrap());
    market.cell.session.post(&path, json!({ "compromised": compromised })).ok()
}

#[test]
fn a_robot_gets_its_credential_only_after_approval_and_a_fresh_proof() {
    let market = Market::with(Database::Postgres, &[("HOTPOD_ACCESS", "members")]);
    let key = signer();
    let console = &market.cell.session;
    let robot = proving(&market.api, &key, "");
    let impostor = proving(&market.api, &signer(), "");
    let token = console.post("/api/market/cells", json!({})).ok();
    assert!(token["line"].as_str().unwrap().ends_with(token["connect_token"].as_str().unwrap()));
    let hello = json!({ "public_key": key.key(), "hostname": "axol-3", "cameras": ["top", "wrist"], "connect_token": token["connect_token"] });
    for api in [&market.api, &impostor] {
        api.post("/api/v1/cells/pair", hello.clone()).error(401, "cell_proof_invalid");
    }
    let started = robot.post("/api/v1/cells/pair", hello.clone()).ok();
    robot.post("/api/v1/cells/pair", hello).error(400, "connect_token_invalid");
    let poll = |api: &Api, started: &Value| {
        api.post("/api/v1/cells/pair/poll", json!({ "device_code": started["device_code"] }))
    };
    poll(&robot, &started).error(400, "authorization_pending");
    poll(&robot, &started).error(400, "slow_down");

    let listed = console.get("/api/market/cells").ok();
    has(
        &listed,
        json!({ "cells": [], "waiting": [{ "hostname": "axol-3", "cameras": ["top", "wrist"], "fingerprint": key.key().fingerprint() }] }),
    );
    let answer = |api: &Api, name: &Value, verb| {
        api.post(
            &format!("/api/market/cells/{}/{verb}", name.as_str().unwrap()),
            json!({ "profile": { "wrist": "wrist" } }),
        )
    };
    let rival = market.admin.provider(&market.person("rival"), 5);
    answer(&rival.session, &started["user_code"], "approve").error(404, "pairing_not_found");
    answer(console, &listed["waiting"][0]["cell_id"], "approve").ok();
    has(&console.get("/api/market/cell-keys").ok(), json!({ "keys": [] }));
    market.wait(5);
    poll(&impostor, &started).error(401, "cell_proof_invalid");
    let paired = poll(&robot, &started).ok();
    assert!(paired["key"].as_str().unwrap().starts_with("vc_"));
    poll(&robot, &started).error(400, "expired_token");
    has(
        &console.get("/api/market/cell-keys").ok(),
        json!({ "keys": [{ "status": "active", "cell_id": paired["cell"]["cell_id"], "profile": { "wrist": "wrist" } }] }),
    );
    assert_eq!(console.get("/api/market/keys").ok()["keys"].as_array().unwrap().len(), 1);

    // Without the line, by a code as a person types it.
    let key = signer();
    let robot = proving(&market.api, &key, "");
    let start = || {
        robot.post("/api/v1/cells/pair", json!({ "public_key": key.key(), "hostname": "axol-3" }))
    };
    let denied = start().ok();
    let late = start().ok();
    let typed = json!(denied["user_code"].as_str().unwrap().replace('-', "").to_lowercase());
    answer(console, &typed, "approve").error(409, "robot_id_taken");
    answer(console, &typed, "deny").ok();
    poll(&robot, &denied).error(400, "access_denied");
    (2..10).for_each(|_| drop(start().ok()));
    start().error(429, "pairing_limit");
    market.wait(600);
    answer(console, &late["user_code"], "deny").error(404, "pairing_not_found");
    poll(&robot, &late).error(400, "expired_token");
    start().ok();
}

#[test]
fn a_credential_is_useless_without_a_new_proof_of_that_very_request() {
    let market = Market::new(Database::Sqlite);
    let robot = market.cell.robot("robot-1");
    let bearer = market.api.with_key(robot.api.key());
    let id = robot.cell["credential_id"].as_str().unwrap();
    let path = "/api/v1/cells/heartbeat";
    let body = br#"{"activity":"idle"}"#;
    let right = proof::Request { method: "POST", path, body, credential_id: id };
    let send = |request: proof::Request, skew: i64| {
        let header = request.prove(
            &robot.key.signer,
            market.seconds() + skew,
            &format!("sixteen-letters_{}", skew + 1000),
        );
        bearer.with_header(proof::HEADER, &header).send("POST", path, body)
    };
    bearer.send("POST", path, body).error(401, "cell_proof_invalid");
    for (wrong, skew) in [
        (proof::Request { method: "GET", ..right }, 0),
        (proof::Request { path: "/api/v1/cells/heartbeat?x", ..right }, 0),
        (proof::Request { body: b"{}", ..right }, 0),
        (proof::Request { credential_id: "", ..right }, 0),
        (right, 301),
        (right, -301),
    ] {
        send(wrong, skew).error(401, "cell_proof_invalid");
    }
    for skew in [-300, 0, 300] {
        send(right, skew).ok();
        send(right, skew).error(401, "cell_proof_invalid");
    }
    has(
        &robot.api.get("/api/v1/cells/me").ok(),
        json!({ "cell": { "robot_id": "robot-1", "activity": "idle" } }),
    );
    market.cell.key.get("/api/v1/cells/me").error(403, "cell_key_required");
    market.cell.key.post(&format!("/api/v1/cell-keys/{}/revoke", robot.key.id), json!({})).ok();
    robot.api.get("/api/v1/cells/me").error(401, "unauthorized");
}

#[test]
fn a_robot_works_only_on_its_orders_and_within_its_limits() {
    let market = Market::new(Database::Sqlite);
    let robot = market.cell.robot("robot-1");
    let other = market.cell.robot("robot-2");
    let open = market.order(20).accepted();
    let named = market.order(2);
    named
        .provider
        .post(&named.path("/respond"), json!({ "decision": "accept", "robots": ["robot-2"] }))
        .ok();
    market
        .admin
        .act("credits/grants", json!({ "account": "cell", "units": 50, "idempotency_key": "k" }))
        .ok();
    let bought = market.cell.order(&market.admin.provider(&market.person("rival"), 5), json!({}));
    assert_eq!(each(&robot.api.get("/api/v1/orders").ok()["orders"], "order_id"), json!([open.id]));
    assert_eq!(
        each(&other.api.get("/api/v1/orders?role=provider").ok()["orders"], "order_id"),
        json!([named.id, open.id])
    );
    robot.api.get("/api/v1/orders?role=buyer").error(403, "cell_key_forbidden");
    for order in [&named, &bought] {
        robot.api.get(&order.path("")).error(403, "forbidden");
        robot.api.get(&order.path("/seeds")).error(403, "forbidden");
        robot.api.post(&order.path("/seeds"), json!({})).error(403, "forbidden");
    }

    let own = worked_by(&robot, &open);
    let draw = |count: i64| robot.api.post(&open.path("/seeds"), json!({ "count": count }));
    has(&draw(3).error(400, "bad_count"), json!({ "max": 2 }));
    let seed = own.seed();
    assert_eq!(
        [2, 2, 2, 2].map(|count| draw(count).ok()["seeds"].as_array().unwrap().len()),
        [2, 2, 2, 1]
    );
    draw(1).error(409, "cell_seed_limit");
    let others = manifest(&worked_by(&other, &open).seed());
    fails(own.deliver_signed(&others, &robot.key), "seed", "that it drew");

    let mut sent = own.upload(&seed, &[("overview.mp4".into(), noise(64))]);
    fails(own.deliver(&sent), "cell_signature", "must sign");
    fails(own.deliver_signed(&sent, &other.key), "cell_signature", "own key");
    fails(worked_by(&other, &open).deliver_signed(&others, &other.key), "cell_identity", "robot-2");
    sent["episode"]["station_id"] = json!("elsewhere");
    let delivered = own.deliver_signed(&sent, &robot.key).ok();
    has(
        delivered["checks"].as_array().unwrap().last().unwrap(),
        json!({ "check_code": "cell_identity", "level": "warn" }),
    );
    has(
        &delivered["unit"],
        json!({ "decide_by": market.seconds() + 10 * DAY, "delivered_by_key": robot.cell["credential_id"] }),
    );
    market.wait(DAY);
    has(
        &own.deliver_signed(&manifest(&own.seed()), &robot.key).ok()["unit"],
        json!({ "decide_by": market.seconds() + 7 * DAY }),
    );
}

#[test]
fn a_robot_delivers_240_units_an_hour() {
    let market = Market::new(Database::Sqlite);
    let robot = market.cell.robot("robot-1");
    let order =
        market.cell.order(&market.cell, json!({ "practice": true, "quantity": 241 })).accepted();
    let own = worked_by(&robot, &order);
    for _ in 0..240 {
        own.deliver_signed(&manifest(&own.seed()), &robot.key).ok();
    }
    let last = manifest(&own.seed());
    own.deliver_signed(&last, &robot.key).error(429, "cell_delivery_limit");
    market.wait(3600);
    has(&own.deliver_signed(&last, &robot.key).ok(), json!({ "unit": { "seq": 241 } }));
}

#[test]
fn a_compromised_robots_units_wait_for_their_buyer() {
    let market = Market::new(Database::Postgres);
    let robot = market.cell.robot("robot-1");
    let order = market.order(4).accepted();
    // By its credential, twice; by its key alone; and by the provider.
    for by in [&worked_by(&robot, &order), &worked_by(&robot, &order), &order] {
        by.deliver_signed(&manifest(&by.seed()), &robot.key).ok();
    }
    let order = order.delivered(1);
    order.decide(1, "accept").ok();
    has(
        &revoke(&market, &robot, false),
        json!({ "units_stopped": 0, "cell": { "status": "revoked" } }),
    );
    robot.api.get("/api/v1/orders").error(401, "unauthorized");
    has(
        &revoke(&market, &robot, true),
        json!({ "units_stopped": 2, "cell": { "status": "compromised" } }),
    );
    has(
        &revoke(&market, &robot, false),
        json!({ "units_stopped": 0, "cell": { "status": "compromised" } }),
    );
    order.buyer.post(&order.path("/units/2/extend"), json!({})).error(409, "no_deadline");
    market.wait(11 * DAY);
    has(&market.admin.tick(), json!({ "auto_accepted": 1 }));
    let view = order.view();
    assert_eq!(
        each(&view["units"], "status"),
        json!(["accepted", "delivered", "delivered", "accepted"])
    );
    let told = view["events"]
        .as_array()
        .unwrap()
        .iter()
        .find(|event| event["kind"] == "robot_compromised");
    has(told.unwrap(), json!({ "payload": { "seqs": [1, 2, 3] } }));
    assert_eq!(each(&view["units"], "check_status"), json!(["fail", "fail", "fail", "warn"]));
    let signatures = view["checks"].as_array().unwrap().iter();
    let signatures = signatures.filter(|check| check["check_code"] == "cell_signature");
    assert_eq!(
        Vec::from_iter(signatures.map(|check| &check["level"])),
        ["fail", "fail", "fail", "warn"]
    );
    let shown = page(&market.buyer.session, &path(&order));
    assert_eq!(shown.matches("has reported its robot as compromised").count(), 3);
    order.decide(2, "accept").ok();
    // Its name is free again.
    market.cell.robot("robot-1");
}

#[test]
fn a_revoked_robots_seeds_make_room_for_its_replacement() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(2).accepted();
    let old = market.cell.robot("robot-1");
    let [seed, _] = [(); 2].map(|()| worked_by(&old, &order).seed());
    revoke(&market, &old, true);
    let new = market.cell.robot("robot-1");
    let replacement = worked_by(&new, &order);
    fails(order.deliver(&manifest(&seed)), "seed", "expired");
    for _ in 0..2 {
        replacement.deliver_signed(&manifest(&replacement.seed()), &new.key).ok();
    }
}

#[test]
fn a_robot_reaches_only_its_own_uploads_and_they_go_with_it() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__UPLOAD_BYTES", "100")]);
    let robot = market.cell.robot("robot-1");
    let order = market.order(4).accepted();
    let own = worked_by(&robot, &order);
    let open = |by: &Order, seed: &Value, size| {
        by.open_upload(seed, listed(&[("take.bin".into(), noise(size))]))
    };
    open(&own, &order.seed(), 8).error(403, "forbidden");
    let seed = own.seed();
    let path = |manifest: Value| {
        manifest["storage_uri"].as_str().unwrap().replace("latent://", "/api/v1/uploads/")
    };
    let [providers, robots] =
        [&order, &own].map(|by| path(by.upload(&seed, &[("take.bin".into(), noise(8))])));
    robot.api.get(&providers).error(403, "forbidden");
    for _ in 0..5 {
        market.wait(1);
        open(&own, &seed, 8).ok();
    }
    let statuses =
        || [&providers, &robots].map(|path| order.provider.get(path).ok()["status"].take());
    assert_eq!(statuses(), ["verified", "verified"]);
    open(&own, &own.seed(), 100).ok();
    has(
        &open(&own, &own.seed(), 100).error(409, "storage_quota_exceeded"),
        json!({ "max_bytes": 200 }),
    );
    revoke(&market, &robot, false);
    assert_eq!(statuses(), ["verified", "purged"]);
    has(&order.provider.get("/api/v1/storage").ok(), json!({ "used_bytes": 8 }));
}
