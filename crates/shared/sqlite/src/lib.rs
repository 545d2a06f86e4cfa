//! SQLite for many callers: pooled reads, and one writer thread that commits in groups.

mod copier;
pub mod group;
mod prepared;
mod writer;

use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use copier::{Copier, LOG_PAGES};
use diesel::connection::SimpleConnection;
use diesel::{Connection, RunQueryDsl, SqliteConnection, sql_query};
use group::Writer;
use libsqlite3_sys::{
    SQLITE_CONFIG_MEMSTATUS, SQLITE_CONFIG_MULTITHREAD, SQLITE_DBCONFIG_ENABLE_QPSG,
    sqlite3_config, sqlite3_db_config,
};
use parking_lot::Mutex;
pub use prepared::{Prepare, Prepared};

#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<diesel::result::Error> for Error {
    fn from(error: diesel::result::Error) -> Self {
        Self(error.to_string())
    }
}

pub struct Database {
    path: String,
    readers: Mutex<Vec<SqliteConnection>>,
    writer: Writer<SqliteConnection>,
}

/// Idle readers beyond this many are closed.
const KEPT_READERS: usize = 8;

/// Otherwise each allocation takes one lock to be counted, and each call takes its connection's.
#[expect(unsafe_code, reason = "no pragma, and no method of Diesel's, sets this")]
fn drop_locks() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the first option takes an int, and the second nothing. Each connection is made after
    // this, and is not `Sync`. Once SQLite has started, the calls only return an error.
    ONCE.call_once(|| unsafe {
        sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
        sqlite3_config(SQLITE_CONFIG_MULTITHREAD);
    });
}

fn connect(path: &str) -> Result<SqliteConnection, Error> {
    drop_locks();
    let mut connection = SqliteConnection::establish(path)
        .map_err(|error| Error(format!("cannot open {path}: {error}")))?;
    connection.batch_execute(
        "PRAGMA busy_timeout = 30000; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY",
    )?;
    keep_plans(&mut connection);
    Ok(connection)
}

/// Otherwise SQLite parses a statement again whenever its `LIMIT` or `LIKE` is bound.
#[expect(unsafe_code, reason = "no pragma, and no method of Diesel's, sets this")]
fn keep_plans(connection: &mut SqliteConnection) {
    let unread = std::ptr::null_mut::<std::ffi::c_int>();
    // SAFETY: the handle is open, and this option takes an int and a pointer that may be null.
    unsafe {
        connection.with_raw_connection(|handle| {
            sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_QPSG, 1, unread)
        });
    }
}

fn run(connection: &mut SqliteConnection, statement: &'static str) -> Result<(), Error> {
    sql_query(statement).prepared().execute(connection)?;
    Ok(())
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
        connection.batch_execute(&format!("PRAGMA journal_mode = WAL; PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = {LOG_PAGES}"))?;
        connection.immediate_transaction(prepare)?;
        // The large cache was for migrations and restores. A small one is quicker from here on,
        // since SQLite scans all of it at each commit that has split a page.
        connection.batch_execute("PRAGMA cache_size = -2000")?;
        let copier = Copier::start(path.into())?;
        let writer = Writer::start("sqlite-writer", move |queue| {
            writer::serve(connection, queue, &copier, on_foreign_write)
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
            run(&mut connection, "BEGIN")?;
        }
        let answer = query(&mut connection);
        if snapshot {
            run(&mut connection, "COMMIT")?;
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
