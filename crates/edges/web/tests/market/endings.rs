//! Cancels, disputes, reversals and payouts.

use hotpod_testkit::market::{Order, Trader};
use hotpod_testkit::{Api, Database, Reply, on_both_databases};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

on_both_databases!(
    either_side_cancels,
    an_operator_settles_a_dispute,
    earnings_are_paid_out_past_clawback
);

fn cancel(order: &Order, by: &Api) -> Reply {
    by.post(&order.site_path("/cancel"), json!({}))
}

fn dispute(order: &Order, by: &Api) -> Reply {
    by.post(&order.site_path("/dispute"), json!({ "reason": "Not as agreed." }))
}

fn last_event(order: &Order) -> Value {
    order.view()["events"].as_array().unwrap().last().unwrap().clone()
}

impl Market {
    fn rule(&self, order: &Order, path: &str, body: Value) -> Reply {
        self.admin.act(&format!("orders/{}/{path}", order.id), body)
    }

    /// The count of short closes, and of their units.
    fn short(&self) -> Value {
        let row =
            &self.api.get("/api/market/providers/cell").ok()["provider"]["track_record"]["rows"][0];
        json!([row["short_closes"], row["short_units"]])
    }
}

fn either_side_cancels(database: Database) {
    let market = Market::new(database);
    let order = market.order(1);
    has(
        &cancel(&order, &order.provider).ok()["order"],
        json!({ "status": "declined", "released_units": 2500 }),
    );
    has(&cancel(&order, &order.buyer).error(409, "bad_state"), json!({ "status": "declined" }));
    let order = market.order(3).accepted().delivered(1);
    has(&cancel(&order, &order.buyer).error(409, "decide_units_first"), json!({ "undecided": 1 }));
    order.decide(1, "accept").ok();
    market.wait(7 * DAY);
    has(
        &cancel(&order, &order.buyer).ok()["order"],
        json!({ "status": "cancelled", "review_closes_at": market.seconds() + 14 * DAY }),
    );
    assert_eq!(market.short(), json!([0, 0]));

    let idle = market.order(2).accepted();
    market.wait(7 * DAY + 1);
    has(&cancel(&idle, &idle.buyer).ok()["order"], json!({ "review_closes_at": null }));
    assert_eq!(market.short(), json!([1, 2]));

    let order = market.order(4).accepted().delivered(3);
    order.decide(1, "accept").ok();
    cancel(&order, &order.provider).ok();
    has(
        &last_event(&order),
        json!({ "kind": "order_cancelled", "payload": { "voided_units": 2, "released_units": 7500 } }),
    );
    has(
        &order.view()["units"][2],
        json!({ "status": "voided", "decided_by": "provider_cancel", "access_revoked_at": market.seconds() }),
    );
    assert_eq!(market.short(), json!([2, 5]));

    // After a reject, it waits for an audit.
    let order = market.order(4).accepted().delivered(1);
    order.decide(1, "reject").ok();
    cancel(&order, &order.provider).ok();
    assert_eq!((market.short(), market.buyer.balance()), (json!([2, 5]), [95_000, 0, 5000]));
}

fn an_operator_settles_a_dispute(database: Database) {
    let market = Market::new(database);
    let order = market.order(3).accepted().delivered(2);
    market.rule(&order, "units/1/decide", json!({ "decision": "accept" })).error(409, "bad_state");
    order.provider.post(&order.site_path("/dispute"), json!({})).error(400, "reason_required");
    dispute(&order, &order.provider).ok();
    has(
        &last_event(&order)["payload"],
        json!({ "reason": "Not as agreed.", "previous_status": "in_progress" }),
    );
    order.decide(1, "accept").error(409, "bad_state");
    assert_eq!(
        each(&market.admin.0.get("/api/market/admin/orders").ok()["orders"], "order_id"),
        json!([order.id])
    );
    market.rule(&order, "close-dispute", json!({})).error(409, "decide_units_first");
    market
        .rule(&order, "units/1/decide", json!({ "decision": "accept", "reason": null }))
        .error(400, "reason_required");
    has(
        &market.rule(&order, "units/1/decide", json!({ "decision": "accept" })).ok()["unit"],
        json!({ "decided_by": "admin" }),
    );
    market.rule(&order, "units/2/decide", json!({ "decision": "reject" })).ok();
    market.rule(&order, "close-dispute", json!({ "shortfall": "buyer" })).ok();
    has(
        &last_event(&order),
        json!({ "kind": "dispute_closed", "actor_account_id": "admin:token", "payload": {
        "status": "cancelled", "released_units": 5000, "undelivered": 1, "shortfall": "buyer", "review_closes_at": market.seconds() + 14 * DAY,
    } }),
    );
    assert_eq!(market.short(), json!([0, 0]));
    let order = market.order(1).accepted();
    dispute(&order, &order.buyer).ok();
    market.rule(&order, "close-dispute", json!({})).ok();
    assert_eq!(market.short(), json!([1, 1]));

    // The last decision completes it. The provider may then dispute once, which holds the review window.
    let order = market.order(1).accepted().delivered(1);
    dispute(&order, &order.buyer).ok();
    has(
        &market.rule(&order, "units/1/decide", json!({ "decision": "accept" })).ok()["order"],
        json!({ "status": "completed" }),
    );
    let closes = market.seconds() + 14 * DAY;
    dispute(&order, &order.buyer).error(409, "bad_state");
    dispute(&order, &order.provider).ok();
    order
        .buyer
        .post(&order.site_path("/reviews"), json!({ "overall": 1 }))
        .error(409, "order_not_completed");
    market.wait(2 * DAY);
    has(
        &market.rule(&order, "close-dispute", json!({})).ok()["order"],
        json!({ "status": "completed", "review_closes_at": closes + 2 * DAY }),
    );
    dispute(&order, &order.provider).error(409, "bad_state");
    has(&market.admin.0.get("/api/market/admin/orders").ok(), json!({ "orders": [] }));
}

