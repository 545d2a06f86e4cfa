//! The real server on one database, with a site of the usual size and another of ten times that.

use hotpod_testkit::{Database, Repo, Server, play};
use tempfile::TempDir;

use crate::seed::{self, Seeded};
use crate::table::{Table, median_ms};
use crate::{requests, steps};

pub struct Site {
    pub server: Server,
    pub seeded: Seeded,
    /// What every pod starts from.
    pub source: Repo,
    /// Its users' folders.
    pub desks: TempDir,
}

impl Site {
    fn new(database: Database, times: usize) -> Self {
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
        let source = play::pod("");
        let seeded = seed::fill(&server, url, &source, times);
        Self { server, seeded, source, desks: tempfile::tempdir().unwrap() }
    }
}

pub fn memory(table: &mut Table, server: &Server, what: &str, field: &str, most_mib: f64) {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid()));
    let kib = status
        .unwrap()
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    let mib = kib.unwrap() / 1024.0;
    table.row(what, &format!("{mib:.0} MiB"), "", &format!("{most_mib} MiB"), mib <= most_mib);
}

pub fn measure(table: &mut Table, database: Database) {
    let mut sites = [1, 10].map(|times| Site::new(database, times));
    if database == Database::Sqlite {
        let ready = median_ms(9, || {
            sites[0].server.restart();
            sites[0].server.api.get("/healthz").data();
        });
        table.within("Server ready", ready, 100.0);
        memory(table, &sites[0].server, "Its idle memory", "VmRSS:", 25.0);
    }
    steps::measure(table, database, &sites);
    requests::measure(table, database, &sites);
    memory(table, &sites[1].server, &format!("Peak memory at 10×, {database:?}"), "VmHWM:", 200.0);
}
