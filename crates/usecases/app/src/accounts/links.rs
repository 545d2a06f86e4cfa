//! Sign-in links and invitations: making, listing and withdrawing them.

use hotpod_primitives::{Login, Span, Timestamp};
use hotpod_store::{Link, Maker, Pass, Tx};
use hotpod_wire::operator::UnusedLink;

use crate::operator::require_operator;
use crate::{App, Failure, Result, random};

const LIFETIME: Span = Span::days(7);

fn id_of(link: &Link) -> String {
    format!("{:.12}", link.hash)
}

pub(super) fn maker_of(link: &Link) -> &str {
    match &link.maker {
        Maker::Account(login) => login.as_str(),
        Maker::CommandLine => "the command line",
        Maker::Unrecorded => "someone unrecorded",
    }
}

fn describe(link: &Link) -> String {
    match (&link.account, link.kind) {
        (Some(login), _) => format!("sign-in link for {login}"),
        (None, Pass::Founding) => "invitation for the first operator".into(),
        (None, _) => "invitation".into(),
    }
}

fn unused_links(tx: &mut Tx, now: Timestamp) -> Result<Vec<UnusedLink>> {
    let mut links = tx.links(now)?;
    if tx.has_operator()? {
        links.retain(|link| link.kind != Pass::Founding);
    }
    let unused = links.into_iter().map(|link| UnusedLink {
        id: id_of(&link),
        says: describe(&link),
        made_by: maker_of(&link).into(),
        account: link.account,
        expires_at: link.expires_at,
    });
    Ok(unused.collect())
}

/// Gives its line for the audit log.
pub fn withdraw_link(tx: &mut Tx, id: &str, now: Timestamp) -> Result<String> {
    let found = tx.links(now)?.into_iter().find(|link| id_of(link).eq_ignore_ascii_case(id.trim()));
    match found {
        Some(link) if tx.remove_pass(link.hash)? => {
            Ok(format!("withdrew the {} that {} made", describe(&link), maker_of(&link)))
        }
        _ => Err(Failure::conflict(
            "no unused link has that id: it was used, withdrawn or has expired",
        )),
    }
}

impl App {
    /// With nobody who makes it, it is the command line's.
    fn add_link(
        &self,
        tx: &mut Tx,
        kind: Pass,
        account: Option<&Login>,
        by: Option<&Login>,
    ) -> Result<String> {
        let (secret, hash) = random::secret("lpl_")?;
        let now = self.now();
        tx.remove_expired_passes(now)?;
        tx.add_link(&Link {
            hash,
            kind,
            account: account.cloned(),
            maker: by.cloned().map_or(Maker::CommandLine, Maker::Account),
            expires_at: now + LIFETIME,
        })?;
        Ok(format!("{}/login/link/{secret}", self.site.url))
    }

    /// A link that signs an account in once.
    pub(crate) fn sign_in_link(
        &self,
        tx: &mut Tx,
        login: &Login,
        by: Option<&Login>,
    ) -> Result<String> {
        if super::lock(tx, login)?.suspended {
            return Err(Failure::conflict(format!("{login} is suspended: lift that first")));
        }
        self.add_link(tx, Pass::SignIn, Some(login), by)
    }

    /// A link with which one person joins.
    pub(crate) fn invitation(&self, tx: &mut Tx, by: Option<&Login>) -> Result<String> {
        self.add_link(tx, Pass::Invitation, None, by)
    }

    /// While the site has no operator: a link whose user becomes it.
    pub async fn founding_link(&self) -> Result<Option<String>> {
        let app = self.clone();
        let made = self.store.write(move |tx| {
            if tx.lock_has_operator()? {
                return Ok(None);
            }
            app.add_link(tx, Pass::Founding, None, None).map(Some)
        });
        made.await
    }

    /// For another browser of the same person.
    pub async fn own_link(&self, login: Login) -> Result<String> {
        let app = self.clone();
        self.store.write(move |tx| app.sign_in_link(tx, &login, Some(&login))).await
    }

    /// With nobody to ask `by`, it is `hotpod-server admin`.
    pub async fn unused_links(&self, by: Option<Login>) -> Result<Vec<UnusedLink>> {
        let now = self.now();
        let listed = self.store.scan(move |tx| {
            by.iter().try_for_each(|login| require_operator(tx, login))?;
            unused_links(tx, now)
        });
        listed.await
    }
}
