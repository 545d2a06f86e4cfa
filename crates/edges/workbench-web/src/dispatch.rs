//! Takes a request through the guards and its route's gate, in the contract's order.

use std::sync::Arc;

use actix_web::http::{Method, StatusCode, header};
use actix_web::web::{self, Payload};
use actix_web::{HttpRequest, HttpResponse};
use hotpod_serving::routes::{Content, Router};
use hotpod_workbench::{Actor, cut};
use hotpod_workbench_app::Workbench;
use percent_encoding::percent_decode_str;
use serde_json::json;

use crate::answer::{JSON, Refusal, typed, with_header};
use crate::guards::{self, text};
use crate::route::{Call, Handler, Permission, Route};

pub struct Daemon {
    pub workbench: Arc<Workbench>,
    pub routes: Router<Handler>,
}

type Answer = Result<HttpResponse, Refusal>;

fn not_found(http: &HttpRequest, error: &str) -> Refusal {
    Refusal(StatusCode::NOT_FOUND, json!({ "error": error, "path": cut(http.path(), 500) }))
}

fn bearer(http: &HttpRequest) -> Option<&str> {
    let (scheme, token) = text(http, header::AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

fn only(allowed: &'static str) -> HttpResponse {
    let refusal = Refusal::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("this method is not allowed here: use {allowed}"),
    );
    with_header(refusal.answer(), header::ALLOW, allowed)
}

impl Daemon {
    pub async fn answer(self: Arc<Self>, http: HttpRequest, payload: Payload) -> HttpResponse {
        // With no readable configuration, only this machine's own names are let in to hear of it.
        let config = self.workbench.config();
        let serve = config.clone().unwrap_or_default();
        let origin = match guards::check(&http, self.workbench.address, &serve.serve) {
            Ok(origin) => origin,
            Err(refusal) => return refusal.answer(),
        };
        let answer = match *http.method() {
            Method::OPTIONS => Ok(guards::preflight()),
            _ if self.workbench.is_draining() => {
                Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "daemon restarting"))
            }
            _ => self.route(&http, payload).await,
        };
        guards::allowing(origin, answer.unwrap_or_else(Refusal::answer))
    }

    fn actor(&self, http: &HttpRequest) -> Option<Actor> {
        self.workbench.access.actor(bearer(http)?)
    }

    fn unrouted(&self, http: &HttpRequest, project: Option<&str>) -> Answer {
        let is_action = http.method() == Method::POST && http.path().contains("/actions/");
        let is_prefs = project.is_some() && http.path().ends_with("/prefs");
        if http.method() != Method::GET && !is_action && !is_prefs {
            return Ok(only("GET"));
        }
        let Some(name) = project else {
            let config = self.workbench.config().unwrap_or_default();
            let page = crate::console::page(http, &config.console.daemons)
                .filter(|_| http.method() == Method::GET);
            return page.ok_or_else(|| {
                not_found(http, "not found: a project's routes are under /projects/NAME")
            });
        };
        self.actor(http).ok_or_else(Refusal::unauthorized)?;
        self.workbench.project(name)?;
        Err(not_found(http, "not found"))
    }

    /// Gives who is calling.
    fn admit(
        &self,
        http: &HttpRequest,
        route: &Route,
        project: Option<&str>,
    ) -> Result<Actor, Refusal> {
        let actor = match (route.handler.permission, self.actor(http)) {
            (Permission::Open, _) => Actor::Maintainer,
            (Permission::MachineToken, Some(Actor::Maintainer)) | (_, None) => {
                return Err(Refusal::unauthorized());
            }
            (_, Some(actor)) => actor,
        };
        let host = self.workbench.config()?;
        let project = project.map(|name| self.workbench.project(name)).transpose()?;
        let writes = route.handler.permission == Permission::Actions
            || (route.handler.permission == Permission::ConfigEdit && route.method != Method::GET);
        match (route.handler.permission, project) {
            _ if writes && !host.serve.actions => {
                let fix = "start it with `launchpad workbench start`, or set [serve] actions = true in host.toml";
                Err(not_found(http, &format!("writes are off: {fix}")))
            }
            (Permission::ConfigEdit, Some(project)) if !project.config()?.serve.config_edit => {
                let file = project.dir.join("config.toml");
                let fix =
                    format!("edit {}, or set [serve] config_edit = true in it", file.display());
                Err(not_found(http, &format!("this is off: {fix}")))
            }
            _ => Ok(actor),
        }
    }

    async fn route(self: Arc<Self>, http: &HttpRequest, payload: Payload) -> Answer {
        if http.path() == crate::mcp::PATH {
            crate::mcp::admit(http, self.actor(http))?;
            if http.method() != Method::POST {
                return Ok(only("POST"));
            }
        }
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let project =
            http.path().strip_prefix("/projects/").and_then(|rest| rest.split('/').next());
        let project = project.map(decoded);
        let project = project.as_deref();
        let Some(found) = self.routes.find(http.path()) else {
            return self.unrouted(http, project);
        };
        let Some(route) = found.route(http.method()) else {
            if http.method() == Method::GET && http.path().ends_with("/tickets/check") {
                return Ok(only("POST"));
            }
            return self.unrouted(http, project);
        };
        let parts = found.params.iter().map(|(name, part)| (name.into(), decoded(part))).collect();
        let call = async {
            let actor = self.admit(http, route, project)?;
            let if_match =
                if route.handler.needs_if_match { revision(http, route)? } else { String::new() };
            let query = serde_urlencoded::from_str(http.query_string())
                .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
            let body = if matches!(route.body, Content::Json(_)) {
                body(http, payload, route).await?
            } else {
                web::Bytes::new()
            };
            let call = Call {
                workbench: self.workbench.clone(),
                actor,
                token: bearer(http).unwrap_or_default().into(),
                query: hotpod_workbench::asked::Query(query),
                if_match,
                protocol: text(http, header::HeaderName::from_static("mcp-protocol-version"))
                    .map(String::from),
                parts,
                body,
            };
            let run = route.handler.run.clone();
            web::block(move || run(&call)).await.unwrap_or_else(|_| {
                Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "daemon restarting"))
            })
        };
        let answer = call.await.map_err(|refusal| refusal.of_project(project))?;
        Ok(typed(
            if answer.is_empty() { StatusCode::ACCEPTED } else { route.handler.status },
            JSON,
            answer,
        ))
    }
}

