//! Runs from the site: a computer's routes, then its person's.

use hotpod_app::{Body, Result};
use hotpod_wire::runs::{
    Asked, Order, OrderBody, OwnRunner, Report, Run, RunBody, Runner, StepBody,
};

use super::person::login;
use crate::request::Request;
use crate::route::Optional;

pub async fn runner(request: &Request<'_>) -> Result<Runner> {
    request.app.runner(request.agent()?.clone()).await
}

pub async fn report(request: &Request<'_>, Optional(body): Optional<Report>) -> Result<Asked> {
    request.app.report(request.agent()?.clone(), body.fields()?).await
}

pub async fn step(request: &Request<'_>, body: Body<StepBody>) -> Result<Run> {
    request.app.step_run(request.agent()?.clone(), request.number("id")?, body).await
}

pub async fn runners(request: &Request<'_>) -> Result<Vec<OwnRunner>> {
    Ok(Vec::from_iter(
        request.app.runners(login(request)?, None).await?.into_iter().map(|(runner, _)| runner),
    ))
}

pub async fn ask(request: &Request<'_>, body: Body<RunBody>) -> Result<Run> {
    request.app.ask_run(login(request)?, body.fields()?).await
}

pub async fn cancel(request: &Request<'_>) -> Result<Run> {
    request.app.cancel_run(login(request)?, request.number("id")?).await
}

pub async fn order(request: &Request<'_>, body: Body<OrderBody>) -> Result<Option<Order>> {
    request.app.set_order(login(request)?, request.slug()?, Some(body.fields()?)).await
}

pub async fn end_order(request: &Request<'_>) -> Result<Option<Order>> {
    request.app.set_order(login(request)?, request.slug()?, None).await
}
