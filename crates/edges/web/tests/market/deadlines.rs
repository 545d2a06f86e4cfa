//! Deciding units, and what the tick does to those that nobody decides.

use hotpod_testkit::market::{TOKENS, manifest};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::Site;
use serde_json::json;

use crate::{DAY, Market, each, has};

on_both_databases!(
    silence_accepts_a_unit_and_declines_a_request,
    skipped_units_never_starve_the_batch
);

#[test]
fn a_decision_is_checked() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(2).accepted().delivered(1);
    let decide =
        |seq: &str, body| order.buyer.post(&order.path(&format!("/units/{seq}/decide")), body);
    has(
        &decide("1", json!({ "decision": "maybe" })).error(400, "bad_decision"),
        json!({ "allowed": ["accept", "reject"] }),
    );
    decide("1", json!({})).error(400, "bad_decision");
    for code in [json!(null), json!("ugly")] {
        let refused = decide("1", json!({ "decision": "reject", "reject_code": code }))
            .error(400, "reject_code_required");
        assert_eq!(refused["allowed"].as_array().unwrap().len(), 9);
    }
    decide("1", json!({ "decision": "reject", "reject_code": "other", "rubric_step": "s 1" }))
        .error(400, "bad_rubric_step");
    // Ids outrank the party, and the party outranks the body.
    ["0", "x", "-1", "99999999999"]
        .into_iter()
        .for_each(|seq| drop(decide(seq, json!({})).error(400, "bad_seq")));
    decide("2", json!({})).error(404, "unit_not_found");
    order
        .buyer
        .post("/api/v1/orders/nonsense/units/1/decide", json!({}))
        .error(400, "bad_order_id");
    order
        .buyer
        .get("/api/v1/orders/00000000-0000-4000-8000-000000000000")
        .error(404, "order_not_found");
    order.provider.send("POST", &order.path("/units/1/decide"), b"{").error(403, "forbidden");
    order
        .buyer
        .post(&order.path("/respond"), json!({ "decision": "accept" }))
        .error(403, "forbidden");
    order.decide(1, "accept").ok();
    order.buyer.post(&order.site_path("/cancel"), json!({})).ok();
    has(
        &order.decide(1, "reject").error(409, "unit_already_decided"),
        json!({ "status": "accepted" }),
    );
    order.buyer.post(&order.path("/units/1/extend"), json!({})).error(409, "unit_already_decided");
}

fn silence_accepts_a_unit_and_declines_a_request(database: Database) {
    let market = Market::new(database);
    let order = market.order(3).accepted().delivered(3);
    let ignored = market.order(1);
    let start = market.seconds();
    let extend = || order.buyer.send("POST", &order.path("/units/2/extend"), b"");
    has(&extend().ok()["unit"], json!({ "decide_by": start + 14 * DAY, "extended_once": true }));
    extend().error(409, "already_extended");

    market.wait(3 * DAY);
    has(&market.admin.tick(), json!({ "orders_expired": 0 }));
    market.wait(1);
    ignored
        .provider
        .post(&ignored.path("/respond"), json!({ "decision": "accept" }))
        .error(409, "bad_state");
    has(&market.admin.tick(), json!({ "orders_expired": 1, "auto_accepted": 0 }));
    has(
        &ignored.view(),
        json!({ "order": { "status": "declined", "responded_at": null }, "events": [{}, {
        "kind": "order_expired", "actor_account_id": "system", "payload": { "respond_sec": 3 * DAY, "released_units": 2500 },
    }] }),
    );

    market.wait(4 * DAY - 1);
    has(&market.admin.tick(), json!({ "auto_accepted": 0 }));
    market.wait(1);
    // Until the tick, the buyer may still decide. The rounds' tick needs no secret, so it moves no credits.
    market.api.get("/api/cron/tick").data();
    order.decide(3, "reject").ok();
    has(
        &market.admin.tick(),
        json!({ "auto_accepted": 1, "reviews_published": 0, "ran_at": market.seconds() }),
    );
    let view = order.view();
    has(&market.admin.tick(), json!({ "auto_accepted": 0 }));
    assert_eq!(order.view(), view);
    market.wait(7 * DAY);
    market.pass();
    let view = order.view();
    assert_eq!(each(&view["units"], "decided_by"), json!(["auto", "auto", "buyer"]));
    has(&view["order"], json!({ "status": "completed", "charged_units": 5000 }));
    assert_eq!(market.buyer.balance(), [95_000, 0, 5000]);
}

fn skipped_units_never_starve_the_batch(database: Database) {
    let market = Market::new(database);
    let cheap = market.admin.provider(&market.person("cheap"), 1);
    let frozen = market.admin.buyer(&market.person("frozen"), 1000);
    let filled = |buyer: &hotpod_testkit::market::Trader, quantity: i64| {
        let order = buyer.order(&cheap, json!({ "quantity": quantity })).accepted();
        let seeds = order.provider.post(&order.path("/seeds"), json!({ "count": quantity })).ok();
        seeds["seeds"]
            .as_array()
            .unwrap()
            .iter()
            .for_each(|seed| drop(order.deliver(&manifest(seed)).ok()));
        market.wait(1);
        order
    };
    let disputed = filled(&market.buyer, 60);
    let held = filled(&frozen, 45);
    let due = filled(&market.buyer, 101);
    disputed.buyer.post(&disputed.site_path("/dispute"), json!({ "reason": "Blurry." })).ok();
    market.admin.act("accounts/frozen", json!({ "frozen": true })).ok();
    frozen.try_order(&cheap, json!({})).error(403, "account_frozen");
    market.wait(8 * DAY);
    for accepted in [100, 1, 0] {
        has(&market.admin.tick(), json!({ "auto_accepted": accepted }));
    }
    has(&due.view()["order"], json!({ "status": "completed" }));

    market.admin.act("accounts/frozen", json!({ "frozen": false })).ok();
    has(
        &held.view()["units"][0],
        json!({ "status": "delivered", "decide_by": market.seconds() + 7 * DAY }),
    );
    has(&market.admin.tick(), json!({ "auto_accepted": 0 }));
    market.wait(7 * DAY + 1);
    has(&market.admin.tick(), json!({ "auto_accepted": 45 }));
    has(&disputed.view()["counts"], json!({ "accepted": 0 }));
}

#[test]
fn the_tick_and_the_admin_routes_are_shut_without_their_tokens() {
    let site = Site::new(Database::Sqlite);
    has(&site.api.get("/api/market/cron/tick").ok(), json!({ "configured": false }));
    site.api
        .with_header("x-cron-token", "")
        .post("/api/market/cron/tick", json!({}))
        .error(403, "cron_not_configured");
    site.api
        .with_header("x-admin-token", "")
        .get("/api/market/admin/orders")
        .error(403, "admin_required");
    let site = Site::with(Database::Sqlite, &TOKENS);
    has(&site.api.get("/api/market/cron/tick").ok(), json!({ "configured": true }));
    site.api
        .with_header("x-cron-token", TOKENS[0].1)
        .post("/api/market/cron/tick", json!({}))
        .error(403, "cron_token_invalid");
}
