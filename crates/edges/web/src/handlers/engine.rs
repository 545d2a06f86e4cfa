//! The engine's routes, and a judge's own for its pools.

use hotpod_app::{Body, Caller, Result};
use hotpod_wire::engine::{Claim, EngineMe, JudgeMe, Lease, Membership, Pool};
use hotpod_wire::judge::{Accepted, StatementBody};
use hotpod_wire::person::Switch;

use crate::request::Request;
use crate::route::Large;

pub async fn me(request: &Request<'_>) -> Result<EngineMe> {
    let agent = request.agent()?;
    Ok(EngineMe { me: Caller::me(agent), kind: agent.kind, project: agent.project.clone() })
}

pub async fn claim(request: &Request<'_>) -> Result<Claim> {
    request.app.claim_job(request.agent()?).await
}

pub async fn heartbeat(request: &Request<'_>) -> Result<Lease> {
    request.app.renew_lease(request.agent()?, request.number("id")?, true).await
}

pub async fn release(request: &Request<'_>) -> Result<Lease> {
    request.app.renew_lease(request.agent()?, request.number("id")?, false).await
}

pub async fn verdict(request: &Request<'_>, Large(body): Large<StatementBody>) -> Result<Accepted> {
    request.app.verdict(request.agent()?, request.number("id")?, body).await
}

pub async fn judge(request: &Request<'_>) -> Result<JudgeMe> {
    request.app.judge_me(request.agent()?).await
}

pub async fn any_project(request: &Request<'_>, body: Body<Switch>) -> Result<JudgeMe> {
    let Switch { on } = body.fields()?;
    request.app.judge_any(request.agent()?, on).await
}

pub async fn join(request: &Request<'_>) -> Result<Membership> {
    request.app.set_pooled(request.agent()?, request.slug()?, true).await
}

pub async fn leave(request: &Request<'_>) -> Result<Membership> {
    request.app.set_pooled(request.agent()?, request.slug()?, false).await
}

pub async fn pool(request: &Request<'_>) -> Result<Pool> {
    request.app.pool(request.slug()?, request.caller.as_ref()).await
}
