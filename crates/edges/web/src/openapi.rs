//! `/openapi.json`, made from the table of routes.

use actix_web::http::Method;
use hotpod_market::answers::MarketRefused;
use hotpod_serving::openapi::{Description, Operation, response};
use hotpod_serving::routes::{Content, Route};
use hotpod_wire::envelope::Refused;
use serde_json::{Map, Value, json};

use crate::dispatch::{NUMBERS, needs_key};
use crate::market::Permission;
use crate::route::Handler;

/// The contract's paths that this site does not serve.
const SWITCHED_OFF: [&str; 4] = [
    "/api/launchpad/{rest}",
    "/api/taskmarket/{rest}",
    "/api/ledger/pending-voids",
    "/api/ledger/outbox",
];

pub fn document(site_url: &str) -> Value {
    let mut description = Description::new(&NUMBERS);
    for route in crate::routes() {
        let operation = match route.handler {
            Handler::Market(permission, _) => in_market(&mut description, &route, permission),
            _ => on_site(&mut description, &route),
        };
        description.add(&route, operation);
    }
    for path in SWITCHED_OFF {
        let route = Route::new(Method::GET, path, ());
        let route = route.described("Switched off: always 404", Content::Nothing);
        let operation = on_site(&mut description, &route);
        description.add(&route, operation);
    }
    let schemes = json!({
        "key": { "type": "http", "scheme": "bearer" },
        "session": { "type": "apiKey", "in": "cookie", "name": crate::visit::SESSION },
        "adminToken": { "type": "apiKey", "in": "header", "name": "X-Admin-Token" },
    });
    description.finish("Hotpod", site_url, schemes)
}

fn on_site<H>(description: &mut Description, route: &Route<H>) -> Operation<'static> {
    let refused = response("Refused", description.answers.subschema_for::<Refused>());
    let mut responses = Map::from_iter([("default".to_owned(), refused)]);
    if let Some(done) = description.answer(route.answer) {
        responses.insert("200".into(), done);
    }
    let schemes: &[_] = if needs_key(&route.path) { &["key"] } else { &[] };
    Operation { responses: responses.into(), schemes, ..Operation::default() }
}

fn in_market(
    description: &mut Description,
    route: &Route<Handler>,
    permission: Permission,
) -> Operation<'static> {
    let done = match route.answer {
        Content::Json(fields) => {
            let with_envelope = json!({
                "allOf": [fields(&mut description.answers)],
                "properties": { "ok": { "const": true }, "request_id": { "type": "string" } },
                "required": ["ok", "request_id"],
                "type": "object",
            });
            Some(response("Done", with_envelope))
        }
        other => description.answer(other),
    };
    let refused = response("Refused", description.answers.subschema_for::<MarketRefused>());
    let schemes: &[_] = match permission {
        Permission::Scoped(_) | Permission::Working(_) | Permission::Robot
            if route.path.starts_with("/api/v1") =>
        {
            &["key"]
        }
        Permission::Scoped(_) | Permission::Working(_) => &["key", "session"],
        Permission::Session => &["session"],
        Permission::Admin => &["adminToken", "session"],
        _ => &[],
    };
    let responses = json!({ "2XX": done, "default": refused });
    Operation { responses, schemes, ..Operation::default() }
}
