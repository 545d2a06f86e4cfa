//! Signing in with GitHub. An account belongs to a GitHub user's id, never to a name, which can change hands.

use hotpod_outbound::{Http, Method, Request};
use hotpod_primitives::{Digest, Login};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded::Serializer;

use super::sessions::{join, open_session};
use crate::settings::{Github, SignUp};
use crate::{App, Failure, Result, random};

#[derive(Deserialize)]
struct User {
    id: i64,
    login: String,
}

fn encoded(pairs: &[(&str, &str)]) -> String {
    Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn ask<T: DeserializeOwned>(mut request: Request) -> Result<T> {
    let failed =
        |why: String| Failure::unavailable(format!("GitHub did not answer ({why}): try again"));
    request.headers.push(("accept", "application/json".into()));
    let response = Http::trusting().send(&request).map_err(|error| failed(error.to_string()))?;
    let read = serde_json::from_slice(&response.body).ok().filter(|_| response.status == 200);
    read.ok_or_else(|| failed(format!("HTTP {}", response.status)))
}

impl App {
    fn github_login(&self) -> Result<&Github> {
        let configured = Some(&self.settings.github).filter(|github| github.signs_in());
        configured.ok_or_else(|| {
            Failure::not_found(
                "this site does not sign in with GitHub: ask its operator for a link",
            )
        })
    }

    fn github_callback(&self) -> String {
        format!("{}/login/github/callback", self.site.url)
    }

    /// Where to send the browser, and the `state` that it must come back with.
    pub fn start_github_login(&self) -> Result<(String, String)> {
        let (github, (state, _)) = (self.github_login()?, random::secret("")?);
        let query = encoded(&[
            ("client_id", &github.client_id),
            ("redirect_uri", &self.github_callback()),
            ("state", &state),
        ]);
        Ok((format!("{}/login/oauth/authorize?{query}", github.url), state))
    }

    fn github_user(&self, code: &str) -> Result<User> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: Option<String>,
            #[serde(default)]
            error_description: String,
        }
        let github = self.github_login()?;
        let url = format!("{}/login/oauth/access_token", github.url);
        let body = encoded(&[
            ("client_id", &github.client_id),
            ("client_secret", &github.client_secret),
            ("code", code),
            ("redirect_uri", &self.github_callback()),
        ]);
        let headers = vec![("content-type", "application/x-www-form-urlencoded".into())];
        // GitHub refuses a code with a 200 that has no token.
        let Granted { access_token, error_description: why } =
            ask(Request { headers, body: body.as_bytes(), ..Request::new(Method::POST, &url) })?;
        let token = access_token.ok_or_else(|| {
            Failure::forbidden(format!(
                "GitHub did not accept this sign-in. {why:.200} Start again"
            ))
        })?;
        let (url, headers) = (
            format!("{}/user", github.api_url),
            vec![("authorization", format!("Bearer {token}"))],
        );
        ask(Request { headers, ..Request::new(Method::GET, &url) })
    }

    /// Gives a session's secret. Someone who is `signed_in` connects that account to their GitHub user.
    pub async fn finish_github_login(
        &self,
        code: String,
        signed_in: Option<Login>,
        invitation: Option<Digest>,
    ) -> Result<String> {
        let User { id, login } = self.blocking(move |app| app.github_user(&code)).await?;
        let (app, now) = (self.clone(), self.now());
        let opened = self.store.write(move |tx| {
            let account = match (tx.github_account(id)?, signed_in) {
                (Some(known), Some(own)) if known != own => {
                    return Err(Failure::conflict(format!("this GitHub user signs in as {known}: sign out first")));
                }
                (Some(account), _) | (None, Some(account)) => account,
                (None, None) => {
                    let login: Login = login.parse().map_err(|why| Failure::forbidden(format!("an account's name {why}")))?;
                    let allowed = app.settings.sign_up == SignUp::Open || app.settings.allow_logins.contains(&login);
                    match invitation {
                        _ if tx.lock_account(&login)?.is_some() => {
                            return Err(Failure::conflict(format!(
                                "the account {login} exists: if it is yours, sign in with a link, then connect GitHub under My agents"
                            )));
                        }
                        Some(invitation) => join(tx, invitation, &login, now)?,
                        None if allowed && tx.add_account(&login, None, now)? => {}
                        None => return Err(Failure::forbidden("joining this site takes an invitation: ask its operator for one")),
                    }
                    login
                }
            };
            tx.link_github(id, &account)?;
            open_session(tx, &account, now)
        });
        opened.await
    }
}
