//! Files that people hand to a command.

use std::fs;
use std::path::Path;

use hotpod_anchors::timestamp::Trust;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::failure::{Failure, Outcome};

/// The failure for a file that cannot be used. `why` continues a sentence that starts with the
/// file's name.
pub fn bad_file(path: &Path, why: impl std::fmt::Display) -> Failure {
    Failure::refused("bad_file", format!("{} {why}.", path.display()))
}

fn bytes(path: &Path) -> Outcome<Vec<u8>> {
    fs::read(path).map_err(|error| bad_file(path, format!("cannot be read: {error}")))
}

/// The JSON of `what`, by itself or as the field `name` of a saved answer.
pub fn saved<T: DeserializeOwned>(path: &Path, name: &str, what: &str) -> Outcome<T> {
    let text = hotpod_pods::text::decode(&bytes(path)?).map_err(|why| bad_file(path, why))?;
    let read = serde_json::from_str(&text).and_then(|document: Value| {
        let answer = document.get("data").unwrap_or(&document);
        T::deserialize(answer.get(name).unwrap_or(answer))
    });
    read.map_err(|why| bad_file(path, format!("is not {what}: {why}")))
}

/// The certificate of a timestamp authority, or of its issuer.
pub fn trust(path: &Path) -> Outcome<Trust> {
    Trust::read(&bytes(path)?).ok_or_else(|| bad_file(path, "holds no certificate, as PEM or DER"))
}
