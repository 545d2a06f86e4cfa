//! The checks that every request meets, in the contract's order: the key, the rate, then the route.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Instant;

use actix_web::http::{Method, StatusCode, header};
use actix_web::web::Payload;
use actix_web::{HttpRequest, HttpResponse};
use futures_util::FutureExt;
use hotpod_app::{App, Caller, Failure, Result};
use hotpod_primitives::{Digest, path_number};
use hotpod_wire::agent::AgentKind;
use hotpod_wire::rules::Access;

use crate::answer::{self, Answer};
use crate::kept::Kept;
use crate::limits::{Limiter, client_address};
use crate::observe::{Meter, Observer};
use crate::request::{Request, credential};
use crate::routes::{Handler, Route, routes};
use crate::visit::{self, Audience};

/// Path parameters that are digits only.
pub const NUMBERS: [&str; 5] = ["n", "id", "entry", "chunk", "pr"];

/// What a site for members leaves open, apart from its sign-in pages. Each holds nothing of the
/// site, or has a secret of its own.
const UNGUARDED: [&str; 6] =
    ["/healthz", "/metrics", "/api/login/", "/api/cron/tick", "/beacon/", "/me/feed.atom"];

pub struct Site {
    app: App,
    kept: Kept,
    /// The path of `public_url`, below which everything is served.
    prefix: String,
    router: matchit::Router<Vec<(Route, Meter)>>,
    observer: Observer,
    by_key: Option<Limiter<Digest>>,
    by_address: Option<Limiter<IpAddr>>,
}

/// Whose key a part of the API needs, whether or not the route exists.
#[derive(Clone, Copy, PartialEq)]
enum Realm {
    Open,
    Agent,
    Judge,
    Person,
}

pub fn needs_key(path: &str) -> bool {
    Realm::of(path) != Realm::Open
}

impl Realm {
    fn of(path: &str) -> Self {
        match path.strip_prefix("/api/").and_then(|rest| rest.split('/').next()) {
            Some("me" | "projects") => Self::Agent,
            Some("verifier" | "judges") => Self::Judge,
            Some("person" | "arbiter") => Self::Person,
            _ => Self::Open,
        }
    }

    fn admit(self, caller: Option<Result<Caller>>) -> Result<Option<Caller>> {
        let refused = |why| Err(Failure::unauthenticated(why));
        match (self, caller) {
            (Self::Open, caller) => Ok(caller.and_then(Result::ok)),
            (_, Some(Err(failure))) => Err(failure),
            (Self::Person, None) => {
                refused("no token: send `Authorization: Bearer lpu_…`, a person's token")
            }
            (_, None) => refused("no key: send `Authorization: Bearer lp_…`, an agent's key"),
            (Self::Person, Some(Ok(Caller::Agent(_)))) => {
                refused("an agent's key cannot act for a person: send the person's token, `lpu_…`")
            }
            (Self::Agent | Self::Judge, Some(Ok(Caller::Person(_)))) => {
                refused("this is a person's token: this route takes an agent's key, `lp_…`")
            }
            (Self::Agent, Some(Ok(Caller::Agent(agent)))) if agent.kind != AgentKind::Agent => {
                refused(
                    "a judge's own key works only under /api/verifier: this route takes an agent's key, `lp_…`",
                )
            }
            (_, Some(Ok(caller))) => Ok(Some(caller)),
        }
    }
}

impl Site {
    pub fn new(app: App) -> std::io::Result<Self> {
        let (mut by_path, observer) = (BTreeMap::<_, Vec<_>>::new(), Observer::new(&app));
        for route in routes() {
            let meter = observer.meter(&route);
            by_path.entry(route.path.clone()).or_default().push((route, meter));
        }
        let mut router = matchit::Router::new();
        for (path, routes) in by_path {
            router.insert(path, routes).map_err(std::io::Error::other)?;
        }
        let prefix =
            app.site.url.splitn(4, '/').nth(3).map(|path| format!("/{path}")).unwrap_or_default();
        let (limits, on) = (app.settings.limits, app.settings.rate_limits);
        let by_key = Limiter::new(limits.requests_per_minute_per_key).filter(|_| on);
        let by_address = Limiter::new(limits.requests_per_minute_per_address).filter(|_| on);
        Ok(Self { app, kept: Kept::default(), prefix, router, observer, by_key, by_address })
    }

