//! A person's routes.

use hotpod_app::{Body, Json, Result};
use hotpod_primitives::Login;
use hotpod_wire::access::{AccessBody, PodAccess};
use hotpod_wire::agent::{AgentKind, Named};
use hotpod_wire::operator::{Operated, OperatorAct, Overview};
use hotpod_wire::person::{
    AgentKey, CancelBody, DraftHead, HistoryBody, LaunchBody, Launched, MoveBody, NewAgentBody,
    NewRoundBody, OpenBody, Person, PickBody, PickChoices, PullView, SignUpBody, StartBody, Switch,
    UntilBody,
};
use hotpod_wire::plan::{Brief, Plan};
use hotpod_wire::round::PublicRound;

use crate::request::Request;
use crate::route::Optional;

pub fn login(request: &Request) -> Result<Login> {
    Ok(request.person()?.login.clone())
}

pub async fn me(request: &Request<'_>) -> Result<Person> {
    request.app.person(request.person()?.clone()).await
}

pub async fn sign_up(request: &Request<'_>, body: Body<SignUpBody>) -> Result<Person> {
    request.app.sign_up(login(request)?, body.fields()?).await
}

pub async fn add_agent(request: &Request<'_>, body: Body<NewAgentBody>) -> Result<AgentKey> {
    let NewAgentBody { name } = body.fields()?;
    request.app.add_agent(login(request)?, name, AgentKind::Agent).await
}

pub async fn add_judge(request: &Request<'_>, body: Body<NewAgentBody>) -> Result<AgentKey> {
    let NewAgentBody { name } = body.fields()?;
    request.app.add_agent(login(request)?, name, AgentKind::Judge).await
}

pub async fn add_verifier(request: &Request<'_>, body: Body<NewAgentBody>) -> Result<AgentKey> {
    let NewAgentBody { name } = body.fields()?;
    request
        .app
        .add_key_holder(login(request)?, name, AgentKind::Verifier, Some(request.slug()?))
        .await
}

pub async fn move_judge(request: &Request<'_>, body: Body<MoveBody>) -> Result<Named> {
    let MoveBody { agent } = body.fields()?;
    request.app.move_judge(login(request)?, request.param("agent").into(), agent).await
}

pub async fn revoke_agent(request: &Request<'_>) -> Result<Named> {
    request.app.revoke_agent(login(request)?, request.param("agent").into()).await
}

pub async fn rotate_key(request: &Request<'_>) -> Result<AgentKey> {
    request.app.rotate_key(login(request)?, request.param("agent").into()).await
}

pub async fn switch_judge(request: &Request<'_>, body: Body<Switch>) -> Result<Switch> {
    let switch = body.fields()?;
    request.app.set_judging(login(request)?, request.param("agent").into(), switch.on).await?;
    Ok(switch)
}

pub async fn launch(request: &Request<'_>, body: Body<LaunchBody>) -> Result<Launched> {
    request.app.launch(request.person()?, body.fields()?).await
}

pub async fn open(
    request: &Request<'_>,
    Optional(body): Optional<OpenBody>,
) -> Result<Json<PublicRound>> {
    request.app.open_round(request.person()?, request.round()?, body).await
}

pub async fn cancel(request: &Request<'_>, body: Body<CancelBody>) -> Result<Json<PublicRound>> {
    request.app.cancel(request.person()?, request.round()?, body).await
}

pub async fn shorten(request: &Request<'_>, body: Body<UntilBody>) -> Result<Json<PublicRound>> {
    request.app.shorten(request.person()?, request.round()?, body).await
}

pub async fn reopen(
    request: &Request<'_>,
    Optional(body): Optional<UntilBody>,
) -> Result<Json<PublicRound>> {
    request.app.reopen(request.person()?, request.round()?, body).await
}

pub async fn pick_choices(request: &Request<'_>) -> Result<PickChoices> {
    request.app.pick_choices(request.person()?, request.round()?).await
}

pub async fn pick(request: &Request<'_>, body: Body<PickBody>) -> Result<Json<PublicRound>> {
    request.app.pick(request.person()?, request.round()?, body).await
}

pub async fn pull(request: &Request<'_>) -> Result<PullView> {
    request.app.pull(request.person()?, request.slug()?, request.number("pr")?).await
}

pub async fn edit(request: &Request<'_>, body: Body<Brief>) -> Result<Json<PublicRound>> {
    request.app.edit_brief(request.person()?, request.round()?, body).await
}

pub async fn add_round(
    request: &Request<'_>,
    body: Body<NewRoundBody>,
) -> Result<Json<PublicRound>> {
    request.app.add_round(request.person()?, request.slug()?, body).await
}

pub async fn access(request: &Request<'_>) -> Result<PodAccess> {
    request.app.pod_access(request.person()?, request.slug()?).await
}

pub async fn change_access(request: &Request<'_>, body: Body<AccessBody>) -> Result<PodAccess> {
    request.app.change_pod_access(request.person()?, request.slug()?, body).await
}

pub async fn share_history(request: &Request<'_>, body: Body<HistoryBody>) -> Result<DraftHead> {
    let body = body.fields()?;
    request.app.share_history(request.person()?, request.slug()?, body).await
}

pub async fn start_pod(request: &Request<'_>, body: Body<StartBody>) -> Result<Plan> {
    let body = body.fields()?;
    request.app.start_pod(request.person()?, body.clone()).await?;
    Ok(request.app.draft(request.person()?, body.slug).await?.plan)
}

pub async fn overview(request: &Request<'_>) -> Result<Overview> {
    request.app.overview(login(request)?, request.query()?).await
}

pub async fn operate(request: &Request<'_>, body: Body<OperatorAct>) -> Result<Operated> {
    request.app.operate(Some(login(request)?), body).await
}
