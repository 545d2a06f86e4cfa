//! The two shapes of every answer under `/api`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Done<T> {
    pub ok: bool,
    pub data: T,
}

impl<T> Done<T> {
    pub fn new(data: T) -> Self {
        Self { ok: true, data }
    }
}

/// `status` repeats the HTTP code. A 429 also carries a `Retry-After` header.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    pub ok: bool,
    pub error: String,
    pub status: u16,
}

impl Refused {
    pub fn new(status: u16, error: String) -> Self {
        Self { ok: false, error, status }
    }
}
