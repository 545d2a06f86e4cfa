//! Signing in, by a one-time link, and signing out.

use actix_web::HttpResponse;
use actix_web::http::Method;
use hotpod_app::SESSION_LIFETIME;
use hotpod_primitives::Span;

use super::prelude::*;
use crate::visit::{SESSION, cookie, is_mendable};

const NEXT: &str = "hotpod_next";
pub const WHILE_SIGNING_IN: Span = Span::minutes(15);

/// Only a plain path, which cannot lead off the site.
pub fn is_own_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.contains("//")
        && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_".contains(c))
}

/// Notes this page, to come back to.
pub fn remember(visit: &Visit, response: HttpResponse) -> HttpResponse {
    if visit.http.method() == Method::GET && is_own_path(visit.path()) {
        visit.with_cookie(response, NEXT, visit.path(), WHILE_SIGNING_IN)
    } else {
        response
    }
}

/// Goes on to where the person was heading.
pub fn go_on(visit: &Visit) -> HttpResponse {
    let asked = visit.fields.get("to").map(String::as_str);
    let next = asked.or(cookie(visit.http, NEXT)).filter(|path| is_own_path(path));
    visit.with_cookie(visit.redirect(next.unwrap_or("/")), NEXT, "", Span::ZERO)
}

pub async fn enter(visit: &Visit<'_>, secret: &str) -> Answer {
    if visit.session.is_some() {
        visit.app.sign_out(&visit.secret).await?;
    }
    let signed_up =
        visit.app.session(secret).await?.is_some_and(|session| session.account.label.is_some());
    let response = if signed_up { go_on(visit) } else { visit.redirect("/sign-up") };
    Ok(visit.with_cookie(response, SESSION, secret, SESSION_LIFETIME))
}

pub fn ways(visit: &Visit) -> Markup {
    html! { div.narrow.card {
        h1 { "Sign in" }
        (super::providers::sign_in_buttons(visit))
        p { "Open your sign-in link or invitation in this browser. The site's operator can make you one; there are no passwords." }
        p.soft { "Signed in elsewhere? " em { "My agents" } " makes a link for another browser." }
        p.soft { "Are you the operator? On the server, " code { "hotpod-server admin account link NAME" } " makes you a link." }
    } }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    if visit.session.is_some() { Ok(go_on(visit)) } else { visit.page("Sign in", ways(visit)) }
}

fn invitation(visit: &Visit) -> Markup {
    html! { div.narrow.card {
        h1 { "You are invited" }
        (super::providers::join_buttons(visit))
        (visit.form(visit.path(), html! {
            (field("login", "Your account's name").hint("Letters, digits and hyphens. It is shown beside your pods and entries.").text(visit.text("login")))
            button.primary { "Join" }
        }))
    } }
}

/// Only the button uses the link up: chat programs fetch links to preview them.
pub async fn link(visit: &Visit<'_>) -> Answer {
    let looked = visit.app.look_at_link(visit.param("link")).await;
    // Back, after signing in.
    if let (Err(Failure { kind: Kind::NotFound, .. }), Ok(login)) = (&looked, visit.login()) {
        let content = html! { div.narrow.card {
            h1 { "You are signed in as " (login) }
            p { "This link was used, or has expired." }
            a.button.primary href=(visit.url("/")) { "Continue" }
        } };
        return visit.page("Signed in", content);
    }
    let Some(login) = looked? else {
        return visit.page("Join", invitation(visit));
    };
    visit.page(
        "Sign in",
        html! { div.narrow.card {
            h1 { "Welcome" } p { "This link works once." }
            (visit.form(visit.path(), html! { @if let Some(to) = visit.fields.get("to") { (hidden("to", to)) } button.primary { "Sign in as " (login) } }))
        } },
    )
}

pub async fn use_link(visit: &Visit<'_>) -> Answer {
    let used = async {
        let name = visit
            .fields
            .contains_key("login")
            .then(|| visit.field("login", "the name"))
            .transpose()?;
        visit.app.use_link(visit.param("link"), name).await
    };
    match used.await {
        Err(failure) if is_mendable(&failure) => {
            visit.again("Join", failure.at("login"), invitation(visit))
        }
        secret => enter(visit, &secret?).await,
    }
}

pub async fn sign_out(visit: &Visit<'_>) -> Answer {
    match visit.text("act") {
        "everywhere" => visit.app.sign_out_everywhere(visit.login()?).await?,
        _ => visit.app.sign_out(&visit.secret).await?,
    }
    Ok(visit.with_cookie(visit.redirect("/"), SESSION, "", Span::ZERO))
}
