//! The site's data, on SQLite or PostgreSQL. Each query is written once, as a method of [`Tx`].

mod copy;
mod errors;
mod job;
mod migrate;
mod postgres;
mod queries;
mod schema;
mod tx;

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use copy::Table;
pub use job::{Answer, Failure, Work};
use job::{Fault, Outcome};
pub use migrate::current_format;
// Linked for its bundled libpq.
use pq_sys as _;
pub use queries::*;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, watch};
pub use tx::Tx;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// Down, full or overloaded: trying again may work.
    #[error("the database is not available: {0}")]
    Unavailable(String),
    #[error("the database failed: {0}")]
    Failed(String),
    /// Only its operator can mend this.
    #[error("the database cannot be used: {0}")]
    Unusable(String),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

impl From<hotpod_sqlite::Error> for StoreError {
    fn from(error: hotpod_sqlite::Error) -> Self {
        Self::Unavailable(error.to_string())
    }
}

/// Where the data is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Location {
    /// Chosen by the URL's scheme, so that a mistyped one cannot create a stray file.
    pub fn from_url(url: Option<&str>, data: &Path) -> Result<Self> {
        let Some(url) = url else { return Ok(Self::Sqlite(data.join("hotpod.db"))) };
        match url.split_once(':') {
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(url.to_owned())),
            Some(("sqlite", path)) => {
                Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into()))
            }
            _ => {
                Err(StoreError::Unusable("its URL must start with postgres:// or sqlite://".into()))
            }
        }
    }
}

/// Queries have threads of their own. A caller may wait for one on a blocking thread of its runtime,
/// and enough such callers would leave none there to run it.
static THREADS: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| tokio::runtime::Builder::new_current_thread().thread_name("database").build());

/// Each holds a connection, and so a cache of pages.
const SQLITE_SCANS: usize = 4;

enum Backend {
    Sqlite(hotpod_sqlite::Database),
    Postgres(postgres::Database),
}

#[derive(Clone)]
pub struct Store {
    backend: Arc<Backend>,
    signals: watch::Sender<()>,
    scans: Arc<Semaphore>,
}

/// How many statements a read makes, and so what it needs.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    One,
    Few,
    Many,
}

impl Store {
    /// Connects, and brings the schema up to date. `prepare` runs first, in the same transaction, while
    /// no other process can migrate.
    pub fn open<E: Failure>(
        location: &Location,
        prepare: impl FnOnce(&mut Tx) -> Result<(), E>,
    ) -> Result<Self, E> {
        let migrate = |tx: &mut Tx| {
            prepare(tx).map_err(Fault::of)?;
            Ok(tx.migrate_to(&current_format()?)?)
        };
        let signals = watch::Sender::new(());
        let signal = {
            let signals = signals.clone();
            move || signals.send_replace(())
        };
        let backend = match location {
            Location::Sqlite(path) => {
                let migrate = |c: &mut _| migrate(&mut Tx::sqlite(c));
                hotpod_sqlite::Database::open(path, migrate, signal).map(Backend::Sqlite)
            }
            Location::Postgres(url) => {
                postgres::Database::open(url, migrate, signal).map(Backend::Postgres)
            }
        };
        let backend = backend.map_err(Fault::restore::<E>)?;
        Ok(Self { backend: Arc::new(backend), signals, scans: Semaphore::new(SQLITE_SCANS).into() })
    }

    /// Changes after every commit that called [`Tx::signal`], in this process or another.
    pub fn signals(&self) -> watch::Receiver<()> {
        self.signals.subscribe()
    }

    /// Wakes this process's own listeners.
    pub fn wake(&self) {
        self.signals.send_replace(());
    }

    /// A read of one statement, or of several that need not agree.
    pub async fn peek<T: Answer, E: Failure>(&self, query: impl Work<T, E>) -> Result<T, E> {
        job::restore(self.reading(Reading::One, job::erase(query)).await)
    }

    /// A quick read of one state of the database. On SQLite it runs on the caller's thread.
    pub async fn read<T: Answer, E: Failure>(&self, query: impl Work<T, E>) -> Result<T, E> {
        job::restore(self.reading(Reading::Few, job::erase(query)).await)
    }

    /// A read that may take milliseconds, kept off the caller's thread.
    pub async fn scan<T: Answer, E: Failure>(&self, query: impl Work<T, E>) -> Result<T, E> {
        job::restore(self.reading(Reading::Many, job::erase(query)).await)
    }

    /// One transaction. It answers once the changes are durable; an `Err` undoes them.
    pub async fn write<T: Answer, E: Failure>(&self, job: impl Work<T, E>) -> Result<T, E> {
        job::restore(self.writing(false, job::erase(job)).await)
    }

    /// A write that has the lock on all that is numbered site-wide from its start, and takes no other
    /// that a caller of [`Self::write`] could hold. Such writes queue anyway, so they share a commit.
    pub async fn write_alone<T: Answer, E: Failure>(&self, job: impl Work<T, E>) -> Result<T, E> {
        job::restore(self.writing(true, job::erase(job)).await)
    }

    async fn reading(&self, reading: Reading, query: job::QueuedWork) -> Outcome {
        let snapshot = reading != Reading::One;
        let run = move |backend: &Backend| match backend {
            Backend::Sqlite(database) => database.read(snapshot, |c| query(&mut Tx::sqlite(c))),
            Backend::Postgres(database) => database.read(snapshot, query),
        };
        match &*self.backend {
            Backend::Sqlite(_) if reading != Reading::Many => run(&self.backend),
            _ => self.off_thread(run).await,
        }
    }

    async fn writing(&self, alone: bool, job: job::QueuedWork) -> Outcome {
        let signals = self.signals.clone();
        let job = move |tx: &mut Tx| {
            let value = job(tx)?;
            Ok((value, tx.signalled))
        };
        let committed = move |(_, signalled): &(_, bool)| {
            if *signalled {
                signals.send_replace(());
            }
        };
        let written = match &*self.backend {
            Backend::Sqlite(database) => {
                database.write(move |c| job(&mut Tx::sqlite(c)), committed).await
            }
            Backend::Postgres(database) if alone => database.write_alone(job, committed).await,
            Backend::Postgres(database) => {
                let database = database.clone();
                self.off_thread(move |_| database.write(job).inspect(committed)).await
            }
        };
        written.map(|(value, _)| value)
    }

    async fn off_thread<T: Answer>(
        &self,
        work: impl FnOnce(&Backend) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        // Callers queue here, not as threads that each wait for a connection.
        let turn = match &*self.backend {
            Backend::Postgres(database) => database.turn().await,
            Backend::Sqlite(_) => self.scans.clone().acquire_owned().await.ok(),
        };
        let backend = self.backend.clone();
        let threads =
            THREADS.as_ref().map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let done = threads.spawn_blocking(move || (work(&backend), drop(turn)).0).await;
        done.map_err(|error| StoreError::Failed(error.to_string()))?
    }
}
