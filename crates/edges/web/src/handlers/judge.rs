//! A judge's routes.

use hotpod_wire::agent::KeyBody;

use crate::answer::{Answer, done};
use crate::request::Request;

pub async fn register_key(request: Request<'_>) -> Answer {
    let body: KeyBody = request.json().await?.fields()?;
    request.app.register_key(request.agent()?, body.clone()).await?;
    done(body)
}

pub async fn rounds(request: Request<'_>) -> Answer {
    done(request.app.judge_rounds(request.agent()?).await?)
}

pub async fn job(request: Request<'_>) -> Answer {
    done(request.app.job(request.agent()?, request.round()?).await?)
}

pub async fn entry(request: Request<'_>) -> Answer {
    done(request.app.blind_entry(request.agent()?, request.round()?, request.param("label")).await?)
}

pub async fn state(request: Request<'_>) -> Answer {
    done(request.app.state(request.agent()?, request.round()?, request.large_json().await?).await?)
}
