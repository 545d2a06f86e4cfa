//! The workbench's use cases and its loop. [`Workbench`] is the host; a project's use cases are the
//! methods of [`Workspace`]. Each blocks its thread, and none knows HTTP.

mod access;
mod actions;
mod board;
pub mod engine;
mod failure;
mod home;
mod host;
mod prefs;
mod project;
mod pulls;
mod reads;
pub mod repository;
mod scouts;
mod settings;
pub mod site;
mod stories;
mod sweep;
mod tools;
mod watched;
mod workspace;

pub use access::Access;
pub use failure::{Failure, Result};
pub use home::Home;
pub use host::Workbench;
pub use project::Project;
pub use workspace::Workspace;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn now() -> i64 {
    hotpod_primitives::Timestamp::from(std::time::SystemTime::now()).millis()
}

/// Tells the daemon's log of a failure that has no caller to tell.
fn report<T>(what: &str, result: Result<T>) -> Option<T> {
    use std::io::Write;
    result
        .inspect_err(|failure| {
            drop(writeln!(
                std::io::stderr(),
                "Warning: {what}: {}",
                failure.to_string().escape_debug()
            ))
        })
        .ok()
}
