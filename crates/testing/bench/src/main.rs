//! The benchmark: one table of figures, each beside its baseline from the same run and its target.
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "a benchmark that cannot run says so by panicking"
)]

mod agents;
mod bakeoff;
mod benchmark;
mod commands;
mod custody;
mod file_checks;
mod large_rounds;
mod load;
mod market;
mod notifications;
mod operator_rows;
mod people_rows;
mod pods;
mod requests;
mod rounds_rows;
mod seed;
mod site;
mod steps;
mod table;
mod workbench;

use hotpod_testkit::Database;
use table::Table;

type Section = (&'static str, fn(&mut Table));

const SECTIONS: &[Section] = &[
    ("sqlite", |table| site::measure(table, Database::Sqlite)),
    ("postgres", |table| site::measure(table, Database::Postgres)),
    ("market", |table| market::measure(table, Database::Sqlite)),
    ("market-postgres", |table| market::measure(table, Database::Postgres)),
    ("custody", custody::measure),
    ("checks", file_checks::measure),
    ("commands", commands::measure),
    ("agents", agents::measure),
    ("bakeoff", bakeoff::measure),
    ("pods", pods::measure),
    ("benchmark", benchmark::measure),
    ("notifications", notifications::measure),
    ("rounds", large_rounds::measure),
    ("workbench", workbench::measure),
];

fn main() {
    hotpod_sandbox::helper::run_if_asked();
    agents::run_if_asked();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let mut parts = arguments.splitn(2, |argument| argument == "--only");
    let wanted = parts.next().unwrap_or_default();
    let only = parts.next().unwrap_or_default();
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the sections are {}",
        names.join(", ")
    );
    let mut table = Table::start(only);
    for (_, measure) in SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        measure(&mut table);
    }
}
