//! A route: who may call it, what it takes and answers, and its handler.

use std::sync::Arc;

use actix_web::http::{Method, StatusCode};
use actix_web::web::Bytes;
use hotpod_workbench::asked::Query;
use hotpod_workbench::{Actor, By, cut};
use hotpod_workbench_app::{Desk, Failure, Result, Workbench};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::answer::Refusal;

const LARGEST_BODY_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    Open,
    /// The machine token or a console's.
    Token,
    MachineToken,
    /// A token, and `[serve] actions`.
    Actions,
    /// A token, and the project's `[serve] config_edit`. A write needs `[serve] actions` too.
    ConfigEdit,
}

type Handler = Box<dyn Fn(&Call) -> Result<Vec<u8>, Refusal> + Send + Sync>;
pub(crate) type Describe = fn(&mut SchemaGenerator) -> Schema;

pub struct Route {
    pub method: Method,
    /// With `{name}` for each part that varies.
    pub path: String,
    pub gate: Gate,
    pub needs_if_match: bool,
    pub(crate) query: Vec<&'static str>,
    pub(crate) summary: &'static str,
    pub(crate) status: StatusCode,
    /// The largest body, and the status code past it.
    pub(crate) limit: (usize, StatusCode),
    pub(crate) body: Option<Describe>,
    pub(crate) answer: Describe,
    pub(crate) handler: Handler,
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

    pub fn desk(&self) -> Result<Desk> {
        self.workbench.desk(self.part("project"))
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

impl Route {
    /// `target` is the path with its query's names. A leading `P` stands for a project's prefix.
    pub(crate) fn get<A: Serialize + JsonSchema>(
        target: &'static str,
        summary: &'static str,
        handler: impl Fn(&Call) -> Result<A> + Send + Sync + 'static,
    ) -> Self {
        Self::new::<A>(Method::GET, target, summary, Box::new(move |call| json(&handler(call)?)))
    }

    pub(crate) fn post<
        B: DeserializeOwned + JsonSchema,
        A: Serialize + JsonSchema,
        E: Into<Refusal>,
    >(
        target: &'static str,
        summary: &'static str,
        handler: impl Fn(&Call, B) -> Result<A, E> + Send + Sync + 'static,
    ) -> Self {
        let handler: Handler =
            Box::new(move |call| json(&handler(call, call.parse()?).map_err(Into::into)?));
        Self {
            gate: Gate::Actions,
            body: Some(SchemaGenerator::subschema_for::<B>),
            ..Self::new::<A>(Method::POST, target, summary, handler)
        }
    }

    /// `POST P/actions/…`, for a method of [`Desk`].
    pub(crate) fn action<
        B: DeserializeOwned + JsonSchema + 'static,
        A: Serialize + JsonSchema + 'static,
    >(
        target: &'static str,
        summary: &'static str,
        act: fn(&Desk, B, By) -> Result<A>,
    ) -> Self {
        Self::post(target, summary, move |call, body| act(&call.desk()?, body, call.by()))
    }

    pub(crate) fn new<A: JsonSchema>(
        method: Method,
        target: &'static str,
        summary: &'static str,
        handler: Handler,
    ) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self {
            method,
            path: path
                .strip_prefix('P')
                .map_or(path.into(), |rest| format!("/projects/{{project}}{rest}")),
            gate: Gate::Token,
            needs_if_match: false,
            query: query.split_terminator('&').collect(),
            summary,
            status: StatusCode::OK,
            limit: (LARGEST_BODY_BYTES, StatusCode::PAYLOAD_TOO_LARGE),
            body: None,
            answer: SchemaGenerator::subschema_for::<A>,
            handler,
        }
    }

    pub(crate) fn put(self) -> Self {
        Self { method: Method::PUT, ..self }
    }

    pub(crate) fn behind(self, gate: Gate) -> Self {
        Self { gate, ..self }
    }

    pub(crate) fn if_match(self) -> Self {
        Self { needs_if_match: true, ..self }
    }

    /// The path's varying parts by name, if it is this route's.
    pub(crate) fn parts_of(&self, segments: &[String]) -> Option<Vec<(String, String)>> {
        let pairs = || self.path.split('/').zip(segments);
        let fits = |(own, given): (&str, &String)| {
            own == given || (own.starts_with('{') && !given.is_empty())
        };
        let named = |(own, given): (&str, &String)| {
            Some((own.strip_prefix('{')?.strip_suffix('}')?.to_owned(), given.clone()))
        };
        (pairs().all(fits) && self.path.split('/').count() == segments.len())
            .then(|| pairs().filter_map(named).collect())
    }
}
