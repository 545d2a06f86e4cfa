//! Named pipes to and from an agent. Neither waits once the agent is gone, whoever holds the other end.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{CWD, Mode, OFlags};

/// Our end of a named pipe to or from an agent.
pub(crate) struct Pipe {
    file: File,
    /// A pipe whose other end is closed when the agent has ended.
    ended: PipeReader,
}

impl Pipe {
    pub fn create(path: &Path, ended: &PipeReader) -> io::Result<Self> {
        rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
        // Open both ways, it lets the agent's shell open its end at once.
        let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::open(path, flags, Mode::empty())?.into();
        Ok(Self { file, ended: ended.try_clone()? })
    }

    /// Waits until the pipe is ready. Returns false if the agent ended first.
    fn wait(&self, ready: PollFlags) -> io::Result<bool> {
        let mut watched = [PollFd::new(&self.file, ready), PollFd::new(&self.ended, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
        Ok(!watched[0].revents().is_empty())
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let is_ready = self.wait(PollFlags::IN)?;
            match self.file.read(buffer) {
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
                Err(_) if is_ready => {}
                Err(_) => return Ok(0),
                read => return read,
            }
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        while self.wait(PollFlags::OUT)? {
            match self.file.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => return written,
            }
        }
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
