//! Lists of orders.

use hotpod_market::answers::Orders;

use super::prelude::*;
use super::{many, order_link, status_badge};

pub fn rows(visit: &Visit, list: &Orders) -> Markup {
    table(
        "Orders",
        &["Order", "Status", "Units", "Instruction", "#Price", "#Charged", "Placed"],
        html! { @for order in &list.orders { tr {
            td { (order_link(visit, order.order_id)) }
            td { (status_badge(order.status)) @if order.practice { " " (badge("plain", "Practice")) } }
            td { (many(order.quantity, order.unit_type)) }
            td { (format!("{:.60}", order.terms.instruction)) @if order.terms.instruction.chars().nth(60).is_some() { "…" } }
            td.num { (spelled(order.unit_price_units)) } td.num { (spelled(order.charged_units)) } td { (when(order.requested_at)) }
        } } },
    )
}

/// One page of the account's orders, or `none`.
pub async fn list(visit: &Visit<'_>, as_provider: bool, none: Markup) -> Result<Markup> {
    let list = visit.app.orders(&who(visit)?, as_provider, asked(visit, "before")).await?;
    Ok(html! { @if let Some(last) = list.orders.last() { div.card {
        (rows(visit, &list))
        @if list.has_more { a.button href={ "?before=" (last.order_id) } { "Older orders" } }
    } } @else { (empty(none)) } })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let none = html! { "You have placed no orders. Find a provider in " a href=(visit.url("/market")) { "the directory" } "." };
    let lead = html! { "Those that you placed. Those that you received are in " a href=(visit.url("/market/provider/orders")) { "the provider console" } "." };
    frame(
        visit,
        "My orders",
        html! { (heading("My orders", lead)) (list(visit, false, none).await?) },
    )
    .answer(visit)
}
