//! The handlers of anchors, which anyone may read.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use hotpod_app::Result;
use hotpod_market::Refusal;
use hotpod_market::receipt::{Anchors, Leaves};
use hotpod_primitives::path_number;
use serde::Deserialize;

use super::{Answer, Call};
use crate::answer::typed;

#[derive(Deserialize)]
struct Page {
    before: Option<u64>,
}

fn number(call: &Call, name: &str, malformed: Refusal) -> Result<u64> {
    Ok(path_number(call.param(name)).ok_or(malformed)?.into())
}

pub async fn list(call: &Call<'_>) -> Answer<Anchors> {
    call.ok(call.app.anchors(call.query::<Page>()?.before).await?)
}

pub async fn leaves(call: &Call<'_>) -> Answer<Leaves> {
    call.ok(call.app.anchor_leaves(number(call, "anchor", Refusal::AnchorNotFound)?).await?)
}

pub async fn token(call: &Call<'_>) -> Result<HttpResponse> {
    let anchor = number(call, "anchor", Refusal::AnchorNotFound)?;
    let token = call.app.anchor_token(anchor, number(call, "n", Refusal::NotFound)?).await?;
    call.other(typed(StatusCode::OK, "application/octet-stream", token))
}
