//! Audits: who may give a verdict, and what it does to a provider's score.

use hotpod_testkit::market::{Order, Trader};
use hotpod_testkit::{Database, Reply, on_both_databases};
use hotpod_testsite::browser::{submit, text};
use serde_json::{Value, json};

use crate::{Market, each, has};

on_both_databases!(
    verdicts_on_rejects_move_the_score_and_no_credits,
    only_an_auditor_who_is_no_party_audits
);

impl Market {
    pub fn appoint(&self, trader: Trader) -> Trader {
        self.admin.act(&format!("accounts/{}", trader.login), json!({ "auditor": true })).ok();
        trader
    }

    pub fn auditor(&self, login: &str) -> Trader {
        self.appoint(Trader::new(&self.person(login)))
    }

    pub fn score(&self) -> Value {
        self.api.get("/api/market/providers/cell").ok()["provider"]["track_record"]["score"]["sort_value"].take()
    }

    /// Of four units, one is accepted and two are rejected. Then the provider cancels.
    fn cancelled_after_rejects(&self) -> Order {
        let order = self.order(4).accepted().delivered(3);
        for (seq, decision) in [(1, "accept"), (2, "reject"), (3, "reject")] {
            order.decide(seq, decision).ok();
        }
        order.provider.post(&order.site_path("/cancel"), json!({})).ok();
        order
    }
}

pub fn queue(auditor: &Trader) -> Value {
    auditor.session.get("/api/market/audits").ok()["audits"].take()
}

pub fn give(auditor: &Trader, order: &Order, seq: i64, verdict: &str) -> Reply {
    let body = json!({ "verdict": verdict, "reason": "I watched <it>." });
    auditor.session.post(&format!("/api/market/audits/{}/{seq}", order.id), body)
}

fn verdicts_on_rejects_move_the_score_and_no_credits(database: Database) {
    let market = Market::new(database);
    let [first, second, third] =
        ["auditor-1", "auditor-2", "auditor-3"].map(|it| market.auditor(it));
    let order = market.cancelled_after_rejects();
    let balance = market.buyer.balance();
    let cases = queue(&first);
    has(
        &cases,
        json!([{ "seq": 2, "result": null, "terms": { "instruction": "Stack the cups." } }, { "seq": 3 }]),
    );
    assert!(!cases.to_string().contains("truncated"), "an auditor saw the buyer's decision");
    assert_eq!(market.score(), 75.76);

    // Upheld, the cancel is a short close.
    give(&first, &order, 2, "reject").ok();
    assert_eq!(market.score(), 73.53);
    give(&first, &order, 2, "accept").error(404, "audit_not_found");
    assert_eq!([&first, &second].map(|it| each(&queue(it), "seq")), [json!([3]), json!([2, 3])]);

    // Overturned, it is none, the unit is neutral, and the buyer's other reject weighs two thirds.
    let form = format!("order={}&seq=2&act=accept&reason=Fine", order.id);
    assert!(text(&second.session.get("/market/audits")).contains("Stack the cups."));
    assert_eq!(submit(&second.session, "/market/audits", &form).status, 303);
    assert_eq!(market.score(), 77.78);
    assert_eq!(each(&queue(&third), "seq"), json!([3]));

    give(&first, &order, 3, "reject").ok();
    give(&second, &order, 3, "reject").ok();
    assert_eq!(queue(&third), json!([]));
    let units = order.view()["units"].take();
    assert_eq!(each(&units, "audit"), json!([null, "accept", "reject"]));
    assert_eq!(each(&units, "status"), json!(["accepted", "rejected", "rejected"]));
    assert_eq!(market.buyer.balance(), balance);
}

fn only_an_auditor_who_is_no_party_audits(database: Database) {
    let market = Market::new(database);
    let order = market.cancelled_after_rejects();
    let auditor = market.auditor("auditor");
    market.buyer.session.get("/api/market/audits").error(403, "auditor_required");
    give(&market.buyer, &order, 2, "accept").error(403, "auditor_required");
    auditor.key.get("/api/market/audits").error(403, "session_required");
    give(&auditor, &order, 1, "accept").error(404, "audit_not_found");
    give(&auditor, &order, 2, "maybe").error(400, "bad_field");
    let path = format!("/api/market/audits/{}/2", order.id);
    auditor.session.post(&path, json!({ "verdict": "accept" })).error(400, "reason_required");

    market.admin.act("account-links", json!({ "accounts": ["cell", "auditor"] })).ok();
    for party in
        [market.appoint(market.buyer.clone()), market.appoint(market.cell.clone()), auditor]
    {
        assert_eq!(queue(&party), json!([]));
        give(&party, &order, 2, "accept").error(404, "audit_not_found");
    }
}
