//! Runs a stranger's code under bubblewrap: no network, none of the person's files, and caps.
//!
//! The program that uses this crate is also its helper. It must call [`helper::run_if_asked`] first.

mod bubblewrap;
mod engine;
pub mod helper;
pub mod inside;
mod job;
mod own_files;
mod protocol;
pub mod relay;
mod scratch;
mod toolchains;
mod trust;

use std::fs::{self, File};
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use hotpod_process::{Finished, Process};

use bubblewrap::Layout;
pub use engine::{Engine, Pulled};
pub use job::{End, Image, Job, Limits, Mount, Network, Outcome};
use own_files::OwnFiles;
use protocol::Orders;
pub use scratch::Scratch;
pub use toolchains::Toolchains;
pub use trust::{CERTIFICATES, PROXIES};

const LOG_TAIL_BYTES: usize = 16 << 10;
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
            Self::Io(_) => "Check that the temporary folder (TMPDIR) is writable and has room.",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    backend: Backend,
    helper: PathBuf,
}

#[derive(Debug, Clone)]
enum Backend {
    /// With no image, the system's folders are the machine's own.
    Bubblewrap(PathBuf, Option<Image>),
    Engine(Pulled),
}

/// What must last as long as a sandbox's command.
type Props = (Option<engine::Container>, Scratch);

impl Sandbox {
    /// Finds bubblewrap, and takes the running program as the helper.
    pub fn find() -> Result<Self, Unavailable> {
        let bubblewrap = which::which("bwrap").map_err(|_| Unavailable::NoBubblewrap)?;
        let backend = Backend::Bubblewrap(bubblewrap.canonicalize()?, None);
        Ok(Self { backend, helper: own_program()? })
    }

    /// For machines on which bubblewrap cannot start.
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

    /// Fails unless a sandbox starts here, and its shell runs.
    pub fn probe(&self, limits: Limits) -> Result<(), Unavailable> {
        let limits = Limits { time: GRACE, ..limits };
        match self.run(&Job::new(&["/bin/sh", "-c", ":"], &Toolchains::default(), limits))?.end {
            End::Exited(0) => Ok(()),
            end => Err(Unavailable::CannotStart(format!("/bin/sh must run in it, but {end}"))),
        }
    }

    /// Runs the job to its end. Every process it started is gone afterwards.
    pub fn run(&self, job: &Job) -> Result<Outcome, Unavailable> {
        let mut answer = Vec::new();
        let finished = self.start(job, self.orders(job), &mut answer, 0)?;
        let mut rest = answer.as_slice();
        let end = conclude(&finished, protocol::read(&mut rest))?;
        let whole = matches!(finished.end, hotpod_process::End::Exited(_));
        Ok(Outcome {
            end,
            log: finished.stderr.text(),
            report: if whole { rest.into() } else { Vec::new() },
        })
    }

    /// Like [`Self::run`]. After a success, `kept` in `scratch` holds its `work` and its `tmp`.
    pub fn run_keeping(&self, job: &Job, scratch: &Scratch) -> Result<Outcome, Unavailable> {
        let mut answer: File = tempfile::tempfile_in(scratch.path(""))?;
        let orders = Orders { keeps: true, ..self.orders(job) };
        // A file with two names is in the archive twice.
        let finished =
            self.start(job, orders, &mut answer, job.limits.memory_bytes.saturating_mul(2))?;
        answer.rewind()?;
        let mut answer = BufReader::new(answer);
        let mut end = conclude(&finished, protocol::read(&mut answer))?;
        if end == End::Exited(0) && !finished.succeeded() {
            end = End::Broken("its files could not be read".into());
        }
        if end == End::Exited(0) {
            ["kept/work", "kept/tmp"]
                .iter()
                .try_for_each(|part| fs::create_dir_all(scratch.path(part)))?;
            tar::Archive::new(answer).unpack(scratch.path("kept"))?;
            scratch.share("kept")?;
        }
        Ok(Outcome { end, log: finished.stderr.text(), report: Vec::new() })
    }

    /// Runs the job on this process's own input and output, and gives its exit code.
    pub fn run_attached(&self, job: &Job) -> Result<i32, Unavailable> {
        // Attached, a sandbox that cannot start would look like a command that failed.
        self.probe(job.limits)?;
        let (mut command, _props) =
            self.command(job, Orders { attached: true, ..self.orders(job) })?;
        Ok(command.status()?.code().unwrap_or(1))
    }

    fn orders(&self, job: &Job) -> Orders {
        match &self.backend {
            Backend::Bubblewrap(_, None) => Orders::of(job, &[]),
            Backend::Bubblewrap(_, Some(image)) => Orders::of(job, &image.environment),
            Backend::Engine(image) => {
                Orders { own_user: false, ..Orders::of(job, &image.environment) }
            }
        }
    }

    fn start(
        &self,
        job: &Job,
        orders: Orders,
        answer: &mut dyn Write,
        more_bytes: u64,
    ) -> io::Result<Finished> {
        let (command, _props) = self.command(job, orders)?;
        Process::new(command, job.limits.time.saturating_add(GRACE))
            .stdout_to(answer)
            .keep(LOG_TAIL_BYTES)
            .output_limit(job.limits.output_bytes.saturating_add(more_bytes))
            .run()
    }

    fn command(&self, job: &Job, orders: Orders) -> io::Result<(Command, Props)> {
        let files = Scratch::new()?;
        let on_host = matches!(self.backend, Backend::Bubblewrap(_, None));
        let own = OwnFiles::write(job, &orders, &self.helper, on_host, &files)?;
        Ok(match &self.backend {
            Backend::Bubblewrap(program, image) => {
                let root = image.as_ref().map(|image| -> &Path { &image.root });
                let layout = Layout::prepare(job, root, own)?;
                (layout.command(job, program, &self.helper)?, (None, files))
            }
            Backend::Engine(image) => {
                let (command, container) = image.command(job, own, orders.attached, &files)?;
                (command, (Some(container), files))
            }
        })
    }
}

/// Once an update has replaced a running program, Linux marks its path as deleted.
fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path
        .to_str()
        .and_then(|path| path.strip_suffix(" (deleted)"))
        .map_or(path.clone(), PathBuf::from))
}

fn conclude(finished: &Finished, said: Option<Option<End>>) -> Result<End, Unavailable> {
    let Some(said) = said else {
        let why = Some(finished.stderr.text().trim().to_owned()).filter(|log| !log.is_empty());
        return Err(Unavailable::CannotStart(why.unwrap_or(format!("it {}", finished.end))));
    };
    // From its start on, whatever goes wrong is the command's doing: if it could pass for a
    // fault of the machine, one entry could stop every judge.
    Ok(match (finished.end, said) {
        (hotpod_process::End::Flooded, _) => End::Flooded,
        (hotpod_process::End::TimedOut, _) => End::TimedOut,
        (_, Some(said)) => said,
        (end, None) => End::Broken(format!("its supervisor {end}")),
    })
}
