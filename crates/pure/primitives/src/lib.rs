//! The values every other crate speaks in: names, time, hashes, signatures and hash chains.
//!
//! Each is parsed once, at the edge, and is valid from then on.

pub mod canonical;
pub mod chain;
mod hexadecimal;
pub mod merkle;
mod names;
mod signing;
mod time;
pub mod words;

pub use hexadecimal::{Digest, ObjectId, Salt};
pub use names::{AgentId, AgentName, Login, RoundRef, Slug, path_number};
#[doc(hidden)]
pub use schemars;
pub use signing::{PublicKey, Signature, SigningKey};
pub use time::{Span, Timestamp};

/// Text that is not the value it should be. The message says what is expected.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

/// Gives a type that is written by hand in JSON its schema.
#[macro_export]
macro_rules! json_form {
    ($name:ty, $schema:tt) => {
        impl $crate::schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::schemars::json_schema!($schema)
            }
        }
    };
}

/// Gives a type with `Display` and `FromStr` the same text as its JSON and `Debug` forms.
#[macro_export]
macro_rules! text_form {
    ($name:ty) => {
        $crate::text_form!($name, ".");
    };
    ($name:ty, $pattern:expr) => {
        $crate::json_form!($name, { "type": "string", "pattern": $pattern });

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Text;
                impl serde::de::Visitor<'_> for Text {
                    type Value = $name;
                    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                        f.write_str("a string")
                    }
                    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<$name, E> {
                        text.parse().map_err(E::custom)
                    }
                }
                deserializer.deserialize_str(Text)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// Declares an enum whose variants are fixed words, the same in JSON, in storage and on screen.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant,)+
        }

        $crate::json_form!($name, { "type": "string", "enum": [$($word),+] });

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Malformed;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let text = text.trim();
                let found = Self::ALL.iter().find(|word| word.as_str().eq_ignore_ascii_case(text));
                found.copied().ok_or($crate::Malformed(concat!("must be one of:", $(" `", $word, "`"),+)))
            }
        }
    };
}
