//! Signing in with GitHub or an OpenID Connect provider, and connecting an account to one.

use hotpod_app::{Callback, Provider};
use hotpod_primitives::{Digest, Span};

use super::prelude::*;
use super::sign_in::{WHILE_SIGNING_IN, enter};
use crate::answer::see_other;
use crate::visit::cookie;

/// Holds the attempt's secret, a dot, and the hash of an invitation if there is one.
const ATTEMPT: &str = "hotpod_oauth";

pub fn sign_in_buttons(visit: &Visit) -> Markup {
    html! { @for (provider, name) in visit.app.sign_in_providers() {
        p { a.button.primary href=(visit.url(format!("/login/{provider}"))) { "Sign in with " (name) } }
    } }
}

/// For an invitation's page.
pub fn join_buttons(visit: &Visit) -> Markup {
    html! { @for (provider, name) in visit.app.sign_in_providers() {
        p { a.button href=(visit.url(format!("/login/{provider}?invitation={}", visit.param("link")))) { "Join with " (name) } }
    } }
}

/// Which user of each provider signs in as this person.
pub async fn connections(visit: &Visit<'_>) -> Result<Markup> {
    Ok(html! { @for connection in visit.app.connections(visit.login()?).await? {
        @let provider = connection.provider;
        @let name = &connection.name;
        @match &connection.user {
            Some(user) => {
                p { "You can sign in with " (name) ", as " strong { (user) } "." }
                (visit.final_button("/login/disconnect", &format!("Disconnect {name}"), provider.as_str(), &[], &format!("Disconnect {user}? Once you sign out, {name} no longer signs you in, and you may need a link from the operator.")))
            }
            None => p { a.button href=(visit.url(format!("/login/{provider}"))) { "Connect " (name) } },
        }
    } })
}

fn provider(visit: &Visit) -> Provider {
    if visit.path().starts_with("/login/github") { Provider::GitHub } else { Provider::Oidc }
}

pub async fn start(visit: &Visit<'_>) -> Answer {
    let (url, secret) = visit.app.start_sign_in(provider(visit)).await?;
    let invitation = visit.fields.get("invitation").map(|secret| Digest::of(secret).to_string());
    let attempt = format!("{secret}.{}", invitation.unwrap_or_default());
    Ok(visit.with_cookie(see_other(url), ATTEMPT, &attempt, WHILE_SIGNING_IN))
}

/// Someone who is signed in connects that account, unless they came with an invitation.
pub async fn callback(visit: &Visit<'_>) -> Answer {
    let attempt = cookie(visit.http, ATTEMPT).and_then(|kept| kept.split_once('.'));
    let (secret, invitation) = attempt.unwrap_or_default();
    let error = visit.fields.get("error_description").or(visit.fields.get("error"));
    let callback = Callback {
        secret: secret.into(),
        state: visit.text("state").into(),
        code: visit.fields.get("code").cloned(),
        error: error.cloned().unwrap_or_default(),
    };
    let response = match (visit.login(), invitation.parse().ok()) {
        (Ok(login), None) => {
            let done = visit.app.connect(login, provider(visit), callback).await;
            visit.back("/me", done.map(|says| Flash::says(format!("you {says}"))))?
        }
        (_, invitation) => {
            let session = visit.app.finish_sign_in(provider(visit), callback, invitation).await?;
            enter(visit, &session).await?
        }
    };
    Ok(visit.with_cookie(response, ATTEMPT, "", Span::ZERO))
}

pub async fn disconnect(visit: &Visit<'_>) -> Answer {
    let provider = visit.text("act").parse().map_err(|_| super::unknown_act())?;
    let done = visit.app.disconnect(visit.login()?, provider).await;
    visit.back("/me", done.map(|says| Flash::says(format!("you {says}"))))
}
