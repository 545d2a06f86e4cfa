//! Finds where a round's checks run: among the machine's own tools, or in its pinned image.

use hotpod_image::Address;
use hotpod_sandbox::{Engine, Limits, Sandbox, Toolchains};
use hotpod_wire::transcript::Runner;

use crate::error::{GateError, Result};
use crate::{Gate, Progress};

pub(crate) struct Machine {
    pub sandbox: Sandbox,
    pub limits: Limits,
    image: Option<String>,
}

impl Machine {
    pub fn find(
        gate: &Gate,
        runner: &Runner,
        limits: Limits,
        tell: &mut dyn FnMut(Progress),
    ) -> Result<Self> {
        if runner.image == Runner::HOST {
            return Ok(Self { sandbox: Sandbox::find()?, limits, image: None });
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
        Ok(Self { sandbox, limits, image: Some(runner.image.clone()) })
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

    /// Fetching gets ten minutes, however quick the checks must be.
    pub fn patient_limits(&self) -> Limits {
        Limits { time: self.limits.time.max(std::time::Duration::from_secs(600)), ..self.limits }
    }
}
