//! Tells a database that is down, full or busy from a mistake in our own SQL.

use diesel::result::{DatabaseErrorInformation, DatabaseErrorKind as Kind, Error};

use crate::StoreError;

/// PostgreSQL's classes of error that are about the connection, a conflict with another transaction,
/// resources, locks, its operator and its disk.
const OUTAGE_CLASSES: [&str; 8] = ["08", "25", "28", "40", "53", "55", "57", "58"];

/// Neither SQLite nor libpq itself gives a code here. These are parts of their fixed messages.
const OUTAGE_WORDS: [&str; 13] = [
    "is locked",
    "locking protocol",
    "is full",
    "disk I/O error",
    "unable to open database",
    "readonly database",
    "out of memory",
    "disk image is malformed",
    "not a database",
    "connection",
    "server",
    "socket",
    "SSL",
];

fn is_outage(about: &dyn DatabaseErrorInformation) -> bool {
    match about.sqlstate() {
        Some(state) => OUTAGE_CLASSES.contains(&state.class().as_str()),
        None => OUTAGE_WORDS.iter().any(|words| about.message().contains(words)),
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        let is_passing = match &error {
            Error::DatabaseError(Kind::ClosedConnection | Kind::UnableToSendCommand, _) => true,
            Error::DatabaseError(Kind::Unknown, about) => is_outage(about.as_ref()),
            _ => false,
        };
        if is_passing {
            Self::Unavailable(error.to_string())
        } else {
            Self::Failed(error.to_string())
        }
    }
}

#[cfg(test)]
mod tests {
    use diesel::connection::SimpleConnection;
    use diesel::{Connection, SqliteConnection};

    use super::*;

    #[test]
    fn a_full_database_is_an_outage_and_wrong_sql_is_not() {
        let mut connection = SqliteConnection::establish(":memory:").unwrap();
        connection.batch_execute("CREATE TABLE t (a TEXT); PRAGMA max_page_count = 2").unwrap();
        let mut run = |sql| StoreError::from(connection.batch_execute(sql).unwrap_err());
        for wrong in
            ["SELEC 1", "SELECT b FROM t", "SELECT a FROM u", "INSERT INTO t VALUES (1, 2)"]
        {
            assert!(matches!(run(wrong), StoreError::Failed(_)), "{wrong}");
        }
        assert!(matches!(
            run("INSERT INTO t VALUES (zeroblob(100000))"),
            StoreError::Unavailable(_)
        ));
    }
}
