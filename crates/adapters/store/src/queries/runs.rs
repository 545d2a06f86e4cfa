//! Agents' computers, the runs asked of them, and standing orders.

use diesel::dsl::exists;
use diesel::upsert::excluded;
use hotpod_runs::Tracked;
use hotpod_wire::runs::{Computer, Order, RunKind, RunStatus};

use super::prelude::*;
use crate::schema::{computers, runs, standing_orders};

impl Tx<'_> {
    pub fn computer(&mut self, agent: AgentId) -> Result<Option<Computer>> {
        let state = computers::table.find(agent.to_string()).select(computers::state);
        one!(self, state)
    }

    pub fn save_computer(&mut self, agent: AgentId, computer: &Computer) -> Result<()> {
        let row = (computers::agent.eq(agent.to_string()), computers::state.eq(encode(computer)?));
        query!(self, |c| insert_into(computers::table)
            .values(row)
            .on_conflict(computers::agent)
            .do_update()
            .set(computers::state.eq(excluded(computers::state)))
            .execute(c))
        .map(drop)
    }

    /// The next number for a run or an order.
    pub fn next_run_id(&mut self) -> Result<u32> {
        let id = self.lock_site_value("last_run")?.map_or(Ok(0), parse)? + 1;
        self.set_site_value("last_run", &u32::to_string(&id)).map(|()| id)
    }

    pub fn save_run(&mut self, agent: AgentId, tracked: &Tracked) -> Result<()> {
        let run = &tracked.run;
        let changes = (runs::status.eq(run.status.as_str()), runs::state.eq(encode(tracked)?));
        let row = (
            runs::id.eq(i64::from(run.id)),
            runs::agent.eq(agent.to_string()),
            runs::kind.eq(run.kind.as_str()),
            runs::round.eq(run.round.as_ref().map(RoundRef::to_string)),
            changes.clone(),
        );
        query!(self, |c| insert_into(runs::table)
            .values(row)
            .on_conflict(runs::id)
            .do_update()
            .set(changes)
            .execute(c))
        .map(drop)
    }

    pub fn run(&mut self, id: u32) -> Result<Option<(AgentId, Tracked)>> {
        let found = runs::table.find(i64::from(id)).select((runs::agent, runs::state));
        let row = query!(self, |c| found.get_result::<(String, String)>(c).optional())?;
        row.map(|(agent, state)| Ok((parse(agent)?, decode(state)?))).transpose()
    }

    /// Oldest first.
    pub fn live_runs(&mut self, agent: AgentId) -> Result<Vec<Tracked>> {
        let live = [RunStatus::Queued, RunStatus::Taken, RunStatus::Running].map(RunStatus::as_str);
        let own = runs::table
            .filter(runs::agent.eq(agent.to_string()).and(runs::status.eq_any(live)))
            .order(runs::id);
        all!(self, own.select(runs::state))
    }

    /// Newest first. With a `status`, only those that have it.
    pub fn latest_runs(
        &mut self,
        agent: AgentId,
        status: Option<RunStatus>,
        limit: usize,
    ) -> Result<Vec<Tracked>> {
        let own = runs::table
            .filter(runs::agent.eq(agent.to_string()))
            .filter(runs::status.like(status.map_or("%", RunStatus::as_str)))
            .order(runs::id.desc())
            .limit(big(limit));
        all!(self, own.select(runs::state))
    }

    /// Whether such a run was asked for, and did not expire.
    pub fn has_run(&mut self, agent: AgentId, kind: RunKind, round: &RoundRef) -> Result<bool> {
        let same = runs::table
            .filter(runs::agent.eq(agent.to_string()).and(runs::kind.eq(kind.as_str())))
            .filter(
                runs::round.eq(round.to_string()).and(runs::status.ne(RunStatus::Expired.as_str())),
            );
        query!(self, |c| diesel::select(exists(same)).get_result(c))
    }

    pub fn orders_of(&mut self, account: &Login) -> Result<Vec<Order>> {
        let own = standing_orders::table
            .filter(standing_orders::account.eq(account.as_str()))
            .order(standing_orders::project);
        all!(self, own.select(standing_orders::state))
    }

    pub fn replace_order(
        &mut self,
        account: &Login,
        project: &Slug,
        order: Option<&Order>,
    ) -> Result<()> {
        query!(self, |c| delete(
            standing_orders::table.find((account.as_str(), project.as_str()))
        )
        .execute(c))?;
        let Some(order) = order else { return Ok(()) };
        let row = (
            standing_orders::account.eq(account.as_str()),
            standing_orders::project.eq(project.as_str()),
            standing_orders::state.eq(encode(order)?),
        );
        query!(self, |c| insert_into(standing_orders::table).values(row).execute(c)).map(drop)
    }
}
