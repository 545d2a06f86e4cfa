//! The writes that hold the log's lock throughout. One thread commits them in groups.
//!
//! A savepoint costs a round trip, and makes each later change of a busy row dearer. So jobs whose
//! changes are all known share one. To undo a job, the group goes back to it and sends the others'
//! changes again. Their rows are unlocked meanwhile, which is safe as long as whoever else changes
//! those rows holds the log's lock.

use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use diesel::PgConnection;
use diesel::connection::SimpleConnection;
use hotpod_sqlite::Error;
use hotpod_sqlite::group::{Grouping, Step, Writer};

use super::{connect, is_open};
use crate::job::Fault;
use crate::tx::{Connection, LOG_LOCK, Log};
use crate::unsent::Sent;
use crate::{Result, Tx};

const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Its prepared statements only grow in number.
const LONGEST_LIFE: Duration = Duration::from_secs(1800);

#[derive(Default)]
pub struct Group {
    url: String,
    /// With the time of its making.
    connection: Option<(PgConnection, Instant)>,
    /// What the group's jobs have read so far. One that fails takes it along.
    log: Option<Log>,
    signalled: bool,
    /// What the jobs before the last one have changed since the savepoint.
    earlier: Vec<Sent>,
    /// What the last job changed, if that is known.
    last: Option<Vec<Sent>>,
}

pub fn start(url: String) -> Result<Writer<Group>, Error> {
    Writer::start("postgres-writer", |mut queue| {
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
        let log = self.log.take().unwrap_or_default();
        let mut tx = Tx::grouped(self.connection()?, log);
        let done = job(&mut tx);
        let Tx { log, signalled, connection, .. } = tx;
        if let Connection::Postgres(_, unsent) = connection {
            self.last = unsent.sent;
        }
        done.inspect(|_| (self.log, self.signalled) = (log, self.signalled || signalled))
    }

    fn execute(&mut self, statements: &str) -> Result<(), Error> {
        Ok(self.connection()?.batch_execute(statements)?)
    }

    fn begin(&mut self) -> Result<(), Error> {
        (self.log, self.signalled, self.earlier) = (None, false, vec![]);
        self.connection.take_if(|(connection, made)| {
            made.elapsed() > LONGEST_LIFE || is_open(connection).is_err()
        });
        if self.connection.is_none() {
            self.connection = Some((connect(&self.url).map_err(Error)?, Instant::now()));
        }
        self.execute(&format!(
            "BEGIN; SELECT pg_advisory_xact_lock(hashtext('hotpod:{LOG_LOCK}')); SAVEPOINT job"
        ))
    }
}

impl Grouping for Group {
    fn take(&mut self, step: Step) -> Result<(), Error> {
        match (step, self.last.take()) {
            (Step::Begin, _) => self.begin(),
            (Step::Next, Some(changes)) => {
                self.earlier.extend(changes);
                Ok(())
            }
            (Step::Next, None) => {
                self.earlier.clear();
                self.execute("RELEASE job; SAVEPOINT job")
            }
            (Step::Undo, Some(changes)) if changes.is_empty() => {
                self.last = Some(changes);
                Ok(())
            }
            // A new savepoint follows, so nothing is sent a third time.
            (Step::Undo, _) => {
                self.execute("ROLLBACK TO job")?;
                let earlier = std::mem::take(&mut self.earlier);
                earlier.iter().try_for_each(|change| Ok(change.send(self.connection()?)?))
            }
            // After an error, COMMIT would undo the group and report nothing. RELEASE fails.
            (Step::Commit, _) if self.signalled => {
                self.execute("RELEASE job; NOTIFY hotpod; COMMIT")
            }
            (Step::Commit, _) => self.execute("RELEASE job; COMMIT"),
            (Step::Abort, _) => self.execute("ROLLBACK"),
        }
    }
}
