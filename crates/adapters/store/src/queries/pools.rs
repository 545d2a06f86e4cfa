//! Judges' pools, and the judges who would take any pod.

use hotpod_wire::agent::Named;

use super::agents as agent;
use super::prelude::*;
use crate::schema::{accounts, agents, pools};

impl Tx<'_> {
    /// False if nothing changed.
    pub fn set_pooled(&mut self, project: &Slug, judge: AgentId, member: bool) -> Result<bool> {
        let row = (pools::project.eq(project.as_str()), pools::judge.eq(judge.to_string()));
        let changed = query!(self, |c| if member {
            insert_into(pools::table).values(row).on_conflict_do_nothing().execute(c)
        } else {
            delete(pools::table.filter(row.0.and(row.1))).execute(c)
        });
        Ok(changed? == 1)
    }

    pub fn pools_of(&mut self, judge: AgentId) -> Result<Vec<Slug>> {
        let own = pools::table
            .filter(pools::judge.eq(judge.to_string()))
            .select(pools::project)
            .order(pools::project);
        query!(self, |c| own.load::<String>(c))?.into_iter().map(parse).collect()
    }

    /// The active judges that could be drawn for a pod, and whether each is in its pool.
    pub fn drawable(&mut self, project: &Slug, creator: &Login) -> Result<Vec<(Named, bool)>> {
        let pooled = || {
            agents::id.eq_any(
                pools::table.filter(pools::project.eq(project.as_str())).select(pools::judge),
            )
        };
        let all = agents::table.inner_join(accounts::table).select((agent::columns(), pooled()));
        // Apart, each half has an index.
        let members = all.filter(pooled());
        let others = all.filter(agents::any_project).filter(diesel::dsl::not(pooled()));
        let rows = query!(self, |c| members.union_all(others).load::<(agent::Row, bool)>(c))?;
        let mut judges = Vec::new();
        for (row, is_pooled) in rows {
            let judge = agent::from_row(row)?;
            if judge.as_judge().can_be_drawn(creator) {
                judges.push((judge.named, is_pooled));
            }
        }
        if let Some(guests) = self.guest_list(project)? {
            judges.retain(|(judge, _)| guests.contains(&judge.owner));
        }
        Ok(judges)
    }
}
