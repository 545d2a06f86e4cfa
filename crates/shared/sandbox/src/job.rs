//! What to run in a sandbox, and what came of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Toolchains;

#[derive(Debug, Clone)]
pub struct Job<'a> {
    /// The program and its arguments. It starts in `/work`.
    pub command: Vec<String>,
    /// Its whole environment, besides `HOME` and the toolchains' part of `PATH`.
    pub environment: BTreeMap<String, String>,
    /// A folder whose files `/work` starts with. The folder itself never changes.
    pub work: Option<PathBuf>,
    /// What [`crate::Sandbox::run_keeping`] kept of another job, to add to `/work` and `/tmp`.
    pub warm: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    pub toolchains: &'a Toolchains,
    pub network: Network,
    /// The person's own program: what it writes is theirs, and it may start sandboxes of its own.
    pub persons_own: bool,
    pub limits: Limits,
}

/// What a job can reach besides its own loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Network {
    None,
    /// The HTTP proxy that listens on this Unix socket.
    Proxy(PathBuf),
    /// All that the machine can. Never for a stranger's code.
    Shared,
}

/// An unpacked image, to stand in for the machine's system folders.
#[derive(Debug, Clone)]
pub struct Image {
    pub root: PathBuf,
    /// Its `NAME=value` lines.
    pub environment: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: PathBuf,
    pub writable: bool,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: u64,
    /// Threads count too.
    pub processes: u64,
    pub output_bytes: u64,
    pub report_bytes: u64,
}

#[derive(Debug)]
pub struct Outcome {
    pub end: End,
    /// The end of its output, both streams in the order written.
    pub log: String,
    /// Empty when it left none, or one that is too large.
    pub report: Vec<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// Death by a signal is 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut,
    OutOfMemory,
    TooManyProcesses,
    Flooded,
    /// [`crate::inside::STOP`] appeared.
    Stopped,
    Broken(String),
}

impl<'a> Job<'a> {
    /// A job with an empty `/work` and no network.
    pub fn new(command: &[impl AsRef<str>], toolchains: &'a Toolchains, limits: Limits) -> Self {
        Self {
            command: command.iter().map(|word| word.as_ref().to_owned()).collect(),
            environment: BTreeMap::new(),
            work: None,
            mounts: Vec::new(),
            toolchains,
            warm: None,
            network: Network::None,
            persons_own: false,
            limits,
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.environment.insert(name.into(), value.into());
    }
}

impl Mount {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), writable: false }
    }

    /// No cap bounds what is written here, so it is only for a job that is the person's own.
    pub fn writable(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(host, inside) }
    }
}

impl Limits {
    /// The size of `/work`. Files live in memory, so their room follows its cap.
    pub fn work_bytes(&self) -> u64 {
        self.memory_bytes / 2
    }

    pub(crate) fn report_room_bytes(&self) -> u64 {
        self.report_bytes.saturating_mul(2).max(1)
    }

    /// The size of `/tmp`, and of `/dev/shm`.
    pub fn temp_bytes(&self) -> u64 {
        self.memory_bytes / 4
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "it exited with code {code}"),
            Self::TimedOut => f.write_str("it was stopped at its time limit"),
            Self::OutOfMemory => f.write_str("it was stopped at its memory limit"),
            Self::TooManyProcesses => f.write_str("it was stopped for starting too many processes"),
            Self::Flooded => f.write_str("it was stopped for writing too much output"),
            Self::Stopped => f.write_str("it was asked to stop"),
            Self::Broken(why) => f.write_str(why),
        }
    }
}
