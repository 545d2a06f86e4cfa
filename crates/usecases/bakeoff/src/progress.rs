//! What a bake-off tells whoever watches it, and the one question that it may ask.

use hotpod_agents::{Event, Role};
use hotpod_primitives::AgentName;

use crate::Record;

/// One step of a bake-off, to show to whoever watches it.
pub enum Progress<'a> {
    /// Work has begun that comes before any agent's, and lasts until the next progress.
    Preparing(&'a str),
    Gate(hotpod_gate::Progress<'a>),
    Note(&'a str),
    Warning(&'a str),
    /// What is being done for one agent or judge.
    Step {
        role: Role,
        name: &'a AgentName,
        step: &'a str,
    },
    Event {
        role: Role,
        name: &'a AgentName,
        event: &'a Event,
    },
    Ended {
        role: Role,
        name: &'a AgentName,
        result: &'a str,
    },
}

/// Whoever watches a bake-off. It is called from many threads.
pub trait Watcher: Sync {
    fn hear(&self, progress: Progress);

    /// The person's choice among entries that no judge has scored, if there is a person to ask. The
    /// report is written by then.
    fn pick(&self, record: &Record, among: &[AgentName]) -> Option<AgentName>;
}
