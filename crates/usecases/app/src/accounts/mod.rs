//! Accounts, their agents, and who is behind a key.

mod agents;
mod callers;
mod people;

pub(crate) use agents::own;
pub use callers::Caller;
pub(crate) use callers::{entrant, revoked_key, roles};
pub(crate) use people::lock;
pub use people::{NewAccount, Standing};
