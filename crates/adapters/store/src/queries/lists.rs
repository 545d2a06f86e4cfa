//! The lists that pages show.

use hotpod_rounds::{Entry, Round};
use hotpod_wire::ledger::Asset;

use super::prelude::*;
use crate::schema::{balances, entries, projects, rounds};

impl Tx<'_> {
    /// The largest balances of accounts.
    pub fn leaders(&mut self, limit: usize) -> Result<Vec<(Login, i64)>> {
        let held = balances::table
            .filter(balances::asset.eq(Asset::Points.as_str()).and(balances::amount.gt(0)))
            .filter(balances::holder.like("account:%"))
            .order((balances::amount.desc(), balances::holder))
            .limit(big(limit))
            .select((balances::holder, balances::amount));
        let rows = query!(self, |c| held.load::<(String, i64)>(c))?;
        rows.into_iter()
            .map(|(holder, amount)| Ok((parse(holder.trim_start_matches("account:"))?, amount)))
            .collect()
    }

    /// Entries of settled rounds that may have declared a setup, the latest round first.
    pub fn settled_setups(&mut self) -> Result<Vec<(RoundRef, Entry)>> {
        let settled = entries::table
            .filter(
                entries::live_until
                    .between(1, i64::MAX - 1)
                    .and(entries::state.like("%\"setup\":%")),
            )
            .order((entries::live_until.desc(), entries::agent))
            .select((entries::round, entries::state));
        let rows = query!(self, |c| settled.load::<(String, String)>(c))?;
        rows.into_iter().map(|(round, entry)| Ok((parse(round)?, decode(entry)?))).collect()
    }

    /// An account's pods, each with its current round once it is launched.
    pub fn pods_of(&mut self, creator: &Login) -> Result<Vec<(Slug, Option<Round>)>> {
        let own = projects::table
            .left_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .filter(projects::creator.eq(creator.as_str()))
            .filter(projects::launched_at.is_not_null().or(projects::title.eq("")))
            .order(projects::slug)
            .select((projects::slug, rounds::state.nullable()));
        let rows = query!(self, |c| own.load::<(String, Option<String>)>(c))?;
        rows.into_iter()
            .map(|(slug, round)| Ok((parse(slug)?, round.map(decode).transpose()?)))
            .collect()
    }

    /// A number that rises whenever anything shown of a pod's rounds changes. None if it has none.
    pub fn pod_version(&mut self, slug: &Slug) -> Result<Option<i64>> {
        let own = rounds::table.filter(rounds::project.eq(slug.as_str())).select(rounds::version);
        Ok(query!(self, |c| own.load::<i64>(c))?.into_iter().reduce(i64::saturating_add))
    }
}
