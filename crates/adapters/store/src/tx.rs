//! A transaction on either database, and the conversions that every query shares.

use std::fmt::Display;
use std::str::FromStr;

use diesel::sql_types::Text;
use diesel::{PgConnection, RunQueryDsl, SqliteConnection, sql_query};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, StoreError};

pub enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

/// An open transaction. Every query is one of its methods.
pub struct Tx<'a> {
    pub(crate) connection: Connection<'a>,
    pub(crate) signalled: bool,
    pub(crate) has_log_lock: bool,
}

/// The lock on everything that is numbered site-wide.
pub(crate) const LOG_LOCK: &str = "log";

/// Expands one query for both databases.
macro_rules! query {
    ($tx:expr, |$connection:ident| $body:expr) => {
        match &mut $tx.connection {
            $crate::tx::Connection::Sqlite(held) => {
                let $connection: &mut diesel::SqliteConnection = held;
                $body
            }
            $crate::tx::Connection::Postgres(held) => {
                let $connection: &mut diesel::PgConnection = held;
                $body
            }
        }
        .map_err($crate::StoreError::from)
    };
}

/// Expands a select that locks its rows. SQLite's one writer needs no lock.
macro_rules! locking {
    ($tx:expr, $select:expr => $run:ident) => {
        match &mut $tx.connection {
            $crate::tx::Connection::Sqlite(held) => $select.$run(&mut **held),
            $crate::tx::Connection::Postgres(held) => $select.for_no_key_update().$run(&mut **held),
        }
    };
}

/// Runs an insert, update or delete whose count of rows is not needed.
macro_rules! execute {
    ($tx:expr, $write:expr) => {
        $crate::tx::query!($tx, |c| $write.execute(c)).map(drop)
    };
}

/// Loads the one row of JSON that a select may find.
macro_rules! one {
    ($tx:expr, $select:expr) => {
        $crate::tx::query!($tx, |c| $select.get_result::<String>(c).optional())?
            .map(decode)
            .transpose()
    };
}

/// Loads a select's rows of JSON.
macro_rules! all {
    ($tx:expr, $select:expr) => {
        $crate::tx::query!($tx, |c| $select.load::<String>(c))?.into_iter().map(decode).collect()
    };
}

/// Inserts `(fixed, changing)`, or sets `changing` in the row that has its `key`.
macro_rules! upsert {
    ($tx:expr, $table:expr, $key:expr, $fixed:expr, $changing:expr) => {{
        let fixed = $fixed;
        let changing = $changing;
        let insert = insert_into($table).values((fixed, changing.clone())).on_conflict($key);
        $crate::tx::execute!($tx, insert.do_update().set(changing))
    }};
}
pub(crate) use {all, execute, locking, one, query, upsert};

impl<'a> Tx<'a> {
    fn new(connection: Connection<'a>) -> Self {
        Self { connection, signalled: false, has_log_lock: false }
    }

    pub(crate) fn sqlite(connection: &'a mut SqliteConnection) -> Self {
        Self::new(Connection::Sqlite(connection))
    }

    pub(crate) fn postgres(connection: &'a mut PgConnection) -> Self {
        Self::new(Connection::Postgres(connection))
    }

    /// Wakes every server's scheduler and long polls once this transaction commits.
    pub fn signal(&mut self) {
        self.signalled = true;
    }

    /// Keeps other writers who ask for `name` waiting until this transaction ends. Against
    /// deadlock, locks are taken in one order: account, agent, rounds, the log, then the audit log.
    pub(crate) fn lock(&mut self, name: &str) -> Result<()> {
        if let Connection::Postgres(connection) = &mut self.connection {
            let lock = sql_query("SELECT pg_advisory_xact_lock(hashtext('hotpod:' || $1))")
                .bind::<Text, _>(name);
            lock.execute(&mut **connection)?;
        }
        Ok(())
    }
}

fn damaged(error: impl Display) -> StoreError {
    StoreError::Failed(format!("a stored value is damaged: {error}"))
}

pub fn parse<T: FromStr<Err: Display>>(text: impl AsRef<str>) -> Result<T> {
    text.as_ref().parse().map_err(damaged)
}

pub fn decode<T: DeserializeOwned>(json: impl AsRef<str>) -> Result<T> {
    serde_json::from_str(json.as_ref()).map_err(damaged)
}

pub fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(damaged)
}

/// A count or position as a BIGINT.
pub fn big(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
