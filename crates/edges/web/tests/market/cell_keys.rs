//! Ed25519 cell keys, and the signatures that orders ask for.

use hotpod_testkit::Database;
use hotpod_testkit::authority::{Certificates, P256};
use hotpod_testkit::cells::{CellKey, noise, register, signer};
use hotpod_testkit::market::{manifest, merged};
use serde_json::json;

use crate::custody::fails;
use crate::{Market, each, has};

#[test]
fn a_key_is_registered_by_one_fresh_challenge_of_its_own_provider() {
    let market = Market::new(Database::Postgres);
    let api = &market.cell.key;
    let signer = signer();
    let challenge = |api: &hotpod_testkit::Api| api.post("/api/v1/cell-keys/challenge", json!({}));
    challenge(&market.buyer.key).error(404, "provider_not_found");
    let answer = |asked: &serde_json::Value| {
        let message = format!(
            "latent-cell-key-register/1\n{}\n{}\n",
            asked["provider_id"].as_str().unwrap(),
            asked["challenge"].as_str().unwrap()
        );
        json!({ "public_key": signer.key(), "challenge": asked["challenge"], "signature": signer.sign(&message) })
    };
    let rival = market.admin.provider(&market.person("rival"), 5);
    api.post("/api/v1/cell-keys", answer(&challenge(&rival.key).ok()))
        .error(400, "challenge_invalid");
    let stale = answer(&challenge(api).ok());
    market.wait(1);
    let fresh = answer(&challenge(api).ok());
    market.wait(300);
    api.post("/api/v1/cell-keys", stale).error(400, "challenge_invalid");
    api.post(
        "/api/v1/cell-keys",
        merged(fresh.clone(), json!({ "signature": signer.sign("other") })),
    )
    .error(400, "bad_signature");
    let key = api.post("/api/v1/cell-keys", fresh.clone()).ok()["key"].take();
    has(
        &key,
        json!({ "kind": "ed25519", "status": "pending", "fingerprint": signer.key().fingerprint() }),
    );
    api.post("/api/v1/cell-keys", fresh).error(400, "challenge_invalid");

    let id = key["key_id"].as_str().unwrap();
    let order = market.order(3).accepted();
    let own = CellKey { id: id.into(), signer: signer.clone() };
    let sent = manifest(&order.seed());
    let act = |api: &hotpod_testkit::Api, verb| {
        api.post(&format!("/api/market/cell-keys/{id}/{verb}"), json!({}))
    };
    fails(order.deliver_signed(&sent, &own), "cell_signature", "pending");
    act(api, "activate").error(403, "session_required");
    act(&rival.session, "activate").error(404, "cell_key_not_found");
    act(&market.cell.session, "activate").ok();
    let unit = order.deliver_signed(&sent, &own).ok()["unit"].take();
    has(
        &unit,
        json!({ "signature": { "key_id": id, "public_key": signer.key(), "manifest_sha256": unit["manifest_sha256"] } }),
    );

    act(api, "revoke").ok();
    fails(order.deliver_signed(&manifest(&order.seed()), &own), "cell_signature", "revoked");
    act(&market.cell.session, "activate").error(409, "cell_key_revoked");
    register(api, &signer, json!({})).error(409, "cell_key_exists");
    assert_eq!(each(&api.get("/api/v1/cell-keys").ok()["keys"], "status"), json!(["revoked"]));
}

#[test]
fn a_signature_binds_one_manifest_and_must_meet_the_terms() {
    let vendor = Certificates::new(P256, &[]);
    let root = vendor.path("root.pem").display().to_string();
    let settings = [
        ("HOTPOD_PUBLIC_URL", "http://localhost:{port}"),
        ("HOTPOD_MARKET__ATTESTATION_ROOTS", &root),
    ];
    let market = Market::with(Database::Sqlite, &settings);
    let key = market.cell.cell_key(json!({}));
    let needing = |term: &str| {
        market
            .buyer
            .order(&market.cell, json!({ "terms": { "instruction": "Go.", term: true } }))
            .accepted()
    };

    let order = needing("require_signature");
    let sent = manifest(&order.seed());
    let good = order.signature(&sent, &key);
    let deliver = |manifest: &serde_json::Value, signature| {
        order
            .provider
            .post(&order.path("/deliver"), json!({ "manifest": manifest, "signature": signature }))
    };
    fails(order.deliver(&sent), "cell_signature", "needs a cell key");
    fails(
        deliver(&merged(sent.clone(), json!({ "format": "mcap" })), good.clone()),
        "cell_signature",
        "another manifest",
    );
    fails(deliver(&sent, json!("signed")), "cell_signature", "needs kind");
    let foreign = market.admin.provider(&market.person("rival"), 5).cell_key(json!({}));
    fails(order.deliver_signed(&sent, &foreign), "cell_signature", "no such cell key");
    let forged = order.signature(&sent, &CellKey { id: key.id.clone(), signer: foreign.signer });
    fails(deliver(&sent, forged.clone()), "cell_signature", "not this key's");
    let inside = merged(sent.clone(), json!({ "cell_signature": good }));
    fails(deliver(&inside, forged), "cell_signature", "identical");
    has(
        &deliver(&inside, good.clone()).ok(),
        json!({ "unit": { "manifest_sha256": good["manifest_sha256"] } }),
    );
    let second = manifest(&order.seed());
    order
        .deliver(&merged(
            second.clone(),
            json!({ "cell_signature": order.signature(&second, &key) }),
        ))
        .ok();

    let order = needing("require_hardware_key");
    fails(order.deliver_signed(&manifest(&order.seed()), &key), "cell_signature", "security key");

    let order = needing("require_physical_checks");
    let seed = order.seed();
    let sent = order.upload(&seed, &[("overview.mp4".into(), noise(64))]);
    fails(order.deliver_signed(&sent, &key), "cell_signature", "cell profile");
    let profile =
        |body| market.cell.session.post(&format!("/api/market/cell-keys/{}/profile", key.id), body);
    profile(json!({ "stereo": ["left", "left"] })).error(400, "bad_field");
    has(
        &profile(json!({ "overview": "top" })).ok(),
        json!({ "key": { "profile": { "overview": "top" } } }),
    );
    fails(order.deliver_signed(&manifest(&seed), &key), "custody", "uploaded to the site");
    has(&order.deliver_signed(&sent, &key).ok(), json!({ "unit": { "check_status": "pass" } }));
}

#[test]
fn a_site_at_an_ip_address_says_why_it_takes_no_security_key() {
    let market = Market::new(Database::Sqlite);
    let page = hotpod_testsite::browser::text(&market.cell.session.get("/market/provider/keys"));
    assert!(page.contains("public_url") && !page.contains("data-security-key"), "{page}");
}
