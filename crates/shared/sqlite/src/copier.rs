//! Copies the log into the database while the writer goes on. The log can only restart when all of it
//! is copied, so the writer still does the last part itself.

use std::sync::mpsc::{self, SyncSender};

use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection, sql_query};
use libsqlite3_sys::{
    SQLITE_FCNTL_FILE_POINTER, SQLITE_SYNC_NORMAL, sqlite3_file, sqlite3_file_control,
};

use crate::{Error, Prepare, connect};

/// At this length the writer finishes the copy. A longer log copies a page that many commits changed only once.
pub const LOG_PAGES: i64 = 8000;
const COPIED_AT_ONCE: i64 = 1500;

pub struct Copier(SyncSender<()>);

impl Copier {
    pub fn start(path: String) -> Result<Self, Error> {
        let (wake, woken) = mpsc::sync_channel(0);
        let copy = move || {
            let mut connection = None;
            // Whatever fails here, the writer meets and reports in its turn.
            for () in woken {
                connection = connection.or_else(|| connect(&path).ok());
                if let Some(connection) = &mut connection {
                    drop(connection.batch_execute("PRAGMA wal_checkpoint(PASSIVE)"));
                    flush(connection);
                }
            }
        };
        let thread = std::thread::Builder::new().name("sqlite-copier".into());
        thread.spawn(copy).map_err(|error| Error(error.to_string()))?;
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

/// SQLite syncs the database only once the whole log is copied, which would leave that wait to the writer.
#[expect(unsafe_code, reason = "closing a file handle of our own would drop SQLite's locks")]
fn flush(connection: &mut SqliteConnection) {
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
            if let Some(sync) = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync) {
                sync(file, SQLITE_SYNC_NORMAL);
            }
        });
    }
}
