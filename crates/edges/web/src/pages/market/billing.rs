//! An account's credits: its balance, their movements, and asking for a grant.

use hotpod_market::credits::Line;

use super::prelude::*;
use super::{figures, many, order_link};

/// A buyer's movements have a column for each balance, so that a hold and its charges add up to one payment.
pub fn movements(visit: &Visit, entries: &[Line], has_more: bool, as_buyer: bool) -> Markup {
    let headings: &[_] = if as_buyer {
        &["What happened", "#Available", "#Held", "#Spent"]
    } else {
        &["What happened", "#Credits"]
    };
    html! { section.card {
        h2 { "Movements" }
        @if let Some(last) = entries.last() {
            (table("Movements", headings, html! { @for line in entries { tr {
                td { div {
                    (line.words())
                    @if let Some(order) = line.order_id { ": " (order_link(visit, order)) }
                    @if let Some(seq) = line.unit_seq { ", unit " (seq) }
                    @if let Some(reason) = &line.reason { ": " (reason) }
                    br; small { (when(line.created_at)) }
                } }
                @if as_buyer { @for change in line.changes() { td.num { (change) } } } @else { td.num { (spelled(line.units)) } }
            } } }))
            @if has_more { a.button href={ "?before=" (last.entry) } { "Older movements" } }
        } @else { (empty("No credits have moved yet.")) }
    } }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let ledger = visit.app.credit_ledger(&who(visit)?, asked(visit, "before")).await?;
    let balance = ledger.balance;
    let form = Form::new(visit, "ask", "");
    let content = html! {
        (heading("Billing", "One credit is one US cent. An order holds its price, and each unit that you accept is charged from that hold."))
        div.split {
            div {
                section.card aria-label="Balance" { (figures(&[
                    ("Available", spelled(balance.available_units)),
                    ("Held for orders", spelled(balance.reserved_units)),
                    ("Spent", spelled(balance.spent_units)),
                ])) }
                (movements(visit, &ledger.entries, ledger.has_more, true))
            }
            div { section.card {
                h2 { "Ask for credits" }
                @if let Some(request) = &ledger.request {
                    p.notice.cool { "You asked for " (many(request.units, "credit")) " on " (when(request.created_at)) ". A new request replaces it." }
                } @else if let Some(declined) = &ledger.declined_request {
                    div.notice.hot {
                        p { "Your request for " (many(declined.units, "credit")) " was declined on " (when(declined.declined_at)) ":" }
                        p.said { (declined.reason) }
                    }
                } @else { p.soft { "The site's operator grants them. This site takes no payment itself." } }
                (form.around(html! {
                    (form.text(field("units", "Credits"), ""))
                    (form.area(field("note", "Note").hint("Such as an invoice's number.").optional(), 2, ""))
                    button.primary { "Ask for a grant" }
                }))
            } }
        }
    };
    Ok(frame(visit, "Billing", content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let body = Sent::new(visit).numbers(&["units"]).texts(&["note"]);
    let done = async { visit.app.ask_for_credits(&who(visit)?, body.read()?).await };
    settle(visit, done.await.map(|_| Flash::says("the operator has your request")), page(visit))
        .await
}
