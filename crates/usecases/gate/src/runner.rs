//! Finds where a round's checks run: among the machine's own tools, or in its pinned image.

use std::path::PathBuf;

use hotpod_image::Address;
use hotpod_sandbox::{
    Disk, End, Engine, Limits, Outcome, Sandbox, SandboxedCommand, Slots, Toolchains, Unavailable,
};
use hotpod_wire::transcript::Runner;

use crate::error::{GateError, Result};
use crate::{Gate, Progress, caps};

/// The sandbox and limits with which one run's checks are run.
pub(crate) struct Machine {
    pub sandbox: Sandbox,
    pub limits: Limits,
    /// Where this run keeps its files.
    pub folder: PathBuf,
    disk_bytes: u64,
    image: Option<String>,
}

impl Machine {
    pub fn find(
        gate: &Gate,
        runner: &Runner,
        folder: PathBuf,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        let limits = caps::limits(runner)?;
        let disk_bytes = caps::disk_bytes(runner);
        if runner.image == Runner::HOST {
            return Ok(Self { sandbox: Sandbox::find()?, limits, folder, disk_bytes, image: None });
        }
        let unusable = |why| GateError::Image { image: runner.image.clone(), why };
        let address: Address = runner.image.parse().map_err(unusable)?;
        let sandbox = match Sandbox::find()
            .and_then(|sandbox| sandbox.probe(limits).map(|()| sandbox))
        {
            Ok(sandbox) => sandbox.in_image(match hotpod_image::cached(&address, &gate.cache) {
                Some(image) => image,
                None => {
                    tell(Progress::Pulling);
                    hotpod_image::pull(&address, gate.guard.clone(), &gate.cache)
                        .map_err(unusable)?
                }
            }),
            Err(why) => {
                let engine = Engine::find().ok_or(why)?;
                address.check(&gate.guard).map_err(unusable)?;
                tell(Progress::Pulling);
                Sandbox::in_engine(engine.pull(&address.to_string())?)?
            }
        };
        // An image with no shell must not count against an entry.
        sandbox.probe(limits)?;
        Ok(Self { sandbox, limits, folder, disk_bytes, image: Some(runner.image.clone()) })
    }

    pub fn is_host(&self) -> bool {
        self.image.is_none()
    }

    /// The machine's programs by these names. An image brings its own.
    pub fn toolchains(&self, names: &[&str]) -> Result<Toolchains> {
        let mut toolchains = Toolchains::default();
        match names.iter().find(|name| self.is_host() && !toolchains.add(name)) {
            Some(name) => Err(GateError::MissingTool {
                wanted: (*name).into(),
                found: "none on its PATH".into(),
            }),
            None => Ok(toolchains),
        }
    }

    /// Part of the name under which what these programs made is cached.
    pub fn identity(&self, toolchains: &Toolchains) -> String {
        format!(
            "{} {}",
            std::env::consts::ARCH,
            self.image.clone().unwrap_or_else(|| toolchains.identity())
        )
    }

    /// The limits for fetching, which gets ten minutes however quick the checks must be. The files
    /// that it leaves come out as its output.
    pub fn patient_limits(&self) -> Limits {
        Limits {
            time: self.limits.time.max(std::time::Duration::from_secs(600)),
            output_bytes: self.limits.output_bytes + self.tree_bytes(),
            ..self.limits
        }
    }

    /// A job's disk space. In a container engine it has none, and its files are in memory.
    pub fn disk(&self) -> Option<Disk> {
        let disk = || Disk { folder: self.folder.clone(), most_bytes: self.disk_bytes };
        self.sandbox.has_layers().then(disk)
    }

    /// The most that a tree's files may hold.
    pub fn tree_bytes(&self) -> u64 {
        self.disk().map_or(self.limits.work_bytes(), |disk| disk.most_bytes)
    }

    /// Runs a check once there is a core and memory for it, which is when `starting` is called.
    pub fn run_check(&self, job: &SandboxedCommand, starting: impl FnOnce()) -> Result<Outcome> {
        let _slot = Slots::of_machine().take(job.limits.memory_bytes);
        starting();
        let outcome = self.sandbox.run(job)?;
        if outcome.end == End::Stopped {
            return Err(GateError::Stopped);
        }
        // A program that runs out of room often removes what it wrote, before the sandbox has looked.
        let has_run_out = !matches!(outcome.end, End::Exited(0) | End::OutOfDisk)
            && ["No space left on device", "no space left on device", "Disk quota exceeded"]
                .iter()
                .any(|sign| outcome.log.contains(sign));
        if has_run_out
            && job.disk.is_some()
            && hotpod_durable::free_bytes(&self.folder)? < self.disk_bytes
        {
            return Err(Unavailable::DiskFull(self.folder.clone()).into());
        }
        Ok(outcome)
    }
}
