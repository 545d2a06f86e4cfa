//! Child processes with limits on time and output.
//!
//! A child leads its own process group. When it exits or passes a limit, the whole group is killed.

mod captured;
mod pipes;
mod together;

use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, kill_process_group, waitid,
};

pub use captured::Captured;
use captured::Tail;
pub use together::together;

/// A command with its input and limits. Its standard streams are replaced.
pub struct Process<'a> {
    command: Command,
    input: Option<Box<dyn Read + Send + 'a>>,
    sink: Option<&'a mut dyn Write>,
    timeout: Duration,
    keep_bytes: usize,
    output_limit_bytes: u64,
    is_flooded: Option<Box<dyn Fn() -> bool + 'a>>,
    merged: bool,
    own_group: bool,
}

/// Why a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Signalled(i32),
    TimedOut,
    /// It wrote more than [`Process::output_limit`] or [`Process::flooded_when`] allows.
    Flooded,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "exited with code {code}"),
            Self::Signalled(signal) => write!(f, "was ended by signal {signal}"),
            Self::TimedOut => f.write_str("ran out of time"),
            Self::Flooded => f.write_str("wrote too much output"),
        }
    }
}

/// The result of running a process.
#[derive(Debug)]
pub struct Finished {
    pub end: End,
    pub stdout: Captured,
    pub stderr: Captured,
    pub elapsed: Duration,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.end == End::Exited(0)
    }
}

impl<'a> Process<'a> {
    /// Prepares a command. By default the input is empty and the last 64 KiB of each stream are
    /// kept.
    pub fn new(command: Command, timeout: Duration) -> Self {
        Self {
            command,
            input: None,
            sink: None,
            timeout,
            keep_bytes: 64 << 10,
            output_limit_bytes: u64::MAX,
            is_flooded: None,
            merged: false,
            own_group: true,
        }
    }

    /// Feeds `input` to the child, which need not read it all. An error from `input` ends the
    /// child's input, and is [`run`](Self::run)'s result. A read that is under way is waited for.
    pub fn stdin(mut self, input: impl Read + Send + 'a) -> Self {
        self.input = Some(Box::new(input));
        self
    }

    /// Sends stdout to `sink` as it comes, instead of keeping it. An error from `sink` kills the child.
    pub fn stdout_to(mut self, sink: &'a mut dyn Write) -> Self {
        self.sink = Some(sink);
        self
    }

    /// Sets how much of each stream's end to keep.
    pub fn keep(mut self, bytes: usize) -> Self {
        self.keep_bytes = bytes;
        self
    }

    /// Kills the child once both streams together pass this size.
    pub fn output_limit(mut self, bytes: u64) -> Self {
        self.output_limit_bytes = bytes;
        self
    }

    /// Kills the child once a test says that it has written too much elsewhere. The test runs ten
    /// times a second.
    pub fn flooded_when(mut self, is_flooded: impl Fn() -> bool + 'a) -> Self {
        self.is_flooded = Some(Box::new(is_flooded));
        self
    }

    /// Makes stderr part of stdout, in the order written.
    pub fn merge_stderr(mut self) -> Self {
        self.merged = true;
        self
    }

    /// Leaves a trusted child in our own process group, so that Ctrl-C ends it with us. A limit then
    /// kills the child alone.
    pub fn interruptible(mut self) -> Self {
        self.own_group = false;
        self
    }

    /// Runs the command to its end. An error means it could not start, or its input or sink failed.
    pub fn run(self) -> io::Result<Finished> {
        let Self { mut command, input, sink, .. } = self;
        let started = Instant::now();
        let (stdout, stdout_writer) = io::pipe()?;
        let (stderr, stderr_writer) = io::pipe()?;
        let (exited, exit_signal) = io::pipe()?;
        command.stderr(if self.merged { stdout_writer.try_clone()? } else { stderr_writer });
        command.stdout(stdout_writer);
        if self.own_group {
            command.process_group(0);
        }
        command.stdin(if input.is_some() { Stdio::piped() } else { Stdio::null() });
        let mut child = command.spawn()?;
        drop(command);

        let pid = Pid::from_child(&child);
        let feeding = input.zip(child.stdin.take());
        let mut tails = [Tail::new(self.keep_bytes), Tail::new(self.keep_bytes)];
        let stopped = thread::scope(|scope| {
            let group = Group(pid);
            thread::Builder::new().spawn_scoped(scope, move || {
                // The child stays a zombie, so its id cannot pass to a stranger before the kill.
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
                drop(exit_signal);
            })?;
            let exited = &exited;
            let feeder = feeding.map(|(input, stdin)| {
                thread::Builder::new()
                    .spawn_scoped(scope, move || pipes::feed(input, stdin, exited))
            });
            let feeder = feeder.transpose()?;
            let [stdout_tail, stderr_tail] = &mut tails;
            let stdout_sink: &mut dyn Write = match sink {
                Some(sink) => sink,
                None => stdout_tail,
            };
            let stopped = pipes::collect(
                [(stdout, stdout_sink), (stderr, stderr_tail)],
                exited,
                started.checked_add(self.timeout),
                self.output_limit_bytes,
                self.is_flooded.as_deref(),
                group,
            );
            if let Some(Ok(Err(error))) = feeder.map(thread::ScopedJoinHandle::join) {
                return Err(error);
            }
            stopped
        });
        let status = child.wait()?;
        let end = stopped?.unwrap_or_else(|| match status.code() {
            Some(code) => End::Exited(code),
            None => End::Signalled(status.signal().unwrap_or_default()),
        });
        let [stdout, stderr] = tails.map(Tail::finish);
        Ok(Finished { end, stdout, stderr, elapsed: started.elapsed() })
    }
}

/// Kills a child and its process group when dropped.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        // Either fails only when nothing is left to kill. The child may have left its group.
        let _ = kill_process_group(self.0, Signal::KILL);
        let _ = kill_process(self.0, Signal::KILL);
    }
}
