//! Requests a second from the real server, on a site of the usual size.

use hotpod_primitives::Digest;
use hotpod_testkit::{Database, Server};
use serde_json::json;

use crate::load::{self, Rate, request};
use crate::seed::{self, Seeded};
use crate::table::{Table, median_ms};

/// A kind of request, and its target on SQLite as a share of the baseline.
struct Kind {
    what: &'static str,
    share: f64,
    writes: bool,
    requests: Vec<String>,
}

fn kinds(Seeded { keys, open }: &Seeded) -> Vec<Kind> {
    let own = || keys.iter().enumerate().map(|(number, key)| (key, &open[number / 10]));
    let path = |round: &hotpod_primitives::RoundRef| {
        format!("/api/projects/{}/rounds/{}", round.project, round.number)
    };
    // Each agent's commitment differs from its last, so every request is a new, durable write.
    let commits = (0..4).flat_map(|turn| {
        own().map(move |(key, round)| {
            (key, round, json!({ "commitment": Digest::of(format!("{key}{turn}")) }))
        })
    });
    let read = |what, share, requests: Vec<String>| Kind { what, share, writes: false, requests };
    vec![
        read("`GET /api/me`", 0.8, own().map(|(key, _)| request("/api/me", key, "")).collect()),
        read(
            "A round, keyed",
            0.55,
            own().map(|(key, round)| request(&path(round), key, "")).collect(),
        ),
        read(
            "`GET /api/me/actions`",
            0.45,
            own().map(|(key, _)| request("/api/me/actions", key, "")).collect(),
        ),
        read(
            "A round's public JSON",
            1.3,
            open.iter().map(|round| request(&format!("{}.json", round.path()), "", "")).collect(),
        ),
        read(
            "A round's page",
            0.2,
            open.iter().map(|round| request(&round.path(), "", "")).collect(),
        ),
        read(
            "A pod's page",
            0.2,
            open.iter().map(|round| request(&format!("/p/{}", round.project), "", "")).collect(),
        ),
        read(
            "The home, pods, ledger and setups pages",
            0.2,
            ["/", "/pods", "/ledger", "/stats"].map(|path| request(path, "", "")).into(),
        ),
        Kind {
            what: "A durable commit",
            share: 0.2,
            writes: true,
            requests: commits
                .map(|(key, round, body)| {
                    request(&format!("{}/commit", path(round)), key, &body.to_string())
                })
                .collect(),
        },
    ]
}

fn site(database: Database, times: usize) -> (Server, Seeded) {
    let url = database.create_durable();
    // The limiter stays on, with limits that the load cannot reach.
    let limits = [
        "HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_KEY",
        "HOTPOD_LIMITS__REQUESTS_PER_MINUTE_PER_ADDRESS",
        "HOTPOD_LIMITS__COMMITMENTS_PER_ENTRY",
    ];
    let variables =
        [("HOTPOD_DATABASE", url.as_deref().unwrap_or_default()), ("HOTPOD_RATE_LIMITS", "on")];
    let server = Server::start(
        Database::Sqlite,
        &[&variables[..], &limits.map(|name| (name, "1000000000"))].concat(),
    );
    let seeded = seed::fill(&server, url, times);
    // A pod's first reader waits for the server to make its copy of the repository.
    std::thread::scope(|scope| {
        for part in seeded.open.chunks(25 * times) {
            scope.spawn(|| {
                part.iter().for_each(|round| assert_eq!(server.api.get(&round.path()).status, 200))
            });
        }
    });
    (server, seeded)
}

fn figure(kind: &Kind, rate: Rate) -> String {
    let tail = if kind.writes { format!(", p99 {:.1} ms", rate.p99_ms) } else { String::new() };
    format!("{:.0}/s{tail}", rate.per_second)
}

pub fn on_sqlite(table: &mut Table) {
    let (mut server, seeded) = site(Database::Sqlite, 1);
    let ready = median_ms(9, || {
        server.restart();
        server.api.get("/healthz").data();
    });
    table.within("Server ready", ready, 100.0);
    let mib = memory(&server, "VmRSS:");
    table.row("Its idle memory", &format!("{mib:.0} MiB"), "", "25 MiB", mib <= 25.0);

    let (baseline, mut usual) = (load::baseline(&seeded.keys), Vec::new());
    for kind in kinds(&seeded) {
        let rate = load::rate(server.url(), kind.requests.clone());
        usual.push(rate);
        let share = rate.per_second / baseline;
        let target = format!("{}×{}", kind.share, if kind.writes { ", p99 20 ms" } else { "" });
        let met = share >= kind.share && (!kind.writes || rate.p99_ms < 20.0);
        table.row(
            kind.what,
            &figure(&kind, rate),
            &format!("{share:.2}× Node's {baseline:.0}/s"),
            &target,
            met,
        );
    }
    drop(server);
    tenfold(table, Database::Sqlite, usual);
}

pub fn on_postgres(table: &mut Table) {
    let (server, seeded) = site(Database::Postgres, 1);
    let mut usual = Vec::new();
    for kind in kinds(&seeded) {
        let rate = load::rate(server.url(), kind.requests.clone());
        usual.push(rate);
        let target = 0.7 * if kind.writes { 3200.0 } else { 6600.0 };
        let what = format!("{}, on PostgreSQL", kind.what);
        table.row(
            &what,
            &figure(&kind, rate),
            "",
            &format!("{target:.0}/s"),
            rate.per_second >= target,
        );
    }
    drop(server);
    tenfold(table, Database::Postgres, usual);
}

fn memory(server: &Server, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid())).unwrap();
    let kib = status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap() / 1024.0
}

/// The same requests on a site ten times the size.
fn tenfold(table: &mut Table, database: Database, usual: Vec<Rate>) {
    let (server, seeded) = site(database, 10);
    for (kind, usual) in kinds(&seeded).into_iter().zip(usual) {
        let rate = load::rate(server.url(), kind.requests.clone());
        let (what, kept) =
            (format!("{}, {database:?} at 10×", kind.what), rate.per_second / usual.per_second);
        table.row(
            &what,
            &figure(&kind, rate),
            &format!("{kept:.2}× the usual site's"),
            "0.8×",
            kept >= 0.8,
        );
    }
    let mib = memory(&server, "VmHWM:");
    table.row(
        &format!("Peak memory, {database:?} at 10×"),
        &format!("{mib:.0} MiB"),
        "",
        "200 MiB",
        mib <= 200.0,
    );
}
