//! Letting a browser in: one-time links, invitations, and the sessions that they open.

use hotpod_primitives::{Digest, Login, Span, Timestamp};
use hotpod_store::{Account, Pass, Tx};

use crate::{App, Failure, Result, random};

pub const SESSION_LIFETIME: Span = Span::days(30);
const LINK_LIFETIME: Span = Span::days(7);

#[derive(Debug, Clone)]
pub struct Session {
    pub account: Account,
    pub operator: bool,
}

pub(super) fn open_session(tx: &mut Tx, login: &Login, now: Timestamp) -> Result<String> {
    let (secret, hash) = random::secret("lps_")?;
    tx.add_pass(hash, Pass::Session, Some(login), now, now + SESSION_LIFETIME)?;
    Ok(secret)
}

fn spent() -> Failure {
    Failure::not_found(
        "this link was used, has expired or is mistyped: ask the site's operator for a new one",
    )
}

/// Uses up an invitation to make an account.
pub(super) fn join(tx: &mut Tx, invitation: Digest, login: &Login, now: Timestamp) -> Result<()> {
    let founds = match tx.pass(invitation, now)? {
        Some((Pass::Invitation, _)) => false,
        Some((Pass::Founding, _)) if !tx.lock_has_operator()? => true,
        _ => return Err(spent()),
    };
    tx.remove_pass(invitation)?.then_some(()).ok_or_else(spent)?;
    if !tx.add_account(login, None, now)? {
        return Err(Failure::conflict(format!("the name {login} is taken: choose another")));
    }
    if founds {
        tx.set_operator(login, true)?;
        tx.audit(Some(login), "became the first operator", now)?;
    }
    Ok(())
}

impl App {
    /// A link that works once.
    pub(crate) fn link(&self, tx: &mut Tx, kind: Pass, account: Option<&Login>) -> Result<String> {
        let ((secret, hash), now) = (random::secret("lpl_")?, self.now());
        tx.add_pass(hash, kind, account, now, now + LINK_LIFETIME)?;
        Ok(format!("{}/login/link/{secret}", self.site.url))
    }

    /// While the site has no operator: a link whose user becomes it.
    pub async fn founding_link(&self) -> Result<Option<String>> {
        let app = self.clone();
        self.store
            .write(move |tx| {
                (!tx.lock_has_operator()?).then(|| app.link(tx, Pass::Founding, None)).transpose()
            })
            .await
    }

    /// Whom a link signs in, or nobody for an invitation. Looking does not use it up.
    pub async fn look_at_link(&self, secret: &str) -> Result<Option<Login>> {
        let (hash, now) = (Digest::of(secret), self.now());
        match self.store.peek(move |tx| tx.pass(hash, now)).await? {
            None | Some((Pass::Session, _)) => Err(spent()),
            Some((_, account)) => Ok(account),
        }
    }

    /// Gives a session's secret. An invitation needs the `name` of the new account.
    pub async fn use_link(&self, secret: &str, name: Option<Login>) -> Result<String> {
        let (hash, now) = (Digest::of(secret), self.now());
        let opened = self.store.write(move |tx| {
            let login = match (tx.pass(hash, now)?, name) {
                (Some((Pass::SignIn, Some(login))), _) if tx.remove_pass(hash)? => login,
                (_, Some(name)) => join(tx, hash, &name, now).map(|()| name)?,
                _ => return Err(spent()),
            };
            open_session(tx, &login, now)
        });
        opened.await
    }

    pub async fn session(&self, secret: &str) -> Result<Option<Session>> {
        let (hash, now) = (Digest::of(secret), self.now());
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

    /// For another browser of the same person.
    pub async fn own_link(&self, login: Login) -> Result<String> {
        let app = self.clone();
        self.store.write(move |tx| app.link(tx, Pass::SignIn, Some(&login))).await
    }
}
