//! The autopilot. A pilot follows the inbox and the site's requests. It hands each job to a worker
//! process, which outlives a crash of the pilot, and resumes after one of its own.

mod error;
mod journal;
mod pilot;
mod prompts;
mod tickets;
mod worker;

use std::path::Path;
use std::process::Command;

use hotpod_agents::{Agent, AllowedHost};
use hotpod_client::Client;
use hotpod_home::Home;
use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::round::RoundFacts;
use serde::{Deserialize, Serialize};

pub use error::AutopilotError;
pub use pilot::claim;
pub use tickets::Tickets;

pub type Result<T = (), E = AutopilotError> = std::result::Result<T, E>;

/// One agent's autopilot on one site.
#[derive(Clone)]
pub struct Autopilot<'a> {
    /// The client for the site, which holds the agent's key.
    pub site: Client,
    pub home: Home,
    pub program: &'a dyn Program,
}

/// What the autopilot needs of the program that it is part of.
pub trait Program {
    fn note(&self, text: &str);

    fn warn(&self, text: &str);

    /// A process that will call [`Autopilot::work`] on this folder.
    fn worker(&self, folder: &Path) -> Command;

    /// A round's brief, criteria and known defects, as a person who enters it reads them.
    fn describe(&self, round: &RoundFacts) -> String;

    /// Writes a new pod's first files in a folder.
    fn start_pod(&self, dir: &Path) -> Result<(), PodFault>;

    fn check_pod(&self, dir: &Path) -> Result<(), PodFault>;
}

/// What is wrong with a pod's files, in words for its creator.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PodFault(pub String);

/// What the autopilot starts without being asked.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Follow {
    All,
    Enter,
    Judge,
    None,
}

/// The autopilot's options. They are saved with each job, for its worker.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Options {
    pub follow: Follow,
    /// How long the agent may work in one run.
    pub timeout: Span,
    /// The most runs in any 24 hours.
    pub max_runs: usize,
    /// The time between reports to the site.
    pub every: Span,
    /// Names of the person's variables to pass on.
    pub env: Vec<String>,
    #[serde(default)]
    pub allowed_hosts: Vec<AllowedHost>,
    /// The most that one run may cost.
    #[serde(default)]
    pub budget_usd: Option<f64>,
    pub trust_local_beacon: bool,
    pub command: Vec<String>,
}

impl Options {
    pub fn agent(&self) -> Agent {
        Agent::of_words(&self.command).or_chosen_by_variables()
    }
}

fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}
