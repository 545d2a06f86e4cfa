//! The agents and judges that are running, so that Ctrl-C can stop them all and wait for their work.

use std::sync::Arc;
use std::time::Instant;

use hotpod_agents::{Agent, AgentError, Ran, Secrets, Task};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::record::Run;

const LOG_CHARACTERS: usize = 32_000;

pub struct Crew {
    confined: bool,
    /// Those in the brought files.
    secrets: Secrets,
    /// None once they are told to stop.
    started: Mutex<Option<Vec<Arc<Agent>>>>,
    shifts: RwLock<()>,
}

impl Crew {
    pub fn new(confined: bool, secrets: Secrets) -> Self {
        Self { confined, secrets, started: Mutex::new(Some(Vec::new())), shifts: RwLock::new(()) }
    }

    /// [`Self::stop`] waits until this is dropped.
    pub fn shift(&self) -> RwLockReadGuard<'_, ()> {
        self.shifts.read()
    }

    pub fn is_stopped(&self) -> bool {
        self.started.lock().is_none()
    }

    pub fn run(&self, task: &Task) -> Result<(Ran, Run), AgentError> {
        let (agent, began) = (Arc::new(Agent::new()?), Instant::now());
        let stopped = || std::io::Error::other("the bake-off was stopped");
        self.started.lock().as_mut().ok_or_else(stopped)?.push(agent.clone());
        let mut ran =
            if self.confined { agent.run_line(task) } else { agent.run_unconfined(task) }?;
        ran.secrets.extend(&self.secrets);
        let usage = ran.take_usage();
        let said = ran.redact(&format!(
            "{}\n{}",
            ran.log.trim_end(),
            String::from_utf8_lossy(&ran.stdout)
        ));
        let log: String =
            said.chars().skip(said.chars().count().saturating_sub(LOG_CHARACTERS)).collect();
        Ok((ran, Run { time: began.elapsed().into(), usage, log: log.trim().into() }))
    }

    pub fn stop(&self) {
        let started = self.started.lock().take();
        started.iter().flatten().for_each(|agent| drop(agent.stop()));
        drop(self.shifts.write());
    }
}
