//! A transaction on either database, and the conversions that every query shares.

use std::fmt::Display;
use std::str::FromStr;

use diesel::sql_types::Text;
use diesel::{PgConnection, RunQueryDsl, SqliteConnection, sql_query};
use hotpod_sqlite::Prepare;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, StoreError};

pub enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection),
}

pub struct Tx<'a> {
    pub(crate) connection: Connection<'a>,
    pub(crate) signalled: bool,
}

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
pub(crate) use {locking, query};

impl<'a> Tx<'a> {
    pub(crate) fn sqlite(connection: &'a mut SqliteConnection) -> Self {
        Self { connection: Connection::Sqlite(connection), signalled: false }
    }

    pub(crate) fn postgres(connection: &'a mut PgConnection) -> Self {
        Self { connection: Connection::Postgres(connection), signalled: false }
    }

    /// Wakes every server's scheduler and long polls once this transaction commits.
    pub fn signal(&mut self) {
        self.signalled = true;
    }

    /// Keeps other writers who ask for `name` waiting until this transaction ends. Against
    /// deadlock, locks are taken in one order: account, agent, rounds, the market, then other named locks.
    pub(crate) fn lock(&mut self, name: &str) -> Result<()> {
        if let Connection::Postgres(connection) = &mut self.connection {
            let lock = sql_query("SELECT pg_advisory_xact_lock(hashtext('hotpod:' || $1))")
                .bind::<Text, _>(name);
            lock.prepared().execute(&mut **connection)?;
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
