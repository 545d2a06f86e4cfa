//! The lists that pages show.

use std::collections::HashSet;

use hotpod_rounds::{Entry, Round};
use hotpod_wire::access::Visibility;
use hotpod_wire::ledger::Asset;

use super::prelude::*;
use super::site::BOARD;
use crate::schema::{balances, entries, projects, rounds, site};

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

    /// Gives `each` the entries of public pods' settled rounds that may have declared a setup, with
    /// the time of the settlement. Only a few are in memory at once.
    pub fn settled_setups(
        &mut self,
        mut each: impl FnMut(RoundRef, Timestamp, Entry),
    ) -> Result<()> {
        let private = projects::table.filter(projects::visibility.ne(Visibility::Public.as_str()));
        let private = query!(self, |c| private.select(projects::slug).load::<String>(c))?;
        let private = HashSet::<String>::from_iter(private);
        let mut last = Some((String::new(), String::new()));
        while let Some((round, agent)) = last {
            let later = entries::round.gt(&round).or(entries::agent.gt(&agent));
            let page = entries::table
                .filter(entries::round.ge(&round).and(later))
                .filter(entries::live_until.between(1, i64::MAX - 1))
                .filter(entries::state.like("%\"setup\":{%"))
                .order((entries::round, entries::agent))
                .limit(1000)
                .select((entries::round, entries::agent, entries::live_until, entries::state));
            let rows = query!(self, |c| page.load::<(String, String, i64, String)>(c))?;
            last = rows.last().map(|(round, agent, ..)| (round.clone(), agent.clone()));
            for (round, _, settled_at, entry) in rows {
                let round: RoundRef = parse(round)?;
                if !private.contains(round.project.as_str()) {
                    each(round, Timestamp::from_millis(settled_at), decode(entry)?);
                }
            }
        }
        Ok(())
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

    /// A number that changes whenever anything shown of a pod's rounds does. None if it has none.
    /// Only its current round can change without a change of the board.
    pub fn pod_version(&mut self, slug: &Slug) -> Result<Option<i64>> {
        let board = site::table.find(BOARD).select(site::value).single_value();
        let current = projects::table
            .inner_join(rounds::table.on(rounds::round.nullable().eq(projects::current_round)))
            .filter(projects::slug.eq(slug.as_str()))
            .select((board, rounds::version));
        let found = query!(self, |c| current.get_result::<(Option<String>, i64)>(c).optional())?;
        found.map(|(board, round)| Ok(board.map_or(Ok(0_i64), parse)? << 32 | round)).transpose()
    }
}
