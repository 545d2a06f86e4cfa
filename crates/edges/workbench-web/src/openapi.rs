//! `/openapi.json`, made from the table of routes.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::route::Gate;

pub fn document(url: &str) -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut bodies = settings
        .clone()
        .for_deserialize()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    let (mut answers, mut paths) = (settings.for_serialize().into_generator(), Map::new());
    let content = |schema: Value| json!({ "application/json": { "schema": schema } });
    let parameter = |name: &str, place: &str| json!({ "name": name, "in": place, "required": place != "query", "schema": { "type": "string" } });
    let refused = json!({ "type": "object", "properties": { "error": { "type": "string" } } });
    for route in crate::routes() {
        let in_path = route
            .path
            .split('{')
            .skip(1)
            .filter_map(|part| Some(parameter(part.split_once('}')?.0, "path")));
        let in_query = route.query.iter().map(|name| parameter(name, "query"));
        let parameters = in_path
            .chain(in_query)
            .chain(route.needs_if_match.then(|| parameter("If-Match", "header")));
        let responses = json!({
            route.status.as_str(): { "description": "Done", "content": content((route.answer)(&mut answers).into()) },
            "default": { "description": "Refused", "content": content(refused.clone()) },
        });
        let needs = match route.gate {
            Gate::Actions => Some("A 404 unless `[serve] actions` is on."),
            Gate::ConfigEdit => Some("A 404 unless the project's `[serve] config_edit` is on."),
            Gate::MachineToken => Some("Only for the machine token."),
            Gate::Open | Gate::Token => None,
        };
        let fields = [
            Some(("summary", json!(route.summary))),
            needs.map(|needs| ("description", json!(needs))),
            Some(("parameters", parameters.collect())),
            Some(("responses", responses)),
            route.body.map(|body| {
                (
                    "requestBody",
                    json!({ "required": true, "content": content(body(&mut bodies).into()) }),
                )
            }),
            (route.gate != Gate::Open).then(|| ("security", json!([{ "token": [] }]))),
        ];
        if let Some(methods) = paths.entry(route.path.clone()).or_insert(json!({})).as_object_mut()
        {
            methods.insert(
                route.method.as_str().to_lowercase(),
                fields.into_iter().flatten().collect(),
            );
        }
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Hotpod workbench", "version": hotpod_workbench_app::VERSION },
        "servers": [{ "url": url }],
        "paths": paths,
        "components": { "schemas": answers.take_definitions(true), "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}
