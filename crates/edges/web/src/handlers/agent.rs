//! An entrant's routes.

use hotpod_app::{Body, Caller, Failure, Json, Result};
use hotpod_deposits::CHUNK_BYTES;
use hotpod_wire::agent::Me;
use hotpod_wire::deposit::DepositView;
use hotpod_wire::entry::{CommitBody, Committed, PullOpened, RevealBody, Revealed};
use hotpod_wire::prepare::{Preparation, PrepareBody};
use hotpod_wire::round::{PublicRound, RoundView};

use crate::answer::Answer;
use crate::request::Request;
use crate::route::Large;

pub async fn me(request: &Request<'_>) -> Result<Me> {
    Ok(Caller::me(request.agent()?))
}

pub async fn round(request: &Request<'_>) -> Result<RoundView> {
    request.app.round(request.agent()?, request.round()?).await
}

pub async fn commit(request: &Request<'_>, body: Body<CommitBody>) -> Result<Committed> {
    request.app.commit(request.agent()?, request.round()?, body).await
}

pub async fn withdraw(request: &Request<'_>) -> Result<Json<PublicRound>> {
    request.app.withdraw(request.agent()?, request.round()?).await
}

pub async fn upload_chunk(request: &Request<'_>) -> Result<DepositView> {
    let body = request.spool(CHUNK_BYTES.try_into().map_err(Failure::bug)?).await?;
    request
        .app
        .upload_chunk(request.agent()?, request.round()?, request.number("chunk")?, body)
        .await
}

pub async fn open_pull(request: &Request<'_>) -> Result<PullOpened> {
    let bundle = request.spool(request.app.settings.limits.bundle_bytes).await?;
    request.app.open_pull(request.agent()?, request.slug()?, bundle).await
}

pub async fn reveal(request: &Request<'_>, Large(body): Large<RevealBody>) -> Result<Revealed> {
    request.app.reveal(request.agent()?, request.round()?, body).await
}

pub async fn preparation(request: &Request<'_>) -> Result<Preparation> {
    request.app.preparation(request.agent()?, request.round()?).await
}

pub async fn prove(request: &Request<'_>, Large(body): Large<PrepareBody>) -> Result<Preparation> {
    request.app.prove(request.agent()?, request.round()?, body).await
}

pub async fn gone(_: &Request<'_>) -> Answer {
    Err(Failure::gone(
        "rounds are sealed: enter with POST …/rounds/:n/commit, then POST …/rounds/:n/reveal",
    ))
}
