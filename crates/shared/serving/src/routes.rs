//! A table of routes. One table both serves requests and describes the API, so the two cannot drift.

use std::collections::BTreeMap;

use actix_web::http::Method;
use matchit::{InsertError, Params};
use schemars::{JsonSchema, Schema, SchemaGenerator};

/// What a request's body or an answer holds.
#[derive(Clone, Copy)]
pub enum Content {
    Nothing,
    Bytes,
    Json(fn(&mut SchemaGenerator) -> Schema),
}

impl Content {
    pub fn json<T: JsonSchema>() -> Self {
        Self::Json(SchemaGenerator::subschema_for::<T>)
    }
}

/// One method on one path. A server takes `body` and `answer` from its handler's types.
#[derive(Clone)]
pub struct Route<H> {
    pub method: Method,
    /// The path, with `{name}` for each part that varies.
    pub path: String,
    /// The names in the query.
    pub query: Vec<&'static str>,
    /// What the route does. One that has no summary is no part of the API's description.
    pub summary: Option<&'static str>,
    pub body: Content,
    pub answer: Content,
    pub handler: H,
}

impl<H> Route<H> {
    /// `target` is the path with its query's names, such as `/pods?after&limit`.
    pub fn new(method: Method, target: &'static str, handler: H) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self {
            method,
            path: path.into(),
            query: query.split_terminator('&').collect(),
            summary: None,
            body: Content::Nothing,
            answer: Content::Nothing,
            handler,
        }
    }

    pub fn described(self, summary: &'static str, answer: Content) -> Self {
        Self { summary: Some(summary), answer, ..self }
    }

    pub fn taking(self, body: Content) -> Self {
        Self { body, ..self }
    }

    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The same route, with its handler changed.
    pub fn map<T>(self, change: impl FnOnce(H) -> T) -> Route<T> {
        let Self { method, path, query, summary, body, answer, handler } = self;
        Route { method, path, query, summary, body, answer, handler: change(handler) }
    }
}

/// Finds a path's routes. A fixed part of a path wins over a varying one.
pub struct Router<H>(matchit::Router<Vec<Route<H>>>);

/// The routes of one path, and the path's varying parts as they were sent.
pub struct Found<'router, 'path, H> {
    routes: &'router [Route<H>],
    pub params: Params<'router, 'path>,
}

impl<H> Router<H> {
    /// Fails if two paths cannot be told apart.
    pub fn new(routes: impl IntoIterator<Item = Route<H>>) -> Result<Self, InsertError> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for route in routes {
            by_path.entry(route.path.clone()).or_default().push(route);
        }
        let mut router = matchit::Router::new();
        for (path, routes) in by_path {
            router.insert(path, routes)?;
        }
        Ok(Self(router))
    }

    pub fn find<'path>(&self, path: &'path str) -> Option<Found<'_, 'path, H>> {
        let found = self.0.at(path).ok()?;
        Some(Found { routes: found.value, params: found.params })
    }
}

impl<'router, H> Found<'router, '_, H> {
    pub fn route(&self, method: &Method) -> Option<&'router Route<H>> {
        self.routes.iter().find(|route| route.method == method)
    }

    /// The methods that the path takes.
    pub fn methods(&self) -> Vec<String> {
        self.routes.iter().map(|route| route.method.to_string()).collect()
    }
}
