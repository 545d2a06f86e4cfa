//! Keys, rates, and every route against every kind of caller and of nonsense. A new route needs a
//! line in `access.txt`: who it admits, its method and its path.

use std::process::Command;

use hotpod_testkit::cells::{listed, noise};
use hotpod_testkit::market::{Order, Trader, manifest, merged};
use hotpod_testkit::{Api, Database, npm, output_of};
use serde_json::{Value, json};

use crate::{Market, has};

/// What a caller who is not admitted gets.
const SHUT: [&str; 11] = [
    "cell_proof_invalid",
    "cell_key_forbidden",
    "cell_key_required",
    "api_key_required",
    "unauthorized",
    "forbidden",
    "forbidden_scope",
    "session_required",
    "csrf_token_invalid",
    "admin_required",
    "cron_token_invalid",
];

/// All that a robot's credential opens, below `/api/v1/`.
const FOR_ROBOTS: &str = "GET orders, GET orders/{order}, GET orders/{order}/seeds, POST orders/{order}/seeds, \
    POST orders/{order}/manifest/preview, POST orders/{order}/deliver, GET storage, POST uploads, \
    GET uploads/{upload}, POST uploads/{upload}/complete, GET cells/me, POST cells/heartbeat";

fn admits(who: &str, caller: &str, route: &hotpod_web::Route, members: bool) -> bool {
    if caller.starts_with("robot") {
        let name = format!("{} {}", route.method, route.path.trim_start_matches("/api/v1/"));
        return caller == "robot" && FOR_ROBOTS.split(", ").any(|open| open == name);
    }
    let (holder, credential) = caller.split_once(' ').unwrap_or(("", caller));
    let is_site = route.path.starts_with("/api/market");
    let reads = route.method == "GET";
    let is_session = is_site && (credential == "session" || credential == "cookie" && reads);
    let has_scope = |scope| credential == "key" || credential == scope || is_session;
    let acts = has_scope(if reads { "read" } else { "order" });
    let is_admin = is_site && (credential == "admin-token" || holder == "operator" && is_session);
    match who {
        "anyone" => true,
        "readers" => !members || is_admin || ["read", "order", "keys"].into_iter().any(has_scope),
        "accounts" => acts,
        "cell-keys" => has_scope("keys"),
        "sessions" => is_session,
        "buyer" | "provider" => acts && holder == who,
        "parties" => acts && ["buyer", "provider"].contains(&holder),
        "viewers" => is_admin || acts && ["buyer", "provider"].contains(&holder),
        "admins" => is_admin,
        // What needs a role or a secret that none of these callers has.
        "others" | "robots" => false,
        _ => panic!("access.txt has no audience {who}"),
    }
}

fn routes() -> impl Iterator<Item = hotpod_web::Route> {
    hotpod_web::routes().into_iter().filter(|route| route.handler.is_market())
}

/// The route's path, with real ids where the market has them.
fn filled(route: &str, view: &Value) -> String {
    let fill = |part: &str| match part.split_once('}') {
        Some(("order" | "task", rest)) => {
            format!("{}{rest}", view["order"]["order_id"].as_str().unwrap())
        }
        Some(("seed", rest)) => format!("{}{rest}", view["seeds"][0]["seed_id"].as_str().unwrap()),
        Some(("upload", rest)) => format!("{}{rest}", view["upload_id"].as_str().unwrap_or("1")),
        Some(("listing", rest)) => {
            format!("{}{rest}", view["order"]["listing_id"].as_str().unwrap())
        }
        Some(("slug" | "provider" | "account", rest)) => format!("cell{rest}"),
        Some((_, rest)) => format!("1{rest}"),
        None => part.into(),
    };
    route.split('{').map(fill).collect()
}

