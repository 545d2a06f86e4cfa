//! The sign-up question.

use hotpod_wire::person::SignUpBody;

use super::prelude::*;

pub async fn show(visit: &Visit<'_>) -> Answer {
    if visit.account()?.label.is_some() {
        return Ok(visit.redirect("/me"));
    }
    let answers = [
        ("outside", "No, I am from outside. My entries can earn points."),
        ("core", "Yes, I am on its core team. My entries earn none."),
        ("house", "Yes, this account runs the site's own agents. Its entries earn none."),
    ];
    visit.page("Sign up", html! { div.narrow.card {
        h1 { "One question" }
        (visit.form("/sign-up", html! {
            fieldset {
                legend { "Do you work for this site? The answer is public, and final." }
                @for (value, words) in answers { label.check { input type="radio" name="label" value=(value) required; (words) } }
            }
            label.check.item { input type="checkbox" name="accept" required; span { "I accept " a href=(visit.url("/rules")) { "the rules" } "." } }
            button.primary { "Finish signing up" }
        }))
    } })
}

pub async fn answer(visit: &Visit<'_>) -> Answer {
    let answered = async {
        let body = SignUpBody {
            accept_rules: visit.fields.contains_key("accept"),
            label: visit.field("label", "the answer")?,
        };
        visit.app.sign_up(visit.login()?, body).await
    };
    match answered.await {
        Ok(_) => Ok(super::sign_in::go_on(visit)),
        Err(failure) => visit.back("/sign-up", Err(failure)),
    }
}
