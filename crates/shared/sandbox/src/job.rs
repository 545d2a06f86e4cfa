//! What to run in a sandbox, and what came of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use serde::{Deserialize, Serialize};

use crate::{Disk, Installed, Layered, Limits, Network, Toolchains, inside};

const USUAL_LOG_BYTES: usize = 16 << 10;

/// A command to run in a sandbox, with its files, network and limits.
#[derive(Debug, Clone)]
pub struct SandboxedCommand<'a> {
    /// The program and its arguments. It starts in [`Self::folder`].
    pub command: Vec<String>,
    /// Its whole environment, besides `HOME`, a view's variables and the toolchains' part of `PATH`.
    pub environment: BTreeMap<String, String>,
    /// A folder whose files `/work` starts with a copy of. The folder itself never changes.
    pub work: Option<PathBuf>,
    /// Files to add to `/work` and `/tmp`, which [`crate::Sandbox::run_keeping`] kept from another
    /// job.
    pub warm: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    /// Folders made of layers. They need a `disk`. For a stranger's code, [`crate::hand_over`]
    /// their files first.
    pub layered: Vec<Layered>,
    /// Disk space for what it writes. Without it, and without a view, `/work` and `/tmp` are in
    /// memory.
    pub disk: Option<Disk>,
    /// The person's project, shown in place of `/work`. Only for a job that is the person's own.
    pub view: Option<View>,
    pub toolchains: &'a Toolchains,
    pub network: Network,
    /// Whether it is the person's own program: what it writes is theirs, and it may start sandboxes
    /// of its own.
    pub persons_own: bool,
    pub limits: Limits,
    /// How much of the end of its output to keep.
    pub log_bytes: usize,
    /// Setting this kills the job, which ends as [`End::Stopped`].
    pub kill: Option<Arc<AtomicBool>>,
}

/// The person's project as their shell has it: at its real path, with their programs and caches.
#[derive(Debug, Clone)]
pub struct View {
    /// Where the job starts.
    pub folder: PathBuf,
    /// The path of the person's home. The job finds there only what is shown to it, and may write.
    pub home: PathBuf,
    /// The folders that it may change: the project first, then caches.
    pub layered: Vec<Layered>,
    /// The person's programs, shown read-only.
    pub installed: Installed,
    /// The person's environment variables, including `PATH`.
    pub variables: BTreeMap<String, String>,
    pub disk: Disk,
}

/// An unpacked image, to stand in for the machine's system folders.
#[derive(Debug, Clone)]
pub struct Image {
    pub root: PathBuf,
    /// Its environment, as `NAME=value` lines.
    pub environment: Vec<String>,
}

/// A file or folder of the machine that a job can see.
#[derive(Debug, Clone)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: PathBuf,
    pub writable: bool,
}

/// The result of a job.
#[derive(Debug)]
pub struct Outcome {
    pub end: End,
    /// The end of its output, both streams in the order written.
    pub log: String,
    /// The report that it wrote. Empty when it left none, or one that is too large.
    pub report: Vec<u8>,
    /// The most memory that its processes were seen to hold together.
    pub peak_memory_bytes: u64,
}

/// Why a job ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    /// It exited with this code. Death by a signal is 128 plus its number, as in a shell.
    Exited(i32),
    TimedOut,
    OutOfMemory,
    OutOfDisk,
    TooManyProcesses,
    Flooded,
    /// [`crate::inside::STOP`] appeared, or [`SandboxedCommand::kill`] was set.
    Stopped,
    Broken(String),
}

impl<'a> SandboxedCommand<'a> {
    /// A job with an empty `/work` and no network.
    pub fn new(command: &[impl AsRef<str>], toolchains: &'a Toolchains, limits: Limits) -> Self {
        Self {
            command: command.iter().map(|word| word.as_ref().to_owned()).collect(),
            environment: BTreeMap::new(),
            work: None,
            warm: None,
            mounts: Vec::new(),
            layered: Vec::new(),
            disk: None,
            view: None,
            toolchains,
            network: Network::None,
            persons_own: false,
            limits,
            log_bytes: USUAL_LOG_BYTES,
            kill: None,
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.environment.insert(name.into(), value.into());
    }

    /// Its `HOME`, as it sees it.
    pub fn home(&self) -> &Path {
        self.view.as_ref().map_or(Path::new(inside::TEMP), |view| &view.home)
    }

    /// Where it starts, as it sees it.
    pub fn folder(&self) -> &Path {
        self.view.as_ref().map_or(Path::new(inside::WORK), |view| &view.folder)
    }

    pub(crate) fn room_on_disk(&self) -> Option<&Disk> {
        self.disk.as_ref().or(self.view.as_ref().map(|view| &view.disk))
    }

    pub(crate) fn layered_folders(&self) -> impl Iterator<Item = &Layered> {
        self.view.iter().flat_map(|view| &view.layered).chain(&self.layered)
    }

    /// Its folders whose files live in memory, each with its size.
    pub(crate) fn rooms_in_memory(&self) -> Vec<(&'static str, u64)> {
        let limits = self.limits;
        let mut rooms = vec![
            (inside::SHARED_MEMORY, limits.temp_bytes()),
            (inside::OUT, limits.report_room_bytes()),
        ];
        if self.room_on_disk().is_none() {
            rooms
                .extend([(inside::WORK, limits.work_bytes()), (inside::TEMP, limits.temp_bytes())]);
        }
        rooms
    }
}

impl Mount {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), writable: false }
    }

    /// Makes a mount that the job can write to. No cap bounds what is written, so it is only for a
    /// job that is the person's own.
    pub fn writable(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { writable: true, ..Self::read_only(host, inside) }
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(f, "it exited with code {code}"),
            Self::TimedOut => f.write_str("it was stopped at its time limit"),
            Self::OutOfMemory => f.write_str("it was stopped at its memory limit"),
            Self::OutOfDisk => f.write_str("it was stopped at its disk limit"),
            Self::TooManyProcesses => f.write_str("it was stopped for starting too many processes"),
            Self::Flooded => f.write_str("it was stopped for writing too much output"),
            Self::Stopped => f.write_str("it was asked to stop"),
            Self::Broken(why) => f.write_str(why),
        }
    }
}
