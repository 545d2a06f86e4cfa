//! Appeals, and the operator's rulings on them.

use hotpod_app::{Body, Result};
use hotpod_wire::dispute::{Appeal, AppealBody, Appeals, RulingBody};

use crate::request::Request;

pub async fn appeal(request: &Request<'_>, body: Body<AppealBody>) -> Result<Appeal> {
    request.app.require_disputes()?;
    request.app.appeal(request.agent()?, request.round()?, body).await
}

pub async fn appeals(request: &Request<'_>) -> Result<Appeals> {
    request.app.appeals(Some(request.person()?.login.clone())).await
}

pub async fn rule(request: &Request<'_>, body: Body<RulingBody>) -> Result<Appeal> {
    request.app.rule(Some(request.person()?.login.clone()), body).await
}
