//! Declared setups, counted over settled rounds in memory that does not grow with their number.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use hotpod_primitives::{AgentId, RoundRef, Timestamp};
use hotpod_wire::entry::Setup;
use hotpod_wire::stats::{SetupEntry, SetupRecord, SetupStats};

use crate::Entry;

/// Whether each table groups by model, by harness and by effort.
const TABLES: [[bool; 3]; 4] =
    [[true, true, true], [true, false, false], [false, true, false], [false, false, true]];

/// The sort key that puts the latest round first.
type Order = (Reverse<Timestamp>, AgentId, RoundRef);
/// One table of counts. Spellings that differ only in case count as one, which is shown as it was
/// last written.
type Table = BTreeMap<[Option<String>; 3], (Timestamp, SetupRecord)>;

/// Running counts of the setups that entries declared.
#[derive(Default)]
pub struct SetupTally {
    listed: Range<usize>,
    entries: usize,
    tables: [Table; 4],
    latest: BTreeMap<Order, SetupEntry>,
}

impl SetupTally {
    /// Starts a count. `listed` is the part of the whole list that is wanted.
    pub fn new(listed: Range<usize>) -> Self {
        Self { listed, ..Self::default() }
    }

    /// Counts one entry. Entries may come in any order.
    pub fn add(&mut self, round: RoundRef, settled_at: Timestamp, entry: Entry) {
        let id = entry.id();
        let place = entry.placing.map(|placing| placing.position);
        let Some(setup) = entry.setup.filter(|setup| *setup != Setup::default()) else { return };
        for (table, [model, harness, effort]) in self.tables.iter_mut().zip(TABLES) {
            let fields =
                [(model, &setup.model), (harness, &setup.harness), (effort, &setup.effort)]
                    .map(|(wanted, field)| field.clone().filter(|_| wanted));
            if fields.iter().all(Option::is_none) {
                continue;
            }
            let key = fields.each_ref().map(|field| field.as_deref().map(str::to_lowercase));
            let (spelt_at, record) = table.entry(key).or_default();
            if settled_at > *spelt_at {
                let [model, harness, effort] = fields;
                *spelt_at = settled_at;
                record.setup = Setup { model, harness, effort, notes: None };
            }
            record.entries += 1;
            record.wins += u32::from(place == Some(1));
            record.top3 += u32::from(place.is_some_and(|place| place <= 3));
        }
        self.entries += 1;
        let order = (Reverse(settled_at), id, round.clone());
        self.latest.insert(order, SetupEntry { round, agent: entry.agent, setup, place });
        if self.latest.len() > self.listed.end {
            self.latest.pop_last();
        }
    }

    pub fn finish(self) -> SetupStats {
        let [by_setup, by_model, by_harness, by_effort] = self.tables.map(|table| {
            let mut records: Vec<_> = table.into_values().map(|(_, record)| record).collect();
            records.sort_by_key(|record| Reverse((record.wins, record.top3, record.entries)));
            records
        });
        let list = self.latest.into_values().skip(self.listed.start).collect();
        SetupStats { entries: self.entries, by_setup, by_model, by_harness, by_effort, list }
    }
}
