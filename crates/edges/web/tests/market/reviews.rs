//! Messages, sealed reviews, and who is told of an order's events.

use std::process::Command;

use hotpod_testkit::market::Order;
use hotpod_testkit::{Api, Database, on_both_databases, output_of, shared_file};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

on_both_databases!(reviews_stay_sealed_until_both_are_in, the_other_party_is_notified);

/// Runs the contract's own two verifiers on an order, and gives what they print.
pub fn verified_in_javascript(order: &Order) -> Option<String> {
    let contract = String::from_utf8(shared_file("spec/market-api.md")?).unwrap();
    let run = |name: &str| {
        let script = &contract[contract.find(&format!("// {name}.mjs")).unwrap()..];
        let prose = ["\n\nReviews are sealed", "\n\nThe order page"]
            .map(|next| script.find(next).unwrap_or(usize::MAX));
        let script =
            script[..prose[0].min(prose[1])].replace("https://latentenergy.com", &order.buyer.url);
        let file = tempfile::Builder::new().suffix(".mjs").tempfile().unwrap();
        std::fs::write(&file, script).unwrap();
        String::from_utf8(output_of(
            Command::new("node")
                .arg(file.path())
                .arg(&order.id)
                .env("LATENT_API_KEY", order.buyer.key()),
        ))
        .unwrap()
    };
    let said = run("verify-chain") + &run("verify-seals");
    assert!(said.contains("chain intact") && !said.contains("does not match"), "{said}");
    Some(said)
}

fn completed(market: &Market) -> Order {
    let order = market.order(1).accepted().delivered(1);
    order.decide(1, "accept").ok();
    order
}

fn reviews_stay_sealed_until_both_are_in(database: Database) {
    let market = Market::new(database);
    let order = completed(&market);
    let open = market.order(1);
    let review = |order: &Order, by: &Api, body: &str| {
        by.send("POST", &order.site_path("/reviews"), body.as_bytes())
    };
    review(&open, &open.buyer, r#"{"overall": 5}"#).error(409, "order_not_completed");
    for body in [
        r#"{"overall": 6}"#,
        "{}",
        r#"{"overall": 4, "quality": 4.5}"#,
        &json!({ "overall": 4, "body": "é".repeat(3001) }).to_string(),
    ] {
        review(&order, &order.buyer, body).error(400, "bad_field");
    }
    let posted = review(
        &order,
        &order.buyer,
        r#"{"overall": 2, "timeliness": 5, "body": "\ufeff Secret\u0000 \ud83e 🤖\u0085 "}"#,
    )
    .ok();
    has(
        &posted["review"],
        json!({ "body": "Secret \u{fffd} 🤖\u{85}", "subject_type": "provider", "quality": null, "published_at": null }),
    );
    review(&order, &order.buyer, r#"{"overall": 5}"#).error(409, "already_reviewed");
    has(&order.view(), json!({ "reviews": [{ "overall": 2 }], "can": { "review": false } }));
    for reader in [&order.provider, &market.admin.0] {
        let text = reader.get(&order.site_path("")).ok().to_string();
        assert!(!text.contains("Secret") && !text.contains("overall"), "{text}");
    }
    assert!(!order.view().to_string().contains("salt"));
    has(&market.api.get("/api/market/providers/cell").ok(), json!({ "reviews": [] }));

    review(&order, &order.provider, r#"{"overall": 4, "body": null}"#).ok();
    assert_eq!(
        each(&order.view()["reviews"], "published_at"),
        json!([market.seconds(), market.seconds()])
    );
    assert!(
        verified_in_javascript(&order)
            .is_none_or(|said| said.matches("matches its seal").count() == 2)
    );
    has(
        &market.api.get("/api/market/providers/cell").ok(),
        json!({
            "reviews": [{ "overall": 2, "order_cancelled": false }], "provider": { "stats": { "rating_avg": null, "rating_count": 1 } },
        }),
    );

    // A lone one waits 14 days from when it was written, and for the window to close.
    let lone = completed(&market);
    market.wait(14 * DAY);
    review(&lone, &lone.buyer, r#"{"overall": 3}"#).ok();
    market.wait(1);
    review(&lone, &lone.provider, r#"{"overall": 3}"#).error(409, "review_window_closed");
    market.wait(14 * DAY - 1);
    has(&market.admin.tick(), json!({ "reviews_published": 0 }));
    market.wait(1);
    has(&market.admin.tick(), json!({ "reviews_published": 1 }));
    has(
        lone.view()["events"].as_array().unwrap().last().unwrap(),
        json!({ "kind": "reviews_published", "payload": { "reason": "window_closed" } }),
    );
}

fn the_other_party_is_notified(database: Database) {
    let market = Market::new(database);
    let people = ["shopper", "maker"].map(|name| market.person(name));
    let buyer = market.admin.buyer(&people[0], 9000);
    let maker = market.admin.provider(&people[1], 10);
    let order = buyer
        .order(&maker, json!({ "quantity": 1, "note": "Secret note" }))
        .accepted()
        .delivered(1);
    let message =
        |text: String| order.buyer.post(&order.site_path("/messages"), json!({ "body": text }));
    message("x".repeat(2001)).error(400, "bad_field");
    message("Secret <b>words</b>".into()).ok();
    order.decide(1, "accept").ok();
    has(
        &order.view()["messages"],
        json!([{ "author_role": "buyer", "body": "Secret <b>words</b>" }]),
    );
    let inboxes: [Value; 2] = people.each_ref().map(|person| {
        market.agent_of(person, "reader").get("/api/me/events?after=inb_0").data()["events"].take()
    });
    let kinds =
        |list: &str| json!(Vec::from_iter(list.split(' ').map(|kind| format!("market.{kind}"))));
    assert_eq!(
        each(&inboxes[0], "type"),
        kinds("order_accepted seeds_issued unit_delivered order_completed")
    );
    assert_eq!(
        each(&inboxes[1], "type"),
        kinds("order_created message unit_accepted order_completed")
    );
    has(
        &inboxes[1][3],
        json!({
            "round": null, "url": format!("{}/market/orders/{}", market.api.url, order.id), "data": { "order_id": order.id, "status": "completed" },
        }),
    );
    assert!(!json!(inboxes).to_string().contains("Secret"));
}
