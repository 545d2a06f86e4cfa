//! RFC 8785 JSON: the one spelling of a value, for hashing and signing.

use serde::Serialize;

use crate::Digest;

/// The value's canonical text.
#[expect(
    clippy::expect_used,
    reason = "it fails only on a non-finite float or a map key that is not text, which no type of ours holds"
)]
pub fn text(value: &impl Serialize) -> String {
    serde_json_canonicalizer::to_string(value).expect("the value has a JSON form")
}

/// The SHA-256 of the value's canonical text.
pub fn digest(value: &impl Serialize) -> Digest {
    Digest::of(text(value))
}

/// The largest whole number that every reader of JSON holds exactly.
pub const LARGEST: i64 = (1 << 53) - 1;
