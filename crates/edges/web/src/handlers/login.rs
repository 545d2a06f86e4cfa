//! A terminal's login, and a person's tokens and links.

use hotpod_app::{Body, LoginKey, Result};
use hotpod_wire::login::{
    DeviceAnswer, DeviceAnswerBody, DeviceBody, DeviceLogin, DeviceToken, DeviceTokenBody,
};
use hotpod_wire::person::{NewToken, OwnToken, SignInLink, Switch};

use super::person::login;
use crate::limits::client_address;
use crate::request::Request;
use crate::route::Optional;

pub async fn start(
    request: &Request<'_>,
    Optional(body): Optional<DeviceBody>,
) -> Result<DeviceLogin> {
    let address = client_address(request.http, &request.app.settings.trusted_proxies);
    request.app.start_login(address, body.fields()?).await
}

pub async fn poll(request: &Request<'_>, body: Body<DeviceTokenBody>) -> Result<DeviceToken> {
    request.app.poll_login(body.fields()?).await
}

pub async fn answer(request: &Request<'_>, body: Body<DeviceAnswerBody>) -> Result<DeviceAnswer> {
    let DeviceAnswerBody { user_code, answer } = body.fields()?;
    let key = LoginKey::UserCode(hotpod_logins::typed_code(&user_code));
    request.app.answer_login(login(request)?, key, answer.clone()).await?;
    Ok(answer)
}

pub async fn tokens(request: &Request<'_>) -> Result<Vec<OwnToken>> {
    request.app.tokens(login(request)?).await
}

pub async fn add_token(request: &Request<'_>) -> Result<NewToken> {
    request.app.add_token(login(request)?).await
}

pub async fn revoke_token(request: &Request<'_>) -> Result<Switch> {
    request.app.revoke_token(login(request)?, request.param("token").into()).await?;
    Ok(Switch { on: false })
}

pub async fn link(request: &Request<'_>) -> Result<SignInLink> {
    Ok(SignInLink { url: request.app.own_link(login(request)?).await? })
}

pub async fn sign_out(request: &Request<'_>) -> Result<Switch> {
    request.app.sign_out_everywhere(login(request)?).await?;
    Ok(Switch { on: false })
}
