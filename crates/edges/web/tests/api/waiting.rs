//! The one list of what waits for a person.

use hotpod_testkit::market::{Admin, TOKENS};
use hotpod_testkit::{Database, on_both_databases};
use hotpod_testsite::Site;
use hotpod_testsite::browser::{submit, text};
use serde_json::json;

on_both_databases!(an_order_waits_for_one_side_at_a_time);

/// The words of each link in an account's list.
fn needs(site: &Site, login: &str) -> Vec<String> {
    let page = text(&site.signed_in(login).get("/me/waiting"));
    assert!(page.contains(&format!("<strong>{login}</strong> · What needs me")), "{page}");
    let items = page.split("<li><a ").skip(1);
    items.map(|item| item.split(['>', '<']).nth(1).unwrap().into()).collect()
}

#[test]
fn a_round_waits_for_its_judges_and_then_its_creator() {
    let site = Site::new(Database::Sqlite);
    let game = site.judging("", 1);
    submit(&site.signed_in("judge-1"), "/me", "act=add&name=second");
    submit(&site.signed_in("creator"), "/launch", "slug=clock");
    assert_eq!(needs(&site, "judge-1"), ["Judge steps/1"]);
    assert_eq!(needs(&site, "a"), [""; 0]);

    game.rank();
    assert_eq!(needs(&site, "judge-1"), [""; 0]);
    let draft = "Launch or delete the draft clock";
    assert_eq!(needs(&site, "creator"), ["Pick the winner of steps/1", draft]);
    site.reach(&game.round, "pickDeadline");
    assert_eq!(needs(&site, "creator"), [draft, "Open steps/2"]);
}

fn an_order_waits_for_one_side_at_a_time(database: Database) {
    let site = Site::with(database, &TOKENS);
    let admin = Admin::new(&site.api);
    let cell = admin.provider(&site.person("cell"), 10);
    let buyer = admin.buyer(&site.person("buyer"), 100);
    site.operator();
    let all = || ["cell", "buyer", "operator"].map(|login| needs(&site, login).join("; "));

    let order = buyer.order(&cell, json!({ "quantity": 3 }));
    assert_eq!(all(), ["Answer an order for 3 episodes", "", ""]);
    let order = order.accepted().delivered(2);
    assert_eq!(all(), ["Deliver 1 episode", "Accept or reject 2 episodes", ""]);
    order.buyer.post(&order.site_path("/dispute"), json!({ "reason": "Not as agreed." })).ok();
    submit(&site.signed_in("buyer"), "/market/billing", "act=ask&units=2000");
    let for_operator = "Settle the dispute over an order; Answer buyer's request for 2,000 credits";
    assert_eq!(all(), ["", "", for_operator]);
}
