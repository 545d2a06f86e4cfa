//! The one runner of coding agents, for bake-offs, benchmarks, judging, the autopilot and the workbench.
//!
//! An agent gets its work folder, a placeholder for its credential, and a network whose only way out
//! is a gateway. The gateway adds the real credential, counts the cost, and hears the provider's refusals.
//!
//! Parse a [`Seat`], ask [`Agent::check_ready`] before anything is spent, then fill in a [`Run`] and
//! [start](Run::start) it. A [`Judging`] has an agent score entries.

mod access;
mod acp;
mod agent;
mod budget;
mod clients;
mod error;
mod events;
mod follow;
mod instructions;
mod judge;
mod leaks;
mod named;
mod pipes;
mod run;
mod seat;
mod secrets;
mod start;
mod stream;
mod transcript;

pub use agent::{Agent, EFFORT, MODEL};
pub use budget::Budget;
pub use clients::{Client, Offer, Role, Survey};
pub use error::AgentError;
pub use events::{Act, Event, Status};
pub use hotpod_gateway::{AllowedHost, Policy, Reach};
pub use hotpod_models::{Trouble, TroubleKind, Usage};
pub use hotpod_sandbox::End;
pub use instructions::inert;
pub use judge::{Judged, JudgedEntry, Judging, Sheet, SheetError};
pub use run::{Ending, Place, Ran, Run, Stop, check_variables};
pub use seat::{BadSeat, Seat};
pub use secrets::{REDACTED, Secrets};
pub use transcript::{TRANSCRIPT_STYLE, transcript};

fn now() -> hotpod_primitives::Timestamp {
    std::time::SystemTime::now().into()
}

/// One of the person's variables, unless it is empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
