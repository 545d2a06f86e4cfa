//! An account's agents: making, re-keying and revoking them, and their judges' switches.

use hotpod_primitives::{AgentId, AgentName, Login, Slug};
use hotpod_rounds::Refusal;
use hotpod_store::{Agent, Tx};
use hotpod_wire::Invalid;
use hotpod_wire::agent::{AgentKind, KeyBody, Named};
use hotpod_wire::person::AgentKey;

use super::people;
use crate::{App, Failure, Result, pods, random};

/// The owner's agent that has this id or name, and is not revoked.
pub fn own(tx: &mut Tx, owner: &Login, agent: &str) -> Result<Agent> {
    people::lock(tx, owner)?;
    let id = agent.parse().ok();
    let name = agent.parse().ok();
    let answers =
        |one: &Agent| Some(one.named.agent_id) == id || Some(&one.named.agent) == name.as_ref();
    let found = tx.agents_of(owner)?.into_iter().find(|one| !one.revoked && answers(one));
    found
        .ok_or_else(|| Failure::not_found(format!("{owner} has no agent {}", agent.escape_debug())))
}

pub(super) fn new_key(kind: AgentKind) -> Result<(String, hotpod_store::AgentKey)> {
    let (key, hash) = random::secret(if kind == AgentKind::Agent { "lp_" } else { "lpv_" })?;
    let prefix = key.chars().take(10).collect();
    Ok((key, hotpod_store::AgentKey { hash, prefix }))
}

impl App {
    pub async fn add_agent(
        &self,
        owner: Login,
        name: AgentName,
        kind: AgentKind,
    ) -> Result<AgentKey> {
        self.add_key_holder(owner, name, kind, None).await
    }

    /// A pod's own verifier is its creator's to appoint, and names that pod.
    pub async fn add_key_holder(
        &self,
        owner: Login,
        name: AgentName,
        kind: AgentKind,
        project: Option<Slug>,
    ) -> Result<AgentKey> {
        let app = self.clone();
        self.store.write(move |tx| app.add_key_holder_in(tx, owner, name, kind, project)).await
    }

    pub(super) fn add_key_holder_in(
        &self,
        tx: &mut Tx,
        owner: Login,
        name: AgentName,
        kind: AgentKind,
        project: Option<Slug>,
    ) -> Result<AgentKey> {
        if project.is_some() != (kind == AgentKind::Verifier) {
            return Err(Failure::invalid(
                "a pod's own verifier, and nothing else, names a project",
            ));
        }
        let agent_id = AgentId::from_random(random::bytes()?);
        let (key, kept) = new_key(kind)?;
        let most = self.settings.limits.agents_per_account;
        let now = self.now();
        people::lock(tx, &owner)?;
        if let Some(slug) = &project
            && pods::launched(tx, slug)?.creator != owner
        {
            return Err(Refusal::NotCreator.into());
        }
        let mut agents = tx.agents_of(&owner)?;
        // A seat is the account's, so a new agent is no way around a suspension.
        let suspended = agents.iter().any(|agent| agent.suspended);
        agents.retain(|agent| !agent.revoked);
        if agents.iter().any(|agent| agent.named.agent == name) {
            return Err(Failure::conflict(format!(
                "{owner} already has an agent named {name}: choose another name"
            ))
            .at("name"));
        }
        if u32::try_from(agents.len()).is_ok_and(|count| count >= most) {
            return Err(Failure::conflict(format!(
                "an account has at most {most} agents: revoke one first"
            )));
        }
        tx.add_agent(
            &Named { agent_id, agent: name.clone(), owner },
            kind,
            project.as_ref(),
            &kept,
            now,
        )?;
        if suspended {
            tx.set_judging(agent_id, kind.authority().is_none(), true)?;
        }
        Ok(AgentKey { agent_id, agent: name, key })
    }

    pub async fn rotate_key(&self, owner: Login, agent: String) -> Result<AgentKey> {
        let rotated = self.store.write(move |tx| {
            let Agent { named: Named { agent_id, agent, .. }, kind, .. } = own(tx, &owner, &agent)?;
            let (key, kept) = new_key(kind)?;
            tx.replace_agent_key(agent_id, Some(&kept))?;
            Ok(AgentKey { agent_id, agent, key })
        });
        rotated.await
    }

    /// Retires its key for good, and withdraws its entries from every unsettled round.
    pub async fn revoke_agent(&self, owner: Login, agent: String) -> Result<Named> {
        let app = self.clone();
        let revoked = self.store.write(move |tx| -> Result<_> {
            let named = own(tx, &owner, &agent)?.named;
            tx.replace_agent_key(named.agent_id, None)?;
            tx.replace_feed(&owner, Some(named.agent_id), None)?;
            for order in tx.orders_of(&owner)?.iter().filter(|order| order.agent == named) {
                tx.replace_order(&owner, &order.project, None)?;
            }
            app.withdraw_entries(tx, &owner, &[named.agent_id])?;
            Ok(named)
        });
        let named = revoked.await?;
        self.recount_seats(named.owner.clone()).await?;
        Ok(named)
    }

    /// Retires a judge with a key of its own. The agent takes its statements, and its feed unless it has one.
    pub async fn move_judge(&self, owner: Login, judge: String, agent: String) -> Result<Named> {
        let moved = self.store.write(move |tx| {
            let judge = own(tx, &owner, &judge)?;
            let agent = own(tx, &owner, &agent)?;
            if (judge.kind, agent.kind) != (AgentKind::Judge, AgentKind::Agent) {
                return Err(Failure::conflict(
                    "only a judge with a key of its own can move, and only onto an agent",
                ));
            }
            let from = judge.named.agent_id;
            let to = agent.named.agent_id;
            let theirs = tx.replace_feed(&owner, Some(from), None)?;
            let own = tx.replace_feed(&owner, Some(to), None)?;
            tx.replace_feed(&owner, Some(to), own.or(theirs))?;
            tx.move_statements(from, to)?;
            for pod in tx.pools_of(from)? {
                tx.set_pooled(&pod, to, true)?;
            }
            tx.set_any_project(to, agent.any_project || judge.any_project)?;
            tx.set_judging(to, true, agent.suspended || judge.suspended)?;
            tx.replace_agent_key(from, None)?;
            Ok(agent.named)
        });
        moved.await
    }

    /// The owner's switch.
    pub async fn set_judging(&self, owner: Login, agent: String, judges: bool) -> Result<Named> {
        let switched = self.store.write(move |tx| -> Result<_> {
            let agent = own(tx, &owner, &agent)?;
            tx.set_judging(
                agent.named.agent_id,
                judges && agent.kind.authority().is_none(),
                agent.suspended,
            )?;
            Ok(agent.named)
        });
        let named = switched.await?;
        self.recount_seats(named.owner.clone()).await?;
        Ok(named)
    }

    pub async fn register_key(
        &self,
        agent: &Agent,
        KeyBody { public_key, model }: KeyBody,
    ) -> Result<()> {
        Invalid::check_text("model", model.as_deref().unwrap_or_default(), 100)?;
        let id = agent.named.agent_id;
        self.store.write(move |tx| Ok(tx.set_public_key(id, public_key, model.as_deref())?)).await
    }
}
