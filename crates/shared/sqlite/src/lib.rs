//! SQLite for many callers: pooled reads, and one writer thread that commits in groups.

pub mod group;
mod writer;

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use diesel::connection::SimpleConnection;
use diesel::{Connection, SqliteConnection};
use group::Writer;
// Linked for its bundled SQLite.
use libsqlite3_sys as _;
use parking_lot::Mutex;

/// A failure of the database, in its own words.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self(error.to_string())
    }
}

/// An open SQLite file, with its pool of readers and its writer thread.
pub struct Database {
    path: String,
    readers: Mutex<Vec<SqliteConnection>>,
    writer: Writer<SqliteConnection>,
}

/// The most idle readers that stay open.
const KEPT_READERS: usize = 8;

fn connect(path: &str) -> Result<SqliteConnection, Error> {
    let mut connection = SqliteConnection::establish(path)
        .map_err(|error| Error(format!("cannot open {path}: {error}")))?;
    connection.batch_execute(
        "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY",
    )?;
    Ok(connection)
}

impl Database {
    /// Opens or creates the file. `prepare` runs first, in a transaction that no other writer can
    /// interleave with. `on_foreign_write` is called soon after another process commits.
    pub fn open<E: From<Error> + From<diesel::result::Error>>(
        path: &Path,
        prepare: impl FnOnce(&mut SqliteConnection) -> Result<(), E>,
        on_foreign_write: impl Fn() + Send + 'static,
    ) -> Result<Self, E> {
        let path =
            path.to_str().ok_or_else(|| Error(format!("{} is not UTF-8", path.display())))?;
        // The switch to WAL ignores the busy timeout, so two first starts take turns on a lock.
        let lock = std::fs::File::create(format!("{path}-lock"))
            .and_then(|file| file.lock().map(|()| file));
        let _lock = lock.map_err(|error| Error(format!("cannot open {path}: {error}")))?;
        // Private whatever its folder is. SQLite gives its other files this one's mode.
        if !Path::new(path).exists() {
            let private = std::fs::File::options().append(true).create(true).mode(0o600).open(path);
            private.map_err(|error| Error(format!("cannot open {path}: {error}")))?;
        }
        let mut connection = connect(path)?;
        connection.batch_execute("PRAGMA journal_mode = WAL; PRAGMA cache_size = -16000")?;
        // A longer log than usual: a page that many commits changed is copied out of it only once.
        connection.batch_execute("PRAGMA wal_autocheckpoint = 4000")?;
        connection.immediate_transaction(prepare)?;
        // The large cache was for migrations and restores. A small one is quicker from here on,
        // since SQLite scans all of it at each commit that has split a page.
        connection.batch_execute("PRAGMA cache_size = -2000")?;
        let writer = Writer::start("sqlite-writer", move |queue| {
            writer::serve(connection, &queue, on_foreign_write)
        })?;
        Ok(Self { path: path.to_owned(), readers: Mutex::default(), writer })
    }

    /// Runs `query` on the calling thread. A WAL reader never waits for the writer. With
    /// `snapshot`, all of its statements see one state of the database.
    pub fn read<T, E: From<Error>>(
        &self,
        snapshot: bool,
        query: impl FnOnce(&mut SqliteConnection) -> Result<T, E>,
    ) -> Result<T, E> {
        let idle = self.readers.lock().pop();
        let mut connection = match idle {
            Some(connection) => connection,
            None => {
                let mut connection = connect(&self.path)?;
                connection
                    .batch_execute("PRAGMA query_only = ON; PRAGMA cache_size = -4000")
                    .map_err(Error::from)?;
                connection
            }
        };
        if snapshot {
            connection.batch_execute("BEGIN").map_err(Error::from)?;
        }
        let answer = query(&mut connection);
        if snapshot {
            connection.batch_execute("COMMIT").map_err(Error::from)?;
        }
        let mut readers = self.readers.lock();
        if readers.len() < KEPT_READERS {
            readers.push(connection);
        }
        answer
    }

    /// Runs `job` on the writer thread: see [`Writer::submit`].
    pub async fn write<T: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        job: impl FnOnce(&mut SqliteConnection) -> Result<T, E> + Send + 'static,
        committed: impl FnOnce(&T) + Send + 'static,
    ) -> Result<T, E> {
        self.writer.submit(job, committed).await
    }
}
