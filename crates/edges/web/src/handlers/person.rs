//! A person's routes.

use hotpod_app::Result;
use hotpod_primitives::Login;
use hotpod_wire::agent::AgentKind;
use hotpod_wire::person::{MoveBody, NewAgentBody, Switch};

use crate::answer::{Answer, done, rendered};
use crate::request::Request;

pub fn login(request: &Request) -> Result<Login> {
    Ok(request.person()?.login.clone())
}

pub async fn me(request: Request<'_>) -> Answer {
    done(request.app.person(request.person()?.clone()).await?)
}

pub async fn sign_up(request: Request<'_>) -> Answer {
    done(request.app.sign_up(login(&request)?, request.json().await?.fields()?).await?)
}

pub async fn add_agent(request: Request<'_>) -> Answer {
    let NewAgentBody { name } = request.json().await?.fields()?;
    done(request.app.add_agent(login(&request)?, name, AgentKind::Agent).await?)
}

pub async fn add_judge(request: Request<'_>) -> Answer {
    let NewAgentBody { name } = request.json().await?.fields()?;
    done(request.app.add_agent(login(&request)?, name, AgentKind::Judge).await?)
}

pub async fn add_verifier(request: Request<'_>) -> Answer {
    let NewAgentBody { name } = request.json().await?.fields()?;
    done(
        request
            .app
            .add_key_holder(login(&request)?, name, AgentKind::Verifier, Some(request.slug()?))
            .await?,
    )
}

pub async fn move_judge(request: Request<'_>) -> Answer {
    let MoveBody { agent } = request.json().await?.fields()?;
    done(request.app.move_judge(login(&request)?, request.param("agent").into(), agent).await?)
}

pub async fn revoke_agent(request: Request<'_>) -> Answer {
    done(request.app.revoke_agent(login(&request)?, request.param("agent").into()).await?)
}

pub async fn rotate_key(request: Request<'_>) -> Answer {
    done(request.app.rotate_key(login(&request)?, request.param("agent").into()).await?)
}

pub async fn switch_judge(request: Request<'_>) -> Answer {
    let switch: Switch = request.json().await?.fields()?;
    request.app.set_judging(login(&request)?, request.param("agent").into(), switch.on).await?;
    done(switch)
}

pub async fn launch(request: Request<'_>) -> Answer {
    done(request.app.launch(request.person()?, request.json().await?.fields()?).await?)
}

pub async fn open(request: Request<'_>) -> Answer {
    rendered(
        request
            .app
            .open_round(request.person()?, request.round()?, request.json_or_none().await?)
            .await?,
    )
}

pub async fn cancel(request: Request<'_>) -> Answer {
    rendered(request.app.cancel(request.person()?, request.round()?, request.json().await?).await?)
}

pub async fn shorten(request: Request<'_>) -> Answer {
    rendered(request.app.shorten(request.person()?, request.round()?, request.json().await?).await?)
}

pub async fn reopen(request: Request<'_>) -> Answer {
    rendered(
        request
            .app
            .reopen(request.person()?, request.round()?, request.json_or_none().await?)
            .await?,
    )
}

pub async fn pick_choices(request: Request<'_>) -> Answer {
    done(request.app.pick_choices(request.person()?, request.round()?).await?)
}

pub async fn pick(request: Request<'_>) -> Answer {
    rendered(request.app.pick(request.person()?, request.round()?, request.json().await?).await?)
}

pub async fn pull(request: Request<'_>) -> Answer {
    done(request.app.pull(request.person()?, request.slug()?, request.number("pr")?).await?)
}

pub async fn edit(request: Request<'_>) -> Answer {
    rendered(
        request.app.edit_brief(request.person()?, request.round()?, request.json().await?).await?,
    )
}

pub async fn add_round(request: Request<'_>) -> Answer {
    let body = request.json().await?;
    rendered(request.app.add_round(request.person()?, request.slug()?, body).await?)
}

pub async fn access(request: Request<'_>) -> Answer {
    done(request.app.pod_access(request.person()?, request.slug()?).await?)
}

pub async fn change_access(request: Request<'_>) -> Answer {
    let body = request.json().await?;
    done(request.app.change_pod_access(request.person()?, request.slug()?, body).await?)
}

pub async fn share_history(request: Request<'_>) -> Answer {
    let body = request.json().await?.fields()?;
    done(request.app.share_history(request.person()?, request.slug()?, body).await?)
}

pub async fn start_pod(request: Request<'_>) -> Answer {
    let body: hotpod_wire::person::StartBody = request.json().await?.fields()?;
    request.app.start_pod(request.person()?, body.clone()).await?;
    done(request.app.draft(request.person()?, body.slug).await?.plan)
}

pub async fn overview(request: Request<'_>) -> Answer {
    done(request.app.overview(login(&request)?, request.query()?).await?)
}

pub async fn operate(request: Request<'_>) -> Answer {
    done(request.app.operate(Some(login(&request)?), request.json().await?).await?)
}