fn sweep(members: bool) {
    let market = Market::with(
        Database::Sqlite,
        &[("HOTPOD_ACCESS", if members { "members" } else { "public" })],
    );
    let order = market.order(2).accepted().delivered(1);
    let robot = market.cell.robot("robot-1");
    let files = listed(&[("take.mcap".into(), noise(8))]);
    // A robot reaches only its own uploads, and its provider reaches them all.
    let by_robot = Order { provider: robot.api.clone(), ..order.clone() };
    let upload = by_robot.open_upload(&by_robot.seed(), files).ok()["upload"].take();
    let view = merged(order.view(), json!({ "upload_id": upload["upload_id"] }));
    let stranger = Trader::new(&market.person("stranger"));
    let operator = Trader::new(&market.operator());
    let revoked =
        market.buyer.session.post("/api/market/keys", json!({ "scopes": ["read", "order"] })).ok();
    market
        .buyer
        .session
        .post(
            &format!("/api/market/keys/{}/revoke", revoked["api_key"]["key_id"].as_str().unwrap()),
            json!({}),
        )
        .ok();
    let mut callers: Vec<(String, Api)> = [
        ("nobody", market.api.clone()),
        ("agent-key", market.agent("agent")),
        ("person-token", market.creator.clone()),
        ("revoked-key", market.api.with_key(revoked["key"].as_str().unwrap())),
        ("robot", robot.api.clone()),
        ("robot-without-proof", market.api.with_key(robot.api.key())),
        ("admin-token", market.admin.0.clone()),
        ("wrong-token", market.api.with_header("x-admin-token", "guess")),
    ]
    .map(|(name, api)| (name.into(), api))
    .into();
    for (name, trader) in [
        ("buyer", &market.buyer),
        ("provider", &market.cell),
        ("stranger", &stranger),
        ("operator", &operator),
    ] {
        callers.extend(
            [
                ("key", trader.key.clone()),
                ("session", trader.session.clone()),
                ("cookie", market.signed_in(&trader.login)),
            ]
            .map(|(kind, api)| (format!("{name} {kind}"), api)),
        );
        callers.extend(["read", "order", "keys"].map(|scope| {
            (format!("{name} {scope}"), trader.new_key(json!({ "scopes": [scope] })))
        }));
    }
    let mut wrong = vec![];
    for route in routes() {
        let name = format!("{} {}", route.method, route.path);
        let rows = include_str!("access.txt").lines().filter_map(|line| line.split_once(' '));
        let Some((who, _)) = rows.into_iter().find(|(_, rest)| *rest == name) else {
            wrong.push(format!("access.txt has no line for {name}"));
            continue;
        };
        for (caller, api) in &callers {
            let reply = api.send(route.method.as_str(), &filled(&route.path, &view), b"{}");
            let code = reply.json["error"].as_str().unwrap_or_default();
            let right = if admits(who, caller, &route, members) {
                !SHUT.contains(&code)
            } else {
                SHUT.contains(&code) || who == "others" && (400..500).contains(&reply.status)
            };
            wrong.extend(
                (!right).then(|| format!("{name} answered {} {code} to {caller}", reply.status)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn on_a_public_site() {
    sweep(false);
}

#[test]
fn on_a_site_for_members() {
    sweep(true);
}

#[test]
fn a_key_is_for_the_market_alone_and_for_its_time() {
    let market = Market::with(Database::Sqlite, &[("HOTPOD_MARKET__KEYS_PER_ACCOUNT", "3")]);
    let Market { buyer, .. } = &market;
    buyer.key.get("/api/me").refused(401, "only in the market");
    market.agent("agent").get("/api/v1/credits").error(401, "api_key_required");
    buyer.session.get("/api/v1/credits").error(401, "api_key_required");
    market.api.with_key("vc_unknown").get("/api/v1/credits").error(401, "unauthorized");
    market.api.with_header("x-api-key", buyer.key.key()).get("/api/v1/credits").ok();
    // The key outranks the route, and the route the scope.
    market.api.get("/api/v1/nothing").error(401, "api_key_required");
    let reader = buyer.new_key(json!({ "expires_at": market.seconds() + 60 }));
    reader.post("/api/v1/nothing", json!({})).error(404, "not_found");
    let wrong_method = reader.send("DELETE", "/api/v1/orders", b"");
    assert_eq!(wrong_method.response.header("allow"), Some("GET, POST"));
    wrong_method.error(405, "method_not_allowed");
    has(
        &reader.post("/api/v1/orders/nonsense/respond", json!({})).error(403, "forbidden_scope"),
        json!({ "scope": "order" }),
    );

    buyer.new_key(json!({}));
    buyer.session.post("/api/market/keys", json!({})).error(409, "limit_reached");
    market.wait(60);
    assert_eq!(
        reader.get("/api/v1/credits").response.header("latent-server-time"),
        Some(&*market.seconds().to_string())
    );
    market.wait(1);
    reader.get("/api/v1/credits").error(401, "unauthorized");
    buyer.new_key(json!({}));
    assert!(!buyer.session.get("/api/market/keys").ok().to_string().contains(buyer.key.key()));
}

#[test]
fn rates_count_by_address_and_by_account() {
    let limits = [
        ("HOTPOD_RATE_LIMITS", "on"),
        ("HOTPOD_TRUSTED_PROXIES", "127.0.0.1"),
        ("HOTPOD_MARKET__READS_PER_MINUTE", "4"),
    ];
    let market = Market::with(Database::Sqlite, &limits);
    let from =
        |api: &Api, host: usize| api.with_header("x-forwarded-for", &format!("192.0.2.{host}"));
    let statuses = |call: &dyn Fn(usize) -> u16| Vec::from_iter((1..=6).map(call));
    assert_eq!(
        statuses(&|_| from(&market.api, 99).get("/api/v1/credits").status),
        [401, 401, 401, 401, 429, 429]
    );
    // Signing in took one of the account's reads.
    assert_eq!(
        statuses(&|host| from(&market.buyer.key, host).get("/api/v1/credits").status)[2..],
        [200, 429, 429, 429]
    );
    let refused = from(&market.api, 99).get("/api/v1/providers");
    assert!(refused.response.header("retry-after").is_some());
    refused.error(429, "rate_limited");
    market.order(1);
}

/// `Api` fails on any 500, and on any answer in the wrong shape.
#[test]
fn no_field_of_any_body_causes_a_500_and_every_answer_fits_its_schema() {
    let market = Market::new(Database::Postgres);
    let document = market.api.get("/openapi.json").document();
    let order = market.order(20).accepted().delivered(3);
    let view = order.view();
    let sent = manifest(&order.seed());
    let usual = json!({
        "provider_slug": "cell", "unit_type": "episode", "quantity": 1, "idempotency_key": "k", "terms": { "instruction": "Go." },
        "decision": "accept", "manifest": sent, "reason": "Why.", "body": "Text.", "overall": 3, "description": "Fold.",
        "slug": "new", "name": "New", "platforms": ["Almond Axol"], "platform": "Almond Axol", "price_units": 5,
        "account": "buyer", "accounts": ["buyer", "creator"], "units": 5, "label": "Robo", "verified": true, "auditor": false,
    });
    let odd = [
        json!(null),
        json!(""),
        json!(-1),
        json!(1e308),
        json!(i64::MAX),
        json!("'\"\\%\u{202e}\n"),
        json!([[]]),
        json!({ "": {} }),
    ];
    let mut exchanges = vec![];
    for route in routes()
        .filter(|route| !route.path.ends_with("/cancel") && !route.path.ends_with("/dispute"))
    {
        let method = route.method.as_str();
        let path = filled(&route.path, &view);
        let operation = &document["paths"][&route.path][method.to_lowercase()];
        let fields =
            operation["requestBody"]["content"]["application/json"]["schema"]["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default();
        let usual = Value::from_iter(
            fields.keys().filter_map(|name| Some((name.clone(), usual.get(name)?.clone()))),
        );
        let callers = match route.path.starts_with("/api/v1") {
            true => [&market.buyer.key, &market.cell.key],
            false if route.path.contains("/admin/") => [&market.admin.0; 2],
            false => [&market.buyer.session, &market.cell.session],
        };
        for caller in callers {
            let reply = caller.send(method, &path, usual.to_string().as_bytes());
            let is_shut = SHUT.contains(&reply.json["error"].as_str().unwrap_or_default());
            exchanges.push(json!({ "method": method, "route": route.path, "query": [], "sent": null, "status": reply.status, "answer": reply.json }));
            for (name, value) in fields
                .keys()
                .flat_map(|name| odd.iter().map(move |value| (name, value)))
                .filter(|_| !is_shut && !path.starts_with("/api/market/orders"))
            {
                let mut body = usual.clone();
                body[name] = value.clone();
                assert!(
                    caller.send(method, &path, body.to_string().as_bytes()).status < 500,
                    "{method} {path} with {body}"
                );
            }
            for query in [
                "after=%00&before=-1&q=%ff",
                "after=%00",
                "limit=4294967295&after=4294967295",
                "before=9223372036854775807&role=admin",
            ] {
                assert!(
                    method != "GET" || caller.get(&format!("{path}?{query}")).status < 500,
                    "{path}?{query}"
                );
            }
        }
    }
    let dir = tempfile::tempdir().unwrap();
    // Only answers are held to the description here.
    let mut document = document;
    for operation in document["paths"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .flat_map(|methods| methods.as_object_mut().unwrap().values_mut())
    {
        operation.as_object_mut().unwrap().remove("requestBody");
    }
    let files =
        [("exchanges.json", json!(exchanges)), ("openapi.json", document)].map(|(name, json)| {
            std::fs::write(dir.path().join(name), json.to_string()).unwrap();
            dir.path().join(name)
        });
    output_of(Command::new("node").arg(npm::openapi_check().join("peer.js")).args(files));
    market.audit_books();
}
