//! The market's reads and writes, on a site of the usual size and on one of ten times that.

mod people_rows;
mod seed;
mod writes;

use hotpod_testkit::{Database, Server};
use seed::{PROVIDERS, Trader};
use serde_json::json;

use writes::Writes;

use crate::load::{self, Load, bearer, request};
use crate::requests::{self, Floor};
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

    fn reads(&self, path: &str, large: &str) -> Load<'_> {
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

    let mut writes = Writes::new(&markets);
    let large = writes.large_order();
    markets.iter().for_each(|market| drop(market.server.api.get("/api/v1/providers")));
    for path in READS {
        let what = format!("`GET {path}`, {database:?}");
        if table.wants(&what) {
            let servers = [0, 1].map(|size| markets[size].reads(path, &large[size]));
            requests::report(table, &what, load::rates(servers, load::QUICK), node, Floor::READ);
        }
    }
    writes.small_orders(if database == Database::Sqlite { 6000 } else { 4000 });
    for (what, rates) in writes.rates {
        requests::report(table, &format!("{what}, {database:?}"), rates, node, Floor::WRITE);
    }
    crate::site::memory(
        table,
        &markets[1].server,
        &format!("The market's peak memory at 10×, {database:?}"),
        "VmHWM:",
        200.0,
    );
    for root in ["v1", "market"] {
        let path = format!("/api/{root}/orders/{}", large[0]);
        let buyer = &markets[0].traders[0];
        let asked = (markets[0].server.url(), vec![request(&path, &bearer(&buyer.key), "")]);
        let what =
            format!("`GET /api/{root}/orders/{{large}}`, whole and not yet kept, {database:?}");
        table.row(&what, &format!("{:.0} ms", load::once([asked])[0].0.p99_ms), "", "", true);
    }
    people_rows::measure(table, database, &markets);
}
