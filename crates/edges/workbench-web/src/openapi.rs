//! `/openapi.json`, made from the table of routes.

use hotpod_serving::openapi::{Description, Operation, response};
use serde_json::{Value, json};

use crate::route::Permission;

pub fn document(url: &str) -> Value {
    let mut all = Description::new(&[]);
    let refused = json!({ "type": "object", "properties": { "error": { "type": "string" } } });
    for route in crate::routes() {
        let operation = Operation {
            description: match route.handler.permission {
                Permission::Actions => Some("A 404 unless `[serve] actions` is on."),
                Permission::ConfigEdit => Some(
                    "A 404 unless the project's `[serve] config_edit` is on, and for a write `[serve] actions` too.",
                ),
                Permission::MachineToken => Some("Only for the machine token."),
                Permission::Open | Permission::Token => None,
            },
            required_header: route.handler.needs_if_match.then_some("If-Match"),
            responses: json!({
                route.handler.status.as_str(): all.answer(route.answer),
                "default": response("Refused", refused.clone()),
            }),
            schemes: if route.handler.permission == Permission::Open { &[] } else { &["token"] },
        };
        all.add(&route, operation);
    }
    all.finish("Hotpod workbench", url, json!({ "token": { "type": "http", "scheme": "bearer" } }))
}
