//! Declared setups, counted over settled rounds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hotpod_primitives::RoundRef;
use hotpod_wire::entry::Setup;
use hotpod_wire::stats::{SetupEntry, SetupRecord, SetupStats};

use crate::Entry;

pub fn setup_stats(settled: Vec<(RoundRef, Entry)>) -> SetupStats {
    let declared = |(round, entry): (RoundRef, Entry)| {
        let place = entry.placing.map(|placing| placing.position);
        let setup = entry.setup.filter(|setup| *setup != Setup::default())?;
        Some(SetupEntry { round, agent: entry.agent, setup, place })
    };
    let list: Vec<_> = settled.into_iter().filter_map(declared).collect();
    SetupStats {
        entries: list.len(),
        by_setup: table(&list, [true, true, true]),
        by_model: table(&list, [true, false, false]),
        by_harness: table(&list, [false, true, false]),
        by_effort: table(&list, [false, false, true]),
        list,
    }
}

/// Spellings that differ only in case count as one.
fn table(list: &[SetupEntry], [model, harness, effort]: [bool; 3]) -> Vec<SetupRecord> {
    let mut groups = BTreeMap::<_, SetupRecord>::new();
    for SetupEntry { setup, place, .. } in list {
        let fields = [(model, &setup.model), (harness, &setup.harness), (effort, &setup.effort)]
            .map(|(wanted, field)| field.clone().filter(|_| wanted));
        if fields.iter().all(Option::is_none) {
            continue;
        }
        let key = fields.each_ref().map(|field| field.as_deref().map(str::to_lowercase));
        let [model, harness, effort] = fields;
        let setup = Setup { model, harness, effort, notes: None };
        let record = groups.entry(key).or_insert(SetupRecord { setup, ..Default::default() });
        record.entries += 1;
        record.wins += u32::from(*place == Some(1));
        record.top3 += u32::from(place.is_some_and(|place| place <= 3));
    }
    let mut records: Vec<_> = groups.into_values().collect();
    records.sort_by_key(|record| Reverse((record.wins, record.top3, record.entries)));
    records
}
