//! The writer thread: it takes whatever is queued, gives each job a savepoint, and commits once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use diesel::sql_types::BigInt;
use diesel::{QueryableByName, RunQueryDsl, SqliteConnection, sql_query};
use tokio::sync::oneshot;

use crate::{Error, run};

/// How soon another process's commit is noticed.
const WATCH_EVERY: Duration = Duration::from_millis(20);
/// A group takes no further job after this long, so that its first job is answered soon.
const LONGEST_GROUP: Duration = Duration::from_millis(5);

/// Answers a job's caller, given whether its group was committed.
type Answer = Box<dyn FnOnce(Result<(), Error>)>;
/// Runs in its savepoint, unless that could not be had, and says whether to keep its changes.
type Job = Box<dyn FnOnce(Result<&mut SqliteConnection, Error>) -> (bool, Answer) + Send>;

pub struct Writer(Sender<Job>);

impl Writer {
    pub fn start(
        connection: SqliteConnection,
        on_foreign_write: impl Fn() + Send + 'static,
    ) -> Result<Self, Error> {
        let (jobs, queue) = mpsc::channel();
        let thread = std::thread::Builder::new().name("sqlite-writer".into());
        thread
            .spawn(move || serve(connection, &queue, on_foreign_write))
            .map_err(|error| Error(error.to_string()))?;
        Ok(Self(jobs))
    }

    pub async fn submit<T: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        job: impl FnOnce(&mut SqliteConnection) -> Result<T, E> + Send + 'static,
        committed: impl FnOnce(&T) + Send + 'static,
    ) -> Result<T, E> {
        let (reply, answer) = oneshot::channel();
        let job: Job = Box::new(move |connection| {
            let result = connection.map_err(E::from).and_then(job);
            let keep = result.is_ok();
            let answer = move |group: Result<(), Error>| {
                let result = result.and_then(|value| group.map(|()| value).map_err(E::from));
                drop(reply.send(result.inspect(committed)));
            };
            (keep, Box::new(answer))
        });
        let gone =
            || E::from(Error("a write was cut short by a fault, and changed nothing".into()));
        self.0.send(job).map_err(|_| gone())?;
        answer.await.map_err(|_| gone())?
    }
}

fn serve(mut connection: SqliteConnection, queue: &Receiver<Job>, on_foreign_write: impl Fn()) {
    let (mut version, mut watched) = (data_version(&mut connection), Instant::now());
    let mut quiet = false;
    loop {
        // While one connection holds the log's read lock, this process's others take it with no
        // system call. Each still reads the newest commit. A write ends this, so the log can restart.
        let holding = quiet && run(&mut connection, "BEGIN").is_ok();
        if holding {
            data_version(&mut connection);
        }
        let next = queue.recv_timeout(WATCH_EVERY);
        if holding {
            drop(run(&mut connection, "ROLLBACK"));
        }
        quiet = next.is_err();
        match next {
            Ok(first) => commit_group(&mut connection, first, queue),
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

fn commit_group(connection: &mut SqliteConnection, first: Job, queue: &Receiver<Job>) {
    let mut group = run(connection, "BEGIN IMMEDIATE");
    let (started, mut answers, mut next) = (Instant::now(), Vec::new(), Some(first));
    while let Some(job) = next {
        group = group.and_then(|()| run(connection, "SAVEPOINT job"));
        let done = catch_unwind(AssertUnwindSafe(|| job(group.clone().map(|()| &mut *connection))));
        if !done.as_ref().is_ok_and(|(keep, _)| *keep) {
            // This fails if SQLite has already undone the whole group, as on a full disk.
            group = group.and_then(|()| run(connection, "ROLLBACK TO job"));
        }
        group = group.and_then(|()| run(connection, "RELEASE job"));
        answers.extend(done.map(|(_, answer)| answer));
        next = (group.is_ok() && started.elapsed() < LONGEST_GROUP)
            .then(|| queue.try_recv().ok())
            .flatten();
    }
    let group = group.and_then(|()| run(connection, "COMMIT"));
    if group.is_err() {
        drop(run(connection, "ROLLBACK"));
    }
    answers.into_iter().for_each(|answer| answer(group.clone()));
}
