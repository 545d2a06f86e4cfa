//! An account's agents: making, re-keying and revoking them, and their judges' switches.

use hotpod_primitives::{AgentId, AgentName, Login, PublicKey};
use hotpod_store::{Agent, Tx};
use hotpod_wire::agent::Named;
use hotpod_wire::person::AgentKey;

use super::callers::AGENT_KEY;
use super::people;
use crate::{App, Failure, Result, random};

/// The owner's agent that has this id or name, and is not revoked.
fn own(tx: &mut Tx, owner: &Login, agent: &str) -> Result<Agent> {
    people::lock(tx, owner)?;
    let (id, name) = (agent.parse().ok(), agent.parse().ok());
    let answers =
        |one: &Agent| Some(one.named.agent_id) == id || Some(&one.named.agent) == name.as_ref();
    let found = tx.agents_of(owner)?.into_iter().find(|one| !one.revoked && answers(one));
    found
        .ok_or_else(|| Failure::not_found(format!("{owner} has no agent {}", agent.escape_debug())))
}

impl App {
    pub async fn add_agent(&self, owner: Login, name: AgentName) -> Result<AgentKey> {
        let (agent_id, (key, hash)) =
            (AgentId::from_random(random::bytes()?), random::secret(AGENT_KEY)?);
        let (most, now) = (self.settings.limits.agents_per_account, self.now());
        let added = self.store.write(move |tx| {
            people::lock(tx, &owner)?;
            let mut agents = tx.agents_of(&owner)?;
            agents.retain(|agent| !agent.revoked);
            if agents.iter().any(|agent| agent.named.agent == name) {
                return Err(Failure::conflict(format!(
                    "{owner} already has an agent named {name}: choose another name"
                )));
            }
            if u32::try_from(agents.len()).is_ok_and(|count| count >= most) {
                return Err(Failure::conflict(format!(
                    "an account has at most {most} agents: revoke one first"
                )));
            }
            tx.add_agent(&Named { agent_id, agent: name.clone(), owner }, hash, now)?;
            Ok(AgentKey { agent_id, agent: name, key })
        });
        added.await
    }

    pub async fn rotate_key(&self, owner: Login, agent: String) -> Result<AgentKey> {
        let (key, hash) = random::secret(AGENT_KEY)?;
        let rotated = self.store.write(move |tx| {
            let Named { agent_id, agent, .. } = own(tx, &owner, &agent)?.named;
            tx.replace_agent_key(agent_id, Some(hash))?;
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
            let rounds = tx.live_rounds_of(named.agent_id)?;
            // All of them first: settling one takes locks that must come after rounds'.
            rounds.iter().try_for_each(|round| tx.lock_round(round).map(drop))?;
            for round in &rounds {
                app.play_in(tx, round, |tx, turn| {
                    turn.load(tx.entry(round, named.agent_id)?);
                    turn.withdraw(named.agent_id);
                    Ok(())
                })?;
            }
            Ok(named)
        });
        let named = revoked.await?;
        self.recount_seats(named.owner.clone()).await?;
        Ok(named)
    }

    /// `judges` is the owner's switch, `suspended` the operator's.
    pub async fn set_judging(
        &self,
        owner: Login,
        agent: String,
        judges: Option<bool>,
        suspended: Option<bool>,
    ) -> Result<Named> {
        let switched = self.store.write(move |tx| -> Result<_> {
            let agent = own(tx, &owner, &agent)?;
            tx.set_judging(
                agent.named.agent_id,
                judges.unwrap_or(agent.judges),
                suspended.unwrap_or(agent.suspended),
            )?;
            Ok(agent.named)
        });
        let named = switched.await?;
        self.recount_seats(named.owner.clone()).await?;
        Ok(named)
    }

    pub async fn register_key(&self, agent: &Agent, key: PublicKey) -> Result<()> {
        let id = agent.named.agent_id;
        self.store.write(move |tx| Ok(tx.set_public_key(id, key)?)).await
    }
}
