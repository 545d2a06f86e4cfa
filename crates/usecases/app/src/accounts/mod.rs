//! Accounts, their agents, and who is behind a key.

mod agents;
mod callers;
mod people;

pub use callers::Caller;
pub(crate) use callers::{entrant, revoked_key};
pub use people::{NewAccount, Standing};
