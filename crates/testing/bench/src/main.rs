//! The benchmark: one table of figures, each beside its baseline from the same run and its target.
#![expect(
    clippy::indexing_slicing,
    clippy::unwrap_used,
    reason = "a benchmark that cannot run says so by panicking"
)]

mod bakeoff;
mod commands;
mod large_rounds;
mod load;
mod notifications;
mod requests;
mod seed;
mod table;

use table::Table;

type Section = (&'static str, fn(&mut Table));

const SECTIONS: &[Section] = &[
    ("sqlite", requests::on_sqlite),
    ("postgres", requests::on_postgres),
    ("commands", commands::measure),
    ("bakeoff", bakeoff::measure),
    ("notifications", notifications::measure),
    ("rounds", large_rounds::measure),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the sections are {}",
        names.join(", ")
    );
    let mut table = Table::start();
    for (_, measure) in SECTIONS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        measure(&mut table);
    }
}
