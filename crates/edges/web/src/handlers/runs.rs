//! Runs from the site: a computer's routes, then its person's.

use super::person::login;
use crate::answer::{Answer, done};
use crate::request::Request;

pub async fn runner(request: Request<'_>) -> Answer {
    done(request.app.runner(request.agent()?.clone()).await?)
}

pub async fn report(request: Request<'_>) -> Answer {
    done(
        request
            .app
            .report(request.agent()?.clone(), request.json_or_none().await?.fields()?)
            .await?,
    )
}

pub async fn step(request: Request<'_>) -> Answer {
    done(
        request
            .app
            .step_run(request.agent()?.clone(), request.number("id")?, request.json().await?)
            .await?,
    )
}

pub async fn runners(request: Request<'_>) -> Answer {
    done(Vec::from_iter(
        request.app.runners(login(&request)?, None).await?.into_iter().map(|(runner, _)| runner),
    ))
}

pub async fn ask(request: Request<'_>) -> Answer {
    done(request.app.ask_run(login(&request)?, request.json().await?.fields()?).await?)
}

pub async fn cancel(request: Request<'_>) -> Answer {
    done(request.app.cancel_run(login(&request)?, request.number("id")?).await?)
}

pub async fn order(request: Request<'_>) -> Answer {
    done(
        request
            .app
            .set_order(login(&request)?, request.slug()?, Some(request.json().await?.fields()?))
            .await?,
    )
}

pub async fn end_order(request: Request<'_>) -> Answer {
    done(request.app.set_order(login(&request)?, request.slug()?, None).await?)
}
