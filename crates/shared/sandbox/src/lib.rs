//! Runs a stranger's code under bubblewrap: no network, none of the person's files, and caps.
//!
//! The program that uses this crate is also its helper. It must call [`helper::run_if_asked`] first.

mod bubblewrap;
mod cgroup;
mod engine;
pub mod helper;
pub mod inside;
mod installed;
mod job;
pub mod layers;
mod limits;
mod network;
mod own_files;
mod protocol;
pub mod relay;
mod room;
mod scratch;
mod slots;
mod toolchains;
mod trust;

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::Ordering;
use std::time::Duration;

use hotpod_process::{Finished, Process};

use bubblewrap::Layout;
use cgroup::Cgroup;
pub use engine::{Engine, Pulled};
pub use installed::Installed;
pub use job::{End, Image, Mount, Outcome, SandboxedCommand, View};
pub use layers::{Fallback, Layered};
pub use limits::{Disk, Limits};
pub use network::{Forward, Network};
use own_files::OwnFiles;
use protocol::Instructions;
use room::{JobDisk, Shortage};
pub use scratch::{Scratch, hand_over, open_up, remove_all};
pub use slots::{Slot, Slots, machine_memory_bytes};
pub use toolchains::Toolchains;
pub use trust::{CERTIFICATES, PROXIES};

/// Time to fill `/work` and to report, on top of the command's own.
const GRACE: Duration = Duration::from_secs(120);

/// Why nothing could be run. It is always the machine's fault, never the command's.
#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error("The sandbox needs bubblewrap, and `bwrap` is not on PATH.")]
    NoBubblewrap,
    #[error("The sandbox could not start: {0}")]
    CannotStart(String),
    #[error("The container engine failed: {0}")]
    Engine(String),
    #[error("The disk that holds {} is full.", .0.display())]
    DiskFull(PathBuf),
    #[error("The sandbox's files could not be prepared: {0}")]
    Io(#[from] io::Error),
}

impl Unavailable {
    pub fn hint(&self) -> &'static str {
        match self {
            Self::NoBubblewrap => {
                "Install the `bubblewrap` package (0.8 or later), from your Linux distribution or conda-forge."
            }
            Self::CannotStart(why) if why.contains("Unknown option") => {
                "Install bubblewrap 0.8 or later."
            }
            Self::CannotStart(why) if why.contains("Landlock") => {
                "Use Linux 5.19 or later, with `landlock` among its security modules."
            }
            Self::CannotStart(_) => {
                "The sandbox needs unprivileged user namespaces. Containers often forbid them, and Ubuntu 24.04 allows them only to programs with an AppArmor profile, which `bwrap` then needs."
            }
            Self::Engine(_) => {
                "Start Docker or Podman, or install bubblewrap, which needs neither."
            }
            Self::DiskFull(_) => {
                "Make room there, or set LAUNCHPAD_HOME to a folder on another disk."
            }
            Self::Io(_) => "Check that the temporary folder (TMPDIR) is writable and has room.",
        }
    }
}

/// Runs jobs in isolation, in bubblewrap or a container engine.
#[derive(Debug, Clone)]
pub struct Sandbox {
    backend: Backend,
    helper: PathBuf,
}

/// The program that isolates jobs.
#[derive(Debug, Clone)]
enum Backend {
    /// Bubblewrap, at this path. With no image, the system's folders are the machine's own.
    Bubblewrap(PathBuf, Option<Image>),
    Engine(Pulled),
}

/// The resources that must outlive a sandbox's command.
struct JobResources {
    _container: Option<engine::Container>,
    cgroup: Option<Cgroup>,
    room: Option<JobDisk>,
    _files: Scratch,
}

/// A job that has ended, before its supervisor's answer is read.
struct Ended {
    finished: Finished,
    /// Why it ended, if that was caused or seen from outside the sandbox.
    from_outside: Option<End>,
    is_disk_full: bool,
}

impl Sandbox {
    /// Finds bubblewrap, and takes the running program as the helper.
    pub fn find() -> Result<Self, Unavailable> {
        let bubblewrap = which::which("bwrap").map_err(|_| Unavailable::NoBubblewrap)?;
        let backend = Backend::Bubblewrap(bubblewrap.canonicalize()?, None);
        Ok(Self { backend, helper: own_program()? })
    }

