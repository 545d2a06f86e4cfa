//! The inbox, the action queue, feeds, and a person's notification settings.

use std::time::Duration;

use actix_web::http::StatusCode;
use hotpod_notifications::paging::Page;
use hotpod_wire::notify::{TestBody, WebhookBody};
use hotpod_wire::person::Switch;
use serde::Deserialize;

use super::person::login;
use crate::answer::{Answer, done, rendered, typed};
use crate::request::Request;

pub async fn actions(request: Request<'_>) -> Answer {
    rendered(request.app.actions(request.agent()?).await?)
}

pub async fn events(request: Request<'_>) -> Answer {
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
    done(request.app.events(&request.agent()?.named.owner, page, Duration::from_secs(wait)).await?)
}

pub async fn feed(request: Request<'_>) -> Answer {
    #[derive(Deserialize)]
    struct Asked {
        #[serde(default)]
        token: String,
    }
    let document = request.app.feed(&request.query::<Asked>()?.token).await?;
    Ok(typed(StatusCode::OK, "application/atom+xml; charset=utf-8", document))
}

pub async fn settings(request: Request<'_>) -> Answer {
    done(request.app.notifications(login(&request)?).await?)
}

pub async fn watch(request: Request<'_>) -> Answer {
    let body = request.json::<Switch>().await?;
    let slug = request.app.project(request.slug()?).await?.summary.slug;
    let switch = body.fields()?;
    request.app.watch(login(&request)?, slug, switch.on).await?;
    done(switch)
}

pub async fn every_pod(request: Request<'_>) -> Answer {
    let switch: Switch = request.json().await?.fields()?;
    request.app.hear_every_pod(login(&request)?, switch.on).await?;
    done(switch)
}

pub async fn set_webhook(request: Request<'_>) -> Answer {
    let WebhookBody { url } = request.json().await?.fields()?;
    done(request.app.set_webhook(login(&request)?, url).await?)
}

pub async fn remove_webhook(request: Request<'_>) -> Answer {
    request.app.remove_webhook(login(&request)?).await?;
    done(Switch { on: false })
}

pub async fn renew_secret(request: Request<'_>) -> Answer {
    done(request.app.renew_webhook_secret(login(&request)?).await?)
}

pub async fn resend(request: Request<'_>) -> Answer {
    done(request.app.resend(login(&request)?, request.number("id")?.into()).await?)
}

pub async fn set_feed(request: Request<'_>) -> Answer {
    done(request.app.set_feed(login(&request)?, request.json_or_none().await?.fields()?).await?)
}

pub async fn test(request: Request<'_>) -> Answer {
    let TestBody { way } = request.json_or_none().await?.fields()?;
    done(request.app.send_test(login(&request)?, way).await?)
}
