//! Group commit: one thread takes the queued writes, runs each in a savepoint, and commits them all
//! at once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::Error;

/// How long a group takes further writes. It is short, so that its first write is answered soon.
const LONGEST_GROUP: Duration = Duration::from_millis(5);

/// What a connection must do around the writes of a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Opens the transaction, and the first write's savepoint.
    Begin,
    /// Starts a new savepoint, so that undoing the next write leaves the earlier ones.
    Next,
    /// Undoes a write. `Next` or `Commit` still follows.
    Undo,
    Commit,
    Abort,
}

/// A connection on which groups are written.
pub trait Grouping: 'static {
    fn take(&mut self, step: Step) -> Result<(), Error>;
}

/// Answers a write's caller, given whether its group was committed.
type Answer = Box<dyn FnOnce(Result<(), Error>)>;
/// A queued write. It runs in its group, unless that has failed, and says whether to keep its
/// changes.
pub type GroupedWrite<C> = Box<dyn FnOnce(Result<&mut C, Error>) -> (bool, Answer) + Send>;

/// The handle through which writes are sent to the writer thread.
pub struct Writer<C>(Sender<GroupedWrite<C>>);

impl<C: Grouping> Writer<C> {
    /// Starts the writer thread. `serve` must call [`Queue::commit`] with the first write in the
    /// queue, again and again until the queue closes.
    pub fn start(name: &str, serve: impl FnOnce(Queue<C>) + Send + 'static) -> Result<Self, Error> {
        let (jobs, arriving) = mpsc::channel();
        let thread = std::thread::Builder::new().name(name.into());
        thread.spawn(move || serve(Queue(arriving))).map_err(|error| Error(error.to_string()))?;
        Ok(Self(jobs))
    }

    /// Queues `job`, and answers once its changes are on disk. An `Err` undoes its own changes and
    /// no others. It runs even if its caller stops waiting.
    pub async fn submit<T: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        job: impl FnOnce(&mut C) -> Result<T, E> + Send + 'static,
        committed: impl FnOnce(&T) + Send + 'static,
    ) -> Result<T, E> {
        let (reply, answer) = oneshot::channel();
        let job: GroupedWrite<C> = Box::new(move |connection| {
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

/// The writer thread's end of a [`Writer`].
pub struct Queue<C>(Receiver<GroupedWrite<C>>);

impl<C: Grouping> Queue<C> {
    /// The next write, if one arrives in time.
    pub fn wait(&self, longest: Duration) -> Result<GroupedWrite<C>, RecvTimeoutError> {
        self.0.recv_timeout(longest)
    }

    /// Runs `first` and what is queued behind it as one group, and answers each.
    pub fn commit(&self, connection: &mut C, first: GroupedWrite<C>) {
        let mut group = connection.take(Step::Begin);
        // Failing to begin can take seconds, which those who are queued should not each wait for again.
        let refused = group.is_err();
        let started = Instant::now();
        let mut answers = Vec::new();
        let mut next = Some(first);
        while let Some(job) = next {
            let run = || job(group.clone().map(|()| &mut *connection));
            let done = catch_unwind(AssertUnwindSafe(run));
            if !done.as_ref().is_ok_and(|(keep, _)| *keep) {
                // This fails if the database has already undone the whole group, as on a full disk.
                group = group.and_then(|()| connection.take(Step::Undo));
            }
            answers.extend(done.map(|(_, answer)| answer));
            let takes_more = (refused || group.is_ok()) && started.elapsed() < LONGEST_GROUP;
            next = if takes_more { self.0.try_recv().ok() } else { None };
            let step = if next.is_some() { Step::Next } else { Step::Commit };
            group = group.and_then(|()| connection.take(step));
        }
        if group.is_err() {
            drop(connection.take(Step::Abort));
        }
        for answer in answers {
            answer(group.clone());
        }
    }
}
