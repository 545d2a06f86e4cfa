//! An unsigned C2PA manifest definition, which keeps what the site checked apart from what it was told.

use hotpod_inspection::{Level, Row};
use serde_json::{Value, json};

/// A unit in custody.
pub struct Unit<'a> {
    pub title: &'a str,
    /// Hashed by the site, from the stored bytes.
    pub files: Value,
    /// What the site itself issued or witnessed: ids, hashes, the seed's times, a signature's key.
    pub recorded: Value,
    /// Those that the reader may see.
    pub checks: &'a [Row],
    /// The manifest's account of the episode.
    pub declared: Value,
}

/// It has no `c2pa.actions`: nobody here saw the recording being made. A signer adds `c2pa.opened`.
pub fn definition(unit: &Unit) -> Value {
    let ran = |row: &&Row| !matches!(row.level, Level::Unchecked | Level::Error);
    let assertion = |name: &str, source: &str, facts: Value| {
        let data = json!({ "source": source, "facts": facts });
        json!({ "label": format!("org.hotpod.{name}"), "kind": "Json", "data": data })
    };
    json!({
        "claim_generator_info": [{ "name": "Hotpod", "version": env!("CARGO_PKG_VERSION") }],
        "title": unit.title,
        "assertions": [
            assertion("custody", "operator-checked", json!({ "files": unit.files })),
            assertion("record", "operator-checked", unit.recorded.clone()),
            assertion("checks", "operator-checked", json!(unit.checks.iter().filter(ran).collect::<Vec<_>>())),
            assertion("declared", "provider-declared", unit.declared.clone()),
        ],
    })
}
