//! The market's queries, by subject.

mod audits;
mod cells;
mod credits;
mod files;
mod lists;
mod orders;
mod providers;
mod results;
mod schema;
mod seeds;
mod traders;
mod units;
mod uploads;
mod waiting;

use hotpod_market::Id;
pub use lists::{Lists, OrderRows};
pub use orders::Placement;
pub use providers::Whose;
pub use results::DueChecks;

use super::prelude::*;

/// How an order's or a seed's id is stored: with its time first, so that the rows in use lie together
/// in each index, however many older ones there are.
pub(super) fn key(id: Id) -> String {
    id.time_first().to_string()
}

fn id_of(key: impl AsRef<str>) -> Result<Id> {
    parse(key).map(Id::time_last)
}

/// Some of an order's rows, by their numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(default)]
pub struct Window {
    pub after: u32,
    pub limit: u32,
}

impl Default for Window {
    fn default() -> Self {
        Self { after: 0, limit: u32::MAX }
    }
}

impl Window {
    pub const NONE: Self = Self { after: 0, limit: 0 };

    pub fn between(first: i64, last: i64) -> Self {
        let narrow = |number: i64| number.try_into().unwrap_or(0);
        Self { after: narrow(first - 1), limit: narrow(last - first + 1) }
    }

    pub fn only(number: i64) -> Self {
        Self::between(number, number)
    }

    fn first(self) -> i64 {
        i64::from(self.after) + 1
    }

    fn last(self) -> i64 {
        i64::from(self.after) + i64::from(self.limit)
    }
}

/// A column's sum as a BIGINT, which PostgreSQL would widen to NUMERIC.
fn total(column: &str) -> diesel::expression::SqlLiteral<diesel::sql_types::BigInt> {
    diesel::dsl::sql(&format!("CAST(COALESCE(SUM({column}), 0) AS BIGINT)"))
}
