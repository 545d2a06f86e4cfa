//! The App's own signed token, and the installation tokens that it is exchanged for, one for each
//! repository.

use std::collections::HashMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hotpod_outbound::Method;
use hotpod_primitives::{Span, Timestamp};
use hotpod_wire::source::RepoName;
use ring::rand::SystemRandom;
use ring::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use rustls_pki_types::PrivateKeyDer;
use rustls_pki_types::pem::PemObject;
use serde::Deserialize;
use serde_json::json;

use crate::exchange::read;
use crate::{GitHub, GitHubError, Result};

/// How long before its end a token is renewed, so that it outlasts a slow push.
const RENEW_BEFORE: Span = Span::minutes(10);

/// An installation token, for one repository.
#[derive(Clone, Deserialize)]
pub struct Access {
    pub token: String,
    expires_at: Timestamp,
    #[serde(default)]
    permissions: HashMap<String, String>,
}

impl Access {
    pub fn can_open_pulls(&self) -> bool {
        ["contents", "pull_requests"]
            .iter()
            .all(|name| self.permissions.get(*name).is_some_and(|level| level == "write"))
    }
}

pub fn read_key(pem: &[u8]) -> Option<RsaKeyPair> {
    match PrivateKeyDer::from_pem_slice(pem).ok()? {
        PrivateKeyDer::Pkcs1(key) => RsaKeyPair::from_der(key.secret_pkcs1_der()).ok(),
        other => RsaKeyPair::from_pkcs8(other.secret_der()).ok(),
    }
}

impl GitHub {
    /// Signs the App's own token. It is dated a minute back, against clock drift. GitHub takes none
    /// that lasts over ten minutes.
    fn jwt(&self) -> Result<String> {
        let now = (self.clock)().millis() / 1000;
        let parts = [
            json!({ "alg": "RS256", "typ": "JWT" }),
            json!({ "iat": now - 60, "exp": now + 480, "iss": self.app_id }),
        ];
        let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        let mut signature = vec![0; self.key.public().modulus_len()];
        let made = self.key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            signed.as_bytes(),
            &mut signature,
        );
        made.map_err(|_| GitHubError::Refused("the App's key cannot sign".into()))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }

    /// Whether GitHub knows the App by this id and key.
    pub fn check_app(&self) -> Result<()> {
        let url = format!("{}/app", self.api_url);
        read::<serde::de::IgnoredAny>(&self.exchange(
            None,
            &self.jwt()?,
            Method::GET,
            &url,
            None,
        )?)
        .map(drop)
    }

    pub fn access(&self, repo: &RepoName) -> Result<Access> {
        let kept = self
            .tokens
            .lock()
            .get(repo)
            .filter(|kept| kept.expires_at - (self.clock)() > RENEW_BEFORE)
            .cloned();
        kept.map_or_else(|| self.renew(repo), Ok)
    }

    /// A new token, which also shows the App's permissions as they are now.
    pub fn renew(&self, repo: &RepoName) -> Result<Access> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let jwt = self.jwt()?;
        let found = self.exchange(
            Some(repo),
            &jwt,
            Method::GET,
            &format!("{}/repos/{repo}/installation", self.api_url),
            None,
        )?;
        if found.status == 404 {
            return Err(GitHubError::Refused(format!(
                "this site's GitHub App is not installed on {repo}: install it there"
            )));
        }
        let url = format!(
            "{}/app/installations/{}/access_tokens",
            self.api_url,
            read::<Installation>(&found)?.id
        );
        let access: Access = read(&self.exchange(
            Some(repo),
            &jwt,
            Method::POST,
            &url,
            Some(&json!({ "repositories": [repo.name()] })),
        )?)?;
        self.tokens.lock().insert(repo.clone(), access.clone());
        Ok(access)
    }
}
