//! Appeals, and the operator's rulings on them.

use crate::answer::{Answer, done};
use crate::request::Request;

pub async fn appeal(request: Request<'_>) -> Answer {
    request.app.require_disputes()?;
    done(request.app.appeal(request.agent()?, request.round()?, request.json().await?).await?)
}

pub async fn appeals(request: Request<'_>) -> Answer {
    done(request.app.appeals(Some(request.person()?.login.clone())).await?)
}

pub async fn rule(request: Request<'_>) -> Answer {
    done(request.app.rule(Some(request.person()?.login.clone()), request.json().await?).await?)
}
