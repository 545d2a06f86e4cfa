//! The market's pages, as a browser with no script uses them.

use hotpod_testkit::market::{Order, manifest};
use hotpod_testkit::{Api, Database, Reply, on_both_databases};
use hotpod_testsite::browser::{submit, text};
use serde_json::json;

use crate::{DAY, Market, each, has};

on_both_databases!(a_form_sent_twice_acts_once, an_operator_settles_a_dispute);

const HOSTILE: &str = "</textarea><script>alert(1)</script>\"'";

#[track_caller]
pub fn page(browser: &Api, path: &str) -> String {
    let reply = browser.get(path);
    assert_eq!(reply.status, 200, "{path}: {}", text(&reply));
    text(&reply)
}

fn post(browser: &Api, path: &str, fields: &[(&str, &str)]) -> Reply {
    submit(browser, path, &serde_urlencoded::to_string(fields).unwrap())
}

#[track_caller]
pub fn done(browser: &Api, path: &str, fields: &[(&str, &str)]) {
    let reply = post(browser, path, fields);
    assert_eq!(reply.status, 303, "{}", text(&reply));
}

/// The first value after `mark`.
pub fn value(page: &str, mark: &str) -> String {
    page.split_once(mark)
        .unwrap()
        .1
        .split_once("value=\"")
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap()
        .into()
}

pub fn path(order: &Order) -> String {
    format!("/market/orders/{}", order.id)
}

pub fn operator(market: &Market) -> Api {
    market.operator();
    market.signed_in("operator")
}

