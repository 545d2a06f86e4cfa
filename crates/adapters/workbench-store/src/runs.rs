//! Runs, one at a time and in lists.

use diesel::connection::DefaultLoadingMode;
use diesel::dsl::max;
use diesel::prelude::*;
use hotpod_workbench::{Run, Standing};

use crate::schema::runs;
use crate::{Result, Tx, decode, decode_all, encode, small};

/// The number by which a group is stored and sorted.
pub(crate) fn place(standing: Standing) -> i64 {
    (0..).zip(Standing::ALL).find(|(_, one)| **one == standing).map_or(0, |(place, _)| place)
}

impl Tx<'_> {
    pub fn run(&mut self, id: i64) -> Result<Option<Run>> {
        runs::table
            .find(id)
            .select(runs::state)
            .get_result(self.0)
            .optional()?
            .map(decode)
            .transpose()
    }

    pub fn next_run_id(&mut self) -> Result<i64> {
        Ok(runs::table.select(max(runs::id)).get_result::<Option<i64>>(self.0)?.unwrap_or(0) + 1)
    }

    pub fn save_run(&mut self, run: &Run) -> Result<()> {
        let row = (
            runs::id.eq(run.id),
            runs::ticket.eq(run.ticket),
            runs::started_ms.eq(run.started_ms),
            runs::ended_ms.eq(run.ended_ms),
            runs::standing.eq(place(run.standing())),
            runs::failure.eq(run.failure_kind.map(|kind| kind.as_str())),
            runs::implementer.eq(&run.implementer),
            runs::rounds.eq(i64::from(run.round_count())),
            runs::reviewed_ms.eq(run.rounds.last().map(|round| round.ended_ms)),
            runs::is_newest.eq(run.continued_by.is_none()),
            runs::state.eq(encode(run)?),
        );
        diesel::replace_into(runs::table).values(row).execute(self.0)?;
        Ok(())
    }

    /// A ticket's runs up to `last`, oldest first. A ticket merges once, so they are one chain.
    pub fn chain(&mut self, ticket: i64, last: i64) -> Result<Vec<Run>> {
        let own =
            runs::table.filter(runs::ticket.eq(ticket).and(runs::id.le(last))).order(runs::id);
        decode_all(own.select(runs::state).load(self.0)?)
    }

    /// The runs that are live, or wait for a person.
    pub fn open_runs(&mut self) -> Result<Vec<Run>> {
        let open = runs::table.filter(runs::ended_ms.is_null()).order(runs::id);
        decode_all(open.select(runs::state).load(self.0)?)
    }

    pub fn live_runs(&mut self) -> Result<Vec<Run>> {
        Ok(self.open_runs()?.into_iter().filter(Run::is_live).collect())
    }

    /// What `keep` makes of each run that ended at or after `since`, oldest end first.
    pub fn ended_runs<T>(
        &mut self,
        since: i64,
        limit: Option<u32>,
        mut keep: impl FnMut(Run) -> T,
    ) -> Result<Vec<T>> {
        let ended = runs::table.filter(runs::ended_ms.ge(since)).order((runs::ended_ms, runs::id));
        let states = ended.limit(limit.map_or(-1, i64::from)).select(runs::state);
        states
            .load_iter::<String, DefaultLoadingMode>(self.0)?
            .map(|state| Ok(keep(decode(state?)?)))
            .collect()
    }

    /// The newest attempts that failed at or after `since`.
    pub fn failed_runs(&mut self, since: i64) -> Result<Vec<Run>> {
        let failed = runs::table.filter(runs::standing.eq(place(Standing::Failed)));
        let recent = failed.filter(runs::ended_ms.ge(since).and(runs::is_newest));
        decode_all(recent.select(runs::state).load(self.0)?)
    }

    /// How many runs merged at or after `since`.
    pub fn merges(&mut self, since: i64) -> Result<u32> {
        let merged = runs::table
            .filter(runs::standing.eq(place(Standing::Merged)).and(runs::ended_ms.ge(since)));
        Ok(small(merged.count().get_result(self.0)?))
    }

    /// The runs that closed their chains before this end and id, newest end first.
    pub fn closing_runs(
        &mut self,
        only_merged: bool,
        (ended, id): (i64, i64),
        limit: u32,
    ) -> Result<Vec<Run>> {
        let earlier = runs::ended_ms.le(ended).and(runs::ended_ms.lt(ended).or(runs::id.lt(id)));
        let closing = if only_merged {
            runs::table.filter(runs::standing.eq(place(Standing::Merged))).into_boxed()
        } else {
            runs::table.filter(runs::is_newest).into_boxed()
        };
        let page = closing
            .filter(earlier)
            .order((runs::ended_ms.desc(), runs::id.desc()))
            .limit(limit.into());
        decode_all(page.select(runs::state).load(self.0)?)
    }

    /// By their newest round's end, newest first.
    pub fn reviewed_runs(&mut self, since: i64, limit: u32) -> Result<Vec<Run>> {
        let reviewed = runs::table
            .filter(runs::reviewed_ms.ge(since))
            .order((runs::reviewed_ms.desc(), runs::id.desc()));
        decode_all(reviewed.limit(limit.into()).select(runs::state).load(self.0)?)
    }
}
