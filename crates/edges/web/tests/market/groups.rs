//! Writes that share a commit, and lists that are longer than one statement takes.

use futures_util::future::join_all;
use hotpod_app::Failure;
use hotpod_app::market::Who;
use hotpod_loopback::{Reply, Server as Receiver};
use hotpod_market::Randomness;
use hotpod_market::document::Request;
use hotpod_market::order::{Message, Role};
use hotpod_market::turn::OrderBody;
use hotpod_notifications::Notice;
use hotpod_testkit::{Database, eventually, on_both_databases};
use serde_json::{Value, json};

use crate::{Market, each};

on_both_databases!(
    a_write_that_fails_undoes_only_itself,
    each_event_of_one_write_reaches_its_webhooks,
    an_anchor_holds_over_a_thousand_chains
);

fn a_write_that_fails_undoes_only_itself(database: Database) {
    let market = Market::new(database);
    let agent = market.agent_of(&market.creator, "reader");
    let now = market.now();
    let write = |number: usize| {
        market.app.store.write_alone(move |tx| {
            let notice = Notice { summary: number.to_string(), ..Notice::test(now) };
            let reader = "creator".parse().unwrap();
            let refused = Err(Failure::conflict("refused"));
            match number % 15 {
                2 => return refused,
                // PostgreSQL fails this read, and with it the transaction.
                4 => return tx.credits_moved_once("\0").map_err(Failure::from).and(refused),
                _ => (0..2).try_for_each(|_| tx.tell(&notice, &[&reader]))?,
            }
            // Every other one makes a statement that cannot be sent again.
            if number.is_multiple_of(2) {
                tx.board_version()?;
            }
            let order = Randomness::new([0; 32]).id();
            let author_role = Role::Buyer;
            let message =
                Message { message_id: order, author_role, body: "".into(), created_at: 0 };
            match number % 15 {
                6 => refused,
                8 => std::panic::resume_unwind(Box::new(())),
                10 => Ok((0..2).try_for_each(|_| tx.add_platform("twice"))?),
                12 | 13 => Ok((0..2).try_for_each(|_| tx.add_message(order, 1, &message))?),
                _ => Ok(()),
            }
        })
    };
    let succeeds = |number: &usize| ![2, 4, 6, 8, 10, 12, 13].contains(&(number % 15));
    let written = market.runtime.block_on(join_all((0..90).map(write)));
    let written = Vec::from_iter(written.iter().map(Result::is_ok));
    assert_eq!(written, Vec::from_iter((0..90).map(|number| succeeds(&number))));

    let events = agent.get("/api/me/events?after=0&limit=100").data()["events"].take();
    let kept = (0..90).filter(succeeds).flat_map(|number| [number; 2]);
    assert_eq!(each(&events, "summary"), json!(Vec::from_iter(kept.map(|it| it.to_string()))));
}

fn each_event_of_one_write_reaches_its_webhooks(database: Database) {
    let receiver = Receiver::start(|_, _| Reply::new(200, &[], "")).unwrap();
    let market =
        Market::with(database, &[("HOTPOD_WEBHOOKS__ALLOW", &receiver.address.to_string())]);
    let people = ["one", "other"].map(|name| market.person(name));
    let buyer = market.admin.buyer(&people[0], 900);
    let cell = market.admin.provider(&people[1], 99);
    let order = buyer.order(&cell, json!({ "quantity": 1 })).accepted().delivered(1);
    for person in &people {
        person.post("/api/person/webhook", json!({ "url": receiver.url() })).data();
    }
    order.decide(1, "accept").ok();
    eventually("three deliveries", || {
        (market.pass(), (receiver.seen().len() >= 3).then_some(())).1
    });
    let told = receiver.seen().into_iter().map(|seen| {
        let event: Value = serde_json::from_slice(&seen.body).unwrap();
        format!("{} {}", event["account"], event["type"]).replace('"', "")
    });
    let mut told = Vec::from_iter(told);
    told.sort();
    assert_eq!(
        told,
        [
            "one market.order_completed",
            "other market.order_completed",
            "other market.unit_accepted"
        ]
    );
}

fn an_anchor_holds_over_a_thousand_chains(database: Database) {
    let market = Market::new(database);
    let cell = Who::Session { account: "cell".parse().unwrap(), operator: false };
    let place = |number: usize| {
        let asked = json!({
            "provider_slug": "cell", "unit_type": "intervention", "quantity": 1, "practice": true,
            "idempotency_key": format!("order-{number}"), "terms": { "instruction": "Go." },
        });
        market.app.place_order(&cell, OrderBody::read(&asked).unwrap())
    };
    market
        .runtime
        .block_on(join_all((0..1001).map(place)))
        .into_iter()
        .for_each(|placed| drop(placed.unwrap()));
    market.pass();
    // The chain of credits has the buyer's grant.
    assert_eq!(market.api.get("/api/market/anchors").ok()["anchors"][0]["leaf_count"], 1002);
}
