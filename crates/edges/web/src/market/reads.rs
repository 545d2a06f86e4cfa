//! The handlers that do more than pass a request on: kept answers, queries, the card and the tick.

use actix_web::HttpResponse;
use actix_web::http::{StatusCode, header};
use hotpod_app::market::{Lists, OrderAccess, Window};
use hotpod_app::{Failure, Result};
use hotpod_market::answers::{
    OrderPage, Orders, ProviderPage, Providers, Seeds, SessionAnswer, Ticked, ViewAnswer,
};
use hotpod_market::directory::Search;
use hotpod_market::order::Role;
use hotpod_market::robot::PairStarted;
use hotpod_market::{Id, Refusal};
use serde::{Deserialize, Serialize};

use super::{Answer, Call, permission};
use crate::answer::{typed, with_header};
use crate::request::is_secret;

/// The query of a list.
#[derive(Deserialize)]
pub struct Page {
    pub before: Option<i64>,
    /// A login or a slug.
    pub after: Option<hotpod_primitives::AgentName>,
    pub listed: Option<bool>,
}

impl Page {
    pub fn after(&self) -> &str {
        self.after.as_ref().map_or("", |name| name.as_str())
    }
}

pub async fn providers(call: &Call<'_>) -> Answer<Providers> {
    let query = call.http.query_string();
    let directory = call.app.directory().await?;
    let found = async || {
        let providers = directory.search(&Search::new(query)?).into_iter().cloned().collect();
        Ok(Providers { providers })
    };
    call.cached(format!("providers?{query}"), directory.edition, found).await
}

pub async fn provider(call: &Call<'_>) -> Answer<ProviderPage> {
    let slug = call.param("slug");
    let directory = call.app.directory().await?;
    let Window { after, limit } = call.query()?;
    let read = async || {
        let mut page = directory.page(slug)?.clone();
        let numbered =
            (0..).zip(page.reviews).filter(|(place, _)| *place >= after && place - after < limit);
        page.reviews = numbered.map(|(_, review)| review).collect();
        Ok(page)
    };
    call.cached(format!("providers/{slug}?{after}&{limit}"), directory.edition, read).await
}

pub async fn orders(call: &Call<'_>) -> Answer<Orders> {
    #[derive(Deserialize)]
    struct Query {
        role: Option<Role>,
        before: Option<Id>,
    }
    let Query { role, before } = call.query()?;
    if role > Some(Role::Provider) {
        return Err(Refusal::field("role", "must be buyer or provider").into());
    }
    let who = call.who()?;
    let is_robot = call.who()?.robot().is_some();
    if is_robot && role == Some(Role::Buyer) {
        return Err(Refusal::CellKeyForbidden.into());
    }
    call.ok(call.app.orders(who, is_robot || role == Some(Role::Provider), before).await?)
}

pub async fn order(call: &Call<'_>) -> Answer<OrderPage> {
    let access = call.app.order_access(call.who()?, call.order()?).await?;
    let window = call.query()?;
    of_order(call, &access, async || call.app.order_page(&access, window).await).await
}

pub async fn order_view(call: &Call<'_>) -> Answer<ViewAnswer> {
    let access = call.app.order_access(call.who()?, call.order()?).await?;
    let lists = Lists::all(call.query()?);
    let view = async || Ok(ViewAnswer { view: call.app.order_view(&access, lists).await? });
    of_order(call, &access, view).await
}

/// An answer about an order. A large order's is cached for each kind of reader.
async fn of_order<T: Serialize + Send + Sync + 'static>(
    call: &Call<'_>,
    access: &OrderAccess,
    make: impl AsyncFnOnce() -> Result<T>,
) -> Answer<T> {
    if !access.is_worth_keeping() {
        return call.ok(make().await?);
    }
    let window: Window = call.query()?;
    let name = format!("{} {} {:?} {window:?}", call.http.path(), access.role, access.can);
    call.cached(name, access.version, make).await
}

pub async fn seeds(call: &Call<'_>) -> Answer<Seeds> {
    let who = call.who()?;
    let id = call.order()?;
    let window = call.query()?;
    call.ok(call.app.order_seeds(who, &call.app.order_access(who, id).await?, window).await?)
}

pub async fn card(call: &Call<'_>) -> Result<HttpResponse> {
    let order = call.order()?;
    let seed = call.id("seed", Refusal::SeedNotFound)?;
    let seed = call.app.order_seed(call.who()?, order, seed).await?;
    let image = seed.card().map_err(Failure::bug)?;
    let name = format!("inline; filename=\"{}.svg\"", seed.episode_id);
    call.other(with_header(
        typed(StatusCode::OK, "image/svg+xml", image),
        header::CONTENT_DISPOSITION,
        name,
    ))
}

pub async fn pair(call: &Call<'_>) -> Answer<PairStarted> {
    let address = crate::limits::client_address(call.http, &call.app.settings.trusted_proxies);
    call.made(true, call.app.start_pairing(address, permission::proof(call).await?).await?)
}

pub fn session(call: &Call<'_>) -> Answer<SessionAnswer> {
    let who = call.who()?;
    call.ok(SessionAnswer {
        account: who.account()?.clone(),
        admin: who.is_admin(),
        csrf_token: permission::csrf_token(call),
    })
}

pub async fn tick(call: &Call<'_>) -> Answer<Ticked> {
    let token = call.app.settings.market.cron_token.as_ref().ok_or(Refusal::CronNotConfigured)?;
    if !is_secret(call.header("x-cron-token"), token) {
        return Err(Refusal::CronTokenInvalid.into());
    }
    let ticked = call.app.market_tick().await?;
    call.app.start_evidence();
    call.ok(ticked)
}
