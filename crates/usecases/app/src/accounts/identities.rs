//! Signing in through a provider, and connecting an account to one of its users.
//!
//! An account belongs to the provider's id for a user, never to a name, which can change hands.

use hotpod_primitives::{Digest, Login, Timestamp, keywords};
use hotpod_store::{Identity, Tx};

use super::sessions::{join, open_session};
use crate::{App, Failure, Result, random};

keywords! {
    /// A way to sign in, as addresses name it.
    pub enum Provider {
        GitHub = "github",
        Oidc = "oidc",
    }
}

/// Where an account stands with one of the site's providers.
#[derive(Debug, Clone)]
pub struct Connection {
    pub provider: Provider,
    /// The provider's name.
    pub name: String,
    /// The name of its user who signs in as the account, if one does.
    pub user: Option<String>,
}

/// What a browser brings back from a provider.
pub struct Callback {
    /// The one that [`App::start_sign_in`] gave it.
    pub secret: String,
    pub state: String,
    pub code: Option<String>,
    /// The provider's words, when it gives no code.
    pub error: String,
}

/// Someone whom a provider vouches for.
pub(super) struct Visitor {
    pub identity: Identity,
    /// What their account would be called, if the provider gives a name that will do.
    pub login: Option<Login>,
    /// Whether the site's settings let them join without an invitation.
    pub is_welcome: bool,
}

/// One try at signing in. Its browser keeps the secret, from which each of the protocol's values follows.
pub(super) struct Attempt<'a> {
    provider: Provider,
    secret: &'a str,
}

impl Attempt<'_> {
    pub fn value(&self, name: &str) -> String {
        Digest::of_parts([self.provider.as_str(), " ", name, " ", self.secret]).to_string()
    }
}

/// Makes a newcomer's account.
fn admit(
    tx: &mut Tx,
    Visitor { identity, login, is_welcome }: &Visitor,
    provider: &str,
    invitation: Option<Digest>,
    now: Timestamp,
) -> Result<Login> {
    const BY_HAND: &str = "join with an invitation, and choose a name there";
    let login = login.clone().ok_or_else(|| {
        Failure::forbidden(format!(
            "{provider} gives you no name that an account can have: {BY_HAND}"
        ))
    })?;
    let taken = || {
        Failure::conflict(format!(
            "the account {login} exists. If it is yours, sign in with a link, then connect {provider} under My agents. If not, {BY_HAND}"
        ))
    };
    if tx.lock_account(&login)?.is_some() {
        return Err(taken());
    }
    match invitation {
        Some(invitation) => join(tx, invitation, &login, now)?,
        None if *is_welcome => {
            if !tx.add_account(&login, None, now)? {
                return Err(taken());
            }
            tx.audit(
                Some(&login),
                &format!("joined through {provider}, as {}", identity.name),
                now,
            )?;
        }
        None => {
            return Err(Failure::forbidden(
                "joining this site takes an invitation: ask its operator for one",
            ));
        }
    }
    Ok(login)
}

impl App {
    /// The providers that the site has, each with its name.
    pub fn sign_in_providers(&self) -> Vec<(Provider, &str)> {
        let mut providers = Vec::new();
        if let Some(oidc) = &self.settings.oidc {
            providers.push((Provider::Oidc, oidc.name.as_str()));
        }
        if self.settings.github.signs_in() {
            providers.push((Provider::GitHub, "GitHub"));
        }
        providers
    }

    fn provider_name(&self, provider: Provider) -> Result<String> {
        let found = self.sign_in_providers().into_iter().find(|(one, _)| *one == provider);
        let (_, name) = found.ok_or_else(|| {
            Failure::not_found("this site does not sign in that way: ask its operator for a link")
        })?;
        Ok(name.into())
    }

    /// What the store calls a provider. Another issuer has other users, whatever their ids.
    pub(super) fn provider_key(&self, provider: Provider) -> String {
        match (provider, &self.oidc) {
            (Provider::Oidc, Some(oidc)) => oidc.issuer().into(),
            _ => provider.to_string(),
        }
    }

