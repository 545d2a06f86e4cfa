//! Fills a market through its use cases.

use futures_util::future::try_join_all;
use hotpod_app::market::Who;
use hotpod_app::settings::{Place, Settings};
use hotpod_app::{App, Result, World};
use hotpod_market::Id;
use hotpod_market::credits::MoveKind;
use hotpod_market::document::Request;
use hotpod_testkit::Server;
use hotpod_testkit::market::{PLATFORM, manifest};
use serde_json::{Value, json};

pub const PROVIDERS: usize = 1000;
const ORDERS_PER_ACCOUNT: usize = 10;

pub struct Trader {
    pub key: String,
    pub session: String,
    /// A completed order of two units, from the provider that [`order`] gives it.
    pub order: Id,
}

fn body<T: Request>(fields: Value) -> T {
    T::read(&fields).unwrap()
}

/// An order by account `buyer`, from one of five providers that are not its own.
pub fn order(buyer: usize, turn: usize, quantity: usize) -> (usize, Value) {
    let provider = (buyer + 1 + turn % 5) % PROVIDERS;
    let terms = json!({
        "instruction": "Hand the cup to the customer side of the counter.", "required_streams": ["overview", "wrist"],
        "rubric": [{ "label": "The takeover starts within 2 s" }, { "label": "The cup ends upright" }], "min_active_s": 20,
    });
    let asked = json!({
        "provider_slug": format!("account-{provider}"), "unit_type": "intervention", "quantity": quantity,
        "idempotency_key": format!("order-{turn}"), "terms": terms,
    });
    (provider, asked)
}

fn who(number: usize) -> Who {
    Who::Session { account: format!("account-{number}").parse().unwrap(), operator: false }
}

async fn join(app: &App, number: usize) -> Result<(String, String)> {
    let login = format!("account-{number}");
    let own = who(number);
    let session = crate::seed::account(app, login.clone()).await?.session;
    let grant = json!({ "account": login, "units": 100_000_000, "reason": "A benchmark", "idempotency_key": login });
    app.move_credits(&Who::AdminToken, MoveKind::Grant, body(grant)).await?;
    if number < PROVIDERS {
        let profile = json!({ "slug": login, "name": format!("Cell {number}"), "platforms": [PLATFORM], "country": "US", "latency_ms": 70 });
        app.add_provider(&own, body(profile)).await?;
        app.add_listing(&own, Ok(body(json!({ "unit_type": "intervention", "platform": PLATFORM, "price_units": 100 + number })))).await?;
        app.flag_provider(
            &Who::AdminToken,
            &login,
            Ok(body(json!({ "listed": true, "reason": "A benchmark" }))),
        )
        .await?;
    }
    Ok((app.add_market_key(&own, body(json!({ "scopes": ["read", "order"] }))).await?.key, session))
}

/// Its first order is played to the end, and the others wait for an answer.
async fn trade(app: &App, number: usize) -> Result<Id> {
    let buyer = who(number);
    let (provider, first) = order(number, 0, 2);
    let id = app.place_order(&buyer, body(first)).await?.order.order_id;
    let provider = who(provider);
    app.respond(&provider, id, Ok(body(json!({ "decision": "accept" })))).await?;
    for seed in app.issue_seeds(&provider, id, Ok(body(json!({ "count": 2 })))).await?.seeds {
        let sent = body(json!({ "manifest": manifest(&json!(seed)) }));
        let unit = app.deliver_unit(&provider, id, Ok(sent)).await?.unit;
        app.decide_unit(&buyer, id, unit.seq, Ok(body(json!({ "decision": "accept" })))).await?;
    }
    for turn in 1..ORDERS_PER_ACCOUNT {
        app.place_order(&buyer, body(order(number, turn, 2).1)).await?;
    }
    Ok(id)
}

/// 1,000 providers, with 1,000 accounts and 10,000 orders `times` over. The first accounts provide.
pub fn fill(server: &Server, times: usize) -> Vec<Trader> {
    let place = Place { data: server.data(), database: None };
    let settings = Settings::load_with(&place, Default::default()).unwrap();
    let filled = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let app = App::open(settings, World::real(), None).await?;
        let all = 0..PROVIDERS * times;
        let joined = try_join_all(all.clone().map(|number| join(&app, number))).await?;
        let orders = try_join_all(all.map(|number| trade(&app, number))).await?;
        let traders = joined.into_iter().zip(orders);
        Result::<_>::Ok(
            traders.map(|((key, session), order)| Trader { key, session, order }).collect(),
        )
    });
    filled.unwrap()
}
