//! The JSON that people hand to the market: files, and flags that override them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use hotpod_market::{Refusal, document};
use serde_json::{Map, Value};

use crate::{FileProblem, RecordingError, Result};

const LARGEST_BYTES: u64 = 8 << 20;

/// The JSON object in a file, or on standard input for `-`.
pub fn read_object(path: &Path) -> Result<Value> {
    let bad = |problem| RecordingError::BadFile { path: path.into(), problem };
    let read = || {
        let source: Box<dyn Read> =
            if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut bytes = vec![];
        source.take(LARGEST_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|error| bad(FileProblem::Unreadable(error)))?;
    if u64::try_from(bytes.len()).is_ok_and(|length| length > LARGEST_BYTES) {
        return Err(bad(FileProblem::TooLarge));
    }
    let text = hotpod_pods::text::decode(&bytes).map_err(|why| bad(FileProblem::NotText(why)))?;
    match document::parse(text.as_bytes(), false) {
        Ok(value) if value.is_object() => Ok(value),
        Err(Refusal::BadJson { why }) => Err(bad(FileProblem::NotJson(why))),
        _ => Err(bad(FileProblem::NotAnObject)),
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
                if !value.is_null() {
                    fields.insert(name, value);
                }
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
