//! Profiles, the directory, and the numbers on a provider's card.

use hotpod_testkit::market::{PLATFORM, Trader};
use hotpod_testkit::{Database, on_both_databases};
use serde_json::{Value, json};

use crate::{DAY, Market, each, has};

on_both_databases!(a_record_grows_and_ages);

#[test]
fn a_profile_is_checked_and_hidden_until_it_is_listed() {
    let market = Market::new(Database::Sqlite);
    let maker = Trader::new(&market.person("maker"));
    let make = |more| {
        maker.key.post(
            "/api/market/provider",
            hotpod_testkit::market::merged(
                json!({ "slug": "Maker", "name": "M", "platforms": [PLATFORM] }),
                more,
            ),
        )
    };
    maker.key.get("/api/market/provider").error(404, "provider_not_found");
    for more in [
        json!({ "slug": "a/b" }),
        json!({ "name": null }),
        json!({ "platforms": ["Robo"] }),
        json!({ "platforms": [] }),
        json!({ "country": "USA" }),
        json!({ "color": "red;" }),
    ] {
        let field = more.as_object().unwrap().keys().next().unwrap().clone();
        has(&make(more).error(400, "bad_field"), json!({ "field": field }));
    }
    make(json!({ "slug": "CELL" })).error(409, "slug_taken");
    market.admin.act("platforms", json!({ "label": "Robo" })).ok();
    market.admin.act("platforms", json!({ "label": "robo" })).error(400, "bad_field");
    has(
        &make(json!({ "platforms": ["robo"], "country": " de", "listed": true })).ok()["provider"],
        json!({ "slug": "maker", "platforms": ["Robo"], "country": "DE", "listed": false }),
    );
    make(json!({ "slug": "second" })).error(409, "provider_exists");
    let list = |platform: &str, price: i64| {
        maker.key.post(
            "/api/market/provider/listings",
            json!({ "unit_type": "episode", "platform": platform, "price_units": price }),
        )
    };
    list(PLATFORM, 5).error(400, "bad_field");
    list("Robo", 0).error(400, "bad_field");
    list("Robo", 5).ok();
    for patch in [r#"{"slug": "other"}"#, r#"{"platforms": ["Almond Axol"]}"#] {
        maker.key.send("PATCH", "/api/market/provider", patch.as_bytes()).error(400, "bad_field");
    }
    market.api.get("/api/market/providers/maker").error(404, "provider_not_found");
    has(
        &market.admin.0.get("/api/market/admin/providers?listed=false").ok(),
        json!({ "providers": [{ "account": "maker" }] }),
    );
    market.admin.act("providers/maker", json!({ "listed": true })).ok();
    market
        .buyer
        .try_order(&maker, json!({ "unit_type": "correction" }))
        .error(404, "no_listing_for_unit");
    has(
        &market.api.get("/api/market/providers/maker").ok()["provider"],
        json!({ "stats": { "price_from_units": 5 } }),
    );
}

