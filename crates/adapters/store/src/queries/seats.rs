//! Who judges a round. These queries only load facts: [`Round::require_may_judge`] decides.

use std::collections::{BTreeMap, BTreeSet};

use diesel::dsl::exists;
use hotpod_primitives::AgentName;
use hotpod_rounds::Round;
use hotpod_wire::engine::Authority;
use hotpod_wire::round::RoundStatus;

use super::access::{Viewer, visible_to};
use super::agents::{self as agent, Agent};
use super::prelude::*;
use crate::schema::{accounts, agents, entries, projects, rounds, statements};

/// An open seat is usually among the first few agents.
const FIRST_PAGE: usize = 16;

/// What an account has done in a round that is being judged.
#[derive(Debug, Clone)]
pub struct Involvement {
    pub round: Round,
    pub has_entered: bool,
    pub has_answered: bool,
}

impl Tx<'_> {
    /// The accounts with a seat in a round, each with the first by name of its agents that may take it.
    pub fn seats(&mut self, round: &Round) -> Result<BTreeMap<Login, AgentName>> {
        let has_seat = self.seat_rule(round)?;
        let mut agents = self.agents_after(None, usize::MAX)?;
        agents.retain(has_seat);
        agents.sort_by(|a, b| b.named.agent.cmp(&a.named.agent));
        let mut seats = BTreeMap::new();
        seats.extend(agents.into_iter().map(|agent| (agent.named.owner, agent.named.agent)));
        Ok(seats)
    }

    /// Whether an account with a seat has yet to answer.
    pub fn has_open_seat(&mut self, round: &Round) -> Result<bool> {
        let has_seat = self.seat_rule(round)?;
        let answered = self.answered_accounts(round.reference())?;
        let is_awaited = |agent: &Agent| has_seat(agent) && !answered.contains(&agent.named.owner);
        let mut page = self.agents_after(None, FIRST_PAGE)?;
        while let Some(last) = page.last() {
            if page.iter().any(is_awaited) {
                return Ok(true);
            }
            page = self.agents_after(Some(last.named.agent_id), page.len() * 4)?;
        }
        Ok(false)
    }

    /// The highest authority among the verifiers that have a say in a round.
    pub fn highest_verifier(&mut self, round: &Round) -> Result<Option<Authority>> {
        let scopes = [round.reference().project.as_str(), ""];
        let found = agents::table.inner_join(accounts::table).filter(agents::scope.eq_any(scopes));
        let guests = self.guest_list(&round.reference().project)?;
        let mut highest = None;
        for row in query!(self, |c| found.select(agent::columns()).load(c))? {
            let verifier = agent::from_row(row)?;
            let has_entered = self.is_entrant(round.reference(), &verifier.named.owner)?;
            let sees_pod =
                guests.as_ref().is_none_or(|guests| guests.contains(&verifier.named.owner));
            if sees_pod && round.require_may_judge(&verifier.as_judge(), has_entered).is_ok() {
                highest = highest.max(verifier.kind.authority());
            }
        }
        Ok(highest)
    }

    /// The rounds in judging that an account can see, the nearest deadline first, with its part in each.
    pub fn involvements(&mut self, account: &Login) -> Result<Vec<Involvement>> {
        let entry = entries::round.eq(rounds::round).and(entries::owner.eq(account.as_str()));
        let statement =
            statements::round.eq(rounds::round).and(statements::account.eq(account.as_str()));
        let viewer = Viewer::Account(account.clone());
        let judging = rounds::table
            .inner_join(projects::table)
            .filter(visible_to!(viewer))
            .filter(rounds::status.eq(RoundStatus::Judging.as_str()))
            .order(rounds::wake_at)
            .select((
                rounds::state,
                exists(entries::table.filter(entry)),
                exists(statements::table.filter(statement)),
            ));
        let involvement = |(round, has_entered, has_answered)| {
            Ok(Involvement { round: decode(round)?, has_entered, has_answered })
        };
        let rows = query!(self, |c| judging.load::<(String, bool, bool)>(c))?;
        rows.into_iter().map(involvement).collect()
    }

    pub(super) fn answered_accounts(&mut self, round: &RoundRef) -> Result<BTreeSet<Login>> {
        let own = statements::table.filter(statements::round.eq(round.to_string()));
        let owners = query!(self, |c| own.select(statements::account).load::<String>(c))?;
        owners.into_iter().map(parse).collect()
    }

    /// Says of any agent whether it has a seat in `round`.
    fn seat_rule<'a>(&mut self, round: &'a Round) -> Result<impl Fn(&Agent) -> bool + use<'a>> {
        let entrants = self.entrant_accounts(round.reference())?;
        let guests = self.guest_list(&round.reference().project)?;
        Ok(move |agent: &Agent| {
            let judge = agent.as_judge();
            guests.as_ref().is_none_or(|guests| guests.contains(&judge.owner))
                && !judge.is_verifier()
                && round.require_may_judge(&judge, entrants.contains(&judge.owner)).is_ok()
        })
    }

    fn entrant_accounts(&mut self, round: &RoundRef) -> Result<BTreeSet<Login>> {
        let own = entries::table.filter(entries::round.eq(round.to_string()));
        let owners = query!(self, |c| own.select(entries::owner).load::<String>(c))?;
        owners.into_iter().map(parse).collect()
    }

    /// A page of the site's agents, in the order of their ids.
    fn agents_after(&mut self, after: Option<AgentId>, limit: usize) -> Result<Vec<Agent>> {
        let page = agents::table
            .inner_join(accounts::table)
            .filter(agents::id.gt(after.map(|id| id.to_string()).unwrap_or_default()))
            .order(agents::id)
            .limit(big(limit))
            .select(agent::columns());
        query!(self, |c| page.load(c))?.into_iter().map(agent::from_row).collect()
    }
}
