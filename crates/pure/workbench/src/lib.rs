//! The workbench's rules. A [`Case`] is a ticket with its newest run: it takes a person's action or
//! a finished step, and says what changed. Times are UTC milliseconds, as the answers spell them.

pub mod answers;
pub mod asked;
pub mod bakeoff;
mod case;
pub mod config;
mod cycles;
pub mod drafting;
mod errors;
pub mod mcp;
pub mod plain_words;
pub mod prompt;
pub mod records;
pub mod review;
mod run;
pub mod scout;
pub mod spec;
pub mod story;
pub mod test_notes;
pub mod test_table;
mod text;
mod ticket;
pub mod transcript;
mod words;

use std::time::Duration;

pub use case::{ActiveRun, Built, By, Case, Contest, Done, Orders, Refusal, Talk, Wording};
pub use errors::{AnswerError, ConfigError, Invalid};
pub use run::{
    Approval, Limits, Precheck, Pull, Pushed, Round, Run, Size, Step, Stop, Witnessed, Work,
};
pub use text::{cut, one_line, shortened, tail};
pub use ticket::{Draft, Revision, Ticket};
pub use words::*;

pub const MINUTE_MS: i64 = 60_000;
pub const DAY_MS: i64 = 24 * 60 * MINUTE_MS;

/// Declares plain data: public fields, with JSON and a schema of the same names.
#[macro_export]
macro_rules! shapes {
    ($($(#[$meta:meta])* pub struct $name:ident {
        $($(#[$field_meta:meta])* $field:ident: $kind:ty,)*
    })+) => {$(
        #[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$meta])*
        pub struct $name {
            $($(#[$field_meta])* pub $field: $kind,)*
        }
    )+};
}

/// Negative spans are empty.
pub fn duration(ms: i64) -> Duration {
    Duration::from_millis(ms.try_into().unwrap_or_default())
}

pub fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

pub fn minutes(ms: i64) -> f64 {
    duration(ms).as_secs_f64() / 60.0
}

pub fn scaled(ms: i64, factor: f64) -> i64 {
    Duration::try_from_secs_f64(duration(ms).as_secs_f64() * factor).map_or(i64::MAX, millis)
}

pub fn count(items: usize) -> u32 {
    items.try_into().unwrap_or(u32::MAX)
}
