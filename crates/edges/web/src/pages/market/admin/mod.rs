//! The market's administration: its frame, and the queues that wait for an operator.

pub mod accounts;
pub mod credits;
pub mod providers;

use hotpod_market::admin::CreditRequest;
use hotpod_market::credits::MoveKind;

use super::prelude::*;
use super::{many, orders};

const TABS: &[(&str, &str)] = &[
    ("/market/admin", "Queues"),
    ("/market/admin/providers", "Providers"),
    ("/market/admin/accounts", "Accounts"),
    ("/market/admin/credits", "Credits"),
    ("/market/audits", "Audits and pauses"),
];

pub fn administration(visit: &Visit, content: Markup) -> Shown {
    let lead = html! { "Everything that you do here enters " a href=(visit.url("/operator/audit")) { "the audit log" } ", with your reason." };
    let content = html! {
        (heading("Market administration", lead))
        nav.tabs aria-label="Administration" { (visit.links(TABS)) }
        (content)
    };
    frame(visit, "Market administration", content)
}

pub fn reason(form: &Form) -> Markup {
    form.text(field("reason", "Reason"), "")
}

/// The account that a posted form is about.
pub fn account(visit: &Visit) -> Result<hotpod_primitives::Login> {
    Ok(visit.text("about").parse().or(Err(Refusal::AccountNotFound))?)
}

fn request(visit: &Visit, request: &CreditRequest) -> Markup {
    let form = Form::new(visit, "request", &request.account);
    // The request's own key, so that it is granted once from however many tabs.
    let id = request.credit_request_id.map(|id| id.to_string()).unwrap_or_default();
    let once = format!("request {id} {} {}", request.account, request.created_at);
    html! { div.item {
        h3 { (request.account) " asks for " (many(request.units, "credit")) }
        small { (when(request.created_at)) }
        @if let Some(note) = &request.note { blockquote.said { (note) } }
        (form.around(html! {
            (no_enter()) (hidden("idempotency_key", once)) (hidden("credit_request_id", id)) (hidden("account", &request.account))
            div.fields { (form.text(field("units", "Credits"), &request.units.to_string())) (credits::reason(&form)) }
            div.row { button.primary { "Grant" } button.danger name="decline" value="on" { "Decline" } }
        }))
    } }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let app = visit.app;
    let who = who(visit)?;
    let disputed = app.disputed_orders(&who).await?;
    let requests = app.credit_requests(&who).await?.requests;
    let unlisted = app.managed_providers(&who, Some(false), "").await?.providers;
    let content = html! {
        section.card {
            h2 { "Disputes" }
            @if disputed.orders.is_empty() { (empty("No order is in dispute.")) } @else { (orders::rows(visit, &disputed)) }
            @if disputed.has_more { p.soft { "More wait behind these." } }
            form.item action=(visit.url("/market/admin/order")) {
                (field("id", "Open any order by its id").hint("Its first 8 characters are enough. Its page is where you reverse an accepted unit.").text("")) button { "Open" }
            }
        }
        div.pair {
            section.card {
                h2 { "Requests for credits" }
                @if requests.is_empty() { (empty("Nobody asks for credits.")) }
                @for one in &requests { (request(visit, one)) }
            }
            section.card {
                h2 { "Unlisted providers" }
                @if unlisted.is_empty() { (empty("Every provider is listed.")) }
                @for one in &unlisted { (providers::provider(visit, one)) }
            }
        }
    };
    Ok(administration(visit, content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn find_order(visit: &Visit<'_>) -> Answer {
    let found = visit.app.find_orders(&who(visit)?, visit.text("id")).await?;
    if let [only] = found.orders.as_slice() {
        return Ok(visit.redirect(super::order::path(only.order_id)));
    }
    let content =
        html! { section.card { h2 { "Orders whose id starts so" } (orders::rows(visit, &found)) } };
    administration(visit, content).answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let done = async {
        match visit.text("act") {
            "request" if visit.text("decline").is_empty() => {
                credits::moved(visit, MoveKind::Grant).await
            }
            "request" => {
                let body = Sent::new(visit).texts(&["reason", "credit_request_id"]).read()?;
                visit.app.decline_credit_request(&who(visit)?, account(visit)?, body).await?;
                Ok(Flash::says("the request is declined"))
            }
            "flag" => providers::flag(visit).await,
            _ => Err(unknown_act()),
        }
    };
    settle(visit, done.await, page(visit)).await
}
