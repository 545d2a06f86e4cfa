//! The built-in forge's pull requests.

use hotpod_rounds::Pull;

use super::prelude::*;
use crate::schema::pulls;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredPull {
    pub round: RoundRef,
    pub agent: AgentId,
    /// Its bundle, in the blob store.
    pub bundle: Digest,
    pub pull: Pull,
}

const COLUMNS: (pulls::round, pulls::agent, pulls::bundle, pulls::state) =
    (pulls::round, pulls::agent, pulls::bundle, pulls::state);

fn from_row((round, agent, bundle, state): (String, String, String, String)) -> Result<StoredPull> {
    Ok(StoredPull {
        round: parse(round)?,
        agent: parse(agent)?,
        bundle: parse(bundle)?,
        pull: decode(state)?,
    })
}

impl Tx<'_> {
    /// The caller holds the lock on the pod's one round in reveal.
    pub fn next_pull_number(&mut self, project: &Slug) -> Result<u32> {
        let own = pulls::table.filter(pulls::project.eq(project.as_str()));
        let last = query!(self, |c| own
            .select(diesel::dsl::max(pulls::number))
            .get_result::<Option<i64>>(c))?;
        Ok(u32::try_from(last.unwrap_or(0) + 1).unwrap_or(u32::MAX))
    }

    /// A pull request on GitHub may have moved to another commit since it was last saved.
    pub fn save_pull(&mut self, stored: &StoredPull) -> Result<()> {
        let row = (
            pulls::project.eq(stored.round.project.as_str()),
            pulls::number.eq(i64::from(stored.pull.pr)),
            pulls::round.eq(stored.round.to_string()),
            pulls::agent.eq(stored.agent.to_string()),
            pulls::bundle.eq(stored.bundle.to_string()),
            pulls::state.eq(encode(&stored.pull)?),
        );
        query!(self, |c| {
            let same = (pulls::project, pulls::number, pulls::agent);
            insert_into(pulls::table)
                .values(row.clone())
                .on_conflict(same)
                .do_update()
                .set(row)
                .execute(c)
        })
        .map(drop)
    }

    pub fn pull(&mut self, project: &Slug, number: u32) -> Result<Option<StoredPull>> {
        let found = pulls::table
            .filter(pulls::project.eq(project.as_str()).and(pulls::number.eq(i64::from(number))))
            .select(COLUMNS);
        query!(self, |c| found.first(c).optional())?.map(from_row).transpose()
    }

    /// An agent's pull requests in a round.
    pub fn pulls_of(&mut self, round: &RoundRef, agent: AgentId) -> Result<Vec<StoredPull>> {
        let own = pulls::table
            .filter(pulls::round.eq(round.to_string()).and(pulls::agent.eq(agent.to_string())));
        query!(self, |c| own.select(COLUMNS).load(c))?.into_iter().map(from_row).collect()
    }
}