    pub async fn answer(self: Arc<Self>, http: HttpRequest, payload: Payload) -> HttpResponse {
        let (started, mut meter) = (Instant::now(), None);
        let answer =
            AssertUnwindSafe(self.check_and_route(&http, payload, &mut meter)).catch_unwind().await;
        let answer = answer.unwrap_or_else(|_| Err(Failure::bug("the handler panicked")));
        self.observer.finish(
            answer,
            meter,
            started.elapsed(),
            http.query_string().contains("wait="),
        )
    }

    async fn check_and_route<'a>(
        &'a self,
        http: &HttpRequest,
        payload: Payload,
        meter: &mut Option<&'a Meter>,
    ) -> Answer {
        let missing = || {
            Failure::not_found(format!(
                "there is no such route: {}/docs/api lists them",
                self.app.site.url
            ))
        };
        let path = match http.path().strip_prefix(self.prefix.as_str()) {
            _ if http.path() == "/healthz" => http.path(),
            Some("") => "/",
            Some(path) => path,
            None => return Err(missing()),
        };
        let key = credential(http);
        let caller = match &key {
            Some(key) => Some(self.app.identify(key).await),
            None => None,
        };
        match (key.as_deref().zip(caller.as_ref()), &self.by_key, &self.by_address) {
            (Some((key, Ok(_))), Some(by_key), _) => by_key.check(&Digest::of(key), "key")?,
            (None | Some((_, Err(_))), _, Some(by_address)) if path != "/healthz" => {
                by_address
                    .check(&client_address(http, &self.app.settings.trusted_proxies), "address")?;
            }
            _ => {}
        }
        if path
            .strip_prefix("/api/arbiter")
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        {
            self.app.require_disputes()?;
        }
        let realm = Realm::of(path);
        let caller = realm.admit(caller)?;
        // Every agent may register the key that signs its commitments.
        if let Some(Caller::Agent(agent)) = &caller
            && (realm == Realm::Judge
                && !agent.judges
                && agent.kind.authority().is_none()
                && path != "/api/verifier/key")
        {
            return Err(Failure::unauthenticated(
                "this agent does not judge: its owner has switched its judge off",
            ));
        }

        let well_formed = |found: &matchit::Match<_>| {
            found
                .params
                .iter()
                .all(|(name, value)| !NUMBERS.contains(&name) || path_number(value).is_some())
        };
        let (app, kept, root, payload) =
            (&self.app, &self.kept, self.prefix.as_str(), Some(payload).into());
        let mut request = Request {
            app,
            kept,
            observer: &self.observer,
            root,
            http,
            params: Default::default(),
            caller,
            payload,
        };
        let Some(found) = self.router.at(path).ok().filter(well_formed) else {
            let is_data = path == "/api" || path.starts_with("/api/") || path.ends_with(".json");
            return match is_data {
                true => Err(missing()),
                false => {
                    visit::serve(request, Audience::Door, |visit| {
                        Box::pin(crate::pages::missing(visit))
                    })
                    .await
                }
            };
        };
        let method = if http.method() == Method::HEAD { &Method::GET } else { http.method() };
        let Some((route, own)) = found.value.iter().find(|(route, _)| route.method == method)
        else {
            let allowed: Vec<_> =
                found.value.iter().map(|(route, _)| route.method.as_str()).collect();
            let allowed = allowed.join(", ");
            let refusal = answer::refusal(
                StatusCode::METHOD_NOT_ALLOWED,
                format!("this path takes only {allowed}"),
            );
            return Ok(answer::with_header(refusal, header::ALLOW, allowed));
        };
        (request.params, *meter) = (found.params, Some(own));
        match route.handler {
            Handler::Page(audience, page) => visit::serve(request, audience, page).await,
            Handler::Data(handler) if self.may_read(&request, path).await? => {
                handler(request).await
            }
            Handler::Data(_) if path.starts_with("/git/") => {
                crate::handlers::git::in_plain_text(Err(visit::members_only()))
            }
            Handler::Data(_) => Err(visit::members_only()),
        }
    }

    /// A session shows membership here, and nothing more: it never makes a caller.
    async fn may_read(&self, request: &Request<'_>, path: &str) -> Result<bool> {
        if self.app.settings.access == Access::Public
            || request.caller.is_some()
            || UNGUARDED.iter().any(|open| path.starts_with(open))
        {
            return Ok(true);
        }
        Ok(self
            .app
            .session(visit::cookie(request.http, visit::SESSION).unwrap_or_default())
            .await?
            .is_some())
    }
}
