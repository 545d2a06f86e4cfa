//! The market's writes. None can be repeated, so orders are played a step at a time, on both markets.

use hotpod_testkit::market::manifest;
use serde_json::{Value, json};

use super::{Market, seed};
use crate::load::{self, Rate, bearer, request};

const LARGE: usize = 10_000;
const SEEDS_AT_ONCE: usize = 200;

/// An account, a path below `/api/market`, and a body.
type Call = (usize, String, Value);

pub struct Writes<'a> {
    markets: &'a [Market; 2],
    pub rates: Vec<(&'static str, [Rate; 2])>,
}

fn id_of(placed: &Value) -> &str {
    placed["order"]["order_id"].as_str().unwrap()
}

impl<'a> Writes<'a> {
    pub fn new(markets: &'a [Market; 2]) -> Self {
        Self { markets, rates: vec![] }
    }

    /// Sends `count` calls to each market, and gives the answers. A step with a name is a row.
    fn step(
        &mut self,
        name: Option<&'static str>,
        count: usize,
        call: impl Fn(usize, usize) -> Call,
    ) -> [Vec<Value>; 2] {
        let done = load::once([0, 1].map(|market| {
            let Market { server, traders } = &self.markets[market];
            let made = (0..count).map(|place| call(market, place)).map(|(account, path, body)| {
                let key = bearer(&traders[account].key);
                request(&format!("/api/market{path}"), &key, &body.to_string())
            });
            (server.url(), made.collect())
        }));
        self.rates.extend(name.map(|name| (name, done.each_ref().map(|(rate, _)| *rate))));
        done.map(|(_, answers)| answers)
    }

    /// Plays `count` orders of one unit.
    pub fn small_orders(&mut self, count: usize) {
        let markets = self.markets;
        let accept = json!({ "decision": "accept" });
        let buyer = |market: usize, place: usize| place % markets[market].traders.len();
        let asked = |market, place| seed::order(buyer(market, place), 100 + place, 1);
        let orders = self.step(Some("Place an order"), count, |market, place| {
            (buyer(market, place), "/orders".into(), asked(market, place).1)
        });
        let mut step = |name, by_buyer: bool, rest: &str, body: &dyn Fn(usize, usize) -> Value| {
            self.step(Some(name), count, |market, place| {
                let account = if by_buyer { buyer(market, place) } else { asked(market, place).0 };
                let path = format!("/orders/{}/{rest}", id_of(&orders[market][place]));
                (account, path, body(market, place))
            })
        };
        step("Accept an order", false, "respond", &|_, _| accept.clone());
        let seeds = step("Draw a seed", false, "seeds", &|_, _| json!({}));
        let delivery = |market: usize, place: usize| json!({ "manifest": manifest(&seeds[market][place]["seeds"][0]) });
        step("Deliver a unit", false, "deliver", &delivery);
        step("Accept an order's last unit", true, "units/1/decide", &|_, _| accept.clone());
        step("Send a message", true, "messages", &|_, _| json!({ "body": "Thank you." }));
        step("Post a review", true, "reviews", &|_, _| json!({ "overall": 5, "body": "Quick." }));
    }

    /// Plays an order of 10,000 units for the first account, and gives its id in each market.
    pub fn large_order(&mut self) -> [String; 2] {
        let (provider, asked) = seed::order(0, 99, LARGE);
        let accept = json!({ "decision": "accept" });
        let placed = self.step(None, 1, |_, _| (0, "/orders".into(), asked.clone()));
        let ids = placed.map(|placed| id_of(&placed[0]).to_owned());
        let path = |market: usize, rest: &str| format!("/orders/{}/{rest}", ids[market]);
        self.step(None, 1, |market, _| (provider, path(market, "respond"), accept.clone()));
        let drawn = self.step(None, LARGE / SEEDS_AT_ONCE, |market, _| {
            (provider, path(market, "seeds"), json!({ "count": SEEDS_AT_ONCE }))
        });
        self.step(Some("Deliver one of 10,000 units"), LARGE, |market, place| {
            let seed = &drawn[market][place / SEEDS_AT_ONCE]["seeds"][place % SEEDS_AT_ONCE];
            (provider, path(market, "deliver"), json!({ "manifest": manifest(seed) }))
        });
        self.step(Some("Accept one of 10,000 units"), LARGE, |market, place| {
            (0, path(market, &format!("units/{}/decide", place + 1)), accept.clone())
        });
        ids
    }
}
