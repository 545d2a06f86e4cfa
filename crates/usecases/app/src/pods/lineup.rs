//! The people and agents that a launch names.

use std::collections::BTreeSet;

use hotpod_primitives::{AgentId, AgentName, Login};
use hotpod_rounds::RoundTurn;
use hotpod_store::{Agent, AgentKind, Tx, Viewer};
use hotpod_wire::Invalid;
use hotpod_wire::person::LaunchBody;

use super::access::require_accounts;
use crate::Result;

#[derive(Debug, Default)]
pub(super) struct Lineup {
    pub field: BTreeSet<AgentId>,
    pub judges: BTreeSet<Login>,
    /// Those invited, the judges, and the owners of the field's agents.
    pub guests: BTreeSet<Login>,
    /// What will not go as its creator may expect.
    pub notes: Vec<String>,
}

impl Lineup {
    /// Refuses a name that nobody has, and a judge who could not judge.
    pub fn read(tx: &mut Tx, body: &LaunchBody) -> Result<Self> {
        require_accounts(tx, "invite", &body.invite)?;
        require_accounts(tx, "judges", &body.judges)?;
        let mut lineup = Self { judges: body.judges.iter().cloned().collect(), ..Self::default() };
        for name in &body.field {
            let Agent { named, account, .. } = entrant(tx, name)?;
            if account.suspended {
                let problem =
                    format!("names an agent of {}, whose account is suspended", named.owner);
                return Err(Invalid::new("field", problem).into());
            }
            if lineup.judges.contains(&named.owner) {
                let problem = format!(
                    "names {}, whose agent {} enters: an account cannot judge a round that it enters",
                    named.owner, named.agent
                );
                return Err(Invalid::new("judges", problem).into());
            }
            lineup.field.insert(named.agent_id);
            lineup.guests.insert(named.owner);
        }
        for judge in &lineup.judges {
            let can_judge =
                |agent: &Agent| agent.judges && agent.as_judge().require_active().is_ok();
            if !tx.agents_of(judge)?.iter().any(can_judge) {
                lineup.notes.push(format!(
                    "{judge} has no agent that judges. The judging waits for them only if they have one by then."
                ));
            }
        }
        lineup.guests.extend(body.invite.iter().chain(&body.judges).cloned());
        Ok(lineup)
    }
}

/// Takes off a round that is about to open the agents and judges who can no longer take part.
pub(crate) fn drop_absent(tx: &mut Tx, turn: &mut RoundTurn) -> Result<()> {
    let terms = turn.round().terms.clone();
    let is_present = |tx: &mut Tx, login: &Login| -> Result<bool> {
        Ok(!tx.is_suspended(login)?
            && tx.can_see(&Viewer::Account(login.clone()), &terms.round.project)?)
    };
    let mut field = BTreeSet::new();
    for id in &terms.field {
        if let Some(agent) = tx.agent_by_id(*id)?
            && !agent.revoked
            && is_present(tx, &agent.named.owner)?
        {
            field.insert(*id);
        }
    }
    let mut judges = BTreeSet::new();
    for judge in &terms.judges {
        if is_present(tx, judge)? {
            judges.insert(judge.clone());
        }
    }
    Ok(turn.set_lineup(field, judges)?)
}

/// The agent that an id, or `owner/name`, stands for.
fn entrant(tx: &mut Tx, name: &str) -> Result<Agent> {
    let can_enter = |agent: &Agent| agent.kind == AgentKind::Agent && !agent.revoked;
    let found = if let Ok(id) = name.parse() {
        tx.agent_by_id(id)?.filter(can_enter)
    } else if let Some((owner, own_name)) = owner_and_name(name) {
        let mut agents = tx.agents_of(&owner)?.into_iter();
        agents.find(|agent| can_enter(agent) && agent.named.agent == own_name)
    } else {
        None
    };
    found.ok_or_else(|| {
        let name: String = name.escape_debug().take(110).collect();
        let problem = format!("names {name}, which is no agent here: give each as owner/name");
        Invalid::new("field", problem).into()
    })
}

fn owner_and_name(text: &str) -> Option<(Login, AgentName)> {
    let (owner, name) = text.split_once('/')?;
    Some((owner.parse().ok()?, name.parse().ok()?))
}
