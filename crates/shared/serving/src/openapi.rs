//! Builds an OpenAPI 3.1 document, with schemas made from the types that a server uses.

use std::collections::BTreeMap;

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::routes::{Content, Route};

/// An OpenAPI document that is being built.
pub struct Description {
    bodies: SchemaGenerator,
    pub answers: SchemaGenerator,
    paths: BTreeMap<String, Map<String, Value>>,
    /// The path parameters that are digits only.
    numbers: &'static [&'static str],
}

/// What a server says of a route, beyond what its row holds.
#[derive(Default)]
pub struct Operation<'a> {
    pub description: Option<&'a str>,
    pub required_header: Option<&'a str>,
    pub responses: Value,
    /// The security schemes, any one of which admits a caller.
    pub schemes: &'a [&'a str],
}

fn content(schema: impl Into<Value>) -> Value {
    json!({ crate::JSON: { "schema": schema.into() } })
}

pub fn response(description: &str, schema: impl Into<Value>) -> Value {
    json!({ "description": description, "content": content(schema) })
}

impl Description {
    pub fn new(numbers: &'static [&'static str]) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        // A type can read otherwise than it is written, so bodies share no named schema with answers.
        let bodies =
            settings.clone().for_deserialize().with(|settings| settings.inline_subschemas = true);
        let answers = settings.for_serialize().into_generator();
        Self { bodies: bodies.into_generator(), answers, paths: BTreeMap::new(), numbers }
    }

    /// The response of a route that succeeds, if it has one.
    pub fn answer(&mut self, answer: Content) -> Option<Value> {
        match answer {
            Content::Nothing => None,
            Content::Bytes => Some(json!({ "description": "Done", "content": { "*/*": {} } })),
            Content::Json(schema) => Some(response("Done", schema(&mut self.answers))),
        }
    }

    fn body(&mut self, body: Content) -> Option<Value> {
        let binary = json!({ "schema": { "type": "string", "format": "binary" } });
        match body {
            Content::Nothing => None,
            Content::Bytes => Some(json!({ "application/octet-stream": binary })),
            Content::Json(schema) => Some(content(schema(&mut self.bodies))),
        }
    }

    /// Describes a route, if it has a summary.
    pub fn add<H>(&mut self, route: &Route<H>, operation: Operation) {
        let Route { method, path, query, summary: Some(summary), .. } = route else { return };
        let Operation { description, required_header, responses, schemes } = operation;
        let body = self.body(route.body);
        let in_path =
            path.split('{').skip(1).filter_map(|part| Some((part.split_once('}')?.0, "path")));
        let named = in_path
            .chain(query.iter().map(|name| (*name, "query")))
            .chain(required_header.map(|name| (name, "header")));
        let parameters = named.map(|(name, place)| {
            let schema = match place {
                "path" if self.numbers.contains(&name) => {
                    json!({ "type": "integer", "minimum": 0, "maximum": 999_999_999 })
                }
                "path" => json!({ "type": "string", "minLength": 1 }),
                _ => json!({ "type": "string" }),
            };
            json!({ "name": name, "in": place, "required": place != "query", "schema": schema })
        });
        let fields = [
            Some(("summary", json!(summary))),
            description.map(|text| ("description", json!(text))),
            Some(("parameters", parameters.collect())),
            Some(("responses", responses)),
            body.map(|content| ("requestBody", json!({ "required": true, "content": content }))),
            (!schemes.is_empty())
                .then(|| ("security", schemes.iter().map(|name| json!({ *name: [] })).collect())),
        ];
        let operation = fields.into_iter().flatten().collect();
        self.paths
            .entry(path.into())
            .or_default()
            .insert(method.as_str().to_lowercase(), operation);
    }

    pub fn finish(mut self, title: &str, url: &str, security_schemes: Value) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": { "title": title, "version": env!("CARGO_PKG_VERSION") },
            "servers": [{ "url": url }],
            "paths": self.paths,
            "components": { "schemas": self.answers.take_definitions(true), "securitySchemes": security_schemes },
        })
    }
}
