//! Reads a YAML lockfile as JSON values. Anchors, which can blow a small file up, are refused.

use saphyr_parser::{Event, Parser, ScalarStyle};
use serde_json::Value;

use super::workspace::Object;
use super::{Result, decode, unreadable};

const DEEPEST: usize = 16;

/// Reads the file's last document. Scalars are text, except `true` and `false`.
pub(super) fn read(file: &str, bytes: &[u8]) -> Result<Object> {
    let text = decode(file, bytes)?;
    // The items so far of each open list or mapping, whose keys are items too.
    let mut open: Vec<Vec<Value>> = Vec::new();
    let mut document = Value::Null;
    for event in Parser::new_from_str(&text) {
        let (event, _) = event.map_err(|why| unreadable(file, format!("is not YAML: {why}")))?;
        let value = match event {
            Event::MappingStart(..) | Event::SequenceStart(..) if open.len() < DEEPEST => {
                open.push(Vec::new());
                continue;
            }
            Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_) => {
                return Err(unreadable(
                    file,
                    "has anchors or nests deeply, which no lockfile does",
                ));
            }
            Event::SequenceEnd => open.pop().unwrap_or_default().into(),
            Event::MappingEnd => mapping(open.pop().unwrap_or_default()).into(),
            Event::Scalar(text, ScalarStyle::Plain, ..) => {
                text.parse().map_or_else(|_| text.into(), Value::Bool)
            }
            Event::Scalar(text, ..) => text.into(),
            _ => continue,
        };
        match open.last_mut() {
            Some(items) => items.push(value),
            None => document = value,
        }
    }
    match document {
        Value::Object(object) => Ok(object),
        _ => Err(unreadable(file, "is not a YAML mapping")),
    }
}

fn mapping(items: Vec<Value>) -> Object {
    let mut items = items.into_iter();
    let mut object = Object::new();
    while let (Some(key), Some(value)) = (items.next(), items.next()) {
        object.insert(key.as_str().map_or_else(|| key.to_string(), String::from), value);
    }
    object
}
