//! The checks that every request meets, in the contract's order: the key, the rate, then the route.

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
use hotpod_serving::routes::Router;
use hotpod_wire::agent::AgentKind;
use hotpod_wire::rules::Access;

use crate::answer::{self, Answer};
use crate::cache::PageCache;
use crate::handlers::git::in_plain_text;
use crate::limits::{Limiter, client_address};
use crate::market;
use crate::observe::{Meter, Observer};
use crate::request::{Request, credential};
use crate::route::Handler;
use crate::routes::routes;
use crate::visit::{self, Audience};

/// Path parameters that are digits only.
pub const NUMBERS: [&str; 5] = ["n", "id", "entry", "chunk", "pr"];

/// What a site for members leaves open, apart from its sign-in pages. Each holds nothing of the
/// site, or has a secret of its own.
const UNGUARDED: [&str; 9] = [
    "/healthz",
    "/metrics",
    "/api/login/",
    "/api/cron/tick",
    "/beacon/",
    "/me/feed.atom",
    "/install.sh",
    "/bin/launchpad",
    "/skill/",
];

pub struct Site {
    app: App,
    cache: PageCache,
    /// The path of `public_url`, below which everything is served.
    prefix: String,
    router: Router<(Handler, Meter)>,
    observer: Observer,
    by_key: Option<Limiter<Digest>>,
    by_address: Option<Limiter<IpAddr>>,
    market_rates: market::Rates,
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

/// The method whose route answers the request.
fn method_of(http: &HttpRequest) -> &Method {
    if http.method() == Method::HEAD { &Method::GET } else { http.method() }
}

impl Site {
    pub fn new(app: App) -> std::io::Result<Self> {
        let observer = Observer::new(&app);
        let metered = routes().into_iter().map(|route| {
            let meter = observer.meter(&route);
            route.map(|handler| (handler, meter))
        });
        let router = Router::new(metered).map_err(std::io::Error::other)?;
        let prefix =
            app.site.url.splitn(4, '/').nth(3).map(|path| format!("/{path}")).unwrap_or_default();
        let limits = app.settings.limits;
        let on = app.settings.rate_limits;
        let by_key = Limiter::new(limits.requests_per_minute_per_key).filter(|_| on);
        let by_address = Limiter::new(limits.requests_per_minute_per_address).filter(|_| on);
        let market_rates = market::Rates::new(&app.settings);
        Ok(Self {
            market_rates,
            app,
            cache: PageCache::default(),
            prefix,
            router,
            observer,
            by_key,
            by_address,
        })
    }

    pub async fn answer(self: Arc<Self>, http: HttpRequest, payload: Payload) -> HttpResponse {
        let started = Instant::now();
        let id = self.observer.next_id();
        let mut meter = None;
        let path = match http.path().strip_prefix(self.prefix.as_str()) {
            _ if http.path() == "/healthz" => Some(http.path()),
            Some("") => Some("/"),
            path => path,
        };
        let request = Request {
            id,
            app: &self.app,
            cache: &self.cache,
            observer: &self.observer,
            root: &self.prefix,
            http: &http,
            params: Default::default(),
            caller: None,
            payload: Some(payload).into(),
        };
        let in_market = path.is_some_and(market::owns);
        let routed = async {
            match path {
                None => Err(self.missing()),
                Some(path) if in_market => self.route_in_market(request, path, &mut meter).await,
                Some(path) => self.check_and_route(request, path, &mut meter).await,
            }
        };
        let answer = AssertUnwindSafe(routed).catch_unwind().await;
        let response = match answer.unwrap_or_else(|_| Err(Failure::bug("the handler panicked"))) {
            Ok(response) => response,
            Err(failure) if in_market => market::refused(failure, id, self.app.market_now()),
            Err(failure) => answer::failed(failure),
        };
        let waited = http.query_string().contains("wait=");
        self.observer.finish(id, response, meter, started.elapsed(), waited)
    }

    fn missing(&self) -> Failure {
        Failure::not_found(format!(
            "there is no such route: {}/docs/api lists them",
            self.app.site.url
        ))
    }

    async fn route_in_market<'a, 'b: 'a>(
        &'b self,
        mut request: Request<'a>,
        path: &'a str,
        meter: &mut Option<&'b Meter>,
    ) -> Answer {
        let route = self.router.find(path).ok_or_else(|| self.missing()).and_then(|found| {
            match found.route(method_of(request.http)).map(|route| &route.handler) {
                Some((Handler::Market(permission, handler), own)) => {
                    request.params = found.params;
                    *meter = Some(own);
                    Ok((*permission, handler))
                }
                Some(_) => Err(self.missing()),
                None => {
                    Err(hotpod_market::Refusal::MethodNotAllowed { allowed: found.methods() }
                        .into())
                }
            }
        });
        market::serve(request, &self.market_rates, path, route).await
    }

    async fn check_and_route<'a, 'b: 'a>(
        &'b self,
        mut request: Request<'a>,
        path: &'a str,
        meter: &mut Option<&'b Meter>,
    ) -> Answer {
        let http = request.http;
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
        if hotpod_pods::is_within(path, "/api/arbiter") {
            self.app.require_disputes()?;
        }
        let realm = Realm::of(path);
        let bad_key = caller.as_ref().and_then(|caller| caller.as_ref().err().cloned());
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

        let well_formed = |(name, value)| !NUMBERS.contains(&name) || path_number(value).is_some();
        let found = self.router.find(path).filter(|found| found.params.iter().all(well_formed));
        request.caller = caller;
        let Some(found) = found else {
            let is_data = path == "/api" || path.starts_with("/api/") || path.ends_with(".json");
            return if is_data {
                Err(self.missing())
            } else {
                visit::serve(request, Audience::Door, |visit| {
                    Box::pin(crate::pages::missing(visit))
                })
                .await
            };
        };
        let Some((handler, own)) = found.route(method_of(http)).map(|route| &route.handler) else {
            let allowed = found.methods().join(", ");
            let says = format!("this path takes only {allowed}");
            let refusal = answer::refusal(StatusCode::METHOD_NOT_ALLOWED, says);
            return Ok(answer::with_header(refusal, header::ALLOW, allowed));
        };
        request.params = found.params;
        *meter = Some(own);
        let is_git = path.starts_with("/git/");
        match handler {
            Handler::Page(audience, page) => visit::serve(request, *audience, *page).await,
            Handler::Api(handler) if self.may_read(&request, path).await? => {
                request.require_visible_pod().await?;
                let answer = handler(&request).await?;
                match bad_key {
                    // Git has sent a password already, so it is told what is wrong with that.
                    Some(why) if is_git && answer.status() == StatusCode::UNAUTHORIZED => {
                        self.ask_for_password(why)
                    }
                    _ => Ok(answer),
                }
            }
            Handler::Api(_) if is_git => self.ask_for_password(
                bad_key.unwrap_or_else(|| Failure::unauthenticated("this site is for its members")),
            ),
            Handler::Api(_) => Err(bad_key.unwrap_or_else(visit::members_only)),
            Handler::Market(..) => Err(self.missing()),
        }
    }

    /// Refuses git, and says what its password is to be.
    fn ask_for_password(&self, why: Failure) -> Answer {
        in_plain_text(Err(Failure::unauthenticated(format!(
            "{}. Give any user name and, as the password, a token from {}/me",
            why.message, self.app.site.url
        ))))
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
