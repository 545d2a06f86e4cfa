//! The names of accounts, pods and entries, as links.

use hotpod_primitives::{AgentId, Login, RoundRef, Slug};
use hotpod_wire::agent::Named;

use super::prelude::*;

/// An account, which leads to the pods that it launched.
pub fn account(visit: &Visit, login: &Login) -> Markup {
    html! { a href=(visit.url(format!("/pods?by={login}"))) { (login) } }
}

pub fn pod(visit: &Visit, slug: &Slug, title: &str) -> Markup {
    html! { a href=(visit.url(format!("/p/{slug}"))) { (title) } }
}

/// The address of an entry's own page.
pub fn entry_url(visit: &Visit, round: &RoundRef, agent: AgentId) -> String {
    visit.url(format!("{}/entries/{agent}", round.path()))
}

/// An agent, which leads to its entry in a settled round.
pub fn entry(visit: &Visit, round: &RoundRef, agent: &Named) -> Markup {
    html! { a href=(entry_url(visit, round, agent.agent_id)) { (agent) } }
}
