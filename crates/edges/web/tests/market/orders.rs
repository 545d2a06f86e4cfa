//! Placing orders, and their usual course.

use hotpod_primitives::canonical;
use hotpod_testkit::market::{PLATFORM, Trader};
use hotpod_testkit::{Database, on_both_databases};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

on_both_databases!(an_order_runs_its_course, retries_and_limits, lists_are_paged);

fn an_order_runs_its_course(database: Database) {
    let market = Market::new(database);
    let Market { buyer, cell, admin, .. } = &market;
    let order = market.order(4);
    assert_eq!(buyer.balance(), [90_000, 10_000, 0]);
    let order = order.accepted().delivered(3);
    has(
        &order.view(),
        json!({ "order": { "status": "in_progress" }, "can": { "decide": true, "cancel": false } }),
    );
    let order = order.delivered(1);
    (1..=3).for_each(|seq| drop(order.decide(seq, "accept").ok()));
    let body = json!({ "decision": "reject", "reject_code": "takeover_late", "rubric_step": "s1", "reason": " Late. " });
    let now = market.seconds();
    has(
        &buyer.key.post(&order.path("/units/4/decide"), body).ok(),
        json!({
            "order": {
                "status": "completed", "hold_units": 10_000, "charged_units": 7500, "released_units": 2500,
                "provider_units": 6375, "fee_units": 1125, "completed_at": now, "review_closes_at": now + 14 * DAY,
            },
            "unit": { "status": "rejected", "decided_by": "buyer", "reject_reason": "rubric step s1: Late.", "access_revoked_at": now },
        }),
    );
    assert_eq!(buyer.balance(), [92_500, 0, 7500]);
    has(
        &admin.act(&format!("orders/{}/units/1/reverse", order.id), json!({})).ok(),
        json!({
            "order": { "status": "completed", "charged_units": 5000, "provider_units": 4250, "fee_units": 750, "reversed_units": 2500 },
            "unit": { "status": "voided", "decided_by": "admin", "reject_reason": "a test", "voided_at": now },
        }),
    );
    assert_eq!(buyer.balance(), [95_000, 0, 5000]);

    let page = cell.key.get(&order.path("")).ok();
    has(&page, json!({ "role": "provider", "provider": { "slug": "cell", "name": "Cell cell" } }));
    assert_eq!(
        each(&page["units"], "status"),
        json!(["voided", "accepted", "accepted", "rejected"])
    );
    let lines = buyer.key.get("/api/market/credits/ledger").ok()["entries"].take();
    let kinds =
        ["unit_reversal", "release", "unit_charge", "unit_charge", "unit_charge", "hold", "grant"];
    assert_eq!(each(&lines, "kind"), json!(kinds));
    has(
        &cell.key.get("/api/market/provider/earnings").ok(),
        json!({
            "earnings_units": 4250, "payable_units": 0,
            "entries": [{ "kind": "adjust", "units": -2125 }, { "kind": "earning", "units": 2125 }, {}, {}],
        }),
    );
    // The public ledger shows points only.
    has(
        &market.api.get("/api/ledger/records").data(),
        json!({ "records": [], "head": { "length": 0 } }),
    );
}

