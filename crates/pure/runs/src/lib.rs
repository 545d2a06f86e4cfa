//! Runs that a person asks of their agent's computer, and what that computer says of itself.

pub mod computer;
mod run;

pub use run::{LAUNCH_WINDOW, Refusal, Tracked, idea};