    /// Makes a sandbox that uses a container engine, for machines on which bubblewrap cannot start.
    pub fn in_engine(image: Pulled) -> Result<Self, Unavailable> {
        Ok(Self { backend: Backend::Engine(image), helper: own_program()? })
    }

    /// Takes another of our programs as the helper.
    pub fn helped_by(self, helper: &Path) -> Self {
        Self { helper: helper.into(), ..self }
    }

    pub fn in_image(mut self, image: Image) -> Self {
        if let Backend::Bubblewrap(_, system) = &mut self.backend {
            *system = Some(image);
        }
        self
    }

    /// Whether its jobs can have a [`Disk`] and [`Layered`] folders. A container engine's cannot.
    pub fn has_layers(&self) -> bool {
        matches!(self.backend, Backend::Bubblewrap(..))
    }

    /// Fails unless a sandbox starts here, and its shell runs.
    pub fn probe(&self, limits: Limits) -> Result<(), Unavailable> {
        let limits = Limits { time: GRACE, ..limits };
        match self
            .run(&SandboxedCommand::new(&["/bin/sh", "-c", ":"], &Toolchains::default(), limits))?
            .end
        {
            End::Exited(0) => Ok(()),
            end => Err(Unavailable::CannotStart(format!("/bin/sh must run in it, but {end}"))),
        }
    }

    /// Runs the job to its end. Every process it started is gone afterwards.
    pub fn run(&self, job: &SandboxedCommand) -> Result<Outcome, Unavailable> {
        let mut answer = Vec::new();
        let ended = self.start(job, self.instructions(job), &mut answer, 0)?;
        let mut rest = answer.as_slice();
        let mut outcome = ended.outcome(job, protocol::read(&mut rest))?;
        if matches!(ended.finished.end, hotpod_process::End::Exited(_)) {
            outcome.report = rest.into();
        }
        Ok(outcome)
    }

    /// Like [`Self::run`]. After a success, `kept` in `scratch` holds its `work` and its `tmp`.
    pub fn run_keeping(
        &self,
        job: &SandboxedCommand,
        scratch: &Scratch,
    ) -> Result<Outcome, Unavailable> {
        let mut answer: File = tempfile::tempfile_in(scratch.path(""))?;
        let instructions = Instructions { keeps: true, ..self.instructions(job) };
        // A file with two names is in the archive twice.
        let ended =
            self.start(job, instructions, &mut answer, job.limits.memory_bytes.saturating_mul(2))?;
        answer.rewind()?;
        let mut answer = BufReader::new(answer);
        let mut outcome = ended.outcome(job, protocol::read(&mut answer))?;
        if outcome.end == End::Exited(0) && !ended.finished.succeeded() {
            outcome.end = End::Broken("its files could not be read".into());
        }
        if outcome.end == End::Exited(0) {
            ["kept/work", "kept/tmp"]
                .iter()
                .try_for_each(|part| fs::create_dir_all(scratch.path(part)))?;
            tar::Archive::new(answer).unpack(scratch.path("kept"))?;
            scratch.share("kept")?;
        }
        Ok(outcome)
    }

    /// Runs the job on this process's own input and output, and gives its exit code.
    pub fn run_attached(&self, job: &SandboxedCommand) -> Result<i32, Unavailable> {
        // Attached, a sandbox that cannot start would look like a command that failed.
        self.probe(job.limits)?;
        let (mut command, _props) =
            self.command(job, Instructions { attached: true, ..self.instructions(job) })?;
        Ok(command.status()?.code().unwrap_or(1))
    }

    fn instructions(&self, job: &SandboxedCommand) -> Instructions {
        match &self.backend {
            Backend::Bubblewrap(_, None) => Instructions::of(job, &[]),
            Backend::Bubblewrap(_, Some(image)) => Instructions::of(job, &image.environment),
            Backend::Engine(image) => {
                Instructions { own_user: false, ..Instructions::of(job, &image.environment) }
            }
        }
    }

