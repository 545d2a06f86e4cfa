//! Nobody pays, waits or loses an order without being told why, on the pages that they read.

use hotpod_testkit::market::{PLATFORM, manifest, merged};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::browser::text;
use serde_json::{Value, json};

use crate::pages::{done, operator, page, path, value};
use crate::{DAY, Market, each, has};

on_both_databases!(
    a_request_for_credits_ends_only_when_it_is_answered,
    an_operator_finds_an_order_by_the_id_that_pages_show,
    listings_and_tasks_are_removed_and_their_orders_go_on,
);

#[test]
fn silence_never_accepts_a_unit_with_no_files() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(2).accepted();
    let bare = merged(manifest(&order.seed()), json!({ "storage_uri": null }));
    has(&order.deliver(&bare).ok()["unit"], json!({ "decide_by": null }));
    let order = order.delivered(1);
    for rest in ["", "/units/1"] {
        let shown = page(&market.buyer.session, &format!("{}{rest}", path(&order)));
        assert_eq!(shown.matches("It has no files").count(), 1, "{rest}");
        assert!(shown.contains("Unsigned") && !shown.contains("With warnings"), "{rest}");
    }
    market.wait(60 * DAY);
    has(&market.admin.tick(), json!({ "auto_accepted": 1 }));
    assert_eq!(each(&order.view()["units"], "status"), json!(["delivered", "accepted"]));
    order.decide(1, "reject").ok();
    assert_eq!(market.buyer.balance(), [97_500, 0, 2500]);
}

#[test]
fn a_profiles_accept_rate_waits_for_three_buyers_and_counts_refunds() {
    let market = Market::new(Database::Sqlite);
    let rate = || {
        let shown = page(&market.api, "/market/providers/cell");
        let after = shown.split_once("<dt>Accept rate</dt><dd>").unwrap().1;
        after.split_once('<').unwrap().0.to_owned()
    };
    let first = market.order(21).accepted().delivered(21);
    for seq in 1..=21 {
        first.decide(seq, if seq <= 14 { "accept" } else { "reject" }).ok();
    }
    assert_eq!(rate(), "–");
    for login in ["second", "third"] {
        let buyer = market.admin.buyer(&market.person(login), 5000);
        let order = buyer.order(&market.cell, json!({})).accepted().delivered(2);
        order.decide(1, "accept").ok();
        order.decide(2, "accept").ok();
    }
    assert_eq!(rate(), "72.0%");
    market.admin.act(&format!("orders/{}/units/1/reverse", first.id), json!({})).ok();
    assert_eq!(rate(), "68.0%");
}

#[test]
fn a_dispute_says_what_it_costs_and_its_rulings_reach_both_sides() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(5).accepted().delivered(3);
    let operator = operator(&market);
    let path = &path(&order);
    order.decide(1, "reject").ok();
    let warned = page(&market.cell.session, path);
    for words in ["The 2 units still to come", "decides the 2 units left", "cannot undo a reject"] {
        assert!(warned.contains(words), "{words}");
    }
    order.provider.post(&order.site_path("/dispute"), json!({ "reason": "It is whole." })).ok();

    done(&operator, path, &[("act", "write"), ("body", "Which camera is dark?")]);
    let rule = |seq, decision, reason| {
        let fields = [("act", "rule"), ("about", seq), ("decision", decision), ("reason", reason)];
        done(&operator, path, &fields);
    };
    rule("2", "accept", "It meets the rubric");
    rule("3", "reject", "The cup falls");
    done(&operator, path, &[("act", "reverse"), ("about", "2"), ("reason", "It is a copy")]);
    let close = [("act", "close-dispute"), ("shortfall", "buyer"), ("reason", "Both agree")];
    done(&operator, path, &close);
    let said = [
        "Which camera is dark?",
        "It meets the rubric",
        "The cup falls",
        "It is a copy",
        "Both agree",
    ];
    for side in [&market.buyer.session, &market.cell.session] {
        let shown = page(side, path);
        assert_eq!(said.map(|words| shown.contains(words)), [true; 5]);
    }
}

#[test]
fn an_operator_who_is_a_party_is_told_how_to_get_a_ruling() {
    let market = Market::new(Database::Sqlite);
    let buyer = market.admin.buyer(&market.operator(), 5000);
    let order = buyer.order(&market.cell, json!({})).accepted().delivered(1);
    order.buyer.post(&order.site_path("/dispute"), json!({ "reason": "Dark" })).ok();
    let way_out = "hotpod-server admin account operator LOGIN";
    assert!(page(&buyer.session, &path(&order)).contains(way_out));
    assert!(!page(&market.cell.session, &path(&order)).contains(way_out));
    let ruling = format!("/api/market/admin/orders/{}/units/1/decide", order.id);
    let refused = buyer.session.post(&ruling, json!({ "decision": "reject", "reason": "Dark" }));
    assert!(refused.error(403, "own_order")["message"].as_str().unwrap().contains(way_out));
}

fn a_request_for_credits_ends_only_when_it_is_answered(database: Database) {
    let market = Market::new(database);
    let buyer = &market.buyer.session;
    let ask = |units: i64| {
        let asked = buyer.post("/api/market/credits/requests", json!({ "units": units }));
        asked.ok()["request"]["credit_request_id"].take()
    };
    let grant = |units: i64, request: &Value| {
        let key = format!("{units} {request}");
        let body = json!({ "account": "buyer", "units": units, "idempotency_key": key, "credit_request_id": request });
        market.admin.act("credits/grants", body).ok();
    };
    let decline = |request: &Value| {
        let body = json!({ "credit_request_id": request, "reason": "Invoice 7 is unpaid" });
        market.admin.act("credits/requests/buyer/decline", body)
    };
    let open = || buyer.get("/api/market/credits/ledger").ok()["request"]["units"].as_i64();

    let older = ask(50);
    let newer = ask(9000);
    grant(50, &older);
    grant(70, &Value::Null);
    decline(&older).error(409, "credit_request_replaced");
    assert_eq!(open(), Some(9000));
    decline(&newer).ok();
    assert_eq!(open(), None);
    assert!(page(buyer, "/market/billing").contains("Invoice 7 is unpaid"));

    grant(100, &ask(400));
    assert_eq!(open(), None);
    assert!(!page(buyer, "/market/billing").contains("Invoice 7 is unpaid"));
    ask(300);
    grant(300, &Value::Null);
    assert_eq!(open(), None);
}

