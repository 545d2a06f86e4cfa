//! A request for a page: who may see it, its session, its form, and the ways to answer it.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::Deref;
use std::str::FromStr;

use actix_web::cookie::{Cookie, SameSite, time::Duration};
use actix_web::http::{Method, StatusCode, header};
use actix_web::{HttpRequest, HttpResponse};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::future::LocalBoxFuture;
use hotpod_app::{Account, Failure, Kind, Result, Session};
use hotpod_primitives::{Digest, Login, Span};
use hotpod_wire::rules::Access;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::answer::{self, Answer};
use crate::forms::{self, Refusal, Typed};
use crate::request::{Request, is_secret};

pub const SESSION: &str = "hotpod_session";
const FLASH: &str = "hotpod_flash";

/// Who may ask for a page.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    /// Anyone, even on a site for members: these let people in.
    Door,
    /// Anyone who may read the site.
    Readers,
    SignedIn,
    Operators,
}

pub type Page = for<'a> fn(&'a Visit<'a>) -> LocalBoxFuture<'a, Answer>;

pub struct Visit<'a> {
    request: Request<'a>,
    pub session: Option<Session>,
    /// The session's cookie.
    pub secret: String,
    /// A posted form's fields, or else the query's.
    pub fields: HashMap<String, String>,
    /// The random mark on the forms of the page that answers this visit.
    pub once: String,
    /// The form that was just refused, if this page is to show it again.
    pub typed: Option<Typed>,
}

impl<'a> Deref for Visit<'a> {
    type Target = Request<'a>;
    fn deref(&self) -> &Request<'a> {
        &self.request
    }
}

/// What the next page says, once. It travels in a cookie, so that no server can read a stored secret.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flash {
    pub says: String,
    pub secret: Option<String>,
    pub failed: bool,
    /// The form had been sent before, and this is its first answer.
    pub repeated: bool,
    /// The form was not acted on, and the page shows it as it was typed.
    pub refills: bool,
}

impl Flash {
    pub fn says(text: impl Into<String>) -> Self {
        Self { says: text.into(), ..Self::default() }
    }

    pub fn secret(text: impl Into<String>, secret: Option<String>) -> Self {
        Self { secret, ..Self::says(text) }
    }
}

pub fn cookie<'a>(http: &'a HttpRequest, name: &str) -> Option<&'a str> {
    let lines = http
        .headers()
        .get_all(header::COOKIE)
        .filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Proof that `text` was written for the session with this secret.
pub fn seal(text: &str, secret: &str) -> String {
    Digest::of_parts([text, ".", secret]).to_string()
}

pub fn members_only() -> Failure {
    Failure::unauthenticated(
        "this site is for its members: sign in, or send `Authorization: Bearer` and a key",
    )
}

/// Whether the person can mend it and try again.
pub fn is_mendable(failure: &Failure) -> bool {
    match &failure.kind {
        Kind::Market(refusal) => crate::market::status(refusal).is_client_error(),
        kind => {
            matches!(kind, Kind::Invalid | Kind::Conflict | Kind::Unusable | Kind::TooFast { .. })
        }
    }
}

pub async fn serve(request: Request<'_>, audience: Audience, page: Page) -> Answer {
    let secret = cookie(request.http, SESSION).unwrap_or_default().to_owned();
    let session = if secret.is_empty() { None } else { request.app.session(&secret).await? };
    let mut visit = Visit {
        request,
        session,
        secret,
        fields: HashMap::new(),
        once: hotpod_random::secret("")?,
        typed: None,
    };
    let answer = match visit.admit(audience).await {
        Ok(()) if visit.http.method() == Method::POST => forms::post(&visit, audience, page).await,
        Ok(()) => page(&visit).await,
        Err(failure) => Err(failure),
    };
    let answer = forms::carry_over(&visit, answer).await;
    Ok(answer.unwrap_or_else(|failure| crate::pages::trouble(&visit, failure)))
}

