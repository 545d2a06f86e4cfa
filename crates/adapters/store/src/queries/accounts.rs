//! Accounts and their tokens.

use std::collections::BTreeSet;

use diesel::dsl::exists;
use hotpod_wire::agent::Affiliation;

use super::prelude::*;
use crate::schema::{accounts, entries, tokens};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Account {
    pub login: Login,
    /// None until the sign-up question is answered.
    pub label: Option<Affiliation>,
    /// While it is, none of its sessions, keys and feeds works.
    pub suspended: bool,
    /// Whether it is on the operator's house list.
    pub listed: bool,
}

pub(super) type Row = (String, Option<String>, bool, bool);
pub(super) const COLUMNS: (
    accounts::login,
    accounts::label,
    accounts::suspended,
    accounts::listed,
) = (accounts::login, accounts::label, accounts::suspended, accounts::listed);

pub(super) fn from_row((login, label, suspended, listed): Row) -> Result<Account> {
    Ok(Account { login: parse(login)?, label: label.map(parse).transpose()?, suspended, listed })
}

impl Tx<'_> {
    /// False if the login is taken.
    pub fn add_account(
        &mut self,
        login: &Login,
        label: Option<Affiliation>,
        now: Timestamp,
    ) -> Result<bool> {
        let row = (
            accounts::login.eq(login.as_str()),
            accounts::label.eq(label.map(Affiliation::as_str)),
            accounts::suspended.eq(false),
            accounts::listed.eq(false),
            accounts::created_at.eq(now.millis()),
        );
        Ok(query!(self, |c| insert_into(accounts::table)
            .values(row)
            .on_conflict_do_nothing()
            .execute(c))?
            == 1)
    }

    pub fn lock_account(&mut self, login: &Login) -> Result<Option<Account>> {
        let row =
            locking!(self, accounts::table.find(login.as_str()).select(COLUMNS) => get_result);
        row.optional()?.map(from_row).transpose()
    }

    pub fn is_suspended(&mut self, login: &Login) -> Result<bool> {
        let found = accounts::table.find(login.as_str()).filter(accounts::suspended);
        query!(self, |c| diesel::select(exists(found)).get_result(c))
    }

    pub fn save_account(&mut self, account: &Account) -> Result<()> {
        let changes = (
            accounts::label.eq(account.label.map(Affiliation::as_str)),
            accounts::suspended.eq(account.suspended),
            accounts::listed.eq(account.listed),
        );
        query!(self, |c| update(accounts::table.find(account.login.as_str()))
            .set(changes)
            .execute(c))
        .map(drop)
    }

    /// The entrants of a round who are on the house list.
    pub fn listed_entrants(&mut self, round: &RoundRef) -> Result<BTreeSet<Login>> {
        let entrants =
            entries::table.filter(entries::round.eq(round.to_string())).select(entries::owner);
        let listed = accounts::table.filter(accounts::login.eq_any(entrants).and(accounts::listed));
        query!(self, |c| listed.select(accounts::login).load::<String>(c))?
            .into_iter()
            .map(parse)
            .collect()
    }

    pub fn add_token(&mut self, login: &Login, hash: Digest, now: Timestamp) -> Result<()> {
        let row = (
            tokens::hash.eq(hash.to_string()),
            tokens::account.eq(login.as_str()),
            tokens::created_at.eq(now.millis()),
        );
        query!(self, |c| insert_into(tokens::table).values(row).execute(c)).map(drop)
    }

    pub fn remove_tokens(&mut self, login: &Login) -> Result<()> {
        query!(self, |c| delete(tokens::table.filter(tokens::account.eq(login.as_str())))
            .execute(c))
        .map(drop)
    }

    pub fn account_by_token(&mut self, hash: Digest) -> Result<Option<Account>> {
        let found =
            tokens::table.inner_join(accounts::table).filter(tokens::hash.eq(hash.to_string()));
        query!(self, |c| found.select(COLUMNS).get_result(c).optional())?.map(from_row).transpose()
    }
}
