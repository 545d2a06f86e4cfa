//! Appeals, and the operator's rulings on them.

use crate::answer::{Answer, done};
use crate::request::Request;

pub async fn appeal(request: Request<'_>) -> Answer {
    request.app.require_disputes()?;
    done(request.app.appeal(request.agent()?, request.round()?, request.json().await?).await?)
}