impl Visit<'_> {
    /// Refuses a stranger on a site for members.
    pub fn require_reader(&self) -> Result<()> {
        let is_member = self.session.is_some() || self.caller.is_some();
        if self.app.settings.access == Access::Members && !is_member {
            return Err(members_only());
        }
        Ok(())
    }

    async fn admit(&mut self, audience: Audience) -> Result<()> {
        let admitted = match (audience, &self.session) {
            (Audience::Readers, _) => self.require_reader(),
            (Audience::SignedIn | Audience::Operators, None) => {
                Err(Failure::unauthenticated("sign in to go on"))
            }
            (Audience::Operators, Some(Session { operator: false, .. })) => {
                Err(Failure::forbidden("only the site's operators can see this"))
            }
            _ => Ok(()),
        };
        let posted = self.http.method() == Method::POST;
        // What any reader may post changes nothing. It is a file, which its page reads.
        if posted && audience == Audience::Readers {
            return admitted;
        }
        // A form's encoding can treble its text.
        let limit = self.app.settings.limits.json_bytes.saturating_mul(3);
        let encoded =
            if posted { self.bytes(limit).await? } else { self.http.query_string().into() };
        let pairs = url::form_urlencoded::parse(&encoded);
        self.fields =
            pairs.map(|(name, value)| (name.into_owned(), value.replace("\r\n", "\n"))).collect();
        // Only now, so that the refusal can show what was typed.
        admitted?;
        // A door has no session to bind a token to.
        let has_token =
            || audience == Audience::Door || is_secret(Some(self.text("csrf")), &self.seal("form"));
        if posted && !(self.is_from_this_site() && has_token()) {
            return Err(Failure::forbidden(
                "this form did not come from this site, or is from an earlier sign-in: reload its page",
            ));
        }
        if !posted {
            self.typed = Typed::recall(self).await?;
        }
        self.require_visible_pod().await
    }

    pub fn is_from_this_site(&self) -> bool {
        match (self.header("sec-fetch-site"), self.header("origin")) {
            (Some(site), _) => matches!(site, "same-origin" | "none"),
            (None, Some(origin)) => {
                self.app.site.url.strip_suffix(self.root) == Some(origin)
                    || origin
                        .split_once("://")
                        .is_some_and(|(_, host)| Some(host) == self.header("host"))
            }
            (None, None) => true,
        }
    }

    pub fn seal(&self, text: &str) -> String {
        seal(text, &self.secret)
    }

    pub fn account(&self) -> Result<&Account> {
        self.session
            .as_ref()
            .map(|session| &session.account)
            .ok_or_else(|| Failure::unauthenticated("sign in to go on"))
    }

    pub fn login(&self) -> Result<Login> {
        Ok(self.account()?.login.clone())
    }

    pub fn is(&self, login: &Login) -> bool {
        self.session.as_ref().is_some_and(|session| session.account.login == *login)
    }

    /// This page's path, below the site's root.
    pub fn path(&self) -> &str {
        self.http.path().strip_prefix(self.root).unwrap_or("/")
    }

    pub fn url(&self, path: impl Display) -> String {
        format!("{}{path}", self.root)
    }

    pub fn text(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    /// `called` is what the form calls the field.
    pub fn field<T: FromStr<Err: Display>>(&self, name: &str, called: &str) -> Result<T> {
        let read = self.text(name).trim().parse();
        read.map_err(|why| Failure::invalid(format!("{called} {why}")).at(name))
    }

    /// The form as the body of its API twin, in which `on` is a switch.
    pub fn body<T: DeserializeOwned>(&self) -> hotpod_app::Body<T> {
        let value = |name, text: &String| {
            if name == "on" { (text == "true").into() } else { text.as_str().into() }
        };
        let object: serde_json::Map<_, _> = self
            .fields
            .iter()
            .map(|(name, text)| (name.clone(), value(name.clone(), text)))
            .collect();
        hotpod_app::Body::parse(serde_json::Value::Object(object).to_string().as_bytes())
    }

    pub fn with_cookie(
        &self,
        mut response: HttpResponse,
        name: &str,
        value: &str,
        lasts: Span,
    ) -> HttpResponse {
        let cookie = Cookie::build(name, value)
            .path(if self.root.is_empty() { "/" } else { self.root })
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(self.app.site.url.starts_with("https:"))
            .max_age(Duration::milliseconds(lasts.millis()));
        if let Ok(value) = cookie.finish().to_string().try_into() {
            response.headers_mut().append(header::SET_COOKIE, value);
        }
        response
    }

    pub fn redirect(&self, path: impl Display) -> HttpResponse {
        answer::see_other(self.url(path))
    }

    /// Ends a form's post on a page that says how it went, so that a refresh repeats nothing.
    /// After a failure, that page shows the form as it was typed.
    pub fn back(&self, path: impl Display, outcome: Result<Flash>) -> Answer {
        let mut response = self.redirect(path);
        match outcome {
            Err(failure) if is_mendable(&failure) => {
                response.extensions_mut().insert(Typed::of(self, Some(Refusal::of(&failure))));
            }
            outcome => {
                response.extensions_mut().insert(outcome?);
            }
        }
        Ok(response)
    }

    pub fn with_flash(&self, response: HttpResponse, flash: &Flash) -> Answer {
        let text = BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(flash).map_err(Failure::bug)?);
        let sealed = format!("{text}.{}", self.seal(&text));
        Ok(self.with_cookie(response, FLASH, &sealed, Span::minutes(1)))
    }

    /// A page that refreshes itself leaves the flash to the tab that it is meant for.
    pub fn flash(&self) -> Option<Flash> {
        let sent = cookie(self.http, FLASH)
            .filter(|_| self.session.is_some() && self.header("x-refresh").is_none());
        let (text, _) = sent?.split_once('.').filter(|(text, seal)| self.seal(text) == *seal)?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).ok()?).ok()
    }

    pub fn html(&self, status: StatusCode, page: maud::Markup) -> HttpResponse {
        let page = forms::marked(page, &self.once);
        let mut response = answer::typed(status, "text/html; charset=utf-8", page.0);
        for (name, value) in [
            (header::CONTENT_SECURITY_POLICY, hotpod_layout::POLICY),
            (header::REFERRER_POLICY, "same-origin"),
        ] {
            response.headers_mut().insert(name, header::HeaderValue::from_static(value));
        }
        if self.flash().is_some() {
            self.with_cookie(response, FLASH, "", Span::ZERO)
        } else {
            response
        }
    }
}
