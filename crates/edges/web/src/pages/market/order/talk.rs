//! An order's messages and reviews.

use hotpod_app::market::Window;
use hotpod_market::answers::View;
use hotpod_market::order::Role;

use super::chain::Checked;
use crate::pages::market::prelude::*;
use crate::pages::market::{lasting, or_none, profile, until};

pub const SHOWN: u32 = 30;

pub fn messages(visit: &Visit, view: &View, window: Window) -> Markup {
    let length = view.counts.messages;
    let (act, readers) = match view.role {
        Role::Admin => ("write", "Both sides read it."),
        _ => ("message", "An operator can read it too."),
    };
    let form = Form::new(visit, act, "");
    html! { @if length > 0 || view.can.message { section.card #messages {
        h2 { "Messages" }
        @for message in &view.messages { div.item {
            small { strong { (words(message.author_role.name())) } ", " (when(message.created_at)) }
            p.said { (message.body) }
        } }
        (super::pager("messages", "messages", window, length))
        @if view.can.message { div.item[length > 0] { (form.around(html! {
            (form.area(field("body", "Your message").hint(readers), 2, "")) button { "Send" }
        })) } }
    } } }
}

fn review_form(visit: &Visit, view: &View) -> Markup {
    let form = Form::new(visit, "review", "");
    let stars = |name, label, none| {
        form.choice(
            field(name, label),
            or_none(none, (1..=5).rev().map(|stars| (stars.to_string(), format!("{stars} of 5")))),
            "",
        )
    };
    form.around(html! {
        p.soft {
            "Yours stays sealed until the other side writes one, or for " (lasting(hotpod_market::order::REVIEW_WINDOW)) "."
            @if let Some(last) = view.order.review_closes_at { " You have until " (until(last)) "." }
        }
        div.fields.short {
            (stars("overall", "Overall", "Choose")) (stars("quality", "Quality", "Skip"))
            (stars("communication", "Communication", "Skip")) (stars("timeliness", "Timeliness", "Skip"))
        }
        (form.area(field("body", "Your review").optional(), 3, ""))
        (ask("Post this review? You cannot change it afterwards.", "Yes, post it"))
        button.primary { "Post the review" }
    })
}

pub fn reviews(visit: &Visit, view: &View, chain: &Checked) -> Markup {
    html! { @if view.can.review || !view.reviews.is_empty() { section.card #reviews {
        h2 { "Reviews" }
        @for review in &view.reviews { div.item {
            h3 {
                "The " (review.author()) "'s review "
                @if review.published_at.is_none() { (badge("cool", "Sealed: only you see it")) }
                @else if chain.holds(review) { (badge("good", "Matches its seal")) } @else { (badge("bad", "Does not match its seal")) }
                @if review.order_cancelled { " " (badge("plain", "Cancelled order")) }
            }
            (profile::opinion(&review.opinion))
        } }
        @if view.can.review { (review_form(visit, view)) }
    } } }
}
