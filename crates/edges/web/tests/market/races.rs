//! Many callers at once, and seeded histories, with the books audited afterwards.

use std::collections::BTreeMap;

use hotpod_market::Randomness;
use hotpod_market::credits::{ISSUANCE, MoveKind};
use hotpod_primitives::chain::Head;
use hotpod_testkit::market::{Order, manifest};
use hotpod_testkit::{Database, Reply, on_both_databases};
use serde_json::{Value, json};

use crate::{DAY, Market, each};

on_both_databases!(
    racing_orders_never_overdraw,
    racing_deliveries_share_no_seed_or_file,
    seeded_races_keep_the_books
);

/// The statuses of `count` calls that are made at once, sorted.
fn at_once(count: usize, call: impl Fn(usize) -> Reply + Sync) -> Vec<u16> {
    let start = std::sync::Barrier::new(count);
    let mut statuses: Vec<_> = std::thread::scope(|scope| {
        let start = &start;
        let call = &call;
        let threads = Vec::from_iter(
            (0..count).map(|place| scope.spawn(move || (start.wait(), call(place)).1.status)),
        );
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    statuses
}

impl Market {
    /// Replays the ledger, and holds every stored balance and every order of `buyer` to it.
    pub fn audit_books(&self) {
        let store = &self.app.store;
        let records =
            self.runtime.block_on(store.read(|tx| tx.credit_ledger_after(0, usize::MAX))).unwrap();
        Head::default().follow(&records).unwrap();
        let mut held = BTreeMap::<String, i64>::new();
        let mut once = std::collections::BTreeSet::new();
        for transfer in records.iter().map(|record| &record.body) {
            assert_eq!(transfer.postings.iter().map(|posting| posting.amount).sum::<i64>(), 0);
            for posting in &transfer.postings {
                let balance = held.entry(posting.holder.clone()).or_default();
                *balance += posting.amount;
                assert!(*balance >= 0 || posting.holder == ISSUANCE, "{posting:?}");
            }
            let moved = &transfer.cause;
            assert!(
                moved.order_id.is_none()
                    || once.insert((moved.kind, moved.order_id, moved.unit_seq)),
                "twice: {moved:?}"
            );
        }
        let total = |kind| {
            records
                .iter()
                .map(|record| &record.body.cause)
                .filter(|moved| moved.kind == kind)
                .map(|moved| moved.units)
                .sum::<i64>()
        };
        assert_eq!(total(MoveKind::Grant) - total(MoveKind::Revocation), -held[ISSUANCE]);
        for (holder, balance) in
            held.clone().into_iter().filter(|(holder, _)| !holder.starts_with("reserved:"))
        {
            assert_eq!(
                self.runtime.block_on(store.peek(move |tx| tx.credits(&holder))).unwrap(),
                balance
            );
        }
        let mut all_reserved = 0;
        let mut spent = 0;
        for order in self.buyer.key.get("/api/v1/orders").ok()["orders"].as_array().unwrap() {
            let id = order["order_id"].as_str().unwrap();
            let of = |name: &str| order[name].as_i64().unwrap();
            let reserved = held[&format!("reserved:{id}")];
            let page = self.buyer.key.get(&format!("/api/v1/orders/{id}")).ok();
            assert_eq!(
                of("hold_units"),
                of("charged_units") + of("released_units") + of("reversed_units") + reserved
            );
            assert!(
                reserved == 0
                    || !["declined", "completed", "cancelled"]
                        .contains(&order["status"].as_str().unwrap())
            );
            let accepted = page["units"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|unit| unit["status"] == "accepted")
                .count();
            assert_eq!(
                [
                    hotpod_market::count(accepted) * of("unit_price_units"),
                    of("provider_units") + of("fee_units")
                ],
                [of("charged_units"); 2]
            );
            all_reserved += reserved;
            spent += of("charged_units");
        }
        assert_eq!(self.buyer.balance(), [held["available:buyer"], all_reserved, spent]);
    }
}

fn racing_orders_never_overdraw(database: Database) {
    let market = Market::new(database);
    let replays = at_once(12, |_| {
        market.buyer.try_order(&market.cell, json!({ "idempotency_key": "same", "quantity": 10 }))
    });
    assert_eq!(replays, [vec![200; 11], vec![201]].concat());
    let orders = at_once(12, |_| market.buyer.try_order(&market.cell, json!({ "quantity": 7 })));
    assert_eq!(orders, [vec![201; 4], vec![402; 8]].concat());
    assert_eq!(market.buyer.balance(), [5000, 95_000, 0]);
    market.audit_books();
}

fn racing_deliveries_share_no_seed_or_file(database: Database) {
    let market = Market::new(database);
    let order = market.order(5).accepted();
    let draws = at_once(8, |_| order.provider.post(&order.path("/seeds"), json!({ "count": 2 })));
    assert_eq!(draws, [vec![201; 3], vec![409; 5]].concat());
    let seeds = order.view()["seeds"].take();
    let with_files_of = |seed: &Value, other: &Value| {
        let mut sent = manifest(seed);
        sent["files"] = manifest(other)["files"].take();
        sent
    };
    let one_seed =
        at_once(4, |place| order.deliver(&with_files_of(&seeds[0], &json!({ "nonce": place }))));
    let orders = [(); 4].map(|()| market.order(1).accepted());
    let own_seeds = orders.each_ref().map(Order::seed);
    let one_file = at_once(4, |place| {
        orders[place].deliver(&with_files_of(&own_seeds[place], &json!({ "nonce": "shared" })))
    });
    assert_eq!([one_seed, one_file], [[200, 400, 400, 400]; 2]);
    assert_eq!(at_once(4, |place| order.deliver(&manifest(&seeds[place + 1]))), [200; 4]);
    assert_eq!(each(&order.view()["units"], "seq"), json!([1, 2, 3, 4, 5]));
}

fn seeded_races_keep_the_books(database: Database) {
    let market = Market::new(database);
    let cron = market.api.with_header("x-cron-token", hotpod_testkit::market::TOKENS[1].1);
    let mut randomness = Randomness::new([7; 32]);
    for _ in 0..8 {
        let order =
            market.order(4).accepted().delivered(3 + usize::from(randomness.throw()[0] % 2));
        market.wait(7 * DAY + 1);
        for _ in 0..4 {
            let throws = randomness.throw();
            at_once(8, |place| {
                let seq = i64::from(throws[place + 8] % 4) + 1;
                let side = [&order.buyer, &order.provider][place % 2];
                let rule = |path: &str| {
                    market.admin.act(
                        &format!("orders/{}/{path}", order.id),
                        json!({ "decision": "accept" }),
                    )
                };
                match throws[place] % 20 {
                    0 => side.post(&order.site_path("/cancel"), json!({})),
                    1 => side.post(
                        &order.site_path("/dispute"),
                        json!({ "reason": "« Non » \u{2028}🤖" }),
                    ),
                    2 => rule("close-dispute"),
                    3..=4 => rule(&format!("units/{seq}/decide")),
                    5..=8 => rule(&format!("units/{seq}/reverse")),
                    9..=10 => cron.post("/api/market/cron/tick", json!({})),
                    11 => order.buyer.post(&order.path(&format!("/units/{seq}/extend")), json!({})),
                    12..=14 => side.post(
                        &order.site_path("/reviews"),
                        json!({ "overall": seq, "body": "\"Bien\"\n" }),
                    ),
                    15 => order.decide(seq, "reject"),
                    _ => order.decide(seq, "accept"),
                }
            });
        }
        market.audit_books();
        crate::reviews::verified_in_javascript(&order);
    }
}
