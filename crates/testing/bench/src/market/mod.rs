//! The market's reads and writes, on a site of the usual size and on one of ten times that.

mod people_rows;
mod seed;

use std::ops::Range;

use hotpod_testkit::market::manifest;
use hotpod_testkit::{Database, Server};
use seed::{PROVIDERS, Trader};
use serde_json::{Value, json};

use crate::load::{self, Rate, bearer, request};
use crate::requests::{self, Target};
use crate::table::{Table, time_ms};

/// `{order}` is the caller's, `{slug}` is a provider's, and `{large}` has 10,000 units.
const READS: &[&str] = &[
    "/api/v1/credits",
    "/api/v1/orders",
    "/api/v1/orders/{order}",
    "/api/market/orders/{order}",
    "/api/market/credits/ledger",
    "/api/market/providers/{slug}",
    "/api/v1/providers",
    "/api/v1/providers?limit=10&sort=price&unit=intervention",
    "/api/v1/orders/{large}?after=5000&limit=100",
    "/market",
    "/market/providers/{slug}",
    "/market/orders",
    "/market/orders/{order}",
    "/market/orders/{large}",
    "/market/billing",
    "/market/keys",
];
const LARGE: usize = 10_000;

struct Market {
    server: Server,
    traders: Vec<Trader>,
}

const VARIABLES: [(&str, &str); 5] = [
    ("HOTPOD_RATE_LIMITS", "on"),
    ("HOTPOD_MARKET__READS_PER_MINUTE", "1000000000"),
    ("HOTPOD_MARKET__WRITES_PER_MINUTE", "1000000000"),
    ("HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_ADDRESS", "1000000000"),
    ("HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_KEY", "1000000000"),
];

impl Market {
    fn new(database: Database, times: usize) -> Self {
        let mut server = Server::unstarted(Database::Sqlite, &VARIABLES);
        let traders = seed::fill(&server, times);
        // It is filled on SQLite, which does that several times faster.
        if let Some(url) = database.create_durable() {
            let file = server.data().join("site.tar").display().to_string();
            server.admin(&["backup", &file]);
            let moved = Server::unstarted(
                Database::Sqlite,
                &[&VARIABLES[..], &[("HOTPOD_DATABASE", &url)]].concat(),
            );
            moved.admin(&["restore", &file]);
            crate::seed::settle_postgres(&url);
            server = moved;
        }
        server.restart();
        Self { server, traders }
    }

    /// Sends each body once, as its account, to its path below `/api/market`.
    fn post(&self, calls: impl Iterator<Item = (usize, String, Value)>) -> (Rate, Vec<Value>) {
        let made = |(account, path, body): (usize, String, Value)| {
            request(
                &format!("/api/market{path}"),
                &bearer(&self.traders[account].key),
                &body.to_string(),
            )
        };
        load::once(self.server.url(), &Vec::from_iter(calls.map(made)))
    }

    /// Plays an order of one unit for each of `places`, a step at a time.
    fn small_orders(&self, places: Range<usize>) -> Vec<(&'static str, Rate)> {
        let buyer = |place: usize| (places.start + place) % self.traders.len();
        let asked = |place: usize| seed::order(buyer(place), 100 + places.start + place, 1);
        let (placing, orders) = self
            .post((0..places.len()).map(|place| (buyer(place), "/orders".into(), asked(place).1)));
        let step = |by_buyer: bool, rest: &str, body: &dyn Fn(usize) -> Value| {
            self.post(orders.iter().enumerate().map(|(place, placed)| {
                let path =
                    format!("/orders/{}/{rest}", placed["order"]["order_id"].as_str().unwrap());
                (if by_buyer { buyer(place) } else { asked(place).0 }, path, body(place))
            }))
        };
        let responding = step(false, "respond", &|_| json!({ "decision": "accept" })).0;
        let (drawing, seeds) = step(false, "seeds", &|_| json!({}));
        vec![
            ("Place an order", placing),
            ("Accept an order", responding),
            ("Draw a seed", drawing),
            (
                "Deliver a unit",
                step(
                    false,
                    "deliver",
                    &|place| json!({ "manifest": manifest(&seeds[place]["seeds"][0]) }),
                )
                .0,
            ),
            (
                "Accept an order's last unit",
                step(true, "units/1/decide", &|_| json!({ "decision": "accept" })).0,
            ),
            ("Send a message", step(true, "messages", &|_| json!({ "body": "Thank you." })).0),
            (
                "Post a review",
                step(true, "reviews", &|_| json!({ "overall": 5, "body": "Quick." })).0,
            ),
        ]
    }

