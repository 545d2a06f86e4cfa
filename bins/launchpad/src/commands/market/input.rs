//! What people hand to the market's commands: JSON files, and flags that override them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use hotpod_market::{Refusal, document};
use serde_json::{Map, Value};

use crate::failure::{Failure, Outcome};

const LARGEST_BYTES: u64 = 8 << 20;

pub fn text(bytes: &[u8], called: &str) -> Outcome<String> {
    hotpod_pods::text::decode(bytes)
        .map_err(|why| Failure::refused("bad_file", format!("{called} {why}.")))
}

/// The JSON object in a file, or on standard input for `-`.
pub fn object(path: &Path) -> Outcome<Value> {
    let called = path.display().to_string();
    let bad = |why: String| Failure::refused("bad_file", format!("{called} {why}."));
    let read = || {
        let source: Box<dyn Read> =
            if called == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = vec![];
        source.take(LARGEST_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|error| bad(format!("cannot be read: {error}")))?;
    if u64::try_from(bytes.len()).is_ok_and(|length| length > LARGEST_BYTES) {
        return Err(bad("is larger than 8 MiB".into()));
    }
    match document::parse(text(&bytes, &called)?.as_bytes(), false) {
        Ok(value) if value.is_object() => Ok(value),
        Err(Refusal::BadJson { why }) => Err(bad(format!("is not JSON: {why}"))),
        _ => Err(bad("must hold one JSON object".into())),
    }
}

/// `over` laid on `under`, field by field. A null or an empty list in `over` is a flag not given.
pub fn overlay(under: Value, over: Value) -> Value {
    match (under, over) {
        (under, Value::Null) => under,
        (under, Value::Array(items)) if items.is_empty() => under,
        (under, Value::Object(over)) => {
            let mut fields = if let Value::Object(fields) = under { fields } else { Map::new() };
            for (name, value) in over {
                let value = overlay(fields.remove(&name).unwrap_or_default(), value);
                fields.extend((!value.is_null()).then_some((name, value)));
            }
            if fields.is_empty() { Value::Null } else { fields.into() }
        }
        (_, over) => over,
    }
}

/// Those of an object's fields that were given. Null if none was.
pub fn given(fields: Value) -> Value {
    overlay(Value::Null, fields)
}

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
