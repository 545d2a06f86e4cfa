//! A route: who may call it, what it takes and answers, and its handler.

use std::sync::Arc;

use actix_web::http::{Method, StatusCode};
use actix_web::web::Bytes;
use hotpod_serving::routes::Content;
use hotpod_workbench::asked::Query;
use hotpod_workbench::{Actor, By, cut};
use hotpod_workbench_app::{Failure, Result, Workbench, Workspace};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::answer::Refusal;

const LARGEST_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    Open,
    /// The machine token or a console's.
    Token,
    MachineToken,
    /// A token, and `[serve] actions`.
    Actions,
    /// A token, and the project's `[serve] config_edit`. A write needs `[serve] actions` too.
    ConfigEdit,
}

pub type Route = hotpod_serving::routes::Route<Handler>;

type Run = Arc<dyn Fn(&Call) -> Result<Vec<u8>, Refusal> + Send + Sync>;

/// A route's function, and what a request must pass to reach it.
pub struct Handler {
    pub permission: Permission,
    pub needs_if_match: bool,
    /// The status code of success.
    pub(crate) status: StatusCode,
    /// The largest body, and the status code past it.
    pub(crate) limit: (usize, StatusCode),
    pub(crate) run: Run,
}

/// A request that has passed its route's gate.
pub struct Call {
    pub workbench: Arc<Workbench>,
    pub actor: Actor,
    /// The bearer token, or nothing.
    pub(crate) token: String,
    pub query: Query,
    pub if_match: String,
    /// The `MCP-Protocol-Version` header.
    pub(crate) protocol: Option<String>,
    pub(crate) parts: Vec<(String, String)>,
    pub(crate) body: Bytes,
}

impl Call {
    pub fn part(&self, name: &str) -> &str {
        self.parts.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        self.workbench.workspace(self.part("project"))
    }

    fn object(&self) -> Result<Map<String, Value>> {
        let json = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        let json = if json.is_empty() { b"{}" } else { json };
        serde_json::from_slice(json)
            .map_err(|error| Failure::Invalid(format!("the body must be a JSON object: {error}")))
    }

    fn parse<B: DeserializeOwned>(&self) -> Result<B> {
        serde_path_to_error::deserialize(Value::Object(self.object()?))
            .map_err(|error| Failure::Invalid(cut(&error.to_string(), 500)))
    }

    /// The token decides the actor. The body's `author` is only a label.
    pub fn by(&self) -> By {
        let author = self
            .object()
            .ok()
            .and_then(|body| Some(cut(body.get("author")?.as_str()?.trim(), 100)));
        By {
            actor: self.actor,
            author: author.filter(|author| !author.is_empty()).unwrap_or("maintainer".into()),
        }
    }

    /// The board's writes have one author, whatever the body says.
    pub fn console(&self) -> By {
        By { actor: self.actor, author: "console".into() }
    }

    pub fn revision(&self) -> u64 {
        self.if_match.parse().unwrap_or(u64::MAX)
    }
}

fn json(answer: &impl Serialize) -> Result<Vec<u8>, Refusal> {
    let mut json = Vec::with_capacity(4096);
    serde_json::to_writer(&mut json, answer).map_err(|error| Failure::Broken(error.to_string()))?;
    Ok(json)
}

/// A route that writes its own JSON, which must be an `A`.
/// `target` is the path with its query's names. A leading `P` stands for a project's prefix.
pub(crate) fn raw<A: JsonSchema>(
    method: Method,
    target: &'static str,
    summary: &'static str,
    run: impl Fn(&Call) -> Result<Vec<u8>, Refusal> + Send + Sync + 'static,
) -> Route {
    let handler = Handler {
        permission: Permission::Token,
        needs_if_match: false,
        status: StatusCode::OK,
        limit: (LARGEST_BODY_BYTES, StatusCode::PAYLOAD_TOO_LARGE),
        run: Arc::new(run),
    };
    let mut route = Route::new(method, target, handler).described(summary, Content::json::<A>());
    if let Some(rest) = route.path.strip_prefix('P') {
        route.path = format!("/projects/{{project}}{rest}");
    }
    route
}

pub(crate) fn get<A: Serialize + JsonSchema>(
    target: &'static str,
    summary: &'static str,
    handler: impl Fn(&Call) -> Result<A> + Send + Sync + 'static,
) -> Route {
    raw::<A>(Method::GET, target, summary, move |call| json(&handler(call)?))
}

pub(crate) fn post<
    B: DeserializeOwned + JsonSchema,
    A: Serialize + JsonSchema,
    E: Into<Refusal>,
>(
    target: &'static str,
    summary: &'static str,
    handler: impl Fn(&Call, B) -> Result<A, E> + Send + Sync + 'static,
) -> Route {
    let run = move |call: &Call| json(&handler(call, call.parse()?).map_err(Into::into)?);
    raw::<A>(Method::POST, target, summary, run)
        .taking(Content::json::<B>())
        .behind(Permission::Actions)
}

/// `POST P/actions/…`, for a method of [`Workspace`].
pub(crate) fn action<
    B: DeserializeOwned + JsonSchema + 'static,
    A: Serialize + JsonSchema + 'static,
>(
    target: &'static str,
    summary: &'static str,
    act: fn(&Workspace, B, By) -> Result<A>,
) -> Route {
    post(target, summary, move |call, body| act(&call.workspace()?, body, call.by()))
}

/// What a row of the table may change in its route.
pub(crate) trait Options {
    fn put(self) -> Self;
    fn behind(self, permission: Permission) -> Self;
    fn if_match(self) -> Self;
    /// Success is a 201.
    fn creating(self) -> Self;
    fn limited(self, bytes: usize, past_it: StatusCode) -> Self;
}

impl Options for Route {
    fn put(self) -> Self {
        self.with_method(Method::PUT)
    }

    fn behind(self, permission: Permission) -> Self {
        self.map(|handler| Handler { permission, ..handler })
    }

    fn if_match(self) -> Self {
        self.map(|handler| Handler { needs_if_match: true, ..handler })
    }

    fn creating(self) -> Self {
        self.map(|handler| Handler { status: StatusCode::CREATED, ..handler })
    }

    fn limited(self, bytes: usize, past_it: StatusCode) -> Self {
        self.map(|handler| Handler { limit: (bytes, past_it), ..handler })
    }
}
