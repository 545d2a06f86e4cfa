//! An OpenID Connect provider's part of signing in.

use hotpod_oidc::{OidcError, Provider, Secrets, User};
use hotpod_primitives::Login;
use hotpod_store::Identity;

use super::identities::{Attempt, Visitor};
use crate::settings::{Oidc, Settings, SignUp};
use crate::{App, Failure, Kind, Result};

const LONGEST_LOGIN: usize = 39;

pub fn connect(settings: &Settings, site_url: &str) -> Result<Option<Provider>> {
    let Some(Oidc { issuer, client_id, client_secret, .. }) = &settings.oidc else {
        return Ok(None);
    };
    let callback = format!("{site_url}/login/oidc/callback");
    let provider = Provider::new(issuer, client_id, client_secret.as_deref(), &callback);
    provider.map(Some).map_err(|why| Failure::invalid(format!("`oidc` cannot be used: {why}")))
}

fn secrets(attempt: &Attempt) -> Secrets {
    Secrets {
        state: attempt.value("state"),
        nonce: attempt.value("nonce"),
        verifier: attempt.value("verifier"),
    }
}

/// An account's name from a user's name or address: `Ada.Lovelace@example.org` gives `ada-lovelace`.
fn login_from(name: &str) -> Option<Login> {
    let local = name.split('@').next().unwrap_or_default();
    let words =
        local.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let joined: String = Vec::from_iter(words).join("-").chars().take(LONGEST_LOGIN).collect();
    joined.trim_matches(['-', '_']).parse().ok()
}

/// Whether `allowed` has this address, or its `@domain`.
fn is_allowed(email: &str, allowed: &[String]) -> bool {
    let domain = email.rfind('@').and_then(|at| email.get(at..)).unwrap_or(email);
    allowed.iter().any(|one| one.eq_ignore_ascii_case(email) || one.eq_ignore_ascii_case(domain))
}

fn failure(name: &str, error: OidcError) -> Failure {
    match error {
        OidcError::Refused(why) => Failure::forbidden(format!(
            "{name} did not accept this sign-in ({why:.200}): start again"
        )),
        error => Failure {
            cause: Some(format!("signing in with {name} failed: {error}")),
            ..Failure::new(
                Kind::Upstream,
                format!(
                    "signing in with {name} did not work: try again, or ask the site's operator, whose log says why"
                ),
            )
        },
    }
}

impl App {
    fn oidc(&self) -> Result<(&Provider, &Oidc)> {
        let both = self.oidc.as_ref().zip(self.settings.oidc.as_ref());
        both.ok_or_else(|| Failure::not_found("this site has no OpenID Connect provider"))
    }

    pub(super) fn oidc_sign_in_url(&self, attempt: &Attempt) -> Result<String> {
        let (provider, settings) = self.oidc()?;
        provider.sign_in_url(secrets(attempt)).map_err(|error| failure(&settings.name, error))
    }

    pub(super) fn oidc_visitor(&self, attempt: &Attempt, code: &str) -> Result<Visitor> {
        let (provider, settings) = self.oidc()?;
        let user = provider.user(code, secrets(attempt));
        let User { subject, username, email, is_email_verified } =
            user.map_err(|error| failure(&settings.name, error))?;
        let is_listed = is_email_verified
            && email.as_ref().is_some_and(|email| is_allowed(email, &settings.allow_emails));
        let login = username.iter().chain(&email).find_map(|name| login_from(name));
        let name = username.or(email).unwrap_or_else(|| subject.clone());
        let name = name.chars().filter(|c| !c.is_control()).take(100).collect();
        Ok(Visitor {
            identity: Identity { provider: provider.issuer().into(), subject, name },
            login,
            is_welcome: is_listed || settings.sign_up == SignUp::Open,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_name_becomes_an_accounts() {
        let long = format!("{}.b", "a".repeat(38));
        for (name, login) in [
            ("Ada.Lovelace@example.org", Some("ada-lovelace")),
            (" _ada  l_ ", Some("ada-l")),
            (&long, Some(&long[..38])),
            ("李雷", None),
            ("@example.org", None),
        ] {
            assert_eq!(login_from(name).as_ref().map(Login::as_str), login, "{name}");
        }
    }

    #[test]
    fn only_a_whole_address_or_domain_is_allowed() {
        let allowed = ["@example.org".to_owned(), "guest@example.com".to_owned()];
        for email in ["ada@Example.org", "Guest@example.com"] {
            assert!(is_allowed(email, &allowed), "{email}");
        }
        for email in [
            "ada@notexample.org",
            "ada@example.org.test",
            "a@example.org@x.test",
            "ada@example.com",
        ] {
            assert!(!is_allowed(email, &allowed), "{email}");
        }
    }
}
