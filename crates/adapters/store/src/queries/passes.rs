//! The secrets that let a browser in: sessions, sign-in links and invitations. Only hashes are kept.

use hotpod_primitives::keywords;

use super::accounts::{self as account, Account};
use super::prelude::*;
use crate::schema::{accounts, github_users, passes, tokens};

keywords! {
    pub enum Pass {
        Session = "session",
        SignIn = "sign-in",
        Invitation = "invitation",
        /// The invitation that makes a site's first operator.
        Founding = "founding",
    }
}

impl Tx<'_> {
    /// Also forgets the passes that have expired.
    pub fn add_pass(
        &mut self,
        hash: Digest,
        kind: Pass,
        account: Option<&Login>,
        now: Timestamp,
        until: Timestamp,
    ) -> Result<()> {
        query!(self, |c| delete(passes::table.filter(passes::expires_at.le(now.millis())))
            .execute(c))?;
        let row = (
            passes::hash.eq(hash.to_string()),
            passes::kind.eq(kind.as_str()),
            passes::account.eq(account.map_or("", Login::as_str)),
            passes::expires_at.eq(until.millis()),
        );
        query!(self, |c| insert_into(passes::table).values(row).execute(c)).map(drop)
    }

    pub fn pass(&mut self, hash: Digest, now: Timestamp) -> Result<Option<(Pass, Option<Login>)>> {
        let live = passes::table.find(hash.to_string()).filter(passes::expires_at.gt(now.millis()));
        let live = live.select((passes::kind, passes::account));
        let row = query!(self, |c| live.get_result::<(String, String)>(c).optional())?;
        row.map(|(kind, account)| Ok((parse(kind)?, account.parse().ok()))).transpose()
    }

    /// False if someone else removed it first.
    pub fn remove_pass(&mut self, hash: Digest) -> Result<bool> {
        Ok(query!(self, |c| delete(passes::table.find(hash.to_string())).execute(c))? == 1)
    }

    pub fn remove_passes_of(&mut self, account: &Login) -> Result<()> {
        let own = passes::table.filter(passes::account.eq(account.as_str()));
        query!(self, |c| delete(own).execute(c)).map(drop)
    }

    /// The session's account, and whether that is an operator.
    pub fn session(&mut self, hash: Digest, now: Timestamp) -> Result<Option<(Account, bool)>> {
        let found = passes::table
            .inner_join(accounts::table.on(accounts::login.eq(passes::account)))
            .filter(passes::hash.eq(hash.to_string()).and(passes::kind.eq(Pass::Session.as_str())))
            .filter(passes::expires_at.gt(now.millis()))
            .select((account::COLUMNS, accounts::operator));
        let row = query!(self, |c| found.get_result::<(account::Row, bool)>(c).optional())?;
        row.map(|(row, operator)| Ok((account::from_row(row)?, operator))).transpose()
    }

    pub fn github_account(&mut self, id: i64) -> Result<Option<Login>> {
        let account = github_users::table.find(id).select(github_users::account);
        query!(self, |c| account.get_result::<String>(c).optional())?.map(parse).transpose()
    }

    pub fn github_id(&mut self, account: &Login) -> Result<Option<i64>> {
        let own = github_users::table
            .filter(github_users::account.eq(account.as_str()))
            .select(github_users::id);
        query!(self, |c| own.get_result(c).optional())
    }

    /// An account has one GitHub user at most.
    pub fn link_github(&mut self, id: i64, account: &Login) -> Result<()> {
        let earlier = github_users::table.filter(github_users::account.eq(account.as_str()));
        query!(self, |c| delete(earlier).execute(c))?;
        let row = (github_users::id.eq(id), github_users::account.eq(account.as_str()));
        query!(self, |c| insert_into(github_users::table).values(row).execute(c)).map(drop)
    }

    /// Each token's hash and age, oldest first.
    pub fn tokens_of(&mut self, account: &Login) -> Result<Vec<(Digest, Timestamp)>> {
        let own =
            tokens::table.filter(tokens::account.eq(account.as_str())).order(tokens::created_at);
        let rows = query!(self, |c| own
            .select((tokens::hash, tokens::created_at))
            .load::<(String, i64)>(c))?;
        rows.into_iter().map(|(hash, at)| Ok((parse(hash)?, Timestamp::from_millis(at)))).collect()
    }

    pub fn remove_token(&mut self, hash: Digest) -> Result<()> {
        query!(self, |c| delete(tokens::table.find(hash.to_string())).execute(c)).map(drop)
    }
}
