//! Writing in groups: one thread takes whatever is queued, runs each job so that it can be undone, and commits once.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::Error;

/// A group takes no further job after this long, so that its first job is answered soon.
const LONGEST_GROUP: Duration = Duration::from_millis(5);
/// A smaller group is not worth splitting.
const LEAST_ROOM: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Opens the transaction, and the first job's savepoint.
    Begin,
    /// Keeps one job's changes from whatever undoes the next.
    Next,
    /// Undoes a job. `Next` or `Commit` still follows.
    Undo,
    Commit,
    Abort,
}

/// A connection on which groups are written.
pub trait Grouping: 'static {
    fn take(&mut self, step: Step) -> Result<(), Error>;
}

/// Answers a job's caller, given whether its group was committed.
type Answer = Box<dyn FnOnce(Result<(), Error>)>;
/// Runs in its group, unless that has failed, and says whether to keep its changes.
pub type Job<C> = Box<dyn FnOnce(Result<&mut C, Error>) -> (bool, Answer) + Send>;

pub struct Writer<C>(Sender<Job<C>>);

impl<C: Grouping> Writer<C> {
    /// `serve` calls [`Queue::commit`] for each job that it finds first in the queue, until that closes.
    pub fn start(name: &str, serve: impl FnOnce(Queue<C>) + Send + 'static) -> Result<Self, Error> {
        let (jobs, arriving) = mpsc::channel();
        let queue = Queue { arriving, waiting: VecDeque::new(), room: usize::MAX };
        let thread = std::thread::Builder::new().name(name.into());
        thread.spawn(move || serve(queue)).map_err(|error| Error(error.to_string()))?;
        Ok(Self(jobs))
    }

    /// Answers once `job`'s changes are on disk. An `Err` undoes this job's changes and no other's.
    /// The job runs even if its caller stops waiting.
    pub async fn submit<T: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        job: impl FnOnce(&mut C) -> Result<T, E> + Send + 'static,
        committed: impl FnOnce(&T) + Send + 'static,
    ) -> Result<T, E> {
        let (reply, answer) = oneshot::channel();
        let job: Job<C> = Box::new(move |connection| {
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
pub struct Queue<C> {
    arriving: Receiver<Job<C>>,
    /// Those that have arrived, and were counted.
    waiting: VecDeque<Job<C>>,
    /// How many jobs the next group may take.
    room: usize,
}

impl<C: Grouping> Queue<C> {
    pub fn wait(&mut self, longest: Duration) -> Result<Job<C>, RecvTimeoutError> {
        self.waiting.pop_front().map_or_else(|| self.arriving.recv_timeout(longest), Ok)
    }

    /// Runs `first` and what is queued behind it as one group, and answers each.
    pub fn commit(&mut self, connection: &mut C, first: Job<C>) {
        let mut group = connection.take(Step::Begin);
        // Failing to begin can take seconds, which those who are queued should not each wait for again.
        let refused = group.is_err();
        let (started, mut answers, mut next) = (Instant::now(), Vec::new(), Some(first));
        let mut working = Duration::ZERO;
        while let Some(job) = next {
            let run = || job(group.clone().map(|()| &mut *connection));
            let done = catch_unwind(AssertUnwindSafe(run));
            if !done.as_ref().is_ok_and(|(keep, _)| *keep) {
                // This fails if the database has already undone the whole group, as on a full disk.
                group = group.and_then(|()| connection.take(Step::Undo));
            }
            answers.extend(done.map(|(_, answer)| answer));
            working = started.elapsed();
            let has_room = refused || (group.is_ok() && answers.len() < self.room);
            let queued = || self.waiting.pop_front().or_else(|| self.arriving.try_recv().ok());
            next = (has_room && working < LONGEST_GROUP).then(queued).flatten();
            let step = if next.is_some() { Step::Next } else { Step::Commit };
            group = group.and_then(|()| connection.take(step));
        }
        if group.is_err() {
            drop(connection.take(Step::Abort));
        }
        self.waiting.extend(self.arriving.try_iter());
        let committing = started.elapsed().saturating_sub(working);
        self.room = room(answers.len() + self.waiting.len(), working, committing);
        answers.into_iter().for_each(|answer| answer(group.clone()));
    }
}

/// A group that answers every caller at once leaves the writer idle until they send again. So it leaves
/// a quarter of them queued, unless commits are so slow that the extra ones would cost more than that wait.
fn room(callers: usize, working: Duration, committing: Duration) -> usize {
    if committing < working { (callers * 3 / 4).max(LEAST_ROOM) } else { usize::MAX }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_are_left_queued_only_if_they_are_many_and_commits_are_quick() {
        let [quick, slow] = [1, 2].map(Duration::from_millis);
        assert_eq!(room(32, slow, quick), 24);
        assert_eq!(room(1, slow, quick), 16);
        assert_eq!(room(32, quick, slow), usize::MAX);
    }
}