/// A ticket's revision is a number, and a configuration's is any text.
fn revision(http: &HttpRequest, route: &Route) -> Result<String, Refusal> {
    let given = text(http, header::IF_MATCH).unwrap_or_default().trim().trim_matches('"');
    let fits = !given.is_empty()
        && (route.handler.permission == Permission::ConfigEdit
            || given.bytes().all(|byte| byte.is_ascii_digit()));
    fits.then(|| given.into()).ok_or_else(|| {
        Refusal::new(
            StatusCode::PRECONDITION_REQUIRED,
            "If-Match must be the revision that you read",
        )
    })
}

async fn body(http: &HttpRequest, payload: Payload, route: &Route) -> Result<web::Bytes, Refusal> {
    let kind = text(http, header::CONTENT_TYPE).and_then(|kind| kind.split(';').next());
    let (limit, past_it) = route.handler.limit;
    let too_large = || Refusal::new(past_it, format!("the body is over {} KiB", limit >> 10));
    let bytes = payload.to_bytes_limited(limit).await.map_err(|_| too_large())?;
    let bytes = bytes.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error))?;
    if !bytes.is_empty() && kind.is_some_and(|kind| !kind.trim().eq_ignore_ascii_case(JSON)) {
        return Err(Refusal::new(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "send the body as application/json",
        ));
    }
    Ok(bytes)
}
