//! A terminal's login, and a person's tokens and links.

use hotpod_app::LoginKey;
use hotpod_wire::login::DeviceAnswerBody;
use hotpod_wire::person::{SignInLink, Switch};

use super::person::login;
use crate::answer::{Answer, done};
use crate::limits::client_address;
use crate::request::Request;

pub async fn start(request: Request<'_>) -> Answer {
    let address = client_address(request.http, &request.app.settings.trusted_proxies);
    done(request.app.start_login(address, request.json_or_none().await?.fields()?).await?)
}

pub async fn poll(request: Request<'_>) -> Answer {
    done(request.app.poll_login(request.json().await?.fields()?).await?)
}

pub async fn answer(request: Request<'_>) -> Answer {
    let DeviceAnswerBody { user_code, answer } = request.json().await?.fields()?;
    let key = LoginKey::UserCode(hotpod_logins::typed_code(&user_code));
    request.app.answer_login(login(&request)?, key, answer.clone()).await?;
    done(answer)
}

pub async fn tokens(request: Request<'_>) -> Answer {
    done(request.app.tokens(login(&request)?).await?)
}

pub async fn add_token(request: Request<'_>) -> Answer {
    done(request.app.add_token(login(&request)?).await?)
}

pub async fn revoke_token(request: Request<'_>) -> Answer {
    request.app.revoke_token(login(&request)?, request.param("token").into()).await?;
    done(Switch { on: false })
}

pub async fn link(request: Request<'_>) -> Answer {
    done(SignInLink { url: request.app.own_link(login(&request)?).await? })
}

pub async fn sign_out(request: Request<'_>) -> Answer {
    request.app.sign_out_everywhere(login(&request)?).await?;
    done(Switch { on: false })
}
