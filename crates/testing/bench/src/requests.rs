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

/// 70% of what a bare program does on PostgreSQL.
const POSTGRES_READS: f64 = 0.7 * 6600.0;
const POSTGRES_WRITES: f64 = 0.7 * 3200.0;
const WRITE_P99_MS: f64 = 20.0;
pub const KEPT_AT_TENFOLD: f64 = 0.8;

/// A share of the baseline on SQLite. A write with a target of its own also has a limit on its p99.
pub struct Target {
    share: f64,
    writes: bool,
}

impl Target {
    pub const READ: Self = Self { share: 0.2, writes: false };
    pub const WRITE: Self = Self { share: 0.1, writes: true };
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
    /// Its target on SQLite, as a share of the baseline.
    share: f64,
    time: Duration,
}

impl Row {
    pub const fn get(who: Who, path: &'static str) -> Self {
        Self { who, path, body: "", share: Target::READ.share, time: load::QUICK }
    }

    pub const fn post(who: Who, path: &'static str, body: &'static str) -> Self {
        Self { body, share: Target::WRITE.share, ..Self::get(who, path) }
    }

    /// A row with a target of its own is measured for longer.
    pub const fn target(self, share: f64) -> Self {
        Self { share, time: load::CAREFUL, ..self }
    }

    fn writes(&self) -> bool {
        !self.body.is_empty()
    }

    fn name(&self, database: Database) -> String {
        let method = if self.writes() { "POST" } else { "GET" };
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
        report(
            table,
            &what,
            load::rates(servers, row.time),
            node,
            Target { share: row.share, writes: row.writes() },
        );
    }
}

/// Node's rate, where targets are shares of it.
pub fn baseline(database: Database, keys: &[String]) -> Option<f64> {
    (database == Database::Sqlite).then(|| load::baseline(keys))
}

pub fn report(
    table: &mut Table,
    what: &str,
    [usual, tenfold]: [Rate; 2],
    node: Option<f64>,
    Target { share, writes }: Target,
) {
    let (rate, kept) = (usual.per_second, tenfold.per_second / usual.per_second);
    let tail = if writes { format!(", p99 {:.1} ms", usual.p99_ms) } else { "".into() };
    let has_tail = writes && share > Target::WRITE.share;
    let (baseline, target, met) = match node {
        Some(node) => (
            format!("{:.2}× Node's {node:.0}/s", rate / node),
            format!("{}×{}", share, if has_tail { ", p99 20 ms" } else { "" }),
            rate / node >= share && (!has_tail || usual.p99_ms < WRITE_P99_MS),
        ),
        None => {
            let least = if writes { POSTGRES_WRITES } else { POSTGRES_READS };
            (String::new(), format!("{least:.0}/s"), rate >= least)
        }
    };
    table.row(
        what,
        &format!("{rate:.0}/s{tail}; {:.0}% at 10×", kept * 100.0),
        &baseline,
        &format!("{target}; 80%"),
        met && kept >= KEPT_AT_TENFOLD,
    );
}
