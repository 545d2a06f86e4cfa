//! The writer thread: it commits groups, and between them watches for other processes' commits.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use diesel::connection::SimpleConnection;
use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection, sql_query};

use crate::Error;
use crate::group::{Grouping, Queue, Step};

/// How soon another process's commit is noticed.
const WATCH_EVERY: Duration = Duration::from_millis(20);

impl Grouping for SqliteConnection {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        Ok(self.batch_execute(match step {
            Step::Begin => "BEGIN IMMEDIATE; SAVEPOINT job",
            Step::Next => "RELEASE job; SAVEPOINT job",
            Step::Undo => "ROLLBACK TO job",
            Step::Commit => "RELEASE job; COMMIT",
            Step::Abort => "ROLLBACK",
        })?)
    }
}

pub fn serve(
    mut connection: SqliteConnection,
    queue: &Queue<SqliteConnection>,
    on_foreign_write: impl Fn(),
) {
    let mut version = data_version(&mut connection);
    let mut watched = Instant::now();
    loop {
        match queue.wait(WATCH_EVERY) {
            Ok(first) => queue.commit(&mut connection, first),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if watched.elapsed() >= WATCH_EVERY {
            watched = Instant::now();
            let newest = data_version(&mut connection);
            if newest != version {
                version = newest;
                on_foreign_write();
            }
        }
    }
}

/// A number that changes when any other connection commits.
fn data_version(connection: &mut SqliteConnection) -> Option<i64> {
    #[derive(QueryableByName)]
    struct Row {
        #[diesel(sql_type = BigInt)]
        data_version: i64,
    }
    sql_query("PRAGMA data_version").get_result::<Row>(connection).ok().map(|row| row.data_version)
}
