//! An order's page, as its buyer, its provider or an operator sees it. It shows one window of its
//! units, and a large order's is rendered once for each version.

pub mod act;
pub mod chain;
mod controls;
pub mod player;
pub mod seeds;
pub mod sign;
mod talk;
pub mod unit;
mod units;

use std::sync::Arc;

use actix_web::http::Method;
use hotpod_app::market::{Lists, OrderAccess, Window};
use hotpod_market::answers::View;
use hotpod_market::order::{Order, Role};

use super::prelude::*;
use super::{lasting, many, status_badge};

pub fn id(visit: &Visit) -> Result<Id> {
    Ok(visit.param("order").parse().or(Err(Refusal::OrderNotFound))?)
}

pub fn path(order: Id) -> String {
    format!("/market/orders/{order}")
}

fn title(order: Id) -> String {
    format!("Order {:.8}", order.to_string())
}

fn provides(view: &View) -> bool {
    view.role == Role::Provider || (view.role == Role::Buyer && view.order.practice)
}

/// The order with none of its lists.
pub async fn outline(visit: &Visit<'_>, order_access: &OrderAccess) -> Result<View> {
    visit.app.order_view(order_access, Lists::NONE).await
}

/// What each of an order's pages opens with.
pub fn head(visit: &Visit, view: &View) -> Markup {
    let order = &view.order;
    let path = path(view.order.order_id);
    html! {
        header.head {
            div.row.apart { h1 { (title(order.order_id)) } span { @if order.practice { (badge("plain", "Practice")) " " } (status_badge(order.status)) } }
            p.lead {
                (many(order.quantity, order.unit_type)) " on " (order.platform) ", from "
                @if order.practice || !view.provider_listed { (view.provider.name) } @else { a href=(visit.url(format!("/market/providers/{}", view.provider.slug))) { (view.provider.name) } }
                " for " (view.buyer) "."
            }
        }
        nav.tabs aria-label="Order" {
            (visit.links(&[(&path, "Overview")]))
            @if provides(view) { (visit.links(&[(&format!("{path}/seeds"), "Seeds and cards")])) }
            (visit.links(&[(&format!("{path}/chain"), "Chain")]))
        }
    }
}

/// Links to the other windows of a list of `length` things, which `?name=` chooses among.
fn pager(name: &str, things: &str, window: Window, length: i64) -> Markup {
    let after = i64::from(window.after);
    let limit = i64::from(window.limit);
    let link = |after: i64, text: &str| html! { a.button href={ "?" (name) "=" (after.max(0) + 1) "#" (name) } { (text) } };
    html! { @if after > 0 || length > limit { div.row.item.pager {
        span.soft { (spelled((after + 1).min(length))) " to " (spelled((after + limit).min(length))) " of " (spelled(length)) }
        @if after > 0 { (link(after.min(length) - limit, &format!("Earlier {things}"))) }
        @if after + limit < length { (link(after + limit, &format!("Later {things}"))) }
        @if length > 2 * limit { form.row action={ "#" (name) } {
            input name=(name) inputmode="numeric" size="6" required aria-label={ "Show " (things) " from number" } placeholder="Number";
            button { "Go" }
        } }
    } } }
}

/// `limit` things from the number that the query names, or else after `usual`.
fn window(visit: &Visit, name: &str, limit: u32, usual: i64) -> Window {
    let from =
        asked::<String>(visit, name).and_then(|typed| hotpod_market::credits::read_spelled(&typed));
    let after = from.map_or(usual, |first| first.saturating_sub(1));
    Window { after: after.max(0).try_into().unwrap_or(u32::MAX), limit }
}

