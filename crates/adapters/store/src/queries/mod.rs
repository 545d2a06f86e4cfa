//! The queries, by subject.

mod access;
mod accounts;
mod agents;
mod anchors;
mod appeals;
mod deliveries;
mod engine;
mod entries;
mod events;
mod evidence;
mod git;
mod identities;
mod jobs;
mod ledger;
mod listeners;
mod lists;
mod logins;
mod market;
mod operators;
mod passes;
mod pools;
mod private_ledger;
mod projects;
mod pulls;
mod rounds;
mod runs;
mod seats;
mod sent_forms;
mod site;
mod statements;

pub use access::Viewer;
pub use accounts::Account;
pub use agents::{Agent, AgentKey, Retired};
pub use anchors::Chain;
pub use deliveries::{StoredDelivery, Which};
pub use engine::HeldLease;
pub use events::Received;
pub use hotpod_wire::agent::AgentKind;
pub use identities::Identity;
pub use jobs::{JobKind, ScheduledJob};
pub use listeners::Listener;
pub use logins::{LoginKey, LoginRequest};
pub use market::{DueChecks, Lists, OrderRows, Placement, Whose, Window};
pub use passes::{Link, Maker, Pass};
pub use projects::Project;
pub use pulls::StoredPull;
pub use seats::Involvement;
pub use statements::StoredStatement;

/// What nearly every query file needs.
mod prelude {
    pub use diesel::prelude::*;
    pub use diesel::{delete, insert_into, update};
    pub use hotpod_primitives::{AgentId, Digest, Login, RoundRef, Slug, Timestamp};

    pub(crate) use crate::tx::{all, execute, locking, one, query, upsert};
    pub use crate::tx::{big, decode, encode, parse};
    pub use crate::{Result, Tx};
}
