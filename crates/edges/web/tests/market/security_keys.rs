//! Robots, cell keys and security keys in Chromium. The test kit's `cells.ts` is the provider.

use hotpod_testkit::authority::{Certificates, P256};
use hotpod_testkit::cells::{proving, register, signer};
use hotpod_testkit::market::{Order, manifest, merged};
use hotpod_testkit::{Database, Person, npm};
use serde_json::{Value, json};

use crate::custody::fails;
use crate::{Market, has};

/// A security key works only for a site that has a name.
fn site(more: &[(&str, &str)]) -> Market {
    Market::with(
        Database::Sqlite,
        &[&[("HOTPOD_PUBLIC_URL", "http://localhost:{port}")], more].concat(),
    )
}

fn needing(market: &Market, term: &str) -> Order {
    market
        .buyer
        .order(&market.cell, json!({ "terms": { "instruction": "Go.", term: true } }))
        .accepted()
}

fn record(person: &mut Person, order: &Order, manifest: &Value) {
    person.asks_for("record");
    person.tell(&json!({ "order": order.id, "manifest": manifest }).to_string());
}

#[test]
fn a_provider_connects_robots_and_signs_with_a_security_key_by_clicking() {
    let other_vendor = Certificates::new(P256, &[]);
    let other_root = other_vendor.path("root.pem").display().to_string();
    let market = site(&[("HOTPOD_MARKET__ATTESTATION_ROOTS", &other_root)]);
    let dir = tempfile::tempdir().unwrap();
    let roots = dir.path().join("roots.pem").display().to_string();
    let mut person = Person::start(
        &npm::browser().join("cells.js"),
        &[&market.app.site.url, &market.session("cell"), &roots],
    );
    let pair = |token: &Value| {
        let key = signer();
        let robot = proving(&market.api, &key, "");
        let hello = json!({ "public_key": key.key(), "hostname": "axol-3", "cameras": ["top"], "connect_token": token });
        (robot.post("/api/v1/cells/pair", hello).ok(), robot)
    };
    person.asks_for("pair with a token");
    let (started, robot) =
        pair(&market.cell.session.post("/api/market/cells", json!({})).ok()["connect_token"]);
    person.tell(started["fingerprint"].as_str().unwrap());
    person.asks_for("pair by code");
    robot.post("/api/v1/cells/pair/poll", json!({ "device_code": started["device_code"] })).ok();
    register(&market.cell.key, &signer(), json!({ "name": "Bench" })).ok();
    person.tell(pair(&Value::Null).0["user_code"].as_str().unwrap());

    let signed = needing(&market, "require_signature");
    let hardware = needing(&market, "require_hardware_key");
    record(
        &mut person,
        &signed,
        &signed.upload(&signed.seed(), &[("notes.html".into(), b"<h1>Not a page</h1>".into())]),
    );
    record(&mut person, &hardware, &manifest(&hardware.seed()));
    person.asks_for("trust the vendor");
    let trusting = site(&[("HOTPOD_MARKET__ATTESTATION_ROOTS", &roots)]);
    person.tell(&format!("{} {}", trusting.app.site.url, trusting.session("cell")));
    let order = needing(&trusting, "require_hardware_key");
    record(&mut person, &order, &manifest(&order.seed()));
    person.finish();

    has(
        &market.cell.session.get("/api/market/cells").ok(),
        json!({ "cells": [{ "status": "compromised" }], "waiting": [] }),
    );
    has(
        &signed.view(),
        json!({ "units": [{ "signature": { "kind": "webauthn", "attested": false } }] }),
    );
    has(&hardware.view(), json!({ "units": [] }));
    let mut signature = order.view()["units"][0]["signature"].take();
    has(&signature, json!({ "attested": true }));
    let keys = trusting.cell.key.get("/api/v1/cell-keys").ok();
    assert!(keys["keys"][0]["credential"]["counter"].as_u64() > Some(1), "{keys}");
    // One touch approves one manifest.
    let other = manifest(&order.seed());
    signature["manifest_sha256"] = order
        .provider
        .post(&order.path("/manifest/preview"), json!({ "manifest": other }))
        .ok()["manifest_sha256"]
        .take();
    fails(
        order.deliver(&merged(other, json!({ "cell_signature": signature }))),
        "cell_signature",
        "another challenge",
    );
}