fn terms(order: &Order) -> Markup {
    let terms = &order.terms;
    let facts = [
        ("Streams", terms.required_streams.join(", ")),
        ("Objects", terms.objects.join(", ")),
        ("At least", terms.min_active_s.map(|least| many(least, "second")).unwrap_or_default()),
        ("Formats", terms.formats.clone().unwrap_or_default()),
        ("Rights", terms.rights.clone().unwrap_or_default()),
        ("Requires", terms.requirements().join(", ")),
        ("Codecs refused", terms.excluded_codecs.join(", ")),
        ("Robots", order.robots.join(", ")),
        ("Decide within", lasting(order.decide_within_sec)),
    ];
    html! { section.card {
        h2 { "Terms" }
        p.said { (terms.instruction) }
        dl {
            @for step in &terms.rubric { dt { "Step " (step.id) } dd { (step.label) " " small { (format!("{:.0}%", step.max * 100.0)) } } }
            @for (name, fact) in facts { @if !fact.is_empty() { dt { (name) } dd { (fact) } } }
        }
        @if let Some(note) = &order.note { h3 { "The buyer's note" } p.said { (note) } }
        details { summary { "Id and hash" } dl { dt { "Order" } dd { code { (order.order_id) } } dt { "Terms" } dd { code { (order.terms_sha256) } } } }
    } }
}

fn credits(order: &Order) -> Markup {
    let held = order.hold_units - order.charged_units - order.released_units - order.reversed_units;
    let amounts = [
        ("For a unit", order.unit_price_units, true),
        ("Held at first", order.hold_units, true),
        ("Still held", held, true),
        ("Charged", order.charged_units, true),
        ("Returned to the buyer", order.released_units, false),
        ("Refunded", order.reversed_units, false),
        ("The provider earned", order.provider_units, false),
        ("The site's fee", order.fee_units, false),
    ];
    html! { section.card { h2 { "Credits" } dl.amounts {
        @for (name, amount, always) in amounts { @if always || amount != 0 { dt { (name) } dd.num { (spelled(amount)) } } }
    } } }
}

/// `report` is what came of a manifest that was just posted.
async fn content(visit: &Visit<'_>, order_access: &OrderAccess, report: Markup) -> Result<Markup> {
    let counts = order_access.counts;
    let shown = i64::from(units::SHOWN);
    // It opens at the window that holds the first undecided unit.
    let looks = counts.delivered > shown && counts.undecided() > 0;
    let first = if looks { visit.app.next_undecided(order_access, 0).await? } else { None };
    let passed = first.map_or(0, |seq| seq - 1);
    let units = window(visit, "units", units::SHOWN, passed - passed % shown);
    let messages = window(visit, "messages", talk::SHOWN, counts.messages - i64::from(talk::SHOWN));
    let lists = Lists { units, messages, ..Lists::NONE };
    let view: View = visit.app.order_view(order_access, lists).await?;
    let needs_chain = view.order.status == hotpod_market::order::Status::Disputed
        || view.reviews.iter().any(|review| review.published_at.is_some());
    let chain =
        if needs_chain { chain::checked(visit, order_access).await? } else { Arc::default() };
    Ok(html! {
        (head(visit, &view))
        div.split {
            div {
                (controls::next_step(visit, &view, &chain, report))
                (talk::reviews(visit, &view, &chain))
                (units::list(visit, &view, units))
                (talk::messages(visit, &view, messages))
            }
            div { (terms(&view.order)) (credits(&view.order)) (controls::ways_out(visit, &view)) }
        }
    })
}

async fn page(visit: &Visit<'_>, order_access: &OrderAccess, report: Markup) -> Result<Shown> {
    let content = if visit.http.method() == Method::POST || !order_access.is_worth_keeping() {
        Arc::new(content(visit, order_access, report).await?)
    } else {
        // Its forms hold the session's token, so a rendering is one session's.
        let name = format!(
            "order {} {:?} {}",
            super::form::here(visit),
            order_access.can,
            visit.seal("form")
        );
        visit
            .cache
            .html(name, order_access.version, async || content(visit, order_access, report).await)
            .await?
    };
    Ok(frame(visit, &title(id(visit)?), html! { (content) }))
}

async fn order_access(visit: &Visit<'_>) -> Result<OrderAccess> {
    visit.app.order_access(&who(visit)?, id(visit)?).await
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let order_access = order_access(visit).await?;
    let Shown(title, content) = page(visit, &order_access, html! {}).await?;
    visit.live_page(&title, order_access.version, content)
}