#[test]
fn terms_that_no_delivery_can_meet_hold_no_credits() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__CUSTODY", "false")]);
    for (terms, cause) in [
        (json!({ "required_streams": ["wrist camera, overview camera"] }), "such as wrist"),
        (json!({ "required_streams": ["../wrist"] }), "no file's path"),
        (json!({ "require_hardware_key": true }), "hardware keys"),
        (json!({ "require_custody": true }), "takes no files"),
        (json!({ "require_physical_checks": true }), "takes no files"),
    ] {
        let terms = merged(terms, json!({ "instruction": "Stack." }));
        let refused = market.buyer.try_order(&market.cell, json!({ "terms": terms }));
        assert!(refused.error(400, "bad_terms")["message"].as_str().unwrap().contains(cause));
    }
    assert_eq!(market.buyer.balance(), [100_000, 0, 0]);
    let form = page(&market.buyer.session, "/market/providers/cell");
    assert!(form.contains("require_signature") && !form.contains("require_hardware_key"));
    assert!(form.contains("2,500 credits (US$25.00)"));
}

#[test]
fn billing_shows_a_hold_and_its_charge_as_one_payment() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(2).accepted().delivered(2);
    order.decide(1, "accept").ok();
    order.decide(2, "reject").ok();
    let shown = page(&market.buyer.session, "/market/billing");
    let cells = shown.split("<td class=\"num\"").skip(1);
    let figures = cells.map(|cell| cell.split(['>', '<']).nth(1).unwrap());
    let available_held_spent = [
        ["+2,500", "-2,500", ""],
        ["", "-2,500", "+2,500"],
        ["-5,000", "+5,000", ""],
        ["+100,000", "", ""],
    ];
    assert_eq!(Vec::from_iter(figures), available_held_spent.concat());
}

#[test]
fn only_a_provider_who_can_take_an_order_is_offered() {
    let market = Market::new(Database::Sqlite);
    let waiting = market.order(1);
    let offered = |platform: &str| {
        let query = serde_urlencoded::to_string([("platform", platform)]).unwrap();
        each(&market.api.get(&format!("/api/v1/providers?{query}")).ok()["providers"], "slug")
    };
    market.admin.act("platforms", json!({ "label": "New Arm" })).ok();
    let both = json!({ "platforms": [PLATFORM, "New Arm"] }).to_string();
    market.cell.key.send("PATCH", "/api/market/provider", both.as_bytes()).ok();
    assert_eq!([PLATFORM, "New Arm"].map(offered), [json!(["cell"]), json!([])]);

    market.admin.act("accounts/cell", json!({ "frozen": true })).ok();
    assert_eq!(offered(PLATFORM), json!([]));
    market.buyer.try_order(&market.cell, json!({})).error(409, "provider_frozen");
    let accepted =
        waiting.provider.post(&waiting.path("/respond"), json!({ "decision": "accept" }));
    accepted.error(403, "account_frozen");
    market.admin.act("accounts/cell", json!({ "frozen": false })).ok();
    assert_eq!(offered(PLATFORM), json!(["cell"]));

    let links = || page(&market.buyer.session, &path(&waiting)).contains("/market/providers/cell");
    assert!(links());
    market.admin.act("providers/cell", json!({ "listed": false })).ok();
    assert!(!links());
}

fn an_operator_finds_an_order_by_the_id_that_pages_show(database: Database) {
    let market = Market::new(database);
    let [order, _other] = [market.order(1), market.order(1)];
    let operator = operator(&market);
    let find = |typed: &str| operator.get(&format!("/market/admin/order?id={typed}"));
    let found = find(&order.id[..8].to_uppercase());
    assert_eq!(found.response.header("location"), Some(&*path(&order)));
    assert_eq!(find("00000000").status, 404);
    assert!(text(&find("12")).contains("its first 8 characters"));
}

fn listings_and_tasks_are_removed_and_their_orders_go_on(database: Database) {
    let market = Market::new(database);
    let made = market.buyer.key.post("/api/market/tasks", json!({ "description": "Fold." })).ok();
    let task = made["task"]["task_id"].as_str().unwrap();
    let order = market.buyer.order(&market.cell, json!({ "task_id": task, "terms": {} }));
    let form = page(&market.buyer.session, "/market/providers/cell");
    let listing = &value(&form, "name=\"listing\"")[..36];

    let removal = format!("/api/market/tasks/{task}");
    market.cell.key.send("DELETE", &removal, b"").error(404, "task_not_found");
    done(&market.buyer.session, "/market/tasks", &[("act", "remove"), ("about", task)]);
    let remove = [("act", "remove"), ("about", listing)];
    done(&market.cell.session, "/market/provider/listings", &remove);
    has(&market.buyer.key.get("/api/market/tasks").ok(), json!({ "tasks": [] }));
    market.buyer.try_order(&market.cell, json!({})).error(404, "no_listing_for_unit");

    let order = order.accepted().delivered(1);
    order.decide(1, "accept").ok();
    has(
        &order.view()["order"],
        json!({ "charged_units": 2500, "terms": { "instruction": "Fold." } }),
    );
}
