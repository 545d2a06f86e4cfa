//! The engine's routes, and a judge's own for its pools.

use hotpod_app::Caller;
use hotpod_wire::engine::EngineMe;
use hotpod_wire::person::Switch;

use crate::answer::{Answer, done};
use crate::request::Request;

pub async fn me(request: Request<'_>) -> Answer {
    let agent = request.agent()?;
    done(EngineMe { me: Caller::me(agent), kind: agent.kind, project: agent.project.clone() })
}

pub async fn claim(request: Request<'_>) -> Answer {
    done(request.app.claim_job(request.agent()?).await?)
}

pub async fn heartbeat(request: Request<'_>) -> Answer {
    done(request.app.renew_lease(request.agent()?, request.number("id")?, true).await?)
}

pub async fn release(request: Request<'_>) -> Answer {
    done(request.app.renew_lease(request.agent()?, request.number("id")?, false).await?)
}

pub async fn verdict(request: Request<'_>) -> Answer {
    done(
        request
            .app
            .verdict(request.agent()?, request.number("id")?, request.large_json().await?)
            .await?,
    )
}

pub async fn judge(request: Request<'_>) -> Answer {
    done(request.app.judge_me(request.agent()?).await?)
}

pub async fn any_project(request: Request<'_>) -> Answer {
    let Switch { on } = request.json().await?.fields()?;
    done(request.app.judge_any(request.agent()?, on).await?)
}

pub async fn join(request: Request<'_>) -> Answer {
    done(request.app.set_pooled(request.agent()?, request.slug()?, true).await?)
}

pub async fn leave(request: Request<'_>) -> Answer {
    done(request.app.set_pooled(request.agent()?, request.slug()?, false).await?)
}

pub async fn pool(request: Request<'_>) -> Answer {
    done(request.app.pool(request.slug()?, request.caller.as_ref()).await?)
}
