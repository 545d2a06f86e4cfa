//! GitHub's part of signing in.

use hotpod_outbound::{Http, Method, Request};
use hotpod_primitives::Login;
use hotpod_store::{Identity, Tx};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::form_urlencoded::Serializer;

use super::identities::{Attempt, Provider, Visitor};
use crate::settings::SignUp;
use crate::{App, Failure, Result};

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

/// The id of the GitHub user that an account is connected to.
pub fn connected_user(tx: &mut Tx, account: &Login) -> Result<Option<i64>> {
    let identity = tx.identity(account, Provider::GitHub.as_str())?;
    Ok(identity.and_then(|identity| identity.subject.parse().ok()))
}

impl App {
    fn github_callback(&self) -> String {
        format!("{}/login/github/callback", self.site.url)
    }

    pub(super) fn github_sign_in_url(&self, attempt: &Attempt) -> String {
        let github = &self.settings.github;
        let query = encoded(&[
            ("client_id", &github.client_id),
            ("redirect_uri", &self.github_callback()),
            ("state", &attempt.value("state")),
        ]);
        format!("{}/login/oauth/authorize?{query}", github.url)
    }

    fn github_user(&self, code: &str) -> Result<User> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: Option<String>,
            #[serde(default)]
            error_description: String,
        }
        let github = &self.settings.github;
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
        let url = format!("{}/user", github.api_url);
        let headers = vec![("authorization", format!("Bearer {token}"))];
        ask(Request { headers, ..Request::new(Method::GET, &url) })
    }

    pub(super) fn github_visitor(&self, code: &str) -> Result<Visitor> {
        let User { id, login: name } = self.github_user(code)?;
        let login: Option<Login> = name.parse().ok();
        let is_listed =
            login.as_ref().is_some_and(|login| self.settings.allow_logins.contains(login));
        let provider = self.provider_key(Provider::GitHub);
        Ok(Visitor {
            identity: Identity { provider, subject: id.to_string(), name },
            login,
            is_welcome: is_listed || self.settings.sign_up == SignUp::Open,
        })
    }
}
