//! The writes that hold the log's lock throughout. One thread commits them in groups.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use diesel::PgConnection;
use diesel::connection::SimpleConnection;
use hotpod_sqlite::Error;
use hotpod_sqlite::group::{Grouping, Step, Writer};

use super::{connect, is_open};
use crate::job::Fault;
use crate::tx::LOG_LOCK;
use crate::{Result, Tx};

const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Its prepared statements only grow in number.
const LONGEST_LIFE: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Group {
    url: String,
    /// With the time of its making.
    connection: Option<(PgConnection, Instant)>,
    signalled: bool,
}

pub fn start(url: String) -> Result<Writer<Group>, Error> {
    Writer::start("postgres-writer", |queue| {
        let mut group = Group { url, ..Group::default() };
        loop {
            match queue.wait(LONGEST_IDLE) {
                Ok(first) => queue.commit(&mut group, first),
                Err(RecvTimeoutError::Timeout) => group.connection = None,
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    })
}

impl Group {
    fn connection(&mut self) -> Result<&mut PgConnection, Error> {
        let (connection, _) =
            self.connection.as_mut().ok_or_else(|| Error("the connection is lost".into()))?;
        Ok(connection)
    }

    pub fn run<T>(&mut self, job: impl FnOnce(&mut Tx) -> Result<T, Fault>) -> Result<T, Fault> {
        let mut tx = Tx { has_log_lock: true, ..Tx::postgres(self.connection()?) };
        let value = job(&mut tx)?;
        self.signalled |= tx.signalled;
        Ok(value)
    }

    fn execute(&mut self, statements: &str) -> Result<(), Error> {
        Ok(self.connection()?.batch_execute(statements)?)
    }

    fn begin(&mut self) -> Result<(), Error> {
        self.signalled = false;
        self.connection.take_if(|(connection, made)| {
            made.elapsed() > LONGEST_LIFE || is_open(connection).is_err()
        });
        if self.connection.is_none() {
            let connection = connect(&self.url).map_err(|why| Error(why.0))?;
            self.connection = Some((connection, Instant::now()));
        }
        self.execute(&format!(
            "BEGIN; SELECT pg_advisory_xact_lock(hashtext('hotpod:{LOG_LOCK}')); SAVEPOINT job"
        ))
    }
}

impl Grouping for Group {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        match step {
            Step::Begin => self.begin(),
            Step::Next => self.execute("RELEASE job; SAVEPOINT job"),
            Step::Undo => self.execute("ROLLBACK TO job"),
            // After an error, COMMIT would undo the group and report nothing. RELEASE fails.
            Step::Commit if self.signalled => self.execute("RELEASE job; NOTIFY hotpod; COMMIT"),
            Step::Commit => self.execute("RELEASE job; COMMIT"),
            Step::Abort => self.execute("ROLLBACK"),
        }
    }
}
