//! The secrets that let a browser in: sessions, sign-in links and invitations. Only hashes are kept.

use hotpod_primitives::keywords;

use super::accounts::{self as account, Account};
use super::prelude::*;
use crate::schema::{accounts, passes, tokens};

keywords! {
    pub enum Pass {
        Session = "session",
        SignIn = "sign-in",
        Invitation = "invitation",
        /// The invitation that makes a site's first operator.
        Founding = "founding",
    }
}

/// Who made a link.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Maker {
    Account(Login),
    /// `hotpod-server`, at its start or under `admin`.
    CommandLine,
    Unrecorded,
}

/// A sign-in link or an invitation that can still be used.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub hash: Digest,
    pub kind: Pass,
    /// Whom it signs in. None for an invitation.
    pub account: Option<Login>,
    pub maker: Maker,
    pub expires_at: Timestamp,
}

type Row = (String, String, String, i64, Option<String>);

fn from_row((hash, kind, account, expires_at, made_by): Row) -> Result<Link> {
    let maker = match made_by.as_deref() {
        None => Maker::Unrecorded,
        Some("") => Maker::CommandLine,
        Some(login) => Maker::Account(parse(login)?),
    };
    Ok(Link {
        hash: parse(hash)?,
        kind: parse(kind)?,
        account: account.parse().ok(),
        maker,
        expires_at: Timestamp::from_millis(expires_at),
    })
}

impl Tx<'_> {
    pub fn add_session(&mut self, hash: Digest, account: &Login, until: Timestamp) -> Result<()> {
        let row = (
            passes::hash.eq(hash.to_string()),
            passes::kind.eq(Pass::Session.as_str()),
            passes::account.eq(account.as_str()),
            passes::expires_at.eq(until.millis()),
        );
        query!(self, |c| insert_into(passes::table).values(row).execute(c)).map(drop)
    }

    pub fn add_link(&mut self, link: &Link) -> Result<()> {
        let made_by = match &link.maker {
            Maker::Account(login) => Some(login.as_str()),
            Maker::CommandLine => Some(""),
            Maker::Unrecorded => None,
        };
        let row = (
            passes::hash.eq(link.hash.to_string()),
            passes::kind.eq(link.kind.as_str()),
            passes::account.eq(link.account.as_ref().map_or("", Login::as_str)),
            passes::expires_at.eq(link.expires_at.millis()),
            passes::made_by.eq(made_by),
        );
        query!(self, |c| insert_into(passes::table).values(row).execute(c)).map(drop)
    }

    pub fn remove_expired_passes(&mut self, now: Timestamp) -> Result<()> {
        let expired = passes::table.filter(passes::expires_at.le(now.millis()));
        query!(self, |c| delete(expired).execute(c)).map(drop)
    }

    pub fn link(&mut self, hash: Digest, now: Timestamp) -> Result<Option<Link>> {
        let found = passes::table
            .find(hash.to_string())
            .filter(passes::kind.ne(Pass::Session.as_str()))
            .filter(passes::expires_at.gt(now.millis()));
        query!(self, |c| found.get_result::<Row>(c).optional())?.map(from_row).transpose()
    }

    /// Every unused link, the newest first.
    pub fn links(&mut self, now: Timestamp) -> Result<Vec<Link>> {
        let unused = passes::table
            .filter(passes::kind.ne(Pass::Session.as_str()))
            .filter(passes::expires_at.gt(now.millis()))
            .order((passes::expires_at.desc(), passes::hash));
        query!(self, |c| unused.load::<Row>(c))?.into_iter().map(from_row).collect()
    }

    /// Removes the links that an account made, or may have made, for anyone but itself.
    pub fn remove_links_made_by(&mut self, maker: &Login) -> Result<()> {
        let made = passes::table
            .filter(passes::kind.ne(Pass::Session.as_str()))
            .filter(passes::account.ne(maker.as_str()))
            .filter(passes::made_by.eq(maker.as_str()).or(passes::made_by.is_null()));
        query!(self, |c| delete(made).execute(c)).map(drop)
    }

    /// False if someone else removed it first.
    pub fn remove_pass(&mut self, hash: Digest) -> Result<bool> {
        Ok(query!(self, |c| delete(passes::table.find(hash.to_string())).execute(c))? == 1)
    }

    pub fn remove_passes_of(&mut self, account: &Login) -> Result<()> {
        let own = passes::table.filter(passes::account.eq(account.as_str()));
        query!(self, |c| delete(own).execute(c)).map(drop)
    }

    /// The session's account, unless it is suspended, and whether that is an operator.
    pub fn session(&mut self, hash: Digest, now: Timestamp) -> Result<Option<(Account, bool)>> {
        let found = passes::table
            .inner_join(accounts::table.on(accounts::login.eq(passes::account)))
            .filter(passes::hash.eq(hash.to_string()).and(passes::kind.eq(Pass::Session.as_str())))
            .filter(passes::expires_at.gt(now.millis()).and(accounts::suspended.eq(false)))
            .select((account::COLUMNS, accounts::operator));
        let row = query!(self, |c| found.get_result::<(account::Row, bool)>(c).optional())?;
        row.map(|(row, operator)| Ok((account::from_row(row)?, operator))).transpose()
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
