//! Letting a browser in: using a link or an invitation, and the sessions that they open.

use hotpod_primitives::{Digest, Login, Span, Timestamp};
use hotpod_store::{Account, Link, Maker, Pass, Tx};

use super::links::maker_of;
use super::suspension;
use crate::{App, Failure, Result, random};

pub const SESSION_LIFETIME: Span = Span::days(30);

#[derive(Debug, Clone)]
pub struct Session {
    pub account: Account,
    pub operator: bool,
}

pub(super) fn open_session(tx: &mut Tx, login: &Login, now: Timestamp) -> Result<String> {
    if super::lock(tx, login)?.suspended {
        return Err(Failure::forbidden(suspension::STOPPED));
    }
    let (secret, hash) = random::secret("lps_")?;
    tx.remove_expired_passes(now)?;
    tx.add_session(hash, login, now + SESSION_LIFETIME)?;
    Ok(secret)
}

fn spent() -> Failure {
    Failure::not_found(
        "this link was used or withdrawn, has expired or is mistyped: ask the site's operator for a new one. \
         If that is you, run `hotpod-server admin account link NAME` on the server",
    )
}

/// Uses up an invitation to make an account.
pub(super) fn join(tx: &mut Tx, invitation: Digest, login: &Login, now: Timestamp) -> Result<()> {
    let link = tx.link(invitation, now)?.ok_or_else(spent)?;
    let founds = match link.kind {
        Pass::Invitation => false,
        Pass::Founding if !tx.lock_has_operator()? => true,
        _ => return Err(spent()),
    };
    if !tx.remove_pass(invitation)? {
        return Err(spent());
    }
    if !tx.add_account(login, None, now)? {
        return Err(Failure::conflict(format!("the name {login} is taken: choose another")));
    }
    let says = if founds {
        tx.set_operator(login, true)?;
        "joined, and became the first operator".to_owned()
    } else {
        format!("joined with an invitation that {} made", maker_of(&link))
    };
    Ok(tx.audit(Some(login), &says, now)?)
}

/// Uses up a sign-in link. One that somebody else made is a way into the account, so its use is logged.
fn sign_in(tx: &mut Tx, link: &Link, login: &Login, now: Timestamp) -> Result<String> {
    let session = open_session(tx, login, now)?;
    if !tx.remove_pass(link.hash)? {
        return Err(spent());
    }
    if link.maker != Maker::Account(login.clone()) {
        tx.audit(Some(login), &format!("signed in with a link that {} made", maker_of(link)), now)?;
    }
    Ok(session)
}

impl App {
    /// Whom a link signs in, or nobody for an invitation. Looking does not use it up.
    pub async fn look_at_link(&self, secret: &str) -> Result<Option<Login>> {
        let hash = Digest::of(secret);
        let now = self.now();
        Ok(self.store.peek(move |tx| tx.link(hash, now)).await?.ok_or_else(spent)?.account)
    }

    /// Gives a session's secret. An invitation needs the `name` of the new account.
    pub async fn use_link(&self, secret: &str, name: Option<Login>) -> Result<String> {
        let hash = Digest::of(secret);
        let now = self.now();
        let opened = self.store.write(move |tx| {
            let link = tx.link(hash, now)?.ok_or_else(spent)?;
            if let Some(login) = &link.account {
                return sign_in(tx, &link, login, now);
            }
            let name = name.ok_or_else(spent)?;
            join(tx, hash, &name, now)?;
            open_session(tx, &name, now)
        });
        opened.await
    }

    pub async fn session(&self, secret: &str) -> Result<Option<Session>> {
        let hash = Digest::of(secret);
        let now = self.now();
        let found = self.store.peek(move |tx| tx.session(hash, now)).await?;
        Ok(found.map(|(account, operator)| Session { account, operator }))
    }

    pub async fn sign_out(&self, secret: &str) -> Result<()> {
        let hash = Digest::of(secret);
        self.store.write(move |tx| Ok(tx.remove_pass(hash).map(drop)?)).await
    }

    /// Ends every session of the account, and retires its unused links.
    pub async fn sign_out_everywhere(&self, login: Login) -> Result<()> {
        self.store.write(move |tx| Ok(tx.remove_passes_of(&login)?)).await
    }
}
