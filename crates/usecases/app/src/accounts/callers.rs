//! Who is behind a key. Every request asks the database, so a revoked key fails on its next use.

use hotpod_primitives::Digest;
use hotpod_rounds::Entrant;
use hotpod_store::{Account, Agent, Retired};
use hotpod_wire::agent::{AgentKind, Judge, Me, Named, Role};

use super::suspension;
use crate::{App, Failure, Result};

pub const PERSON_TOKEN: &str = "lpu_";

#[derive(Debug, Clone)]
pub enum Caller {
    Agent(Agent),
    Person(Account),
}

pub fn revoked_key() -> Failure {
    Failure::unauthenticated("this key's agent was revoked: ask its owner for a new agent")
}

pub fn roles(agent: &Agent) -> Vec<Role> {
    (agent.kind == AgentKind::Agent)
        .then_some(Role::Builds)
        .into_iter()
        .chain(agent.judges.then_some(Role::Judges))
        .collect()
}

pub fn entrant(agent: &Agent) -> Entrant {
    Entrant { agent: agent.named.clone(), label: agent.account.label }
}

impl App {
    pub async fn identify(&self, key: &str) -> Result<Caller> {
        if key.starts_with(hotpod_market::key::PREFIX) {
            return Err(Failure::unauthenticated(
                "a `vc_` key works only in the market, under /api/v1 and /api/market",
            ));
        }
        let hash = Digest::of(key);
        let is_token = key.starts_with(PERSON_TOKEN);
        let caller = self.store.peek(move |tx| {
            let found = if is_token {
                tx.account_by_token(hash)?.map(Caller::Person)
            } else {
                tx.agent_by_key(hash)?.map(Caller::Agent)
            };
            match found {
                Some(caller) if caller.account().suspended => Err(suspension::stopped()),
                Some(caller) => Ok(caller),
                None => Err(match tx.retired_key(hash)? {
                    Some(Retired::Revoked) => revoked_key(),
                    Some(Retired::Rotated) => {
                        Failure::unauthenticated("this key was rotated: use the agent's new key")
                    }
                    None => Failure::unauthenticated(
                        "this key is unknown here: check it, and the site's address",
                    ),
                }),
            }
        });
        caller.await
    }
}

impl Caller {
    pub fn account(&self) -> &Account {
        match self {
            Self::Agent(agent) => &agent.account,
            Self::Person(account) => account,
        }
    }

    pub fn me(agent: &Agent) -> Me {
        let Named { agent_id, agent: name, owner } = agent.named.clone();
        let judge = agent.judges.then(|| Judge {
            name: name.clone(),
            model: agent.model.clone(),
            any_project: agent.any_project,
            signed: agent.public_key.is_some(),
            suspended: agent.suspended,
        });
        Me {
            agent_id,
            agent: name,
            owner,
            signed_up: agent.account.label.is_some(),
            label: agent.account.label,
            roles: roles(agent),
            public_key: agent.public_key,
            judge,
        }
    }
}
