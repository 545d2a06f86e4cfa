//! Accounts, their agents, and who is behind a key.

mod agents;
mod callers;
mod device;
mod github;
mod people;
mod sessions;
mod tokens;

pub(crate) use agents::own;
pub use callers::Caller;
pub(crate) use callers::{entrant, revoked_key, roles};
pub use people::NewAccount;
pub(crate) use people::lock;
pub use sessions::{SESSION_LIFETIME, Session};