fn retries_and_limits(database: Database) {
    let market = Market::new(database);
    let Market { buyer, cell, admin, .. } = &market;
    let once = |quantity: i64| {
        buyer.try_order(cell, json!({ "idempotency_key": "k", "quantity": quantity }))
    };
    has(&once(41).error(402, "insufficient_credits"), json!({ "missing_units": 2500 }));
    let first = once(2);
    assert_eq!((first.status, &first.json["created"]), (201, &json!(true)));
    admin.act("providers/cell", json!({ "listed": false })).ok();
    let again = once(2);
    assert_eq!(
        (again.status, &again.json["created"], &again.json["order"]),
        (200, &json!(false), &first.json["order"])
    );
    once(3).error(409, "idempotency_conflict");
    buyer.try_order(cell, json!({})).error(409, "provider_not_listed");
    admin.act("providers/cell", json!({ "listed": true })).ok();
    assert_eq!(buyer.balance(), [95_000, 5000, 0]);

    // The cheapest listing wins, and among equals the oldest.
    let offer = json!({ "unit_type": "episode", "platform": "almond axol", "price_units": 99, "min_qty": 2, "max_qty_per_week": 5 });
    let [older, _] = [(); 2].map(|()| cell.key.post("/api/market/provider/listings", offer.clone()).ok()["listing"]["listing_id"].take());
    let order = buyer.order(cell, json!({ "quantity": 3 }));
    has(
        &order.view()["order"],
        json!({ "listing_id": older, "unit_price_units": 99, "platform": PLATFORM }),
    );
    has(
        &buyer.try_order(cell, json!({ "quantity": 1 })).error(400, "below_min_qty"),
        json!({ "min_qty": 2 }),
    );
    has(
        &buyer.try_order(cell, json!({ "quantity": 3 })).error(409, "over_weekly_capacity"),
        json!({ "remaining": 2 }),
    );
    buyer.try_order(cell, json!({ "max_unit_price_units": 98 })).error(409, "price_above_max");
    buyer.key.post(&order.site_path("/cancel"), json!({})).ok();
    buyer.order(cell, json!({ "quantity": 5 }));
    market.wait(7 * DAY);
    let order = buyer.order(cell, json!({ "quantity": 5 }));

    let listing = format!("/api/market/provider/listings/{}", older.as_str().unwrap());
    buyer
        .try_order(cell, json!({ "listing_id": older, "unit_type": "correction" }))
        .error(404, "listing_not_found");
    buyer.try_order(buyer, json!({ "listing_id": older })).error(404, "listing_not_found");
    for patch in [
        r#"{"unit_type": "correction"}"#,
        r#"{"platform": "Other", "active": false}"#,
        r#"{"price": 5}"#,
    ] {
        cell.key.send("PATCH", &listing, patch.as_bytes()).error(400, "bad_field");
    }
    cell.key.send("PATCH", &listing, br#"{"active": false, "price_units": 7}"#).ok();
    buyer.try_order(cell, json!({ "listing_id": older })).error(404, "listing_not_found");
    has(&order.view()["order"], json!({ "unit_price_units": 99 }));

    let capped = Trader {
        key: buyer.new_key(json!({ "scopes": ["rent"], "daily_cap_units": 6000 })),
        ..buyer.clone()
    };
    let dear = || json!({ "unit_type": "correction" });
    capped.order(cell, dear());
    has(
        &capped.try_order(cell, dear()).error(403, "key_cap_reached"),
        json!({ "held_units": 5000 }),
    );
    market.wait(DAY);
    capped.order(cell, dear());
}

#[test]
fn a_wrong_order_gets_its_own_code() {
    let market = Market::new(Database::Sqlite);
    let Market { buyer, cell, .. } = &market;
    let terms = |terms: Value| json!({ "terms": hotpod_testkit::market::merged(json!({ "instruction": "Go." }), terms) });
    let shares = |shares: &[Option<f64>]| {
        terms(
            json!({ "rubric": Vec::from_iter(shares.iter().map(|max| json!({ "label": "a", "max": max }))) }),
        )
    };
    let cases = [
        (json!({ "idempotency_key": null }), 400, "idempotency_key_required"),
        (json!({ "idempotency_key": "k".repeat(121) }), 400, "bad_field"),
        (json!({ "provider_slug": null }), 400, "provider_or_listing_required"),
        (json!({ "unit_type": "hour" }), 400, "bad_unit_type"),
        (json!({ "unit_type": null }), 400, "bad_unit_type"),
        (json!({ "quantity": 0 }), 400, "bad_quantity"),
        (json!({ "quantity": 10_001 }), 400, "bad_quantity"),
        (json!({ "quantity": 1.5 }), 400, "bad_quantity"),
        (json!({ "quantity": "2" }), 400, "bad_quantity"),
        (json!({ "quantity": null }), 400, "bad_quantity"),
        (json!({ "terms": null, "note": "Not an instruction." }), 400, "missing_instruction"),
        (terms(json!({ "instruction": " " })), 400, "missing_instruction"),
        (terms(json!({ "instruction": "é".repeat(601) })), 400, "bad_field"),
        (terms(json!({ "rights": "Exclusive" })), 400, "rights_not_offered"),
        (
            terms(json!({ "rights": format!("Non-exclusive{}", " ".repeat(400)) })),
            400,
            "rights_not_offered",
        ),
        (terms(json!({ "decide_within_sec": 86_399 })), 400, "bad_field"),
        (terms(json!({ "require_custdy": true })), 400, "bad_field"),
        (shares(&[Some(0.5), Some(0.4)]), 400, "bad_terms"),
        (shares(&[Some(1.0), None]), 400, "bad_terms"),
        (shares(&[Some(-1.0), None]), 400, "bad_terms"),
        (json!({ "provider_slug": "nobody" }), 404, "provider_not_found"),
        (json!({ "listing_id": "x" }), 404, "listing_not_found"),
        (json!({ "task_id": "00000000-0000-4000-8000-000000000000" }), 404, "task_not_found"),
        (json!({ "practice": true }), 400, "bad_field"),
    ];
    for (more, status, code) in cases {
        buyer.try_order(cell, more).error(status, code);
    }
    has(
        &buyer.try_order(cell, terms(json!({ "objects": ["a", ""] }))).json,
        json!({ "field": "terms.objects[1]" }),
    );
    for body in
        ["[]", "{", r#"{"note":"a","note":"b"}"#, r#"{"note":"\u0000"}"#, "{} x", &"[".repeat(9000)]
    {
        buyer.key.send("POST", "/api/v1/orders", body.as_bytes()).error(400, "bad_json");
    }
    buyer.key.send("POST", "/api/v1/orders", &[b' '; (1 << 20) + 1]).error(413, "body_too_large");
    cell.try_order(cell, json!({})).error(409, "own_provider");
    assert_eq!(buyer.balance(), [100_000, 0, 0]);
    has(&buyer.key.get("/api/v1/orders").ok(), json!({ "orders": [] }));
}

#[test]
fn terms_are_normalised_filled_from_a_task_and_frozen() {
    let market = Market::new(Database::Sqlite);
    let Market { buyer, cell, .. } = &market;
    let sent = json!({
        "rubric": [{ "label": "One", "max": 0.5 }, { "label": "Two", "id": "x" }, { "label": "Three" }],
        "rights": "NON-EXCLUSIVE", "instruction": " Go. ", "objects": null, "min_active_s": 20.0, "decide_within_sec": DAY,
    });
    let order = buyer.order(cell, json!({ "terms": sent })).view()["order"].take();
    let step = |id, label, max| json!({ "id": id, "label": label, "max": max });
    let rubric = [step("s1", "One", 0.5), step("s2", "Two", 0.25), step("s3", "Three", 0.25)];
    assert_eq!(
        order["terms"],
        json!({ "rubric": rubric, "rights": "Non-exclusive", "instruction": "Go.", "min_active_s": 20 })
    );
    has(
        &order,
        json!({ "terms_sha256": canonical::digest(&order["terms"]), "decide_within_sec": DAY, "clawback_sec": 14 * DAY }),
    );

    let template = json!({ "description": "Fold.", "acceptance_bar": "Flat.", "formats": "MCAP", "rights": "Undecided" });
    let task = buyer.key.post("/api/market/tasks", template).ok()["task"]["task_id"].take();
    let path = format!("/api/market/tasks/{}", task.as_str().unwrap());
    let from_task = json!({ "task_id": task, "terms": null });
    let order = buyer.order(cell, from_task.clone());
    buyer.key.send("PATCH", &path, br#"{"rights": "Buyout", "formats": null}"#).ok();
    let terms =
        json!({ "rubric": [step("s1", "Flat.", 1.0)], "formats": "MCAP", "instruction": "Fold." });
    assert_eq!(order.view()["order"]["terms"], terms);
    buyer.try_order(cell, from_task).error(400, "rights_not_offered");
    cell.key.get(&path).error(404, "task_not_found");
}

#[test]
fn a_practice_order_costs_nothing_and_counts_nowhere() {
    let market = Market::new(Database::Sqlite);
    let cell = &market.cell;
    let order =
        cell.order(cell, json!({ "practice": true, "quantity": 1 })).accepted().delivered(1);
    has(
        &order.decide(1, "accept").ok(),
        json!({ "order": { "status": "completed", "charged_units": 0, "hold_units": 0 } }),
    );
    cell.key
        .post(&order.site_path("/reviews"), json!({ "overall": 5 }))
        .error(409, "no_charged_units");
    let stats = json!({ "units_decided": 0, "orders_completed": 0, "response_time_sec": null });
    has(
        &market.api.get("/api/market/providers/cell").ok(),
        json!({ "provider": { "stats": stats, "track_record": { "rows": [] } } }),
    );
}

fn lists_are_paged(database: Database) {
    let market = Market::new(database);
    let buyer = market.admin.buyer(&market.person("rich"), 1_000_000);
    let mut ids = Vec::from_iter((0..102).map(|_| buyer.order(&market.cell, json!({})).id));
    ids.reverse();
    for (api, query) in [(&buyer.key, "?"), (&market.cell.key, "?role=provider&")] {
        let first = api.get(&format!("/api/v1/orders{query}")).ok();
        assert_eq!(
            (each(&first["orders"], "order_id"), &first["has_more"]),
            (json!(ids[..100]), &json!(true))
        );
        let rest = api.get(&format!("/api/v1/orders{query}before={}", ids[99])).ok();
        assert_eq!(
            (each(&rest["orders"], "order_id"), &rest["has_more"]),
            (json!(ids[100..]), &json!(false))
        );
    }
    let order = market.order(5).accepted().delivered(5);
    assert_eq!(
        each(&order.buyer.get(&order.path("?after=2&limit=2")).ok()["units"], "seq"),
        json!([3, 4])
    );
    order.buyer.get(&order.path("?limit=-1")).error(400, "bad_field");
}
