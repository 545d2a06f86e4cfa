//! Sign-in with an OpenID Connect provider, by the code flow with PKCE. Every call blocks.
//!
//! Each step reads the provider's description and keys anew, so a rotated key works at once.

mod http;

use std::error::Error;

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType,
    CoreGenderClaim, CoreProviderMetadata, CoreUserInfoClaims,
};
use openidconnect::url::{Host, Url};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, DiscoveryError,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse,
    PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, StandardClaims,
    TokenResponse,
};

const DESCRIPTION: &str = "/.well-known/openid-configuration";

#[derive(Debug, thiserror::Error)]
pub enum OidcError {
    #[error("its issuer must be an https:// address, such as https://id.example.org")]
    BadIssuer,
    #[error("the site's own address is not a URL")]
    BadCallback,
    /// The code was used before, or has expired.
    #[error("{0}")]
    Refused(String),
    /// The provider is down, or it and the site's settings do not agree.
    #[error("{step}: {why}")]
    Failed { step: &'static str, why: String },
}

type Result<T> = std::result::Result<T, OidcError>;

/// The library's errors keep their detail in their sources.
fn failed<E: Error + 'static>(step: &'static str) -> impl Fn(E) -> OidcError {
    move |error| {
        let first: &dyn Error = &error;
        let causes = std::iter::successors(Some(first), |error| (*error).source());
        OidcError::Failed { step, why: Vec::from_iter(causes.map(ToString::to_string)).join(": ") }
    }
}

/// What ties a provider's answer to one browser. Each is unguessable, and the same at both steps.
pub struct Secrets {
    pub state: String,
    pub nonce: String,
    /// From 43 to 128 letters and digits.
    pub verifier: String,
}

/// Someone who has signed in.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct User {
    /// The provider's id for them.
    pub subject: String,
    pub username: Option<String>,
    pub email: Option<String>,
    pub is_email_verified: bool,
}

impl User {
    /// Takes from `claims` what is still unknown.
    fn fill(&mut self, claims: &StandardClaims<CoreGenderClaim>) {
        if self.username.is_none() {
            self.username = claims.preferred_username().map(|name| name.to_string());
        }
        if !self.is_email_verified
            && let Some(email) = claims.email()
        {
            self.email = Some(email.to_string());
            self.is_email_verified = claims.email_verified() == Some(true);
        }
    }
}

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

pub struct Provider {
    issuer: String,
    client_id: ClientId,
    client_secret: Option<ClientSecret>,
    callback: RedirectUrl,
}

/// The keys that vouch for every user come from this address, so only this machine may do without TLS.
fn is_secure(url: &Url) -> bool {
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => url.domain() == Some("localhost"),
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_local)
}

impl Provider {
    /// It asks the provider nothing yet. `issuer` may also be the address of its description.
    pub fn new(
        issuer: &str,
        client_id: &str,
        client_secret: Option<&str>,
        callback: &str,
    ) -> Result<Self> {
        let issuer = issuer.trim().trim_end_matches(DESCRIPTION).trim_end_matches('/');
        if !Url::parse(issuer).is_ok_and(|url| is_secure(&url)) {
            return Err(OidcError::BadIssuer);
        }
        let client_secret = client_secret.map(str::trim).filter(|secret| !secret.is_empty());
        Ok(Self {
            issuer: issuer.into(),
            client_id: ClientId::new(client_id.trim().into()),
            client_secret: client_secret.map(|secret| ClientSecret::new(secret.into())),
            callback: RedirectUrl::new(callback.into()).map_err(|_| OidcError::BadCallback)?,
        })
    }

    /// With no slash at the end.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    pub fn callback(&self) -> &str {
        self.callback.as_str()
    }

    /// Whether the provider's description and keys can be read.
    pub fn check(&self) -> Result<()> {
        self.discover(&http::Client::new()).map(drop)
    }

    /// Where to send a browser.
    pub fn sign_in_url(&self, Secrets { state, nonce, verifier }: Secrets) -> Result<String> {
        let client = self.client(&http::Client::new())?;
        let challenge =
            PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(verifier));
        let (url, ..) = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                || CsrfToken::new(state),
                || Nonce::new(nonce),
            )
            .add_scopes(["profile", "email"].map(|scope| Scope::new(scope.into())))
            .set_pkce_challenge(challenge)
            .url();
        Ok(url.into())
    }

    /// Who the browser that came back with `code` belongs to. The caller has compared its `state`.
    pub fn user(&self, code: &str, Secrets { nonce, verifier, .. }: Secrets) -> Result<User> {
        const EXCHANGE: &str = "it gave no token";
        const VERIFY: &str = "its ID token is not valid";
        let http = http::Client::new();
        let client = self.client(&http)?;
        let request =
            client.exchange_code(AuthorizationCode::new(code.into())).map_err(failed(EXCHANGE))?;
        let tokens = match request.set_pkce_verifier(PkceCodeVerifier::new(verifier)).request(&http)
        {
            Err(RequestTokenError::ServerResponse(refusal))
                if *refusal.error() == CoreErrorResponseType::InvalidGrant =>
            {
                return Err(OidcError::Refused(refusal.to_string()));
            }
            tokens => tokens.map_err(failed(EXCHANGE))?,
        };
        let invalid = |why: &str| OidcError::Failed { step: VERIFY, why: why.into() };
        let token = tokens.id_token().ok_or_else(|| invalid("there is none"))?;
        // Some providers add audiences. Such a token must then say that it was issued to this site.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = token.claims(&verifier, &Nonce::new(nonce)).map_err(failed(VERIFY))?;
        let is_ours = match claims.authorized_party() {
            Some(party) => *party == self.client_id,
            None => claims.audiences().len() == 1,
        };
        if !is_ours {
            return Err(invalid("it was issued to another client"));
        }

        let mut user = User {
            subject: claims.subject().to_string(),
            username: claims.preferred_username().map(|name| name.to_string()),
            email: claims.email().map(|email| email.to_string()),
            is_email_verified: claims.email().is_some() && claims.email_verified() == Some(true),
        };
        // A provider may keep these claims out of its token.
        let subject = Some(claims.subject().clone());
        if (user.username.is_none() || user.email.is_none())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), subject)
        {
            let info: CoreUserInfoClaims =
                request.request(&http).map_err(failed("it did not describe the user"))?;
            user.fill(info.standard_claims());
        }
        Ok(user)
    }

    fn client(&self, http: &http::Client) -> Result<Client> {
        let description = self.discover(http)?;
        let methods = description.token_endpoint_auth_methods_supported();
        let takes_basic = methods
            .is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let client = CoreClient::from_provider_metadata(
            description,
            self.client_id.clone(),
            self.client_secret.clone(),
        );
        let auth_type = if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody };
        Ok(client.set_auth_type(auth_type).set_redirect_uri(self.callback.clone()))
    }

    /// Providers differ on whether their name ends in a slash, and it must match exactly.
    fn discover(&self, http: &http::Client) -> Result<CoreProviderMetadata> {
        let named = |issuer: String| IssuerUrl::new(issuer).map_err(|_| OidcError::BadIssuer);
        let found = match CoreProviderMetadata::discover(&named(self.issuer.clone())?, http) {
            Err(DiscoveryError::Validation(_)) => {
                CoreProviderMetadata::discover(&named(format!("{}/", self.issuer))?, http)
            }
            found => found,
        };
        found.map_err(failed("its description cannot be read"))
    }
}
