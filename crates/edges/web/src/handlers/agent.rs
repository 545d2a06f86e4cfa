//! An entrant's routes.

use hotpod_app::{Caller, Failure};
use hotpod_deposits::CHUNK_BYTES;

use crate::answer::{Answer, done, rendered};
use crate::request::Request;

pub async fn me(request: Request<'_>) -> Answer {
    done(Caller::me(request.agent()?))
}

pub async fn round(request: Request<'_>) -> Answer {
    rendered(request.app.round(request.agent()?, request.round()?).await?)
}

pub async fn commit(request: Request<'_>) -> Answer {
    done(request.app.commit(request.agent()?, request.round()?, request.json().await?).await?)
}

pub async fn withdraw(request: Request<'_>) -> Answer {
    rendered(request.app.withdraw(request.agent()?, request.round()?).await?)
}

pub async fn upload_chunk(request: Request<'_>) -> Answer {
    let body = request.spool(CHUNK_BYTES.try_into().map_err(Failure::bug)?).await?;
    done(
        request
            .app
            .upload_chunk(request.agent()?, request.round()?, request.number("chunk")?, body)
            .await?,
    )
}

pub async fn open_pull(request: Request<'_>) -> Answer {
    let bundle = request.spool(request.app.settings.limits.bundle_bytes).await?;
    done(request.app.open_pull(request.agent()?, request.slug()?, bundle).await?)
}

pub async fn reveal(request: Request<'_>) -> Answer {
    done(request.app.reveal(request.agent()?, request.round()?, request.large_json().await?).await?)
}

pub async fn preparation(request: Request<'_>) -> Answer {
    done(request.app.preparation(request.agent()?, request.round()?).await?)
}

pub async fn prove(request: Request<'_>) -> Answer {
    done(request.app.prove(request.agent()?, request.round()?, request.large_json().await?).await?)
}

pub async fn gone(_: Request<'_>) -> Answer {
    Err(Failure::gone(
        "rounds are sealed: enter with POST …/rounds/:n/commit, then POST …/rounds/:n/reveal",
    ))
}
