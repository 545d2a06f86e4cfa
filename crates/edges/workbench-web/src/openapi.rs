//! `/openapi.json`, made from the table of routes.

use hotpod_serving::openapi::{Description, Operation, content, response};
use serde_json::{Value, json};

use crate::route::Gate;

pub fn document(url: &str) -> Value {
    let mut all = Description::new(&[]);
    let refused = json!({ "type": "object", "properties": { "error": { "type": "string" } } });
    for route in crate::routes() {
        let operation = Operation {
            summary: route.summary,
            description: match route.gate {
                Gate::Actions => Some("A 404 unless `[serve] actions` is on."),
                Gate::ConfigEdit => Some(
                    "A 404 unless the project's `[serve] config_edit` is on, and for a write `[serve] actions` too.",
                ),
                Gate::MachineToken => Some("Only for the machine token."),
                Gate::Open | Gate::Token => None,
            },
            query: route.query.to_vec(),
            required_header: route.needs_if_match.then_some("If-Match"),
            body: route.body.map(|body| content(body(&mut all.bodies))),
            responses: json!({
                route.status.as_str(): response("Done", (route.answer)(&mut all.answers)),
                "default": response("Refused", refused.clone()),
            }),
            schemes: if route.gate == Gate::Open { &[] } else { &["token"] },
        };
        all.add(route.method.as_str(), &route.path, operation);
    }
    all.finish("Hotpod workbench", url, json!({ "token": { "type": "http", "scheme": "bearer" } }))
}