    fn start(
        &self,
        job: &SandboxedCommand,
        instructions: Instructions,
        answer: &mut dyn Write,
        more_bytes: u64,
    ) -> io::Result<Ended> {
        let (command, props) = self.command(job, instructions)?;
        let is_killed = || job.kill.as_ref().is_some_and(|kill| kill.load(Ordering::SeqCst));
        let shortage = Cell::new(None);
        let must_end = || {
            shortage.set(shortage.get().or_else(|| props.room.as_ref()?.watch()));
            shortage.get().is_some() || is_killed()
        };
        let finished = Process::new(command, job.limits.time.saturating_add(GRACE))
            .stdout_to(answer)
            .keep(job.log_bytes)
            .output_limit(job.limits.output_bytes.saturating_add(more_bytes))
            .flooded_when(must_end)
            .run()?;
        let shortage = shortage.get().or_else(|| props.room.as_ref()?.shortage());
        let from_outside = if is_killed() {
            Some(End::Stopped)
        } else if matches!(shortage, Some(Shortage::Cap)) {
            Some(End::OutOfDisk)
        } else {
            props.cgroup.as_ref().is_some_and(Cgroup::ran_out_of_memory).then_some(End::OutOfMemory)
        };
        let is_disk_full = matches!(shortage, Some(Shortage::Machine));
        Ok(Ended { finished, from_outside, is_disk_full })
    }

    fn command(
        &self,
        job: &SandboxedCommand,
        instructions: Instructions,
    ) -> io::Result<(Command, JobResources)> {
        let disk = job.room_on_disk();
        if disk.is_none() && !job.layered.is_empty() {
            return Err(io::Error::other("layered folders need room on disk"));
        }
        let files = match disk {
            Some(disk) => hotpod_durable::create_dir(&disk.folder)
                .and_then(|()| Scratch::within(&disk.folder))?,
            None => Scratch::new()?,
        };
        let on_host = matches!(self.backend, Backend::Bubblewrap(_, None));
        let own = OwnFiles::write(job, &instructions, &self.helper, on_host, &files)?;
        match &self.backend {
            Backend::Bubblewrap(program, image) => {
                let root = image.as_ref().map(|image| -> &Path { &image.root });
                let room = disk.map(|disk| JobDisk::make(job, disk)).transpose()?;
                // A cgroup counts files in memory too, so it suits only a job whose files are on disk.
                let cgroup = disk.and_then(|_| Cgroup::for_job(&files.name(), &job.limits));
                let overlays = room.as_ref().and_then(|room| room.overlays.as_deref());
                let layout = Layout::prepare(job, root, own, room.as_ref())?;
                let command =
                    layout.command(job, program, &self.helper, overlays, cgroup.as_ref())?;
                Ok((command, JobResources { _container: None, cgroup, room, _files: files }))
            }
            Backend::Engine(image) => {
                let (command, container) =
                    image.command(job, own, instructions.attached, &files)?;
                let _container = Some(container);
                Ok((command, JobResources { _container, cgroup: None, room: None, _files: files }))
            }
        }
    }
}

/// The path of the running program, without the mark that Linux adds once an update has replaced
/// it.
fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from))
}

impl Ended {
    /// Works out the job's outcome. `said` is what [`protocol::read`] found.
    fn outcome(
        &self,
        job: &SandboxedCommand,
        said: Option<Option<(End, u64)>>,
    ) -> Result<Outcome, Unavailable> {
        let log = self.finished.stderr.text();
        let has_started = said.is_some();
        let (said, peak_memory_bytes) = said.flatten().unzip();
        if let Some(disk) = job.room_on_disk()
            && self.is_disk_full
            && said != Some(End::Exited(0))
        {
            return Err(Unavailable::DiskFull(disk.folder.clone()));
        }
        // From its start on, whatever goes wrong is the command's doing: if it could pass for a
        // fault of the machine, one entry could stop every judge.
        let end = match (self.from_outside.clone(), self.finished.end, said) {
            (Some(end), ..) => end,
            (None, end, _) if !has_started => {
                let why = Some(log.trim().to_owned()).filter(|log| !log.is_empty());
                return Err(Unavailable::CannotStart(why.unwrap_or(format!("it {end}"))));
            }
            (None, hotpod_process::End::Flooded, _) => End::Flooded,
            (None, hotpod_process::End::TimedOut, _) => End::TimedOut,
            (None, _, Some(said)) => said,
            (None, end, None) => End::Broken(format!("its supervisor {end}")),
        };
        let peak_memory_bytes = peak_memory_bytes.unwrap_or_default();
        Ok(Outcome { end, log, report: Vec::new(), peak_memory_bytes })
    }
}
