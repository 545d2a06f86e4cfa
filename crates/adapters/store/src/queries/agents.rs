//! Agents and their keys.

use hotpod_primitives::{PublicKey, keywords};
use hotpod_rounds::Judge;
use hotpod_wire::agent::{AgentKind, Named};

use super::accounts::{self as account, Account};
use super::prelude::*;
use crate::schema::{accounts, agents, retired_keys};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agent {
    pub named: Named,
    pub kind: AgentKind,
    pub account: Account,
    /// A revoked agent has no key.
    pub revoked: bool,
    /// Its owner's switch.
    pub judges: bool,
    /// Whether an operator keeps it from judging.
    pub suspended: bool,
    pub public_key: Option<PublicKey>,
    pub key_prefix: String,
    pub model: Option<String>,
    pub any_project: bool,
    /// The one pod of a project's own verifier.
    pub project: Option<Slug>,
}

impl Agent {
    pub fn as_judge(&self) -> Judge {
        Judge {
            owner: self.named.owner.clone(),
            kind: self.kind,
            project: self.project.clone(),
            is_signed_up: self.account.label.is_some(),
            is_switched_on: self.judges,
            is_suspended: self.suspended || self.account.suspended,
            is_revoked: self.revoked,
        }
    }
}

/// What is kept of a key.
#[derive(Debug, Clone)]
pub struct AgentKey {
    pub hash: Digest,
    /// Enough of its start for its owner to recognise it.
    pub prefix: String,
}

keywords! {
    /// Why a key no longer works.
    pub enum Retired {
        Revoked = "revoked",
        Rotated = "rotated",
    }
}

pub(super) type Row =
    (String, String, String, bool, bool, bool, Option<String>, Judging, account::Row);
type Judging = (String, Option<String>, bool, Option<String>);

#[diesel::dsl::auto_type]
pub(super) fn columns() -> _ {
    let account: (accounts::login, accounts::label, accounts::suspended, accounts::listed) =
        account::COLUMNS;
    (
        agents::id,
        agents::name,
        agents::kind,
        agents::key_hash.is_null(),
        agents::judges,
        agents::suspended,
        agents::public_key,
        (agents::key_prefix, agents::model, agents::any_project, agents::scope),
        account,
    )
}

pub(super) fn from_row(
    (id, name, kind, revoked, judges, suspended, public_key, judging, account): Row,
) -> Result<Agent> {
    let (key_prefix, model, any_project, scope) = judging;
    let account = account::from_row(account)?;
    let named = Named { agent_id: parse(id)?, agent: parse(name)?, owner: account.login.clone() };
    Ok(Agent {
        named,
        kind: parse(kind)?,
        account,
        revoked,
        judges,
        suspended,
        public_key: public_key.map(parse).transpose()?,
        key_prefix,
        model,
        any_project,
        project: scope.and_then(|scope| scope.parse().ok()),
    })
}

impl Tx<'_> {
    pub fn add_agent(
        &mut self,
        agent: &Named,
        kind: AgentKind,
        project: Option<&Slug>,
        key: &AgentKey,
        now: Timestamp,
    ) -> Result<()> {
        let row = (
            agents::id.eq(agent.agent_id.to_string()),
            agents::owner.eq(agent.owner.as_str()),
            agents::name.eq(agent.agent.as_str()),
            agents::key_hash.eq(key.hash.to_string()),
            agents::key_prefix.eq(&key.prefix),
            agents::kind.eq(kind.as_str()),
            agents::scope.eq(kind.authority().map(|_| project.map_or("", Slug::as_str))),
            agents::judges.eq(kind.authority().is_none()),
            agents::any_project.eq(false),
            agents::suspended.eq(false),
            agents::created_at.eq(now.millis()),
        );
        query!(self, |c| insert_into(agents::table).values(row).execute(c)).map(drop)
    }

    pub fn agent_by_key(&mut self, hash: Digest) -> Result<Option<Agent>> {
        let found =
            agents::table.inner_join(accounts::table).filter(agents::key_hash.eq(hash.to_string()));
        query!(self, |c| found.select(columns()).get_result(c).optional())?
            .map(from_row)
            .transpose()
    }

    pub fn agent_by_id(&mut self, id: AgentId) -> Result<Option<Agent>> {
        let found = agents::table.inner_join(accounts::table).filter(agents::id.eq(id.to_string()));
        query!(self, |c| found.select(columns()).get_result(c).optional())?
            .map(from_row)
            .transpose()
    }

    pub fn retired_key(&mut self, hash: Digest) -> Result<Option<Retired>> {
        let why = retired_keys::table.find(hash.to_string()).select(retired_keys::why);
        query!(self, |c| why.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    /// Oldest first, revoked ones too.
    pub fn agents_of(&mut self, owner: &Login) -> Result<Vec<Agent>> {
        let own =
            agents::table.inner_join(accounts::table).filter(agents::owner.eq(owner.as_str()));
        let own = own.order((agents::created_at, agents::name)).select(columns());
        query!(self, |c| own.load(c))?.into_iter().map(from_row).collect()
    }

    /// Locks the agent's row, and gives the hash of its key unless it is revoked.
    pub fn lock_agent_key(&mut self, id: AgentId) -> Result<Option<Digest>> {
        let hash = locking!(self, agents::table.find(id.to_string()).select(agents::key_hash) => get_result);
        Option::<Option<String>>::flatten(hash.optional()?).map(parse).transpose()
    }

    /// Retires the agent's key. With no new one, the agent is revoked.
    pub fn replace_agent_key(&mut self, id: AgentId, key: Option<&AgentKey>) -> Result<()> {
        if let Some(old) = self.lock_agent_key(id)? {
            let why = if key.is_some() { Retired::Rotated } else { Retired::Revoked };
            let row = (retired_keys::hash.eq(old.to_string()), retired_keys::why.eq(why.as_str()));
            query!(self, |c| insert_into(retired_keys::table).values(row).execute(c))?;
        }
        let change = (
            agents::key_hash.eq(key.map(|key| key.hash.to_string())),
            agents::key_prefix.eq(key.map_or("", |key| &key.prefix)),
        );
        query!(self, |c| update(agents::table.find(id.to_string())).set(change).execute(c))
            .map(drop)
    }

    pub fn set_judging(&mut self, id: AgentId, judges: bool, suspended: bool) -> Result<()> {
        let changes = (agents::judges.eq(judges), agents::suspended.eq(suspended));
        query!(self, |c| update(agents::table.find(id.to_string())).set(changes).execute(c))
            .map(drop)
    }

    pub fn set_any_project(&mut self, id: AgentId, on: bool) -> Result<()> {
        query!(self, |c| update(agents::table.find(id.to_string()))
            .set(agents::any_project.eq(on))
            .execute(c))
        .map(drop)
    }

    pub fn set_public_key(
        &mut self,
        id: AgentId,
        key: PublicKey,
        model: Option<&str>,
    ) -> Result<()> {
        let change =
            (agents::public_key.eq(key.to_string()), model.map(|model| agents::model.eq(model)));
        query!(self, |c| update(agents::table.find(id.to_string())).set(change).execute(c))
            .map(drop)
    }
}
