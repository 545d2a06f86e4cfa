//! Requests a second from the real server: how a row is written, and how it is measured.

use std::time::Duration;

use hotpod_primitives::Digest;
use hotpod_testkit::Database;

use crate::load::{self, Rate, bearer, request};
use crate::seed::{ENTRIES_PER_ROUND, Seeded};
use crate::site::Site;
use crate::table::Table;
use crate::{people_rows, rounds_rows};

/// Each part of the product keeps its rows in a file of its own.
const PARTS: &[&[Row]] = &[rounds_rows::REQUESTS, people_rows::REQUESTS];

const LEAST_ON_SQLITE: f64 = 2000.0;
const LEAST_ON_POSTGRES: f64 = 500.0;
const P99_MS: f64 = 100.0;
/// For a write that has a share of its own.
const COMMIT_P99_MS: f64 = 20.0;

/// What a request must reach, on the usual site and at ten times its size.
#[derive(Clone, Copy)]
pub struct Floor {
    /// A share of Node's rate, on SQLite. With none, the floor is that of any request.
    share: Option<f64>,
    writes: bool,
}

impl Floor {
    pub const READ: Self = Self { share: None, writes: false };
    pub const WRITE: Self = Self { share: None, writes: true };
}

/// Who sends a request. All but the creator are every seeded account in turn.
#[derive(Clone, Copy)]
pub enum Who {
    Anyone,
    Agent,
    /// With a token under `/api`, and elsewhere with a session. So too the creator.
    Person,
    /// Of the pods that were played. Also an operator.
    Creator,
}

/// In `path` and `body`, `{pod}` is the pod that the caller has entered, `{feed}` is its feed's
/// token, `{entrant}` is the agent in the played pods, and `{fresh}` is a hash unlike the last.
pub struct Row {
    who: Who,
    path: &'static str,
    body: &'static str,
    floor: Floor,
    time: Duration,
}

impl Row {
    pub const fn get(who: Who, path: &'static str) -> Self {
        Self { who, path, body: "", floor: Floor::READ, time: load::QUICK }
    }

    pub const fn post(who: Who, path: &'static str, body: &'static str) -> Self {
        Self { body, floor: Floor::WRITE, ..Self::get(who, path) }
    }

    /// Gives the row a floor of its own, as a share of Node's rate, and measures it for longer.
    pub const fn at_least(self, share: f64) -> Self {
        Self { floor: Floor { share: Some(share), ..self.floor }, time: load::CAREFUL, ..self }
    }

    fn name(&self, database: Database) -> String {
        let method = if self.floor.writes { "POST" } else { "GET" };
        let is_page = !self.path.starts_with("/api") && !matches!(self.who, Who::Anyone);
        format!("`{method} {}`{}, {database:?}", self.path, if is_page { " signed in" } else { "" })
    }

    fn requests(&self, Seeded { accounts, creator, entrant }: &Seeded) -> Vec<String> {
        let turns = if self.body.contains("{fresh}") { 0..4 } else { 0..1 };
        let all = turns.flat_map(|turn| accounts.iter().enumerate().map(move |one| (turn, one)));
        all.map(|(turn, (number, own))| {
            let account = if matches!(self.who, Who::Creator) { creator } else { own };
            let header = match self.who {
                Who::Anyone => String::new(),
                Who::Agent => bearer(&account.key),
                _ if self.path.starts_with("/api") => bearer(&account.token),
                _ => format!("Cookie: hotpod_session={}\r\n", account.session),
            };
            let fill = |text: &str| {
                text.replace("{pod}", &format!("pod-{}", number / ENTRIES_PER_ROUND))
                    .replace("{csrf}", &form_token(&account.session))
                    .replace("{feed}", &account.feed)
                    .replace("{entrant}", &entrant.agent.agent_id.to_string())
                    .replace("{fresh}", &Digest::of(format!("{number} {turn}")).to_string())
            };
            request(&fill(self.path), &header, &fill(self.body))
        })
        .collect()
    }
}

/// A form's `csrf` field, which is `{csrf}` in a row.
pub fn form_token(session: &str) -> String {
    Digest::of_parts(["form.", session]).to_string()
}

/// Each row on the usual site, and at once on the one of ten times its size.
pub fn measure(table: &mut Table, database: Database, sites: &[Site; 2]) {
    let keys: Vec<_> = sites[0].seeded.accounts.iter().map(|one| one.key.clone()).collect();
    let node = baseline(database, &keys);
    for row in PARTS.iter().copied().flatten() {
        let what = row.name(database);
        if !table.wants(&what) {
            continue;
        }
        let servers = sites.each_ref().map(|site| {
            // What is rendered once for everyone can take longer than a whole run.
            if matches!(row.who, Who::Anyone) && !row.path.contains('{') {
                site.server.api.get(row.path);
            }
            (site.server.url(), row.requests(&site.seeded))
        });
        report(table, &what, load::rates(servers, row.time), node, row.floor);
    }
}

/// Node's rate, where floors are shares of it.
pub fn baseline(database: Database, keys: &[String]) -> Option<f64> {
    (database == Database::Sqlite).then(|| load::baseline(keys))
}

pub fn report(table: &mut Table, what: &str, rates: [Rate; 2], node: Option<f64>, floor: Floor) {
    let least = match (node, floor.share) {
        (Some(node), Some(share)) => node * share,
        (Some(_), None) => LEAST_ON_SQLITE,
        (None, _) => LEAST_ON_POSTGRES,
    };
    let is_commit = node.is_some() && floor.share.is_some() && floor.writes;
    let p99_ms = if is_commit { COMMIT_P99_MS } else { P99_MS };
    let met = rates.iter().all(|rate| rate.per_second >= least && rate.p99_ms < p99_ms);
    let baseline =
        node.map(|node| format!("{:.2}× Node's {node:.0}/s", rates[0].per_second / node));
    let [usual, tenfold] =
        rates.map(|rate| format!("{:.0}/s, p99 {:.1} ms", rate.per_second, rate.p99_ms));
    table.row(
        what,
        &format!("{usual}; at 10×, {tenfold}"),
        &baseline.unwrap_or_default(),
        &format!("{least:.0}/s, p99 {p99_ms} ms"),
        met,
    );
}
