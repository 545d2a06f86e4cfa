//! Runs several tasks at once, each of which mostly waits for a child process.

use std::{io, thread};

/// Gives each job a thread, and waits for them all.
pub fn together<T: Send, E: From<io::Error> + Send>(
    jobs: impl Iterator<Item = impl FnOnce() -> Result<T, E> + Send>,
) -> Result<Vec<T>, E> {
    thread::scope(|scope| {
        let started =
            Vec::from_iter(jobs.map(|job| thread::Builder::new().spawn_scoped(scope, job)));
        let ended = started
            .into_iter()
            .map(|thread| thread?.join().map_err(|_| io::Error::other("a thread panicked"))?);
        Vec::from_iter(ended).into_iter().collect()
    })
}
