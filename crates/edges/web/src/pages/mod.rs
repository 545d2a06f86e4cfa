//! The pages, one to a file, and the frame around them.

pub mod add_round;
pub mod audits;
pub mod code;
pub mod device;
pub mod docs;
pub mod draft;
pub mod edit;
pub mod files;
pub mod home;
pub mod launch;
pub mod ledger;
pub mod market;
pub mod me;
pub mod names;
mod new_checks;
pub mod notifications;
pub mod operator;
pub mod pick;
pub mod pod;
pub mod pod_access;
pub mod pod_controls;
pub mod pods;
pub mod providers;
pub mod round;
mod routes;
pub mod rules;
pub mod runs;
pub mod sign_in;
pub mod sign_up;
pub mod stats;
pub mod transparency;
pub mod verify;
pub mod waiting;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use hotpod_layout::Frame;
use prelude::*;
pub use routes::routes;

use crate::answer::{because, status_of};
use crate::forms::{self, Refusal, Typed};

/// What nearly every page needs.
mod prelude {
    pub use hotpod_app::{Failure, Kind, Result};
    pub use hotpod_layout::forms::{field, hidden};
    pub use hotpod_layout::{
        badge, copyable, deadline, empty, heading, markdown, sentence, table, time,
    };
    pub use hotpod_primitives::words::{counted, ordinal, thousands};
    pub use hotpod_wire::round::RoundStatus;
    pub use maud::{Markup, html};

    pub use crate::answer::Answer;
    pub use crate::forms::{ask, ask_if};
    pub use crate::visit::{Flash, Visit};
}

impl Visit<'_> {
    pub fn page(&self, title: &str, content: Markup) -> Answer {
        Ok(self.framed(StatusCode::OK, title, None, content))
    }

    /// A page that keeps itself fresh as `version` changes.
    pub fn live_page(&self, title: &str, version: i64, content: Markup) -> Answer {
        Ok(self.framed(StatusCode::OK, title, Some(version), content))
    }

    /// A form shown again as it was filled in, under what is wrong with it.
    pub fn again(&self, title: &str, failure: Failure, form: Markup) -> Answer {
        let content = Typed::of(self, Some(Refusal::of(&failure))).shown_in(&form);
        Ok(because(self.framed(status_of(&failure), title, None, content), failure))
    }

    /// A form that acts once, however often it is sent.
    pub fn form(&self, path: impl std::fmt::Display, fields: Markup) -> Markup {
        html! { form method="post" action=(self.url(path)) { (hidden("csrf", self.seal("form"))) (forms::blank_mark()) (fields) } }
    }

    /// A form that is one button, which posts `act` and these fields.
    pub fn button(
        &self,
        path: impl std::fmt::Display,
        words: &str,
        act: &str,
        fields: &[(&str, &str)],
    ) -> Markup {
        self.form(path, html! { @for (name, value) in fields { (hidden(name, value)) } button name="act" value=(act) { (words) } })
    }

    /// A [`Self::button`] for what cannot be undone, which asks `question` first.
    pub fn final_button(
        &self,
        path: impl std::fmt::Display,
        words: &str,
        act: &str,
        fields: &[(&str, &str)],
        question: &str,
    ) -> Markup {
        self.form(
            path,
            html! {
                @for (name, value) in fields { (hidden(name, value)) }
                (ask(question, words))
                button name="act" value=(act) { (words) }
            },
        )
    }

    pub fn links(&self, links: &[(&str, &str)]) -> Markup {
        html! { @for (path, words) in links {
            a href={ (self.root) (path) } aria-current=[(self.path() == *path).then_some("page")] { (words) }
        } }
    }

    fn framed(
        &self,
        status: StatusCode,
        title: &str,
        live: Option<i64>,
        content: Markup,
    ) -> HttpResponse {
        let navigation = html! {
            nav aria-label="Site" { (self.links(&[("/pods", "Pods"), ("/market", "Market"), ("/ledger", "Ledger"), ("/stats", "Models"), ("/docs", "Docs")])) }
            nav.account aria-label="Account" {
                @if let Some(session) = &self.session {
                    @if session.operator { (self.links(&[("/operator", "Operator")])) }
                    (self.links(&[("/launch", "Launch a pod"), ("/me", "My agents")]))
                    a href=(self.url(waiting::PATH)) aria-current=[(self.path() == waiting::PATH).then_some("page")] {
                        strong { (session.account.login) } " · " (waiting::TITLE)
                    }
                } @else { (self.links(&[("/login", "Sign in")])) }
            }
        };
        let footer = html! { nav aria-label="About" {
            (self.links(&[("/rules", "Rules"), ("/house", "Unpaid accounts"), ("/verify", "Verify a round"), ("/transparency", "Transparency"), ("/skill/SKILL.md", "Agent skill")]))
        } };
        let unsigned = self.session.as_ref().is_some_and(|session| session.account.label.is_none());
        let content = html! {
            @if let Some(flash) = self.flash().filter(|flash| !flash.refills) {
                div.notice.bad[flash.failed].good[!flash.failed] role="status" {
                    p { (sentence(&flash.says)) @if flash.secret.is_some() { strong { " Copy it now: it is shown only once." } } }
                    @if let Some(secret) = &flash.secret { (copyable(secret)) }
                    @if flash.repeated { p { small { "You had sent this form before, so nothing was done twice." } } }
                }
            }
            @if unsigned && self.path() != "/sign-up" {
                p.notice.hot { a href=(self.url("/sign-up")) { "Finish signing up" } " before you launch, enter or judge." }
            }
            @if let Some(typed) = &self.typed { (typed.shown_in(&content)) } @else { (content) }
        };
        self.html(
            status,
            Frame { root: self.root, title, navigation, footer, live }.around(content),
        )
    }
}

