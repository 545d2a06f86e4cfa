//! A transaction on either database, and the conversions that every query shares.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

use diesel::sql_types::Text;
use diesel::{PgConnection, RunQueryDsl, SqliteConnection, sql_query};
use hotpod_primitives::Login;
use hotpod_primitives::chain::Head;
use hotpod_sqlite::Prepare;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::unsent::Unsent;
use crate::{Result, StoreError};

pub enum Connection<'a> {
    Sqlite(&'a mut SqliteConnection),
    Postgres(&'a mut PgConnection, Unsent),
}

pub struct Tx<'a> {
    pub(crate) connection: Connection<'a>,
    pub(crate) signalled: bool,
    /// Set while it holds the lock on everything that is numbered site-wide.
    pub(crate) log: Option<Log>,
    /// Those that it has read under that lock, by their accounts.
    pub(crate) inboxes: HashMap<Login, Inbox>,
}

/// What has been read under that lock, and so need not be read again.
#[derive(Default)]
pub(crate) struct Log {
    pub last_event: Option<i64>,
    pub last_delivery: Option<i64>,
    pub credit_head: Option<Head>,
}

/// An inbox's last place, and whether its account has a webhook.
pub(crate) type Inbox = (Option<i64>, bool);

/// The lock on everything that is numbered site-wide.
pub(crate) const LOG_LOCK: &str = "log";

/// Expands one query for both databases.
macro_rules! query {
    ($tx:expr, |$connection:ident| $body:expr) => {{
        $tx.may_change_anything();
        $crate::tx::read!($tx, |$connection| $body)
    }};
}

/// [`query`] for a select that locks nothing. In a group on PostgreSQL, it needs no savepoint.
macro_rules! read {
    ($tx:expr, |$connection:ident| $body:expr) => {
        match &mut $tx.connection {
            $crate::tx::Connection::Sqlite(held) => {
                let $connection: &mut diesel::SqliteConnection = held;
                $body
            }
            $crate::tx::Connection::Postgres(held, unsent) => {
                unsent.send(held)?;
                let $connection: &mut diesel::PgConnection = held;
                $body.inspect_err(|_| unsent.sent = None)
            }
        }
        .map_err($crate::StoreError::from)
    };
}

/// Expands a select that locks its rows. SQLite's one writer needs no lock.
macro_rules! locking {
    ($tx:expr, $select:expr => $run:ident) => {{
        $tx.may_change_anything();
        match &mut $tx.connection {
            $crate::tx::Connection::Sqlite(held) => $select.$run(&mut **held),
            $crate::tx::Connection::Postgres(held, unsent) => {
                unsent.send(held).and_then(|()| $select.for_no_key_update().$run(&mut **held))
            }
        }
    }};
}

/// Expands a write whose text is always the same and whose count is not needed. It may read and
/// change only what it `touches`. PostgreSQL gets it just before any other statement, or the commit.
macro_rules! later {
    ($tx:expr, $touches:expr, $write:expr) => {
        match &mut $tx.connection {
            $crate::tx::Connection::Sqlite(held) => {
                struct ThisWrite;
                $write.prepared_as::<ThisWrite>().execute(&mut **held).map(drop)
            }
            $crate::tx::Connection::Postgres(held, unsent) => {
                unsent.add($touches.into(), &$write, held)
            }
        }
        .map_err($crate::StoreError::from)
    };
}

/// Loads the one row of JSON that a select may find.
macro_rules! one {
    ($tx:expr, $select:expr) => {
        $crate::tx::read!($tx, |c| $select.get_result::<String>(c).optional())?
            .map(decode)
            .transpose()
    };
}

/// Loads a select's rows of JSON.
macro_rules! all {
    ($tx:expr, $select:expr) => {
        $crate::tx::read!($tx, |c| $select.load::<String>(c))?.into_iter().map(decode).collect()
    };
}

/// Inserts `(fixed, changing)`, or sets `changing` in the row that has its `key`.
macro_rules! upsert {
    ($tx:expr, $table:expr, $key:expr, $fixed:expr, $changing:expr) => {{
        let (fixed, changing) = ($fixed, $changing);
        let insert = insert_into($table).values((fixed, changing.clone())).on_conflict($key);
        later!($tx, std::any::type_name_of_val(&$table), insert.do_update().set(changing))
    }};
}
pub(crate) use {all, later, locking, one, query, read, upsert};

impl<'a> Tx<'a> {
    fn new(connection: Connection<'a>) -> Self {
        Self { connection, signalled: false, log: None, inboxes: HashMap::new() }
    }

    pub(crate) fn sqlite(connection: &'a mut SqliteConnection) -> Self {
        Self::new(Connection::Sqlite(connection))
    }

    pub(crate) fn postgres(connection: &'a mut PgConnection) -> Self {
        Self::new(Connection::Postgres(connection, Unsent::default()))
    }

    /// One job of a group that holds the log's lock. It notes what it sends.
    pub(crate) fn grouped(connection: &'a mut PgConnection, log: Log) -> Self {
        Self { log: Some(log), ..Self::new(Connection::Postgres(connection, Unsent::noting())) }
    }

    /// Before a statement that could not simply be sent again.
    pub(crate) fn may_change_anything(&mut self) {
        if let Connection::Postgres(_, unsent) = &mut self.connection {
            unsent.sent = None;
        }
    }

    pub(crate) fn send_writes(&mut self) -> Result<()> {
        if let Connection::Postgres(connection, unsent) = &mut self.connection {
            unsent.send(connection)?;
        }
        Ok(())
    }

    /// Wakes every server's scheduler and long polls once this transaction commits.
    pub fn signal(&mut self) {
        self.signalled = true;
    }

    /// Keeps other writers who ask for `name` waiting until this transaction ends. Against
    /// deadlock, locks are taken in one order: account, agent, rounds, the log, then the audit log.
    pub(crate) fn lock(&mut self, name: &str) -> Result<()> {
        self.may_change_anything();
        if let Connection::Postgres(connection, _) = &mut self.connection {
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
    // Most values fit, so it seldom has to grow.
    let mut json = Vec::with_capacity(2048);
    serde_json::to_writer(&mut json, value).map_err(damaged)?;
    String::from_utf8(json).map_err(damaged)
}

/// A count or position as a BIGINT.
pub fn big(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
