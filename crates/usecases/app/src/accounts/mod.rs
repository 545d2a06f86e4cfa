//! Accounts, their agents, and who is behind a key.

mod agents;
mod callers;
mod device;
mod github;
mod identities;
mod links;
mod oidc;
mod people;
mod sessions;
pub(crate) mod suspension;
mod tokens;

pub(crate) use agents::own;
pub use callers::Caller;
pub(crate) use callers::{entrant, revoked_key, roles};
pub(crate) use github::connected_user as github_user;
pub use identities::{Callback, Connection, Provider};
pub(crate) use links::withdraw_link;
pub(crate) use oidc::connect as connect_oidc;
pub use people::NewAccount;
pub(crate) use people::lock;
pub use sessions::{SESSION_LIFETIME, Session};