    /// Where to send the browser, and a secret that it must come back with.
    pub async fn start_sign_in(&self, provider: Provider) -> Result<(String, String)> {
        self.provider_name(provider)?;
        let (secret, _) = random::secret("")?;
        self.blocking(move |app| {
            let attempt = Attempt { provider, secret: &secret };
            let url = match provider {
                Provider::GitHub => app.github_sign_in_url(&attempt),
                Provider::Oidc => app.oidc_sign_in_url(&attempt)?,
            };
            Ok((url, secret))
        })
        .await
    }

    /// Asks the provider who has come back.
    async fn visitor(&self, provider: Provider, callback: Callback) -> Result<Visitor> {
        let name = self.provider_name(provider)?;
        self.blocking(move |app| {
            let attempt = Attempt { provider, secret: &callback.secret };
            if callback.secret.is_empty() || callback.state != attempt.value("state") {
                return Err(Failure::forbidden(
                    "this sign-in was not started in this browser, or took too long: start again",
                ));
            }
            let code = callback.code.ok_or_else(|| {
                Failure::forbidden(
                    format!("the sign-in was declined on {name}. {:.200}", callback.error)
                        .trim_end(),
                )
            })?;
            match provider {
                Provider::GitHub => app.github_visitor(&code),
                Provider::Oidc => app.oidc_visitor(&attempt, &code),
            }
        })
        .await
    }

    /// Gives a session's secret. A newcomer joins, if they have an `invitation` or need none.
    pub async fn finish_sign_in(
        &self,
        provider: Provider,
        callback: Callback,
        invitation: Option<Digest>,
    ) -> Result<String> {
        let visitor = self.visitor(provider, callback).await?;
        let name = self.provider_name(provider)?;
        let now = self.now();
        let opened = self.store.write(move |tx| {
            let account = match tx.account_of(&visitor.identity)? {
                Some(account) => account,
                None => admit(tx, &visitor, &name, invitation, now)?,
            };
            let session = open_session(tx, &account, now)?;
            tx.save_identity(&account, &visitor.identity)?;
            Ok(session)
        });
        opened.await
    }

    /// Lets the user who has come back sign in as `account` from now on. It replaces nobody.
    pub async fn connect(
        &self,
        account: Login,
        provider: Provider,
        callback: Callback,
    ) -> Result<String> {
        let Visitor { identity, .. } = self.visitor(provider, callback).await?;
        let name = self.provider_name(provider)?;
        let now = self.now();
        let connected = self.store.write(move |tx| {
            super::lock(tx, &account)?;
            let user = &identity.name;
            let says = format!("connected {user} of {name}");
            match (tx.account_of(&identity)?, tx.identity(&account, &identity.provider)?) {
                (Some(other), _) if other != account => {
                    return Err(Failure::conflict(format!(
                        "on {name} you are {user}, who signs in here as {other}: sign out first, here or there"
                    )));
                }
                (None, Some(earlier)) => {
                    return Err(Failure::conflict(format!(
                        "on {name} you are {user}, and this account is connected to {}: disconnect that first",
                        earlier.name
                    )));
                }
                (None, None) => tx.audit(Some(&account), &says, now)?,
                (Some(_), _) => {}
            }
            tx.save_identity(&account, &identity)?;
            Ok(says)
        });
        connected.await
    }

    /// Says what was done.
    pub async fn disconnect(&self, account: Login, provider: Provider) -> Result<String> {
        let name = self.provider_name(provider)?;
        let key = self.provider_key(provider);
        let now = self.now();
        let disconnected = self.store.write(move |tx| {
            super::lock(tx, &account)?;
            let identity = tx.identity(&account, &key)?;
            let identity = identity
                .ok_or_else(|| Failure::conflict(format!("no user of {name} is connected")))?;
            tx.remove_identity(&identity)?;
            let says = format!("disconnected {} of {name}", identity.name);
            tx.audit(Some(&account), &says, now)?;
            Ok(says)
        });
        disconnected.await
    }

    pub async fn connections(&self, account: Login) -> Result<Vec<Connection>> {
        let app = self.clone();
        let found = self.store.peek(move |tx| {
            let mut connections = Vec::new();
            for (provider, name) in app.sign_in_providers() {
                let user =
                    tx.identity(&account, &app.provider_key(provider))?.map(|user| user.name);
                connections.push(Connection { provider, name: name.into(), user });
            }
            Ok(connections)
        });
        found.await
    }
}
