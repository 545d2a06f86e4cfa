//! The inbox, the action queue, feeds, and a person's notification settings.

use std::time::Duration;

use actix_web::http::StatusCode;
use hotpod_app::{Body, Json, Result};
use hotpod_notifications::paging::Page;
use hotpod_wire::actions::Actions;
use hotpod_wire::events::Events;
use hotpod_wire::notify::{
    Delivery, Feed, FeedBody, Notifications, TestBody, Tested, Webhook, WebhookBody,
};
use hotpod_wire::person::Switch;
use serde::Deserialize;

use super::person::login;
use crate::answer::{Answer, typed};
use crate::request::Request;
use crate::route::Optional;

pub async fn actions(request: &Request<'_>) -> Result<Json<Actions>> {
    request.app.actions(request.agent()?).await
}

pub async fn events(request: &Request<'_>) -> Result<Events> {
    #[derive(Deserialize)]
    struct Asked {
        after: Option<String>,
        since: Option<String>,
        limit: Option<String>,
        #[serde(default)]
        wait: u64,
    }
    let Asked { after, since, limit, wait } = request.query()?;
    let page = Page::read(after.as_deref(), since.as_deref(), limit.as_deref())?;
    request.app.events(&request.agent()?.named.owner, page, Duration::from_secs(wait)).await
}

pub async fn feed(request: &Request<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Asked {
        #[serde(default)]
        token: String,
    }
    let document = request.app.feed(&request.query::<Asked>()?.token).await?;
    Ok(typed(StatusCode::OK, "application/atom+xml; charset=utf-8", document))
}

pub async fn settings(request: &Request<'_>) -> Result<Notifications> {
    request.app.notifications(login(request)?).await
}

pub async fn watch(request: &Request<'_>, body: Body<Switch>) -> Result<Switch> {
    let slug = request.app.project(request.slug()?).await?.summary.slug;
    let switch = body.fields()?;
    request.app.watch(login(request)?, slug, switch.on).await?;
    Ok(switch)
}

pub async fn every_pod(request: &Request<'_>, body: Body<Switch>) -> Result<Switch> {
    let switch = body.fields()?;
    request.app.hear_every_pod(login(request)?, switch.on).await?;
    Ok(switch)
}

pub async fn set_webhook(request: &Request<'_>, body: Body<WebhookBody>) -> Result<Webhook> {
    let WebhookBody { url } = body.fields()?;
    request.app.set_webhook(login(request)?, url).await
}

pub async fn remove_webhook(request: &Request<'_>) -> Result<Switch> {
    request.app.remove_webhook(login(request)?).await?;
    Ok(Switch { on: false })
}

pub async fn renew_secret(request: &Request<'_>) -> Result<Webhook> {
    request.app.renew_webhook_secret(login(request)?).await
}

pub async fn resend(request: &Request<'_>) -> Result<Delivery> {
    request.app.resend(login(request)?, request.number("id")?.into()).await
}

pub async fn set_feed(request: &Request<'_>, Optional(body): Optional<FeedBody>) -> Result<Feed> {
    request.app.set_feed(login(request)?, body.fields()?).await
}

pub async fn test(request: &Request<'_>, Optional(body): Optional<TestBody>) -> Result<Tested> {
    let TestBody { way } = body.fields()?;
    request.app.send_test(login(request)?, way).await
}
