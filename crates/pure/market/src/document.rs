//! Reading a request's JSON as the contract's JavaScript verifiers would, and refusing what they
//! could read in two ways.

use std::borrow::Cow;
use std::fmt;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::{Refusal, Result};

/// A body that is read from JSON.
pub trait Request: DeserializeOwned {
    const MAY_HOLD_NUL: bool = false;

    /// The contract's own code for a wrong or missing field, where it has one.
    fn blame(_field: &str) -> Option<Refusal> {
        None
    }

    /// An empty body is `{}`.
    fn parse(bytes: &[u8]) -> Result<Self> {
        let bytes = if bytes.trim_ascii().is_empty() { b"{}" } else { bytes };
        Self::take(parse(bytes, Self::MAY_HOLD_NUL)?)
    }

    /// For a body that can take a large part of its document, where `read` would copy it.
    fn take(document: Value) -> Result<Self> {
        Self::read(&document)
    }

    fn read(document: &Value) -> Result<Self> {
        if !document.is_object() {
            return Err(Refusal::BadJson { why: "it is another kind of value".into() });
        }
        Self::deserialize(document).or_else(|_| {
            serde_path_to_error::deserialize(document).map_err(|error| {
                let hotpod_wire::Invalid { field, problem } = error.into();
                Self::blame(&field).unwrap_or(Refusal::BadField { field, problem })
            })
        })
    }
}

/// Some fields of a record, to change. `null` unsets one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Patch(pub Map<String, Value>);

impl Request for Patch {}

impl Patch {
    pub fn apply<T: Request + Serialize>(self, record: &T) -> Result<T> {
        let mut fields = serde_json::json!(record).as_object().cloned().unwrap_or_default();
        if let Some(name) = self.0.keys().find(|name| !fields.contains_key(*name)) {
            let known = Vec::from_iter(fields.keys().map(String::as_str)).join(", ");
            return Err(Refusal::field(format!("{name:.80}"), format!("is not one of: {known}")));
        }
        fields.extend(self.0);
        fields.retain(|_, value| !value.is_null());
        T::read(&fields.into())
    }
}

pub fn parse(bytes: &[u8], may_hold_nul: bool) -> Result<Value> {
    let bad = |error: &dyn fmt::Display| Refusal::BadJson { why: error.to_string() };
    let text = str::from_utf8(bytes).map_err(|error| bad(&error))?;
    let text = mend_surrogates(text.trim_start_matches('\u{feff}'));
    let mut reader = serde_json::Deserializer::from_str(&text);
    let value = Strict { may_hold_nul }.deserialize(&mut reader);
    value.and_then(|value| reader.end().map(|()| value)).map_err(|error| bad(&error))
}

/// Spells each unpaired surrogate as U+FFFD.
fn mend_surrogates(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(text);
    let mut next = 0;
    for (at, _) in text.match_indices('\\') {
        if at < next {
            continue;
        }
        next = at + 2;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    mended
}

/// Builds a value with no repeated key, in which `4.0` is the whole number 4.
#[derive(Clone, Copy)]
struct Strict {
    may_hold_nul: bool,
}

impl Strict {
    fn text<E: de::Error>(self, text: String) -> Result<String, E> {
        if text.contains('\0') && !self.may_hold_nul {
            Err(E::custom("a string holds U+0000"))
        } else {
            Ok(text)
        }
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;
    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Value, D::Error> {
        from.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Value, E> {
        self.visit_f64(crate::real(value))
    }

    #[expect(clippy::as_conversions, reason = "JavaScript reads every number as a double")]
    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Value, E> {
        self.visit_f64(value as f64)
    }

    #[expect(clippy::as_conversions, reason = "it is whole, and in range")]
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let is_whole = value.fract() == 0.0 && value.abs() <= crate::real(LARGEST);
        Ok(if is_whole { (value as i64).into() } else { value.into() })
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.text(value.into()).map(Value::from)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            // serde_json would read the value of such a key again, as JSON that nothing has checked.
            if key.starts_with("$serde_json::private") {
                return Err(de::Error::custom("a key has a reserved name"));
            }
            if object.insert(self.text(key)?, fields.next_value_seed(self)?).is_some() {
                return Err(de::Error::custom("an object repeats a key"));
            }
        }
        Ok(object.into())
    }
}

pub use hotpod_primitives::canonical::LARGEST;

/// Trimmed text of `LEAST` to `MOST` characters.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Text<const LEAST: usize, const MOST: usize>(pub String);

/// A whole number in a range.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Whole<const LEAST: i64, const MOST: i64>(pub i64);

/// At most `MOST` items.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Few<T, const MOST: usize>(pub Vec<T>);

impl<'de, const LEAST: usize, const MOST: usize> Deserialize<'de> for Text<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?.trim().to_owned();
        match text.chars().count() {
            length if length < LEAST => Err(de::Error::custom("must not be empty")),
            length if length > MOST => {
                Err(de::Error::custom(format!("must be at most {MOST} characters")))
            }
            _ => Ok(Self(text)),
        }
    }
}

