//! Reads clients' settings files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

use crate::{AgentError, variable};

/// The folder that a variable names, or else the one at `usual` in the person's home.
pub(super) fn folder(name: &str, usual: &str) -> PathBuf {
    let named = variable(name).and_then(|path| std::path::absolute(path).ok());
    named.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(usual))
}

/// Reads a file's text, which is empty if there is no such file.
pub(super) fn read_text(file: &Path) -> Result<String, AgentError> {
    let text = hotpod_durable::if_present(fs::read_to_string(file));
    let text = text.map_err(|error| unreadable(file, error))?.unwrap_or_default();
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// Reads JSON that may have comments and trailing commas. It is null if there is no such file.
pub(super) fn read_json(file: &Path) -> Result<Value, AgentError> {
    parse_json(&read_text(file)?, file)
}

pub(super) fn parse_json(text: &str, file: &Path) -> Result<Value, AgentError> {
    let parsed = jsonc_parser::parse_to_serde_value(text, &Default::default());
    parsed.map_err(|error| unreadable(file, error))
}

pub(super) fn unreadable(file: &Path, why: impl ToString) -> AgentError {
    AgentError::BadSettings { file: file.into(), why: why.to_string() }
}

/// Lays `over` on `base`, object by object.
pub(super) fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (base, over) => *base = over,
    }
}

/// An object with only the values at these places.
pub(super) fn only(settings: &Value, pointers: &[&str]) -> Value {
    let mut kept = Value::Object(Default::default());
    for pointer in pointers {
        if let Some(value) = settings.pointer(pointer) {
            let keys = pointer.rsplit('/').filter(|key| !key.is_empty());
            merge(
                &mut kept,
                keys.fold(value.clone(), |inner, key| serde_json::json!({ key: inner })),
            );
        }
    }
    kept
}

/// The text at a place, unless it is empty.
pub(super) fn string(settings: &Value, pointer: &str) -> Option<String> {
    let text = settings.pointer(pointer)?.as_str()?;
    Some(text.to_owned()).filter(|text| !text.trim().is_empty())
}

pub(super) fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}