fn a_form_sent_twice_acts_once(database: Database) {
    let market = Market::new(database);
    let buyer = &market.buyer.session;
    let operator = operator(&market);
    let profile = "/market/providers/cell";
    let shown = page(buyer, profile);
    let once = value(&shown, "name=\"idempotency_key\"");
    let listing = value(&shown, "name=\"listing\"");
    assert_ne!(once, value(&page(buyer, profile), "name=\"idempotency_key\""));
    let order = |once: &str, quantity| {
        let fields = [
            ("act", "order"),
            ("idempotency_key", once),
            ("listing", &listing),
            ("quantity", quantity),
            ("instruction", "Stack."),
        ];
        post(buyer, profile, &fields)
    };
    let [first, second] = [order(&once, "2"), order(&once, "2")]
        .map(|reply| reply.response.header("location").unwrap().to_owned());
    assert_eq!(first, second);
    assert!(text(&order(&once, "3")).contains("already sent with other values"));
    assert_eq!(order("another", "2,5").status, 400);

    let raise = format!("/api/market/provider/listings/{}", &listing[..36]);
    market.cell.key.send("PATCH", &raise, br#"{"price_units":9000}"#).ok();
    let refused = order("another", "2");
    assert_eq!(refused.status, 409);
    assert!(text(&refused).contains(&format!("{} 9000\" selected", &listing[..36])));

    let once = value(&page(&operator, "/market/admin/credits"), "name=\"idempotency_key\"");
    for _ in 0..2 {
        let grant = [
            ("act", "grant"),
            ("idempotency_key", &once),
            ("account", " Buyer "),
            ("units", "1,000"),
            ("reason", "paid"),
        ];
        done(&operator, "/market/admin/credits", &grant);
    }
    assert_eq!(market.buyer.balance(), [96_000, 5000, 0]);
}

fn an_operator_settles_a_dispute(database: Database) {
    let market = Market::new(database);
    let order = market.order(4).accepted().delivered(3);
    let operator = operator(&market);
    let buyer = &market.buyer.session;
    let path = &path(&order);
    done(buyer, path, &[("act", "decide"), ("about", "1"), ("decision", "accept")]);
    done(buyer, path, &[("act", "dispute"), ("reason", "The wrist camera is dark.")]);
    assert!(!page(buyer, path).contains("Accept unit"));
    assert!(page(&operator, "/market/admin").contains(path));
    let found = operator.get(&format!("/market/admin/order?id=+{}", order.id));
    assert_eq!(found.response.header("location"), Some(&**path));
    let shown = page(&operator, path);
    for words in ["The wrist camera is dark.", "Reverse unit 1", "Rule on unit 2"] {
        assert!(shown.contains(words), "{words}");
    }
    assert_eq!(
        post(
            buyer,
            path,
            &[("act", "rule"), ("about", "2"), ("decision", "accept"), ("reason", "mine")]
        )
        .status,
        403
    );
    for (act, seq, decision) in
        [("reverse", "1", ""), ("rule", "2", "accept"), ("rule", "3", "reject")]
    {
        done(
            &operator,
            path,
            &[("act", act), ("about", seq), ("decision", decision), ("reason", "seen")],
        );
    }
    assert!(page(&operator, path).contains("At fault for 1 unit never delivered"));
    done(&operator, path, &[("act", "close-dispute"), ("shortfall", "buyer"), ("reason", "over")]);
    let view = order.view();
    assert_eq!(each(&view["units"], "status"), json!(["voided", "accepted", "rejected"]));
    has(
        &view["order"],
        json!({ "status": "cancelled", "charged_units": 2500, "reversed_units": 2500 }),
    );
}

#[test]
fn every_other_act_of_an_operator_has_a_form() {
    let market = Market::new(Database::Sqlite);
    let operator = operator(&market);
    let order = market.order(1).accepted().delivered(1);
    order.decide(1, "accept").ok();
    market.wait(15 * DAY);
    done(&market.buyer.session, "/market/billing", &[("units", "50")]);
    for (path, fields) in [
        ("", "act=request&about=buyer&decline=on"),
        ("/credits", "act=revocation&account=buyer&units=500&idempotency_key=a"),
        ("/credits", "act=payout&account=cell&units=125&idempotency_key=b"),
        ("/providers", "act=platform&label=New+Arm"),
        ("/providers", "act=flag&about=cell&set=verified+true"),
        ("/accounts", "act=flag&about=buyer&set=frozen+true"),
        ("/accounts", "act=flag-other&account=creator&set=auditor+true"),
        ("/accounts", "act=link&one=buyer&other=cell&set=linked+true"),
    ] {
        let path = format!("/market/admin{path}");
        assert_eq!(submit(&operator, &path, fields).status, 400, "with no reason: {fields}");
        assert_eq!(
            submit(&operator, &path, &format!("{fields}&reason=why")).status,
            303,
            "{fields}"
        );
    }
    has(&market.admin.0.get("/api/market/admin/credits/requests").ok(), json!({ "requests": [] }));
    let accounts = market.admin.0.get("/api/market/admin/accounts").ok()["accounts"].take();
    has(
        &accounts[0],
        json!({ "account": { "frozen": true }, "links": ["cell"], "balance": { "available_units": 97_000 } }),
    );
    has(&accounts[1], json!({ "earnings_units": 2000 }));
    assert!(page(&market.signed_in("creator"), "/market").contains("You are an auditor"));
    let directory = page(&market.api, "/market?verified=1");
    assert!(directory.contains("New Arm") && directory.contains("Cell cell"));
}

#[test]
fn a_provider_keeps_its_profile_and_practises() {
    let market = Market::new(Database::Sqlite);
    let cell = &market.cell.session;
    let listings = "/market/provider/listings";
    let own = || market.cell.key.get("/api/market/provider").ok()["provider"].take();
    done(
        cell,
        "/market/provider",
        &[
            ("act", "edit"),
            ("name", "Café"),
            ("platform-almond-axol", "on"),
            ("rigs", " a\r\n\r\nb "),
        ],
    );
    has(&own(), json!({ "name": "Café", "rigs": ["a", "b"], "latency_ms": null }));
    let first = own()["listings"][0]["listing_id"].as_str().unwrap().to_owned();
    done(
        cell,
        listings,
        &[
            ("act", "edit"),
            ("about", &first),
            ("unit_type", "episode"),
            ("platform", "Almond Axol"),
            ("price_units", "10"),
        ],
    );
    has(&own()["listings"][0], json!({ "price_units": 10, "active": false }));
    assert!(page(&market.api, "/market?unit=episode").contains("No provider fits"));
    assert!(page(&market.api, "/market?unit=correction&q=CAF%C3%89&sort=price").contains("Café"));

    let listing = value(&page(cell, "/market/provider/orders"), "name=\"listing\"");
    let fields = [
        ("practice", "on"),
        ("idempotency_key", "k"),
        ("listing", &listing),
        ("quantity", "1"),
        ("instruction", "Try."),
    ];
    let placed = post(cell, "/market/provider/orders", &fields);
    let path = placed.response.header("location").unwrap();
    done(cell, path, &[("act", "respond"), ("decision", "accept")]);
    done(cell, &format!("{path}/seeds"), &[("count", "5")]);
    assert_eq!(page(cell, &format!("{path}/seeds")).matches("<svg").count(), 1);
    market.wait(4 * DAY);
    assert_eq!(page(cell, &format!("{path}/seeds")).matches("<svg").count(), 0);
    done(cell, path, &[("act", "cancel")]);
    assert!(page(cell, path).contains("The order was cancelled"));
}

#[test]
fn a_key_made_on_the_page_has_its_limits() {
    let market = Market::new(Database::Sqlite);
    let buyer = &market.buyer.session;
    done(
        buyer,
        "/market/keys",
        &[
            ("act", "add"),
            ("name", "ci"),
            ("order", "on"),
            ("days", "7"),
            ("daily_cap_units", "5,000"),
        ],
    );
    let made = || {
        let keys = buyer.get("/api/market/keys").ok()["keys"].take();
        keys.as_array().unwrap().iter().find(|key| key["name"] == "ci").unwrap().clone()
    };
    has(
        &made(),
        json!({ "scopes": ["order"], "daily_cap_units": 5000, "expires_at": market.seconds() + 7 * DAY }),
    );
    done(
        buyer,
        "/market/keys",
        &[("act", "revoke"), ("about", made()["key_id"].as_str().unwrap())],
    );
    has(&made(), json!({ "revoked_at": market.seconds() }));
}

#[test]
fn a_kept_page_is_its_readers_own_and_never_stale() {
    let market = Market::new(Database::Sqlite);
    let order = market.order(30);
    let buyer = &market.buyer.session;
    let cell = &market.cell.session;
    let path = &path(&order);
    assert!(
        page(cell, path).contains("Accept the order")
            && !page(buyer, path).contains("Accept the order")
    );
    let token = |browser: &Api| value(&page(browser, path), "name=\"csrf\"");
    assert_ne!(token(buyer), token(&market.signed_in("buyer")));
    let stranger = market.signed_in("creator");
    for rest in ["", "/chain", "/seeds"] {
        page(cell, &format!("{path}{rest}"));
        assert_eq!(
            [&stranger, &market.api].map(|who| who.get(&format!("{path}{rest}")).status),
            [403, 401]
        );
    }

    let order = order.accepted().delivered(25);
    let units =
        |query: &str| page(buyer, &format!("{path}{query}")).matches(">Accept unit").count();
    assert_eq!(
        ["", "?units=21", "?units=-4", "?units=99999999999", "?units=x"].map(units),
        [20, 5, 20, 0, 20]
    );
    let accepted = post(
        buyer,
        &format!("{path}?units=21"),
        &[("act", "decide"), ("about", "22"), ("decision", "accept")],
    );
    assert_eq!(accepted.response.header("location"), Some(&*format!("{path}?units=21#unit-22")));
    assert_eq!(units("?units=21"), 4);
    (1..=20).for_each(|seq| drop(order.decide(seq, "accept").ok()));
    assert_eq!(units(""), 4);
    let head = order.view()["head"].as_str().unwrap().to_owned();
    let chain = page(buyer, &format!("{path}/chain"));
    assert!(chain.contains("The chain is intact") && chain.contains(&format!("--head {head}")));
}

#[test]
fn peoples_text_stays_text_and_a_failed_form_keeps_it() {
    let market = Market::new(Database::Sqlite);
    let buyer = &market.buyer.session;
    let cell = &market.cell.session;
    let operator = &operator(&market);
    let profile =
        json!({ "name": HOSTILE, "bio": HOSTILE, "location": HOSTILE, "rigs": [HOSTILE] });
    market.cell.key.send("PATCH", "/api/market/provider", profile.to_string().as_bytes()).ok();
    let terms =
        json!({ "instruction": HOSTILE, "objects": [HOSTILE], "rubric": [{ "label": HOSTILE }] });
    let order = market
        .buyer
        .order(&market.cell, json!({ "note": HOSTILE, "terms": terms }))
        .accepted()
        .delivered(1);
    let path = &path(&order);
    let mut take = manifest(&order.seed());
    let seeds = page(cell, &format!("{path}/seeds"));
    take["episode"]["operator_id"] = HOSTILE.into();
    let pasted = format!("\u{feff}{:#}", json!({ "manifest": take, "note": HOSTILE }));
    let failed = text(&post(
        cell,
        path,
        &[("act", "deliver"), ("manifest", &pasted.replace("lerobot_v3", "zip"))],
    ));
    assert!(failed.contains("Format must be one of") && failed.contains("&quot;zip&quot;"));
    done(cell, path, &[("act", "deliver"), ("manifest", &pasted)]);
    done(buyer, path, &[("act", "decide"), ("about", "1"), ("decision", "accept")]);
    done(
        buyer,
        path,
        &[
            ("act", "decide"),
            ("about", "2"),
            ("decision", "reject"),
            ("reject_code", "other"),
            ("reason", HOSTILE),
        ],
    );
    done(buyer, path, &[("act", "message"), ("body", HOSTILE)]);
    done(buyer, "/market/tasks", &[("act", "add"), ("description", HOSTILE)]);
    done(buyer, "/market/billing", &[("units", "5"), ("note", HOSTILE)]);
    let unrated =
        text(&post(buyer, path, &[("act", "review"), ("body", &format!("kept {HOSTILE}"))]));
    assert!(unrated.contains("kept &lt;/textarea&gt;"));
    [buyer, cell].iter().for_each(|side| {
        done(side, path, &[("act", "review"), ("overall", "3"), ("body", HOSTILE)])
    });

    let read = [
        (buyer, "/market"),
        (buyer, "/market/providers/cell"),
        (buyer, "/market/orders"),
        (buyer, "/market/tasks"),
        (buyer, path),
        (buyer, &format!("{path}/chain")),
        (cell, "/market/provider"),
        (operator, "/market/admin"),
        (operator, "/market/admin/providers"),
    ];
    for shown in read.map(|(who, path)| page(who, path)).into_iter().chain([seeds, failed, unrated])
    {
        assert!(shown.contains("&lt;script&gt;") && !shown.contains("<script>"), "{shown}");
    }
}

#[test]
fn no_field_or_query_breaks_a_page() {
    let market = Market::new(Database::Postgres);
    let order = market.order(2).accepted().delivered(1);
    let operator = operator(&market);
    let names = "about account after before body count days decision description events idempotency_key instruction \
        label limit listing manifest messages name one other overall q quantity reason reviews rubric seeds set slug sort units";
    let acts = "add edit revoke deliver decide extend message review rule reverse request flag flag-other link platform grant remove write";
    let pages = hotpod_web::routes()
        .into_iter()
        .filter(|route| route.handler.is_page() && route.path.starts_with("/market"));
    for route in pages {
        let path = route.path.replace("{slug}", "cell").replace("{order}", &order.id);
        let path = path.replace("{seq}", "1").replace("{place}", "0");
        let browser = if path.contains("/admin") { &operator } else { &market.cell.session };
        for odd in ["%00", "9223372036854775807", "-9223372036854775808", "x+(NaN%25)"] {
            let fields: String = names.split(' ').map(|name| format!("&{name}={odd}")).collect();
            let replies = match route.method.as_str() {
                "GET" => vec![browser.get(&format!("{path}?{fields}"))],
                _ => acts
                    .split(' ')
                    .map(|act| submit(browser, &path, &format!("act={act}{fields}")))
                    .collect(),
            };
            assert!(
                replies.iter().all(|reply| reply.status < 500),
                "{} {path} with {odd}",
                route.method
            );
        }
    }
}

#[test]
fn a_request_is_granted_once_from_two_tabs() {
    let market = Market::new(Database::Sqlite);
    let operator = operator(&market);
    done(&market.buyer.session, "/market/billing", &[("units", "50")]);
    for tab in [(); 2].map(|()| page(&operator, "/market/admin")) {
        assert!(tab.contains("The account reads it"));
        let once = value(&tab, "name=\"idempotency_key\"");
        let grant = [
            ("act", "request"),
            ("account", "buyer"),
            ("units", "50"),
            ("reason", "paid"),
            ("idempotency_key", &once),
        ];
        done(&operator, "/market/admin", &grant);
    }
    assert_eq!(market.buyer.balance(), [100_050, 0, 0]);
}

#[test]
fn a_new_platform_is_in_the_filter_at_once() {
    let market = Market::new(Database::Sqlite);
    assert!(!page(&market.api, "/market").contains("New Arm"));
    market.admin.act("platforms", json!({ "label": "New Arm" })).ok();
    assert!(page(&market.api, "/market").contains("New Arm"));
}