#[test]
fn the_buyer_of_a_related_provider_has_the_last_word() {
    let market = Market::new(Database::Sqlite);
    let operator = Trader::new(&market.operator());
    let order = market.order(3).accepted().delivered(3);
    has(&order.view(), json!({ "related_to_latent": false }));
    market.admin.act("account-links", json!({ "accounts": ["cell", "operator"] })).ok();
    has(
        &order.provider.get(&order.site_path("")).ok()["view"],
        json!({ "related_to_latent": true, "can": { "dispute": false } }),
    );
    dispute(&order, &order.provider).error(403, "latent_provider_cannot_dispute");
    dispute(&order, &order.buyer).ok();
    market
        .rule(&order, "units/1/decide", json!({ "decision": "accept" }))
        .error(403, "latent_unit_buyer_decides");
    let path = |order: &Order| format!("/api/market/admin/orders/{}/units/1/decide", order.id);
    let reject = json!({ "decision": "reject", "reason": "Blurry." });
    operator.key.post(&path(&order), reject.clone()).error(403, "admin_required");
    operator.session.post(&path(&order), reject.clone()).ok();
    assert!(last_event(&order)["actor_account_id"].as_str().unwrap().starts_with("account:"));
    order.decide(2, "accept").ok();
    has(
        &order.decide(3, "reject").ok()["order"],
        json!({ "status": "completed", "released_units": 5000 }),
    );

    market
        .admin
        .act(
            "credits/grants",
            json!({ "account": "operator", "units": 5000, "idempotency_key": "own" }),
        )
        .ok();
    let own = operator.order(&market.cell, json!({})).accepted().delivered(1);
    operator.session.post(&path(&own), reject).error(403, "own_order");
    let log = market
        .runtime
        .block_on(market.app.overview("operator".parse().unwrap(), Default::default()))
        .unwrap()
        .audit;
    assert_eq!(log[1].says, format!("rejected unit 1 of order {}: Blurry.", order.id));
}

fn earnings_are_paid_out_past_clawback(database: Database) {
    let market = Market::new(database);
    let order = market.order(3).accepted().delivered(3);
    let pay = |path: &str, account: &str, units: i64, key: &str| {
        market
            .admin
            .act(path, json!({ "account": account, "units": units, "idempotency_key": key }))
    };
    has(
        &market.rule(&order, "units/1/reverse", json!({})).error(409, "unit_not_accepted"),
        json!({ "status": "delivered" }),
    );
    (1..=3).for_each(|seq| drop(order.decide(seq, "accept").ok()));
    market.wait(14 * DAY);
    has(
        &pay("payouts", "cell", 1, "a").error(409, "insufficient_earnings"),
        json!({ "payable_units": 0 }),
    );
    market.rule(&order, "units/1/reverse", json!({ "reason": " " })).error(400, "reason_required");
    market.rule(&order, "units/1/reverse", json!({})).ok();
    market.rule(&order, "units/1/reverse", json!({})).error(409, "unit_not_accepted");
    market.wait(1);
    has(
        &market.rule(&order, "units/2/reverse", json!({})).error(409, "clawback_window_closed"),
        json!({ "clawback_sec": 14 * DAY }),
    );
    dispute(&order, &order.provider).error(409, "clawback_window_closed");
    has(&pay("payouts", "cell", 4000, "a").ok(), json!({ "created": true, "earnings_units": 250 }));
    has(
        &pay("payouts", "cell", 4000, "a").ok(),
        json!({ "created": false, "earnings_units": 250 }),
    );
    pay("credits/grants", "cell", 4000, "a").error(409, "idempotency_conflict");
    pay("payouts", "cell", 251, "b").error(409, "insufficient_earnings");
    // Earnings fund no order.
    assert_eq!(market.cell.balance(), [0, 0, 0]);

    pay("credits/revocations", "buyer", 95_001, "c").error(402, "insufficient_credits");
    pay("credits/revocations", "buyer", 95_000, "c").ok();
    pay("credits/grants", "nobody", 1, "d").error(404, "account_not_found");
    pay("credits/grants", "buyer", 1, "").error(400, "idempotency_key_required");
    market
        .buyer
        .key
        .post("/api/market/credits/requests", json!({ "units": 70, "note": "Invoice 7" }))
        .ok();
    let queue = || market.admin.0.get("/api/market/admin/credits/requests").ok()["requests"].take();
    has(&queue(), json!([{ "account": "buyer", "units": 70 }]));
    pay("credits/grants", "buyer", 70, "d").ok();
    assert_eq!((queue(), market.buyer.balance()), (json!([]), [70, 0, 5000]));
    market.audit_books();
}
