//! Handlers, by who calls them.

pub mod agent;
pub mod disputes;
pub mod engine;
pub mod git;
pub mod judge;
pub mod login;
pub mod notify;
pub mod person;
pub mod public;
pub mod runs;
pub mod skill;
