//! Anchors and receipts, against OpenSSL as the timestamp authority and as the verifier.

use std::sync::atomic::Ordering;

use hotpod_anchors::Held;
use hotpod_anchors::timestamp::Trust;
use hotpod_market::event::Broken;
use hotpod_market::receipt::{Receipt, Unsound};
use hotpod_primitives::{Digest, merkle};
use hotpod_testkit::authority::{Authority, P256, RSA};
use hotpod_testkit::market::{Order, Trader};
use hotpod_testkit::{Database, eventually, on_both_databases};
use hotpod_testsite::browser::text;
use serde_json::{Value, json};

use crate::{Market, each, has};

on_both_databases!(
    a_receipt_verifies_offline_and_by_its_openssl_steps,
    an_anchor_holds_what_changed_once_an_hour,
    an_authority_that_is_down_is_asked_again_and_holds_up_nothing,
    rounds_and_the_ledger_are_anchored_too,
);

const HOUR: i64 = 3600;

fn stamped_by(database: Database, authorities: &[&Authority]) -> Market {
    let urls = Vec::from_iter(authorities.iter().map(|it| format!("{}/secret", it.server.url())));
    Market::with(database, &[("HOTPOD_MARKET__TIMESTAMP_AUTHORITIES", &urls.join(", "))])
}

fn receipt(order: &Order) -> Receipt {
    serde_json::from_value(order.buyer.get(&order.path("/receipt")).ok()["receipt"].take()).unwrap()
}

fn anchors(market: &Market) -> Value {
    market.api.get("/api/market/anchors").ok()["anchors"].take()
}

fn a_receipt_verifies_offline_and_by_its_openssl_steps(database: Database) {
    let authority = Authority::start(RSA);
    let market = stamped_by(database, &[&authority]);
    let order = market.order(2).accepted();
    let _others = [market.order(1), market.order(1)];
    market.pass();
    let early = receipt(&order);
    let order = order.delivered(1);
    market.wait(HOUR);
    market.pass();
    order.decide(1, "accept").ok();

    let late = receipt(&order);
    let root = authority.certificates.path("root.pem");
    let trust = Trust::read(&std::fs::read(&root).unwrap());
    let proven = late.verify(trust.as_ref(), early.head.as_slice()).unwrap();
    assert_eq!((proven.events, proven.anchored, proven.timestamped), (5, 4, 4));
    assert!(late.chain_intact && late.timestamped);
    assert_eq!(Vec::from_iter(late.anchors.iter().map(|held| held.length)), [2, 4]);
    for held in &late.anchors {
        assert!(Authority::steps_pass(&held.openssl, &root));
        let token =
            market.api.get(&format!("/api/market/anchors/{}/tokens/0", held.anchor.anchor_id));
        assert_eq!(token.response.body, held.tokens[0].der().unwrap());
    }

    let changed = |change: fn(&mut Receipt)| {
        let mut receipt = late.clone();
        change(&mut receipt);
        receipt.verify(trust.as_ref(), &[]).unwrap_err()
    };
    assert_eq!(changed(|it| it.terms["instruction"] = "Other.".into()), Unsound::Terms);
    assert_eq!(changed(|it| it.events.truncate(4)), Unsound::Events);
    assert_eq!(changed(|it| it.anchors.clear()), Unsound::NoToken);
    assert!(matches!(changed(|it| it.events[1].created_at += 1), Unsound::Chain(Broken::At(_))));
    let rewritten = changed(|it| {
        it.events.truncate(4);
        it.events[3].created_at -= 1;
        it.events[3].hash = it.events[3].right_hash();
        it.head = Some(it.events[3].hash);
    });
    assert!(matches!(rewritten, Unsound::Anchor(2, _)), "{rewritten}");
    assert!(matches!(
        early.verify(None, late.head.as_slice()),
        Err(Unsound::Chain(Broken::Lost(_)))
    ));

    has(
        &order.provider.get(&order.site_path("/receipt")).ok(),
        json!({ "receipt": { "head": late.head } }),
    );
    Trader::new(&market.person("stranger"))
        .key
        .get(&order.path("/receipt"))
        .error(403, "forbidden");
    order.buyer.get(&order.path("/units/1/c2pa")).error(409, "not_in_custody");
    let page = text(&market.api.get("/transparency"));
    assert!(page.contains(&late.anchors[0].anchor.root.to_string()) && !page.contains("/secret"));
}

