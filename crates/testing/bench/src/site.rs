//! The real server on one database, with a site of the usual size and another of ten times that.

use hotpod_testkit::{Database, Repo, Server, play};
use tempfile::TempDir;

use crate::seed::{self, Seeded};
use crate::steps::{self, Play};
use crate::table::{Table, median_ms};
use crate::{operator_rows, people_rows, requests, rounds_rows};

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
        let variables = [
            ("HOTPOD_DATABASE", url.as_deref().unwrap_or_default()),
            ("HOTPOD_RATE_LIMITS", "on"),
            ("HOTPOD_DISPUTES", "on"),
        ];
        let server = Server::start(
            Database::Sqlite,
            &[&variables[..], &limits.map(|name| (name, "1000000000"))].concat(),
        );
        let source = play::pod("");
        let seeded = seed::fill(&server, url, &source, times);
        Self { server, seeded, source, desks: tempfile::tempdir().unwrap() }
    }

    /// One for each pod that is played.
    fn plays(&self, database: Database) -> Vec<Play<'_>> {
        let Seeded { accounts, creator, entrant } = &self.seeded;
        let made = rounds_rows::PODS.iter().zip(accounts.iter().rev()).map(|(pod, person)| {
            let mut play = Play::new(&self.server, database, self.desks.path().join(pod));
            let words = [
                ("pod", *pod),
                ("url", &play::git_url(&self.server.api.with_key(&creator.token), pod)),
                ("source", self.source.path().to_str().unwrap()),
                ("creator token", &creator.token),
                ("creator session", &creator.session),
                ("preparer key", &creator.key),
                ("agent key", &entrant.key),
                ("judge key", &accounts[0].key),
                ("person", person.agent.owner.as_str()),
                ("person session", &person.session),
            ];
            words.into_iter().for_each(|(word, text)| play.set(word, text));
            play
        });
        made.collect()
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
        memory(table, &sites[0].server, "Its idle memory", "VmRSS:", 200.0);
    }
    let mut plays = sites.each_ref().map(|site| site.plays(database));
    steps::measure(table, rounds_rows::STEPS, &mut plays);
    requests::measure(table, database, &sites);
    memory(table, &sites[1].server, &format!("Peak memory at 10×, {database:?}"), "VmHWM:", 200.0);
    for script in [people_rows::STEPS, operator_rows::SERVING] {
        if steps::is_wanted(table, script, database) {
            steps::measure(table, script, &mut plays);
        }
    }
    if database == Database::Sqlite && steps::is_wanted(table, operator_rows::STOPPED, database) {
        sites.iter_mut().for_each(|site| site.server.kill());
        let mut plays = sites.each_ref().map(|site| site.plays(database));
        steps::measure(table, operator_rows::STOPPED, &mut plays);
    }
}
