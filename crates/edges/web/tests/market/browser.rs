//! The market in headless Chromium. The test kit's `market.ts` is the people, and this is the robot.

use hotpod_testkit::market::manifest;
use hotpod_testkit::{Database, Person, npm};
use hotpod_testsite::Site;
use serde_json::json;

use crate::{each, has};

#[test]
fn an_order_goes_from_request_to_published_reviews_by_clicking() {
    let site = Site::starting_at(Database::Sqlite, &[], std::time::SystemTime::now().into());
    drop([site.person("buyer"), site.person("provider"), site.operator()]);
    let [buyer, provider, operator] =
        ["buyer", "provider", "operator"].map(|login| site.session(login));
    let mut person = Person::start(
        &npm::browser().join("market.js"),
        &[&site.api.url, &buyer, &provider, &operator],
    );
    let provider = site.signed_in("provider");
    let mut path = String::new();
    for take in 0..2 {
        person.asks_for("record");
        let received = provider.get("/api/market/orders?role=provider").ok();
        path =
            format!("/api/market/orders/{}", received["orders"][0]["order_id"].as_str().unwrap());
        person.tell(&manifest(&provider.get(&path).ok()["view"]["seeds"][take]).to_string());
    }
    person.finish();

    let view = provider.get(&path).ok()["view"].take();
    has(
        &view["order"],
        json!({ "status": "completed", "charged_units": 2500, "released_units": 2500 }),
    );
    has(
        &view["order"]["terms"],
        json!({ "objects": ["cup", "tray", "lid"], "rubric": [{ "max": 0.7 }, {}] }),
    );
    assert_eq!(each(&view["reviews"], "overall"), json!([4, 5]));
}
