//! The appeals that wait for a ruling. Each appeal itself is kept on its entry.

use super::prelude::*;
use crate::schema::open_appeals;

impl Tx<'_> {
    pub fn open_appeal(&mut self, round: &RoundRef, agent: AgentId, at: Timestamp) -> Result<()> {
        let row = (
            open_appeals::round.eq(round.to_string()),
            open_appeals::agent.eq(agent.to_string()),
            open_appeals::made_at.eq(at.millis()),
        );
        query!(self, |c| insert_into(open_appeals::table).values(row).execute(c)).map(drop)
    }

    pub fn close_appeal(&mut self, round: &RoundRef, agent: AgentId) -> Result<()> {
        query!(self, |c| delete(open_appeals::table.find((round.to_string(), agent.to_string())))
            .execute(c))
        .map(drop)
    }

    /// Oldest first.
    pub fn open_appeals(&mut self, limit: usize) -> Result<Vec<(RoundRef, AgentId)>> {
        let open = open_appeals::table.order(open_appeals::made_at).limit(big(limit));
        let rows = query!(self, |c| open
            .select((open_appeals::round, open_appeals::agent))
            .load::<(String, String)>(c))?;
        rows.into_iter().map(|(round, agent)| Ok((parse(round)?, parse(agent)?))).collect()
    }
}