impl<'de, const LEAST: i64, const MOST: i64> Deserialize<'de> for Whole<LEAST, MOST> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let number =
            Value::deserialize(from)?.as_i64().filter(|number| (LEAST..=MOST).contains(number));
        number.map(Self).ok_or_else(|| {
            de::Error::custom(format!("must be a whole number from {LEAST} to {MOST}"))
        })
    }
}

impl<'de, T: Deserialize<'de>, const MOST: usize> Deserialize<'de> for Few<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        match Option::<Vec<T>>::deserialize(from)?.unwrap_or_default() {
            items if items.len() <= MOST => Ok(Self(items)),
            _ => Err(de::Error::custom(format!("must have at most {MOST} items"))),
        }
    }
}

macro_rules! schema {
    ([$($generics:tt)+] $name:ty, |$generator:pat_param| $schema:tt) => {
        impl<$($generics)+> JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!([const LEAST: usize, const MOST: usize] Text<LEAST, MOST>, |_| { "type": "string", "minLength": LEAST, "maxLength": MOST });
schema!([const LEAST: i64, const MOST: i64] Whole<LEAST, MOST>, |_| { "type": "integer", "minimum": LEAST, "maximum": MOST });
schema!([T: JsonSchema, const MOST: usize] Few<T, MOST>, |all| { "type": "array", "items": all.subschema_for::<T>(), "maxItems": MOST });

impl<const LEAST: usize, const MOST: usize> Deref for Text<LEAST, MOST> {
    type Target = str;
    fn deref(&self) -> &str {
        &self.0
    }
}

impl<T, const MOST: usize> Default for Few<T, MOST> {
    fn default() -> Self {
        Self(vec![])
    }
}

impl<const LEAST: usize, const MOST: usize, const ITEMS: usize> Few<Text<LEAST, MOST>, ITEMS> {
    pub fn strings(self) -> Vec<String> {
        self.0.into_iter().map(|text| text.0).collect()
    }
}

/// Text that was sent and is not blank.
pub fn filled<const MOST: usize>(text: Option<Text<0, MOST>>) -> Option<String> {
    text.map(|text| text.0).filter(|text| !text.is_empty())
}

pub type Reason = Option<Text<0, 1000>>;

pub fn reason(given: &Reason) -> Result<String> {
    filled(given.clone()).ok_or(Refusal::ReasonRequired)
}

pub type IdempotencyKey = Option<Text<0, 120>>;

pub fn idempotency_key(given: &IdempotencyKey) -> Result<String> {
    filled(given.clone()).ok_or(Refusal::IdempotencyKeyRequired)
}

/// An http or https address that is safe to show as a link: no password, space or control character.
pub fn is_web_address(text: &str) -> bool {
    let plain = !text.contains(|c: char| c.is_whitespace() || c.is_control() || c == '\\');
    let scheme = text.split_once("://").map(|(scheme, _)| scheme.to_ascii_lowercase());
    let url = url::Url::parse(text).ok().filter(|_| plain && text.chars().count() <= 1000);
    matches!(scheme.as_deref(), Some("http" | "https"))
        && url.is_some_and(|url| url.username().is_empty() && url.password().is_none())
}
