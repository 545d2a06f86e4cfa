//! Each test's result with a change, beside its result on the main branch.

use std::collections::BTreeSet;

use hotpod_primitives::keywords;
use hotpod_verdicts::{Comparison, KnownFailures, Results};
use hotpod_wire::transcript::TestStatus;

use crate::{count, cut, shapes};

const MOST_ROWS: usize = 2000;

keywords! {
    /// What a change does to one test. What most needs a look comes first.
    pub enum Effect {
        Broken = "broken",
        Missing = "missing",
        StillFailing = "still_failing",
        Fixed = "fixed",
        New = "new",
        Same = "same",
    }
}

shapes! {
    pub struct TestRow {
        name: String,
        on_main: Option<TestStatus>,
        with_change: Option<TestStatus>,
        /// Null if the command did not run on the main branch.
        effect: Option<Effect>,
    }

    /// One verify command's results.
    pub struct TestTable {
        command: String,
        /// Whether it exited with 0.
        passed: bool,
        /// Empty if it ran no test runner that Hotpod knows.
        rows: Vec<TestRow>,
        /// How many rows there were before the list was cut.
        total: u32,
    }

    /// The last run of a ticket's verify commands.
    pub struct TestTables { commit: String, commands: Vec<TestTable>, }
}

/// Compares a change's run of a command with the main branch's, as a bake-off compares an entry's.
pub fn compare(main: &Results, change: &Results) -> Comparison {
    Comparison::of(main, None, std::slice::from_ref(change), &KnownFailures::default())
}

fn effect(name: &String, found: &Comparison, is_on_main: bool) -> Effect {
    let lists = [
        (&found.broken, Effect::Broken),
        (&found.missing, Effect::Missing),
        (&found.still_failing, Effect::StillFailing),
        (&found.fixed, Effect::Fixed),
    ];
    match lists.into_iter().find(|(names, _)| names.binary_search(name).is_ok()) {
        Some((_, Effect::Fixed)) | None if !is_on_main => Effect::New,
        Some((_, effect)) => effect,
        None => Effect::Same,
    }
}

impl TestTable {
    pub fn of(command: String, main: Option<&Results>, change: &Results) -> Self {
        let found = main.map(|main| compare(main, change));
        let listing = main.into_iter().chain([change]).filter(|results| results.is_per_test);
        let names: BTreeSet<_> = listing.flat_map(|results| results.tests.keys()).collect();
        let row = |name: &String| {
            let on_main = main.and_then(|main| main.tests.get(name)).copied();
            TestRow {
                name: cut(name, 500),
                on_main,
                with_change: change.tests.get(name).copied(),
                effect: found.as_ref().map(|found| effect(name, found, on_main.is_some())),
            }
        };
        let mut rows: Vec<_> = names.into_iter().map(row).collect();
        rows.sort_by_key(|row| (row.effect, row.with_change != Some(TestStatus::Failed)));
        let total = count(rows.len());
        rows.truncate(MOST_ROWS);
        Self { command, passed: change.code == Some(0), rows, total }
    }
}
