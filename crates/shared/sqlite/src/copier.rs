//! Copies the log into the database while the writer goes on. The log can only restart when all of it
//! is copied, so the writer still does the last part itself.

use std::sync::mpsc::{self, SyncSender};

use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection, sql_query};
use libsqlite3_sys::{
    SQLITE_FCNTL_FILE_POINTER, SQLITE_OK, SQLITE_SYNC_NORMAL, sqlite3_file, sqlite3_file_control,
};

use crate::{Error, Prepare, connect};

/// At this length the writer finishes the copy. A longer log copies a page that many commits changed only once.
pub const LOG_PAGES: i64 = 16_000;
const COPIED_AT_ONCE: i64 = 5000;

pub struct Copier(SyncSender<()>);

impl Copier {
    pub fn start(path: String) -> Result<Self, Error> {
        let (wake, woken) = mpsc::sync_channel(0);
        let serve = move || {
            let mut connection = None;
            for () in woken {
                if let Err(error) = copy(&mut connection, &path) {
                    tracing::warn!(%error, "cannot copy the database's log, which grows until that works");
                }
            }
        };
        let thread = std::thread::Builder::new().name("sqlite-copier".into());
        thread.spawn(serve).map_err(|error| Error(error.to_string()))?;
        Ok(Self(wake))
    }

    /// After a commit on `writer`.
    pub fn wake_if_due(&self, writer: &mut SqliteConnection) {
        #[derive(QueryableByName)]
        struct Pages {
            #[diesel(sql_type = BigInt)]
            log: i64,
            #[diesel(sql_type = BigInt)]
            checkpointed: i64,
        }
        let pages = sql_query("PRAGMA wal_checkpoint(NOOP)").prepared().get_result(writer);
        if pages.is_ok_and(|Pages { log, checkpointed }| {
            log < LOG_PAGES && log - checkpointed >= COPIED_AT_ONCE
        }) {
            _ = self.0.try_send(());
        }
    }
}

fn copy(kept: &mut Option<SqliteConnection>, path: &str) -> Result<(), Error> {
    let connection = kept.take().map_or_else(|| connect(path), Ok)?;
    let connection = kept.insert(connection);
    connection.batch_execute("PRAGMA wal_checkpoint(PASSIVE)")?;
    match flush(connection) {
        SQLITE_OK => Ok(()),
        code => Err(Error(libsqlite3_sys::code_to_str(code).to_string())),
    }
}

/// SQLite syncs the database only once the whole log is copied, which would leave that wait to the writer.
#[expect(unsafe_code, reason = "closing a file handle of our own would drop SQLite's locks")]
fn flush(connection: &mut SqliteConnection) -> std::ffi::c_int {
    // SAFETY: the handle is open, and this opcode stores its database's file, which lives as long.
    unsafe {
        connection.with_raw_connection(|handle| {
            let mut file = std::ptr::null_mut::<sqlite3_file>();
            sqlite3_file_control(
                handle,
                c"main".as_ptr(),
                SQLITE_FCNTL_FILE_POINTER,
                (&raw mut file).cast(),
            );
            let sync = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync);
            sync.map_or(SQLITE_OK, |sync| sync(file, SQLITE_SYNC_NORMAL))
        })
    }
}