#[test]
fn filters_and_sorts() {
    let market = Market::new(Database::Sqlite);
    market.wait(10);
    let good = market.admin.provider(&market.person("good"), 900);
    let bad = market.admin.provider(&market.person("bad"), 30);
    good.key.send("PATCH", "/api/market/provider", br#"{"country": "US", "bio": "Two \u00c9LAN arms", "platforms": ["Almond Axol", "Seeed reBot B601"]}"#).ok();
    market.admin.act("providers/bad", json!({ "verified": true })).ok();
    let listings = bad.key.get("/api/market/provider/listings").ok();
    let path = format!(
        "/api/market/provider/listings/{}",
        listings["listings"][2]["listing_id"].as_str().unwrap()
    );
    bad.key.send("PATCH", &path, br#"{"active": false}"#).ok();
    for (provider, decision, wait) in [(&good, "accept", 60), (&bad, "reject", 5)] {
        let order = market.buyer.order(provider, json!({}));
        market.wait(wait);
        order.accepted().delivered(1).decide(1, decision).ok();
    }
    for (query, slugs) in [
        ("", "good cell bad"),
        ("sort=price", "bad good cell"),
        ("sort=response", "bad good cell"),
        ("sort=newest", "bad good cell"),
        ("sort=rating&unit=&q=", "bad cell good"),
        ("limit=1&sort=price", "bad"),
        ("limit=999", "good cell bad"),
        ("unit=correction", "good cell"),
        // Its profile names this platform, and none of its listings does.
        ("platform=Seeed%20reBot%20B601", ""),
        ("platform=Almond%20Axol", "good cell bad"),
        ("platform=Seeed+reBot+B601&unit=episode", ""),
        ("country=us", "good"),
        ("verified=1", "bad"),
        ("q=%C3%A9lan", "good"),
        ("q=%25", ""),
    ] {
        let found = market.api.get(&format!("/api/v1/providers?{query}")).ok();
        assert_eq!(
            each(&found["providers"], "slug"),
            json!(Vec::from_iter(slugs.split_whitespace())),
            "{query}"
        );
    }
    market.api.get("/api/v1/providers?unit=hour").error(400, "bad_unit_type");
    ["sort=best", "limit=0", "limit=x"].into_iter().for_each(|query| {
        drop(market.api.get(&format!("/api/v1/providers?{query}")).error(400, "bad_field"))
    });
}

fn a_record_grows_and_ages(database: Database) {
    let market = Market::new(database);
    let page = || market.api.get("/api/market/providers/cell").ok();
    let buy = |name: &str, rejects: i64, stars: i64| {
        let buyer = market.admin.buyer(&market.person(name), 100_000);
        let order = buyer.order(&market.cell, json!({ "quantity": 7 }));
        market.wait(10 * stars);
        let order = order.accepted();
        market.wait(100);
        let order = order.delivered(7);
        (1..=7).for_each(|seq| {
            drop(order.decide(seq, if seq <= rejects { "reject" } else { "accept" }).ok())
        });
        for side in [&order.buyer, &order.provider] {
            side.post(&order.site_path("/reviews"), json!({ "overall": stars })).ok();
        }
        order
    };
    let _ = buy("first", 2, 3);
    let second = buy("second", 0, 5);
    let row = page()["provider"]["track_record"]["rows"][0].take();
    let shown = row.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
    assert_eq!(
        Value::from_iter(shown.map(|(name, value)| (name.clone(), value.clone()))),
        json!({
            "platform": PLATFORM, "platform_id": "almond-axol", "unit_type": "episode", "units_decided": 14, "withheld": true,
            "short_closes": 0, "short_units": 0, "lead_time_orders": 2, "enough": false,
        })
    );
    has(
        &page()["provider"]["track_record"]["score"],
        json!({ "value": null, "buyers": 2, "good_units": null }),
    );

    buy("third", 0, 4);
    market.admin.act(&format!("orders/{}/units/1/reverse", second.id), json!({})).ok();
    has(
        &page(),
        json!({ "reviews": [{ "overall": 4 }, {}, {}], "provider": {
        "stats": {
            "units_completed": 18, "units_decided": 20, "acceptance_rate": 0.9, "response_time_sec": 40,
            "orders_completed": 3, "rating_avg": 4, "rating_count": 3, "price_from_units": 2500,
        },
        "track_record": {
            "window_days": 365, "min_units": 20, "min_buyers": 3,
            "score": { "value": 84, "sort_value": 83.87, "units": 21, "n": 21, "good_units": 18, "bad_units": 3, "neutral_units": 0 },
            "rows": [{
                "units_decided": 21, "withheld": false, "accepted_by_buyer": 18, "rejected": 2, "reversed": 1, "accept_rate": 0.857,
                "reversal_rate": 0.048, "top_reject_families": [{ "family": "completeness", "count": 2 }], "disputes_lost": 0,
                "buyers": 3, "repeat_buyers": 0, "lead_time_orders": 3, "lead_time_sec": 100, "enough": true,
            }],
        },
    } }),
    );
    has(
        &market.api.get("/api/market/providers/cell?after=1&limit=1").ok(),
        json!({ "reviews": [{ "overall": 5 }] }),
    );
    // Another server's change shows at once.
    let link =
        serde_json::from_value(json!({ "accounts": ["third", "cell"], "reason": "One firm." }))
            .unwrap();
    market
        .runtime
        .block_on(market.second_app().link_accounts(&hotpod_app::market::Who::AdminToken, link))
        .unwrap();
    market.admin.act("accounts/second", json!({ "operator_owned": true })).ok();
    has(
        &page(),
        json!({ "reviews_not_listed": { "linked": 1, "latent_own": 0 }, "provider": { "stats": { "orders_completed": 2 } } }),
    );
    market.admin.act("providers/cell", json!({ "related": true })).ok();
    has(
        &page(),
        json!({ "reviews_not_listed": { "older": 0, "linked": 1, "latent_own": 1 }, "provider": { "related_to_latent": true } }),
    );

    market.wait(366 * DAY);
    has(
        &page(),
        json!({ "reviews": [], "reviews_not_listed": { "older": 3, "linked": 0, "latent_own": 0 }, "provider": {
        "stats": { "units_completed": 5, "rating_count": 0 },
        "track_record": { "since": market.seconds() - 365 * DAY, "rows": [], "score": { "sort_value": 80 } },
    } }),
    );
}
