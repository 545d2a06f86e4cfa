//! One project's tickets, runs and records. Each query is a method of [`Tx`].

mod history;
mod records;
mod runs;
mod schema;
#[cfg(test)]
mod tests;
mod tickets;

use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection};
pub use history::Tally;
use hotpod_sqlite::Database;
pub use records::Among;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// `PRAGMA user_version` counts those that a store has had.
const MIGRATIONS: &[&str] = &[
    include_str!("../migrations/0001_board.sql"),
    include_str!("../migrations/0002_continued_runs.sql"),
];

#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct StoreError(String);

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

impl From<diesel::result::Error> for StoreError {
    fn from(error: diesel::result::Error) -> Self {
        Self(error.to_string())
    }
}

impl From<hotpod_sqlite::Error> for StoreError {
    fn from(error: hotpod_sqlite::Error) -> Self {
        Self(error.to_string())
    }
}

pub struct Store {
    database: Database,
}

/// One transaction.
pub struct Tx<'a>(&'a mut SqliteConnection);

pub fn schema_version() -> u32 {
    hotpod_workbench::count(MIGRATIONS.len())
}

impl Tx<'_> {
    /// Fails for a store that a newer build has written.
    pub fn pending_migrations(&mut self) -> Result<&'static [&'static str]> {
        #[derive(QueryableByName)]
        struct Stamp {
            #[diesel(sql_type = BigInt)]
            user_version: i64,
        }
        let had =
            diesel::sql_query("PRAGMA user_version").get_result::<Stamp>(self.0)?.user_version;
        usize::try_from(had).ok().and_then(|had| MIGRATIONS.get(had..)).ok_or_else(|| {
            let ours = schema_version();
            StoreError(format!(
                "the store's schema is version {had}, and this build's is {ours}: update launchpad"
            ))
        })
    }
}

fn migrate(connection: &mut SqliteConnection) -> Result<()> {
    for migration in Tx(connection).pending_migrations()? {
        connection
            .batch_execute(&format!("{migration}; PRAGMA user_version = {}", schema_version()))?;
    }
    Ok(())
}

impl Store {
    /// Opens or creates it.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { database: Database::open(path, migrate, || {})? })
    }

    /// Runs queries that all see one state of the store.
    pub fn read<T, E: From<StoreError>>(
        &self,
        query: impl FnOnce(&mut Tx) -> Result<T, E>,
    ) -> Result<T, E> {
        self.database.read(true, |connection| Ok::<_, StoreError>(query(&mut Tx(connection))))?
    }

    /// Waits until the changes are on disk. An `Err` undoes them.
    pub fn write<T, E>(
        &self,
        job: impl FnOnce(&mut Tx) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<StoreError> + Send + 'static,
    {
        struct Undone<E>(E);
        impl<E: From<StoreError>> From<hotpod_sqlite::Error> for Undone<E> {
            fn from(error: hotpod_sqlite::Error) -> Self {
                Self(StoreError::from(error).into())
            }
        }
        let written =
            self.database.write(|connection| job(&mut Tx(connection)).map_err(Undone), |_| {});
        pollster::block_on(written).map_err(|Undone(error)| error)
    }
}

fn encode(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| StoreError(error.to_string()))
}

fn decode<T: DeserializeOwned>(state: String) -> Result<T> {
    serde_json::from_str(&state)
        .map_err(|error| StoreError(format!("a stored row is damaged: {error}")))
}

fn decode_all<T: DeserializeOwned>(states: Vec<String>) -> Result<Vec<T>> {
    states.into_iter().map(decode).collect()
}

fn small(count: i64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
