//! What a person asks to have checked, and under which caps.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use hotpod_gateway::AllowedHost;
use hotpod_sandbox::{End, Limits, machine_memory_bytes};

const MOST_OUTPUT_BYTES: u64 = 256 << 20;

/// A person's test command, with its set-up and its rules.
#[derive(Debug, Clone)]
pub struct Check {
    /// A line for `sh -c`.
    pub command: String,
    /// The command that installs the project. It also runs for an entry that changes what the
    /// project depends on.
    pub setup: Option<String>,
    /// Whether an entry that changes a manifest gets its dependencies installed.
    pub installs: bool,
    /// The variables that it gets, besides those that steer toolchains.
    pub variables: BTreeMap<String, String>,
    pub allowed_hosts: Vec<AllowedHost>,
    /// Globs of further files that an entry cannot change.
    pub protect: Vec<String>,
    /// Whether the project's tests, and what steers them, are protected.
    pub protects_tests: bool,
    /// Files that only checks get, by their paths from the root. `None` takes a file away.
    pub hidden: BTreeMap<PathBuf, Option<Vec<u8>>>,
    pub caps: Caps,
    /// Setting this ends every run with [`crate::CheckError::Stopped`].
    pub stop: Arc<AtomicBool>,
}

/// The most time, memory and processes that a check may use.
#[derive(Debug, Clone, Copy)]
pub struct Caps {
    pub time: Duration,
    pub memory_bytes: u64,
    pub processes: u64,
}

impl Check {
    pub fn new(command: impl Into<String>) -> Self {
        Self {
            command: command.into(),
            setup: None,
            installs: true,
            variables: BTreeMap::new(),
            allowed_hosts: Vec::new(),
            protect: Vec::new(),
            protects_tests: true,
            hidden: BTreeMap::new(),
            caps: Caps::default(),
            stop: Arc::default(),
        }
    }
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(1800),
            memory_bytes: machine_memory_bytes() / 10 * 9,
            processes: 8192,
        }
    }
}

impl Caps {
    pub(crate) fn limits(&self) -> Limits {
        Limits {
            time: self.time,
            memory_bytes: self.memory_bytes,
            processes: self.processes,
            output_bytes: MOST_OUTPUT_BYTES,
            report_bytes: 64 << 20,
        }
    }

    /// How to get past the cap that ended a check, as a clause.
    pub fn remedy(end: &End) -> Option<&'static str> {
        match end {
            End::TimedOut => Some("--check-timeout raises that"),
            End::OutOfMemory => Some("--check-memory raises that, from 90% of this machine's"),
            End::TooManyProcesses => Some("--check-processes raises that"),
            End::Flooded => Some("send what it prints beyond 256 MiB to a file"),
            _ => None,
        }
    }
}
