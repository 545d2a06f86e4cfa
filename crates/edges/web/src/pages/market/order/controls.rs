//! Where an order stands, what its reader does next, and the ways to end it early.

use hotpod_market::answers::View;
use hotpod_market::order::{Role, Status};
use hotpod_market::turn::Shortfall;

use super::chain::Checked;
use crate::pages::market::prelude::*;
use crate::pages::market::{figures, many, options, until};

fn standing(view: &View, chain: &Checked) -> Markup {
    let order = &view.order;
    let undecided = view.counts.undecided();
    html! { p { @match order.status {
        Status::Requested => { "The provider has until " (until(order.respond_by)) " to answer. After that the hold is released." }
        Status::Accepted => "The provider has accepted. It draws a seed for each recording, and then delivers.",
        Status::InProgress | Status::Delivered if undecided > 0 => {
            "Waiting for the buyer's decision on " (many(undecided, "unit")) ". A unit that is not decided by its deadline is accepted and charged."
        }
        Status::InProgress | Status::Delivered => "Every unit so far is decided. The provider delivers the rest.",
        Status::Declined => "The provider declined, or did not answer in time. The whole hold is released.",
        Status::Completed => "Every unit is decided, and the rest of the hold is released.",
        Status::Cancelled => "The order was cancelled, and the rest of the hold is released.",
        Status::Disputed if view.related_to_latent => "No deadline accepts a unit during a dispute. The provider is related to the operator, so the buyer still decides, and an operator can only reject.",
        Status::Disputed => "No deadline accepts a unit during a dispute. An operator decides each one, and then closes it.",
    } }
    @if let Some((by, reason)) = chain.dispute().filter(|_| order.status == Status::Disputed) {
        p.soft { "The " (by) " opened it:" } blockquote.said { (reason) }
    } }
}

/// For an operator who is a party, and so cannot rule.
fn way_out_for_operator(visit: &Visit, view: &View) -> Markup {
    let is_operator = visit.session.as_ref().is_some_and(|session| session.operator);
    html! { @if is_operator && view.role != Role::Admin { p.notice.cool {
        "You are an operator, but cannot rule on your own order. If there is no other, appoint one: on the server, run "
        code { "hotpod-server admin account operator LOGIN" } ". Or rule through "
        a href=(visit.url("/docs/market-api#operators")) { "the API" } ", with the site's admin token."
    } } }
}

fn respond(visit: &Visit) -> Markup {
    let form = Form::new(visit, "respond", "");
    form.around(html! {
        details open[form.is_back] {
            summary { "Limit it to some robots" }
            (form.area(field("robots", "Robots' ids").hint("One to a line. With none, any robot of yours may deliver.").optional(), 2, ""))
        }
        (ask_if("decision", "decline", "Decline this order? That ends it, and the buyer gets the held credits back.", "Yes, decline it"))
        div.row { button.primary name="decision" value="accept" { "Accept the order" } button.danger name="decision" value="decline" { "Decline" } }
    })
}

fn deliver(visit: &Visit, view: &View, report: Markup) -> Markup {
    let form = Form::new(visit, "deliver", "");
    let id = view.order.order_id;
    html! { div.item {
        p { a.button.primary[view.counts.seeds == 0] href=(visit.url(format!("{}/seeds", super::path(id)))) { "Draw seeds and print cards" } }
        p.soft { "Deliver each recording's folder from a terminal, or paste its manifest here." }
        (copyable(&format!("launchpad market deliver {id} DIR")))
        p { a href=(visit.url(format!("{}/sign", super::path(id)))) { "Deliver with a security key" } }
        (form.folded("Deliver a manifest", html! {
            (report)
            (form.area(field("manifest", "Manifest, as JSON"), 10, ""))
            (form.text(field("note", "Note to the buyer").optional(), ""))
            div.row { button name="preview" value="on" { "Check it" } button.primary { "Deliver" } }
        }))
    } }
}

fn close_dispute(visit: &Visit, view: &View) -> Markup {
    let form = Form::new(visit, "close-dispute", "");
    let missing = view.order.quantity - view.counts.delivered;
    html! { div.item { (form.around(html! {
        @if missing > 0 { (form.choice(field("shortfall", &format!("At fault for {} never delivered", many(missing, "unit"))), options(Shortfall::ALL), "")) }
        (form.text(field("reason", "Reason for closing").hint("Both sides read it."), ""))
        (ask("Close the dispute? Your ruling on it is final.", "Yes, close it"))
        button.primary { "Close the dispute" }
    })) } }
}

pub fn next_step(visit: &Visit, view: &View, chain: &Checked, report: Markup) -> Markup {
    let counts = view.counts;
    let can = view.can;
    html! { section.card aria-label="Progress" {
        (figures(&[
            ("Delivered", format!("{} of {}", spelled(counts.delivered), spelled(view.order.quantity))),
            ("Undecided", spelled(counts.undecided())),
            ("Accepted", spelled(counts.accepted)),
            ("Rejected", spelled(counts.rejected)),
            ("Refunded or withdrawn", spelled(counts.reversed + counts.voided)),
        ]))
        (standing(view, chain))
        @if view.order.status == Status::Disputed { (way_out_for_operator(visit, view)) }
        @if let Some(first) = view.units.iter().find(|unit| can.decide && unit.decided_by.is_none()) {
            p { a.button.primary href=(visit.url(super::unit::path(view.order.order_id, first.seq))) { "Go through the undecided units" } }
        }
        @if can.respond { (respond(visit)) }
        @if can.deliver { (deliver(visit, view, report)) }
        @if can.close_dispute { (close_dispute(visit, view)) }
    } }
}

pub fn ways_out(visit: &Visit, view: &View) -> Markup {
    // A provider that can still decline needs no second button for it.
    let can_cancel = view.can.cancel && !(view.can.respond && view.role == Role::Provider);
    let dispute = Form::new(visit, "dispute", "");
    html! { @if can_cancel || view.can.dispute { section.card {
        h2 { "If something is wrong" }
        @if can_cancel { (Form::new(visit, "cancel", "").folded("Cancel the order", html! {
            p {
                "This is final, and releases what is still held."
                @if view.role == Role::Provider { " Undecided units are not paid for, and the missing ones count against your score." }
            }
            (ask("Cancel this order? It cannot be taken up again.", "Yes, cancel the order"))
            button.danger { "Cancel it" }
        })) }
        @if view.can.dispute { (dispute.folded("Open a dispute", html! {
            ul { @for effect in hotpod_market::dispute::effects(view) { li { (effect) } } }
            (way_out_for_operator(visit, view))
            (dispute.area(field("reason", "What went wrong").hint("The other side reads it too."), 3, ""))
            button.danger { "Open it" }
        })) }
    } } }
}