    /// Plays one order of 10,000 units for the first account, and gives its id.
    fn large_order(&self, rates: &mut Vec<(&'static str, Rate)>) -> String {
        let (provider, asked) = seed::order(0, 99, LARGE);
        let (_, placed) = self.post([(0, "/orders".into(), asked)].into_iter());
        let id = placed[0]["order"]["order_id"].as_str().unwrap().to_owned();
        let provide = |rest: &str, body: Value| (provider, format!("/orders/{id}/{rest}"), body);
        self.post([provide("respond", json!({ "decision": "accept" }))].into_iter());
        let (_, batches) =
            self.post((0..LARGE / 200).map(|_| provide("seeds", json!({ "count": 200 }))));
        let seeds = batches.iter().flat_map(|batch| batch["seeds"].as_array().unwrap());
        let delivering = self
            .post(seeds.map(|seed| provide("deliver", json!({ "manifest": manifest(seed) }))))
            .0;
        let decide =
            |seq| (0, format!("/orders/{id}/units/{seq}/decide"), json!({ "decision": "accept" }));
        rates.push(("Deliver one of 10,000 units", delivering));
        rates.push(("Accept one of 10,000 units", self.post((1..=LARGE).map(decide)).0));
        id
    }

    fn reads(&self, path: &str, large: &str) -> (&str, Vec<String>) {
        let readers = self.traders.iter().enumerate().take(if path.contains("{large}") {
            1
        } else {
            usize::MAX
        });
        let made = readers.map(|(number, trader)| {
            let filled = path
                .replace("{order}", &trader.order.to_string())
                .replace("{slug}", &format!("account-{}", number % PROVIDERS))
                .replace("{large}", large);
            let cookie = || format!("Cookie: hotpod_session={}\r\n", trader.session);
            request(
                &filled,
                &if path.starts_with("/api") { bearer(&trader.key) } else { cookie() },
                "",
            )
        });
        (self.server.url(), made.collect())
    }
}

pub fn measure(table: &mut Table, database: Database) {
    // First, since a server that has just started anchors every order.
    let node = requests::baseline(database, &[format!("vc_{:048}", 0)]);
    let markets = [1, 10].map(|times| Market::new(database, times));
    let [first, tenfold] = markets
        .each_ref()
        .map(|market| time_ms(|| drop(market.server.api.get("/api/v1/providers").ok())));
    let what = format!("The directory's first answer after a start, {database:?}");
    table.row(&what, &format!("{first:.0} ms; {tenfold:.0} ms at 10×"), "", "", true);

    let anchors =
        |market: &Market| market.server.api.get("/api/market/anchors").ok()["anchors"].take();
    while markets.iter().any(|market| anchors(market) == json!([])) {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }

    let mut rates = [vec![], vec![]];
    let large = [0, 1].map(|size| markets[size].large_order(&mut rates[size]));
    markets.iter().for_each(|market| drop(market.server.api.get("/api/v1/providers")));
    for path in READS {
        let what = format!("`GET {path}`, {database:?}");
        if table.wants(&what) {
            let servers = [0, 1].map(|size| markets[size].reads(path, &large[size]));
            requests::report(table, &what, load::rates(servers, load::QUICK), node, Target::READ);
        }
    }
    let count = if database == Database::Sqlite { 2000 } else { 1000 };
    let turns = [0, 1, 2].map(|turn| {
        markets.each_ref().map(|market| market.small_orders(turn * count..(turn + 1) * count))
    });
    for (size, rates) in rates.iter_mut().enumerate() {
        let runs = |step: usize| turns.each_ref().map(|turn| turn[size][step].1);
        let steps = turns[0][size].iter().enumerate();
        rates.extend(steps.map(|(step, (what, _))| (*what, Rate::over(&runs(step)))));
    }
    for ((what, usual), (_, tenfold)) in rates[0].iter().zip(&rates[1]) {
        requests::report(
            table,
            &format!("{what}, {database:?}"),
            [*usual, *tenfold],
            node,
            Target::WRITE,
        );
    }
    crate::site::memory(
        table,
        &markets[1].server,
        &format!("The market's peak memory at 10×, {database:?}"),
        "VmHWM:",
        200.0,
    );
    for root in ["v1", "market"] {
        let (path, buyer) = (format!("/api/{root}/orders/{}", large[0]), &markets[0].traders[0]);
        let asked = [request(&path, &bearer(&buyer.key), "")];
        let what =
            format!("`GET /api/{root}/orders/{{large}}`, whole and not yet kept, {database:?}");
        table.row(
            &what,
            &format!("{:.0} ms", load::once(markets[0].server.url(), &asked).0.p99_ms),
            "",
            "",
            true,
        );
    }
    people_rows::measure(table, database, &markets);
}
