//! Runs a stranger's code under bubblewrap: no network, none of the person's files, and caps.
//!
//! The program that uses this crate is also its helper. It must call [`helper::run_if_asked`] first.

mod bubblewrap;
pub mod helper;
pub mod inside;
mod job;
mod protocol;
mod scratch;
mod toolchains;

use std::io;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use hotpod_process::Process;

use bubblewrap::Layout;
pub use job::{End, Job, Limits, Mount, Outcome};
use protocol::Orders;
pub use scratch::Scratch;
pub use toolchains::Toolchains;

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
            Self::Io(_) => "Check that the temporary folder (TMPDIR) is writable and has room.",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    bubblewrap: PathBuf,
    helper: PathBuf,
}

impl Sandbox {
    /// Finds bubblewrap, and takes the running program as the helper.
    pub fn find() -> Result<Self, Unavailable> {
        let bubblewrap = which::which("bwrap").map_err(|_| Unavailable::NoBubblewrap)?;
        Ok(Self { bubblewrap: bubblewrap.canonicalize()?, helper: std::env::current_exe()? })
    }

    /// Runs the job to its end. Every process it started is gone afterwards.
    pub fn run(&self, job: &Job) -> Result<Outcome, Unavailable> {
        let (command, _files) = self.command(job, false)?;
        let limits = job.limits;
        let mut answer = Vec::new();
        let finished = Process::new(command, limits.time.saturating_add(GRACE))
            .stdout_to(&mut answer)
            .keep(LOG_TAIL_BYTES)
            .output_limit(limits.output_bytes)
            .run()?;
        let log = finished.stderr.text();
        let Some(said) = protocol::read(&answer) else {
            let why = Some(log.trim().to_owned()).filter(|log| !log.is_empty());
            return Err(Unavailable::CannotStart(why.unwrap_or(format!("it {}", finished.end))));
        };
        // From its start on, whatever goes wrong is the command's doing: if it could pass for a
        // fault of the machine, one entry could stop every judge.
        let (end, report) = match (finished.end, said) {
            (hotpod_process::End::Flooded, _) => (End::Flooded, Vec::new()),
            (hotpod_process::End::TimedOut, _) => (End::TimedOut, Vec::new()),
            (_, Some(said)) => said,
            (end, None) => (End::Broken(format!("its supervisor {end}")), Vec::new()),
        };
        Ok(Outcome { end, log, report })
    }

    /// Runs the job on this process's own input and output, and gives its exit code.
    pub fn run_attached(&self, job: &Job) -> Result<i32, Unavailable> {
        // Attached, a sandbox that cannot start would look like a command that failed.
        self.run(&Job { command: vec!["true".into()], work: None, ..job.clone() })?;
        let (mut command, _files) = self.command(job, true)?;
        Ok(command.status()?.code().unwrap_or(1))
    }

    fn command(&self, job: &Job, attached: bool) -> io::Result<(Command, Scratch)> {
        let files = Scratch::new()?;
        let layout = Layout::prepare(job, &Orders::of(job, attached), &self.helper, &files)?;
        Ok((layout.command(&self.bubblewrap, &self.helper)?, files))
    }
}
