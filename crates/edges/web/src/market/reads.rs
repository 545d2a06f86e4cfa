//! The handlers that do more than pass a request on: kept answers, queries, the card and the tick.

use actix_web::http::{StatusCode, header};
use hotpod_app::Failure;
use hotpod_app::market::{Lists, Window};
use hotpod_market::answers::{Providers, SessionAnswer, ViewAnswer};
use hotpod_market::directory::Search;
use hotpod_market::order::Role;
use hotpod_market::{Id, Refusal};
use serde::Deserialize;

use super::{Call, gate};
use crate::answer::{Answer, typed, with_header};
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

pub async fn providers(call: &Call<'_>) -> Answer {
    let (query, directory) = (call.http.query_string(), call.app.directory().await?);
    let found = async || {
        let providers = directory.search(&Search::new(query)?).into_iter().cloned().collect();
        Ok(Providers { providers })
    };
    call.kept(format!("providers?{query}"), directory.edition, found).await
}

pub async fn provider(call: &Call<'_>) -> Answer {
    let (slug, directory) = (call.param("slug"), call.app.directory().await?);
    let Window { after, limit } = call.query()?;
    let read = async || {
        let mut page = directory.page(slug)?.clone();
        let numbered =
            (0..).zip(page.reviews).filter(|(place, _)| *place >= after && place - after < limit);
        page.reviews = numbered.map(|(_, review)| review).collect();
        Ok(page)
    };
    call.kept(format!("providers/{slug}?{after}&{limit}"), directory.edition, read).await
}

pub async fn orders(call: &Call<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Query {
        role: Option<Role>,
        before: Option<Id>,
    }
    let Query { role, before } = call.query()?;
    Refusal::field("role", "must be buyer or provider").unless(role <= Some(Role::Provider))?;
    let (who, is_robot) = (call.who()?, call.who()?.robot().is_some());
    Refusal::CellKeyForbidden.unless(!is_robot || role != Some(Role::Buyer))?;
    call.ok(call.app.orders(who, is_robot || role == Some(Role::Provider), before).await?)
}

/// With `full`, the site's view of it.
pub async fn order(call: &Call<'_>, full: bool) -> Answer {
    let (who, id) = (call.who()?, call.order()?);
    let (sight, window): (_, Window) = (call.app.order_sight(who, id).await?, call.query()?);
    let view = async || {
        let view = call.app.order_view(&sight, Lists::all(window)).await;
        view.map(|view| ViewAnswer { view })
    };
    let page = async || call.app.order_page(&sight, window).await;
    if !sight.is_worth_keeping() {
        return if full { call.ok(view().await?) } else { call.ok(page().await?) };
    }
    let name = format!("orders/{id} {full} {} {:?} {window:?}", sight.role, sight.can);
    if full {
        call.kept(name, sight.version, view).await
    } else {
        call.kept(name, sight.version, page).await
    }
}

pub async fn seeds(call: &Call<'_>) -> Answer {
    let (who, id, window) = (call.who()?, call.order()?, call.query()?);
    call.ok(call.app.order_seeds(who, &call.app.order_sight(who, id).await?, window).await?)
}

pub async fn card(call: &Call<'_>) -> Answer {
    let (order, seed) = (call.order()?, call.id("seed", Refusal::SeedNotFound)?);
    let seed = call.app.order_seed(call.who()?, order, seed).await?;
    let image = seed.card().map_err(Failure::bug)?;
    let name = format!("inline; filename=\"{}.svg\"", seed.episode_id);
    call.other(with_header(
        typed(StatusCode::OK, "image/svg+xml", image),
        header::CONTENT_DISPOSITION,
        name,
    ))
}

pub async fn pair(call: &Call<'_>) -> Answer {
    let address = crate::limits::client_address(call.http, &call.app.settings.trusted_proxies);
    call.made(true, call.app.start_pairing(address, gate::proof(call).await?).await?)
}

pub fn session(call: &Call<'_>) -> Answer {
    let who = call.who()?;
    call.ok(SessionAnswer {
        account: who.account()?.clone(),
        admin: who.is_admin(),
        csrf_token: gate::csrf_token(call),
    })
}

pub async fn tick(call: &Call<'_>) -> Answer {
    let token = call.app.settings.market.cron_token.as_ref().ok_or(Refusal::CronNotConfigured)?;
    Refusal::CronTokenInvalid.unless(is_secret(call.header("x-cron-token"), token))?;
    let ticked = call.app.market_tick().await?;
    call.app.start_evidence();
    call.ok(ticked)
}