fn an_anchor_holds_what_changed_once_an_hour(database: Database) {
    let market = Market::new(database);
    let busy = market.order(1);
    let idle = market.order(1);
    let other = market.second_app();
    let (one, other) =
        market.runtime.block_on(async { tokio::join!(market.app.pass(), other.pass()) });
    assert!(one.is_ok() && other.is_ok());
    let busy = busy.accepted();
    market.wait(HOUR - 1);
    market.runtime.block_on(market.second_app().pass()).unwrap();
    // Two orders, and the ledger of credits.
    has(
        &anchors(&market),
        json!([{ "anchor_id": 1, "leaf_count": 3, "timestamped": false, "tokens": [] }]),
    );

    market.wait(1);
    market.api.get("/api/cron/tick").data();
    assert_eq!(each(&anchors(&market), "anchor_id"), json!([1]));
    eventually("the market's tick to anchor", || {
        market.admin.tick();
        (each(&anchors(&market), "leaf_count") == json!([1, 3])).then_some(())
    });
    market.wait(HOUR);
    market.pass();
    assert_eq!(each(&anchors(&market), "anchor_id"), json!([2, 1]));
    assert_eq!([&busy, &idle].map(|order| receipt(order).anchors.len()), [2, 1]);
    assert!(!receipt(&busy).timestamped);

    let listed = market.api.get("/api/market/anchors/1/leaves").ok();
    let leaves: Vec<Digest> = serde_json::from_value(listed["leaves"].clone()).unwrap();
    assert_eq!(json!(merkle::Tree::new(leaves.to_vec()).root()), listed["root"]);
    assert!(
        leaves.contains(&receipt(&idle).anchors[0].leaf) && !listed.to_string().contains(&idle.id)
    );
    has(
        &market.api.get("/api/market/anchors?before=2").ok(),
        json!({ "anchors": [{ "anchor_id": 1 }] }),
    );
    market.api.get("/api/market/anchors?before=x").error(400, "bad_field");
    market.api.get("/api/market/anchors/3/leaves").error(404, "anchor_not_found");
    market.api.get("/api/market/anchors/-1/tokens/0").error(404, "anchor_not_found");
    market.api.get("/api/market/anchors/1/tokens/0").error(404, "not_found");
}

fn an_authority_that_is_down_is_asked_again_and_holds_up_nothing(database: Database) {
    let [down, up] = [P256; 2].map(Authority::start);
    let market = stamped_by(database, &[&down, &up]);
    down.down.store(true, Ordering::SeqCst);
    let order = market.order(1);
    market.pass();
    order.accepted().delivered(1).decide(1, "accept").ok();
    let hosts = || each(&anchors(&market)[0]["tokens"], "authority");
    assert_eq!(hosts(), json!([up.server.address]));

    down.down.store(false, Ordering::SeqCst);
    for seconds in [299, 1, 300] {
        market.wait(seconds);
        market.pass();
    }
    assert_eq!(hosts(), json!([up.server.address, down.server.address]));
    assert_eq!([&down, &up].map(|authority| authority.server.seen().len()), [2, 1]);
}

fn rounds_and_the_ledger_are_anchored_too(database: Database) {
    let market = Market::new(database);
    let game = market.judging("", 1);
    game.rank();
    market.wait(30 * 24 * HOUR);
    market.pass();
    let settlement = market.api.get("/p/steps/m/1/settlement.json").document();
    let ledger = market.api.get("/api/ledger/records").data();
    for (path, links) in [
        ("/p/steps/m/1/anchors.json", &settlement["record"]),
        ("/api/ledger/anchors", &ledger["records"]),
    ] {
        let hashes: Vec<Digest> = serde_json::from_value(each(links, "hash")).unwrap();
        let mut found = market.api.get(path).data();
        let anchors: Vec<Held> = serde_json::from_value(found["anchors"].take()).unwrap();
        assert!(anchors.iter().all(|held| held.verify(&hashes, None).is_ok()), "{path}");
        assert_eq!(anchors.last().map(|held| &held.head), hashes.last(), "{path}");
    }
    market.api.get("/p/steps/m/9/anchors.json").refused(404, "no round");
}
