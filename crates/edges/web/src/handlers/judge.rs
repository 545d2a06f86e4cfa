//! A judge's routes.

use hotpod_app::{Body, Result};
use hotpod_wire::agent::KeyBody;
use hotpod_wire::judge::{Accepted, BlindEntry, Job, JudgeRounds, StatementBody};

use crate::request::Request;
use crate::route::Large;

pub async fn register_key(request: &Request<'_>, body: Body<KeyBody>) -> Result<KeyBody> {
    let body = body.fields()?;
    request.app.register_key(request.agent()?, body.clone()).await?;
    Ok(body)
}

pub async fn rounds(request: &Request<'_>) -> Result<JudgeRounds> {
    request.app.judge_rounds(request.agent()?).await
}

pub async fn job(request: &Request<'_>) -> Result<Job> {
    request.app.job(request.agent()?, request.round()?).await
}

pub async fn entry(request: &Request<'_>) -> Result<BlindEntry> {
    request.app.blind_entry(request.agent()?, request.round()?, request.param("label")).await
}

pub async fn submit_statement(
    request: &Request<'_>,
    Large(body): Large<StatementBody>,
) -> Result<Accepted> {
    request.app.submit_statement(request.agent()?, request.round()?, body).await
}
