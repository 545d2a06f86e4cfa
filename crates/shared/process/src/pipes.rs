//! Moves bytes to and from a child without ever waiting on a pipe that outlives it.

use std::io::{self, ErrorKind, PipeReader, Read, Write};
use std::process::ChildStdin;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};

use crate::{End, Group};

const BUFFER_BYTES: usize = 64 << 10;
const ASK_EVERY: Duration = Duration::from_millis(100);

/// Writes `input` to the child until either ends. `exited` closes when the child exits.
pub fn feed(mut input: impl Read, stdin: ChildStdin, exited: &PipeReader) -> io::Result<()> {
    ioctl_fionbio(&stdin, true)?;
    match io::copy(&mut input, &mut Input { stdin, exited }) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
        _ => Ok(()),
    }
}

struct Input<'a> {
    stdin: ChildStdin,
    exited: &'a PipeReader,
}

impl Write for Input<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.stdin.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                written => return written,
            }
            let mut watched =
                [PollFd::new(self.exited, PollFlags::IN), PollFd::new(&self.stdin, PollFlags::OUT)];
            poll(&mut watched, None)?;
            if !watched[0].revents().is_empty() {
                return Err(ErrorKind::BrokenPipe.into());
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Copies each pipe to its sink until the child exits (`None`) or passes a limit, then kills `group`.
pub fn collect(
    streams: [(PipeReader, &mut dyn Write); 2],
    exited: &PipeReader,
    deadline: Option<Instant>,
    limit_bytes: u64,
    is_flooded: Option<&dyn Fn() -> bool>,
    group: Group,
) -> io::Result<Option<End>> {
    let mut open = Vec::from(streams);
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut total = 0_u64;
    let is_over = |total| total > limit_bytes || is_flooded.is_some_and(|is_flooded| is_flooded());
    let stopped = loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let pipes = open.iter().map(|(pipe, _)| pipe).chain([exited]);
        let mut watched: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        let wait = left.into_iter().chain(is_flooded.map(|_| ASK_EVERY)).min();
        match poll(&mut watched, wait.and_then(|wait| Timespec::try_from(wait).ok()).as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let mut ready: Vec<bool> = watched.iter().map(|fd| !fd.revents().is_empty()).collect();
        if ready.pop() == Some(true) {
            break None;
        }
        if left.is_some_and(|left| left.is_zero()) {
            break Some(End::TimedOut);
        }
        for (index, _) in ready.iter().enumerate().rev().filter(|(_, ready)| **ready) {
            let Some((pipe, sink)) = open.get_mut(index) else { continue };
            let count = pipe.read(&mut buffer)?;
            sink.write_all(buffer.get(..count).unwrap_or_default())?;
            total = total.saturating_add(u64::try_from(count).unwrap_or(u64::MAX));
            if count == 0 {
                open.remove(index);
            }
        }
        if is_over(total) {
            return Ok(Some(End::Flooded));
        }
    };
    drop(group);
    // Only what is in the pipes now: a process that left the group may hold them open for ever.
    for (pipe, sink) in open {
        let waiting = ioctl_fionread(&pipe)?;
        total = total.saturating_add(io::copy(&mut pipe.take(waiting), sink)?);
    }
    Ok(stopped.or(is_over(total).then_some(End::Flooded)))
}
