//! Numbers as people type them for the market's commands.

use std::collections::BTreeSet;

/// A whole number, with or without commas between its thousands.
pub fn whole(typed: &str) -> Result<i64, &'static str> {
    hotpod_market::credits::read_spelled(typed)
        .ok_or("must be a whole number, such as 2500 or 2,500")
}

/// Units by their numbers.
#[derive(Clone)]
pub struct Units(BTreeSet<i64>);

impl Units {
    pub fn joined(all: Vec<Self>) -> BTreeSet<i64> {
        all.into_iter().flat_map(|units| units.0).collect()
    }
}

pub fn units(typed: &str) -> Result<Units, &'static str> {
    let number = |text: &str| text.trim().parse().ok().filter(|seq| (1..=10_000).contains(seq));
    let range = |part: &str| {
        let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
        Some(number(first)?..=number(last)?).filter(|range| !range.is_empty())
    };
    let ranges: Option<Vec<_>> = typed.split(',').map(range).collect();
    let all = ranges.map(|ranges| BTreeSet::from_iter(ranges.into_iter().flatten()));
    all.map(Units).ok_or("must be such as 3, 1-4 or 1,2,7")
}
