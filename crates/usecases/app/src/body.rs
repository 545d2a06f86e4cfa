//! A request's body. Its faults are held back, because a missing round outranks a body that is not
//! an object, and a round's state and the caller's rights outrank a wrong field.

use hotpod_wire::Invalid;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Failure, Result};

#[derive(Debug)]
pub struct Body<T>(Result<Result<T, Invalid>>);

impl<T> From<T> for Body<T> {
    fn from(fields: T) -> Self {
        Self(Ok(Ok(fields)))
    }
}

impl<T: DeserializeOwned> Body<T> {
    pub fn parse(bytes: &[u8]) -> Self {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
        if !bytes.starts_with(b"{") {
            return Self(Err(Failure::invalid("the body must be a JSON object")));
        }
        if let Ok(fields) = serde_json::from_slice::<T>(bytes) {
            return fields.into();
        }
        let is_json = serde_json::from_slice::<IgnoredAny>(bytes);
        let is_json = is_json
            .map_err(|error| Failure::invalid(format!("the body must be a JSON object: {error}")));
        let fields =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(bytes));
        Self(is_json.map(|_| fields.map_err(Invalid::from)))
    }
}

/// Reads a field that the body's type left as plain JSON.
pub fn field<T: DeserializeOwned>(name: &str, value: &serde_json::Value) -> Result<T, Invalid> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.into() {
        Invalid { field, problem } if field == "body" => Invalid::new(name, problem),
        Invalid { field, problem } => Invalid::new(format!("{name}.{field}"), problem),
    })
}

impl<T> Body<T> {
    /// Refuses a body that is not an object. What it gives may still be a wrong field.
    pub fn object(self) -> Result<Result<T, Invalid>> {
        self.0
    }

    pub fn valid(&self) -> Option<&T> {
        self.0.as_ref().ok()?.as_ref().ok()
    }

    pub fn fields(self) -> Result<T> {
        Ok(self.0??)
    }

    pub fn and_then<U>(self, read: impl FnOnce(T) -> Result<U, Invalid>) -> Body<U> {
        Body(self.0.map(|fields| fields.and_then(read)))
    }
}
