//! The writer thread: it commits groups, and between them watches for other processes' commits.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection, sql_query};

use crate::copier::Copier;
use crate::group::{Grouping, Queue, Step};
use crate::{Error, run};

/// How soon another process's commit is noticed.
const WATCH_EVERY: Duration = Duration::from_millis(20);

impl Grouping for SqliteConnection {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        let statements: &[_] = match step {
            Step::Begin => &["BEGIN IMMEDIATE", "SAVEPOINT job"],
            Step::Next => &["RELEASE job", "SAVEPOINT job"],
            Step::Undo => &["ROLLBACK TO job"],
            Step::Commit => &["RELEASE job", "COMMIT"],
            Step::Abort => &["ROLLBACK"],
        };
        statements.iter().try_for_each(|statement| run(self, statement))
    }
}

pub fn serve(
    mut connection: SqliteConnection,
    mut queue: Queue<SqliteConnection>,
    copier: &Copier,
    on_foreign_write: impl Fn(),
) {
    let (mut version, mut watched) = (data_version(&mut connection), Instant::now());
    let mut quiet = false;
    loop {
        // While one connection holds the log's read lock, this process's others take it with no
        // system call. Each still reads the newest commit. A write ends this, so the log can restart.
        let holding = quiet && run(&mut connection, "BEGIN").is_ok();
        if holding {
            data_version(&mut connection);
        }
        let next = queue.wait(WATCH_EVERY);
        if holding {
            drop(run(&mut connection, "ROLLBACK"));
        }
        quiet = next.is_err();
        match next {
            Ok(first) => {
                queue.commit(&mut connection, first);
                copier.wake_if_due(&mut connection);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if watched.elapsed() >= WATCH_EVERY {
            watched = Instant::now();
            if std::mem::replace(&mut version, data_version(&mut connection)) != version {
                quiet = false;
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
