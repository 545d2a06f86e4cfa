//! The writes that hold the log's lock throughout. One thread commits them in groups.

use diesel::connection::SimpleConnection;
use diesel::r2d2::{Pool, PooledConnection};
use hotpod_sqlite::Error;
use hotpod_sqlite::group::{self, Grouping, Step, Writer};

use super::{Manager, is_open};
use crate::job::Fault;
use crate::tx::Log;
use crate::{Result, Tx};

pub struct Group {
    pool: Pool<Manager>,
    /// Always the same one while it works, since it prepares many statements.
    connection: Option<PooledConnection<Manager>>,
    /// What the group's jobs have read so far. One that fails takes it along.
    log: Option<Log>,
    signalled: bool,
}

pub fn start(pool: Pool<Manager>) -> Result<Writer<Group>, Error> {
    Writer::start("postgres-writer", |queue| {
        let mut group = Group { pool, connection: None, log: None, signalled: false };
        queue.iter().for_each(|first| group::commit(&mut group, first, &queue));
    })
}

impl Group {
    fn connection(&mut self) -> Result<&mut PooledConnection<Manager>, Error> {
        self.connection.as_mut().ok_or_else(|| Error("the connection is lost".into()))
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
            self.connection.take_if(|connection| is_open(connection).is_err());
            if self.connection.is_none() {
                self.connection = Some(self.pool.get().map_err(|error| Error(error.to_string()))?);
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
