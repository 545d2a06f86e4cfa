//! The writes that hold the log's lock throughout. One thread commits them in groups.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use diesel::PgConnection;
use diesel::connection::SimpleConnection;
use hotpod_sqlite::Error;
use hotpod_sqlite::group::{self, Grouping, Step, Writer};

use super::{connect, is_open};
use crate::job::Fault;
use crate::tx::Log;
use crate::{Result, Tx};

const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Its prepared statements only grow in number.
const LONGEST_LIFE: Duration = Duration::from_secs(1800);

pub struct Group {
    url: String,
    /// With the time of its making.
    connection: Option<(PgConnection, Instant)>,
    /// What the group's jobs have read so far. One that fails takes it along.
    log: Option<Log>,
    signalled: bool,
}

pub fn start(url: String) -> Result<Writer<Group>, Error> {
    Writer::start("postgres-writer", |queue| {
        let mut group = Group { url, connection: None, log: None, signalled: false };
        loop {
            match queue.recv_timeout(LONGEST_IDLE) {
                Ok(first) => group::commit(&mut group, first, &queue),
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
        let log = Some(self.log.take().unwrap_or_default());
        let mut tx = Tx { log, ..Tx::postgres(self.connection()?) };
        let value = job(&mut tx)?;
        let Tx { log, signalled, .. } = tx;
        (self.log, self.signalled) = (log, self.signalled || signalled);
        Ok(value)
    }
}

impl Grouping for Group {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        if step == Step::Begin {
            (self.log, self.signalled) = (None, false);
            self.connection.take_if(|(connection, made)| {
                made.elapsed() > LONGEST_LIFE || is_open(connection).is_err()
            });
            if self.connection.is_none() {
                self.connection = Some((connect(&self.url).map_err(Error)?, Instant::now()));
            }
        }
        // After an error, COMMIT would undo the group and report nothing. RELEASE fails.
        let statements = match step {
            Step::Begin => {
                "BEGIN; SELECT pg_advisory_xact_lock(hashtext('hotpod:log')); SAVEPOINT job"
            }
            Step::Next => "RELEASE job; SAVEPOINT job",
            Step::Undo => "ROLLBACK TO job",
            Step::Commit if self.signalled => "RELEASE job; NOTIFY hotpod; COMMIT",
            Step::Commit => "RELEASE job; COMMIT",
            Step::Abort => "ROLLBACK",
        };
        Ok(self.connection()?.batch_execute(statements)?)
    }
}
