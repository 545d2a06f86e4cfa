//! Operators, their log, and what they look over and take down.

use std::collections::HashMap;

use diesel::dsl::{exists, max, sql};
use diesel::sql_types::Bool;
use hotpod_wire::operator::{Audited, JudgeStanding};

use super::accounts::{self as account, Account};
use super::prelude::*;
use crate::schema::{accounts, agents, audit, entries, jobs, projects, rounds, watches};

/// In `rounds.status`, in place of a stage. No query finds such a round.
pub(super) const TAKEN_DOWN: &str = "taken-down";

impl Tx<'_> {
    /// Keeps who is an operator from changing until this transaction ends. It comes before all other locks.
    pub fn lock_operators(&mut self) -> Result<()> {
        self.lock("operators")
    }

    /// The answer holds until this transaction ends.
    pub fn lock_has_operator(&mut self) -> Result<bool> {
        self.lock_operators()?;
        self.has_operator()
    }

    pub fn has_operator(&mut self) -> Result<bool> {
        query!(self, |c| diesel::select(exists(accounts::table.filter(accounts::operator)))
            .get_result(c))
    }

    /// A suspended operator is none.
    pub fn is_operator(&mut self, login: &Login) -> Result<bool> {
        let acting = accounts::operator.and(accounts::suspended.eq(false));
        let found = accounts::table.find(login.as_str()).filter(acting);
        query!(self, |c| diesel::select(exists(found)).get_result(c))
    }

    pub fn set_operator(&mut self, login: &Login, on: bool) -> Result<()> {
        let row = accounts::table.find(login.as_str());
        query!(self, |c| update(row).set(accounts::operator.eq(on)).execute(c))?;
        // An operator's provider profile is a related one.
        self.touch_all_providers()
    }

    /// Takes an account's provider out of the market's directory. False if none was in it.
    pub fn unlist_provider_of(&mut self, login: &Login) -> Result<bool> {
        self.lock_log()?;
        let provider = self.provider(super::Whose::Account(login))?;
        let Some(mut provider) = provider.filter(|provider| provider.listed) else {
            return Ok(false);
        };
        provider.listed = false;
        self.save_provider(&provider).map(|()| true)
    }

    /// Each with whether it is an operator.
    pub fn accounts_after(
        &mut self,
        after: Option<&Login>,
        limit: usize,
    ) -> Result<Vec<(Account, bool)>> {
        let page = accounts::table.filter(accounts::login.gt(after.map_or("", Login::as_str)));
        let page = page
            .order(accounts::login)
            .limit(big(limit))
            .select((account::COLUMNS, accounts::operator));
        let rows = query!(self, |c| page.load::<(account::Row, bool)>(c))?;
        rows.into_iter().map(|(row, operator)| Ok((account::from_row(row)?, operator))).collect()
    }

    /// The agents of a run of accounts, apart from the revoked.
    pub fn judges_between(
        &mut self,
        first: &Login,
        last: &Login,
    ) -> Result<HashMap<Login, Vec<JudgeStanding>>> {
        let owned = agents::owner.between(first.as_str(), last.as_str());
        let live = agents::table.filter(owned.and(agents::key_hash.is_not_null()));
        let live = live.select((agents::owner, agents::name, agents::suspended));
        let mut rows = query!(self, |c| live.load::<(String, String, bool)>(c))?;
        rows.sort();
        let mut judges = HashMap::<_, Vec<_>>::new();
        for (owner, name, suspended) in rows {
            judges.entry(parse(owner)?).or_default().push(JudgeStanding { name, suspended });
        }
        Ok(judges)
    }

    /// The accounts that are never paid: on the house list, or not `outside`.
    pub fn unpaid_accounts(&mut self) -> Result<Vec<Account>> {
        // Spelt as in its index: with a bound value, the index would not be used.
        let unpaid = accounts::table.filter(sql::<Bool>("(listed OR label <> 'outside')"));
        let unpaid = unpaid.order(accounts::login).select(account::COLUMNS);
        query!(self, |c| unpaid.load::<account::Row>(c))?
            .into_iter()
            .map(account::from_row)
            .collect()
    }

    pub fn audit(&mut self, by: Option<&Login>, says: &str, now: Timestamp) -> Result<()> {
        self.lock("audit")?;
        let last =
            query!(self, |c| audit::table.select(max(audit::seq)).get_result::<Option<i64>>(c))?;
        let row = (
            audit::seq.eq(last.unwrap_or(0) + 1),
            audit::at.eq(now.millis()),
            audit::actor.eq(by.map(Login::as_str)),
            audit::says.eq(says),
        );
        query!(self, |c| insert_into(audit::table).values(row).execute(c)).map(drop)
    }

    /// Newest first.
    pub fn audit_before(&mut self, seq: i64, limit: usize) -> Result<Vec<Audited>> {
        let page =
            audit::table.filter(audit::seq.lt(seq)).order(audit::seq.desc()).limit(big(limit));
        let rows = query!(self, |c| page.load::<(i64, i64, Option<String>, String)>(c))?;
        let audited = |(seq, at, by, says): (_, _, Option<String>, _)| {
            Ok(Audited {
                seq,
                at: Timestamp::from_millis(at),
                by: by.map(parse).transpose()?,
                says,
            })
        };
        rows.into_iter().map(audited).collect()
    }

    pub fn is_taken_down(&mut self, slug: &Slug) -> Result<bool> {
        let gone = rounds::table
            .filter(rounds::project.eq(slug.as_str()).and(rounds::status.eq(TAKEN_DOWN)));
        query!(self, |c| diesel::select(exists(gone)).get_result(c))
    }

    /// Stops a pod's rounds and jobs, and takes them out of every list. Its rows stay.
    pub fn take_down(&mut self, slug: &Slug) -> Result<()> {
        let own = rounds::table.filter(rounds::project.eq(slug.as_str()));
        let names: Vec<String> =
            locking!(self, own.order(rounds::round).select(rounds::round) => load)?;
        let stopped = (
            rounds::status.eq(TAKEN_DOWN),
            rounds::wake_at.eq(None::<i64>),
            rounds::version.eq(rounds::version + 1),
        );
        query!(self, |c| update(own).set(stopped).execute(c))?;
        let entered = entries::table.filter(entries::round.eq_any(&names));
        query!(self, |c| update(entered).set(entries::live_until.eq(0)).execute(c))?;
        query!(self, |c| delete(jobs::table.filter(jobs::subject.eq_any(&names))).execute(c))?;
        query!(self, |c| delete(watches::table.filter(watches::project.eq(slug.as_str())))
            .execute(c))?;
        let appealed = crate::schema::open_appeals::table
            .filter(crate::schema::open_appeals::round.eq_any(&names));
        query!(self, |c| delete(appealed).execute(c))?;
        let unlisted =
            (projects::launched_at.eq(None::<i64>), projects::current_round.eq(None::<String>));
        query!(self, |c| update(projects::table.find(slug.as_str())).set(unlisted).execute(c))?;
        self.signal();
        self.change_board()
    }
}
