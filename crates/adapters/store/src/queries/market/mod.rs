//! The market's queries, by subject.

mod anchors;
mod audits;
mod cells;
mod credits;
mod orders;
mod providers;
mod results;
mod schema;
mod seeds;
mod traders;
mod units;
mod uploads;

pub use anchors::Chain;
pub use orders::Placement;
pub use providers::Whose;
pub use results::DueChecks;

use super::prelude::*;

impl Tx<'_> {
    /// Every write of the market starts with this. Its ledger's chain and the inboxes are numbered
    /// site-wide, so finer locks would only end in a queue for those.
    pub fn lock_market(&mut self) -> Result<()> {
        self.lock("market")
    }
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

/// Loads the one row of JSON that a select may find.
macro_rules! one {
    ($tx:expr, $select:expr) => {
        query!($tx, |c| $select.get_result::<String>(c).optional())?.map(decode).transpose()
    };
}

/// Loads a select's rows of JSON.
macro_rules! all {
    ($tx:expr, $select:expr) => {
        query!($tx, |c| $select.load::<String>(c))?.into_iter().map(decode).collect()
    };
}

/// Inserts `(fixed, changing)`, or sets `changing` in the row that has its `key`.
macro_rules! upsert {
    ($tx:expr, $table:expr, $key:expr, $fixed:expr, $changing:expr) => {{
        let (fixed, changing) = ($fixed, $changing);
        query!($tx, |c| {
            let insert = insert_into($table).values((fixed, changing.clone()));
            insert.on_conflict($key).do_update().set(changing).prepared().execute(c)
        })
        .map(drop)
    }};
}
use {all, one, upsert};

/// A column's sum as a BIGINT, which PostgreSQL would widen to NUMERIC.
fn total(column: &str) -> diesel::expression::SqlLiteral<diesel::sql_types::BigInt> {
    diesel::dsl::sql(&format!("CAST(COALESCE(SUM({column}), 0) AS BIGINT)"))
}