pub fn unknown_act() -> Failure {
    Failure::invalid("the form does not say what to do: reload its page")
}

pub async fn missing(_: &Visit<'_>) -> Answer {
    Err(Failure::not_found("there is no such page"))
}

pub async fn asset(visit: &Visit<'_>) -> Answer {
    let found = hotpod_layout::ASSETS
        .into_iter()
        .chain(hotpod_layout::MARKET_ASSETS)
        .chain([code::STYLESHEET])
        .find(|(name, ..)| *name == visit.param("name"));
    let (_, content_type, text) =
        found.ok_or_else(|| Failure::not_found("there is no such file"))?;
    let response = crate::answer::typed(StatusCode::OK, content_type, text);
    Ok(crate::answer::with_header(
        response,
        actix_web::http::header::CACHE_CONTROL,
        "public, max-age=31536000, immutable",
    ))
}

/// A failure as a page. One that needs a sign-in offers it, and comes back here afterwards.
pub fn trouble(visit: &Visit, failure: Failure) -> HttpResponse {
    let words = forms::words(&failure);
    let (title, says) = match failure.kind {
        Kind::Unauthenticated => {
            let page = visit.framed(
                StatusCode::UNAUTHORIZED,
                "Sign in",
                None,
                html! { (visit.salvaged()) (sign_in::ways(visit)) },
            );
            return sign_in::remember(visit, page);
        }
        Kind::NotFound if visit.session.is_none() && visit.path().starts_with("/p/") => {
            let content = html! { div.narrow.card {
                h1 { "Unavailable" } p { (sentence(&words)) }
                p { "If it is private and you were invited, sign in to see it." }
                a.button href=(visit.url("/login")) { "Sign in" }
            } };
            let page = visit.framed(StatusCode::NOT_FOUND, "Unavailable", None, content);
            return sign_in::remember(visit, page);
        }
        Kind::NotFound | Kind::Gone => ("Unavailable", words.as_str()),
        Kind::Market(_) if status_of(&failure) == StatusCode::NOT_FOUND => {
            ("Unavailable", words.as_str())
        }
        Kind::Forbidden => ("Not allowed", words.as_str()),
        Kind::Bug => ("Something broke", "this is a fault in the site, and it has been logged"),
        _ => ("That did not work", words.as_str()),
    };
    let content = html! { div.narrow.card {
        h1 { (title) } p { (sentence(says)) }
        @if visit.http.method() == "POST" { p.soft { "Your browser's Back button leads to the form." } }
        (visit.salvaged())
        a.button href=(visit.url("/")) { "Go to the home page" }
    } };
    because(visit.framed(status_of(&failure), title, None, content), failure)
}
