//! An order's hash chain, and the site's own check of it.

use std::sync::Arc;

use hotpod_app::market::{Lists, OrderAccess, Window};
use hotpod_market::answers::View;
use hotpod_market::event::{self, Event};
use hotpod_market::order::Role;
use hotpod_market::record::{self, Mismatch};
use hotpod_market::review::Review;

use crate::pages::market::many;
use crate::pages::market::prelude::*;

const SHOWN: u32 = 100;
const READ_AT_ONCE: u32 = 500;

#[derive(Default)]
pub struct Checked {
    fault: Option<Mismatch>,
    /// The events that the terms, the reviews and a dispute are read from.
    notable: Vec<Event>,
}

impl Checked {
    pub fn holds(&self, review: &Review) -> bool {
        !matches!(self.fault, Some(Mismatch::Chain(_) | Mismatch::CutOff))
            && review.matches_its_seal(&self.notable)
    }

    /// Who opened the latest dispute, and why.
    pub fn dispute(&self) -> Option<(Role, &str)> {
        let opened = self.notable.iter().rfind(|event| event.kind == "dispute_opened")?;
        Some((opened.actor_role, opened.payload.get("reason")?.as_str()?))
    }
}

/// Follows the whole chain, with only a window of it in memory.
async fn check(visit: &Visit<'_>, order_access: &OrderAccess) -> Result<Checked> {
    let view: View = visit.app.order_view(order_access, Lists::NONE).await?;
    let length = u32::try_from(view.counts.events).map_err(Failure::bug)?;
    let mut head = Ok(None);
    let mut notable = vec![];
    for after in (0..length.div_ceil(READ_AT_ONCE)).map(|step| step * READ_AT_ONCE) {
        let window = Window { after, limit: READ_AT_ONCE.min(length - after) };
        let events = visit.app.order_events(order_access, window).await?;
        head = head.and_then(|head| event::follow(head, &events));
        let kinds = ["order_created", "dispute_opened", "review_posted", "reviews_published"];
        notable.extend(events.into_iter().filter(|event| kinds.contains(&&*event.kind)));
    }
    let fault = match head {
        Err(broken) => Some(broken.into()),
        Ok(head) if head != view.head => Some(Mismatch::CutOff),
        Ok(_) => record::check_terms(&view.order, &notable)
            .and(record::check_seals(&view.reviews, &notable))
            .err(),
    };
    Ok(Checked { fault, notable })
}

pub async fn checked(visit: &Visit<'_>, order_access: &OrderAccess) -> Result<Arc<Checked>> {
    let name = format!("order check {}", super::id(visit)?);
    visit
        .cache
        .get(name, order_access.version, async || Ok((check(visit, order_access).await?, 4096)))
        .await
}

fn row(place: u64, event: &Event) -> Markup {
    let facts =
        event.payload.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    html! { details.event {
        summary {
            (place) ". " (words(&event.kind)) @if let Some(seq) = event.payload.get("seq") { " (" (seq) ")" } " "
            small { (words(event.actor_role.name())) ", " (when(event.created_at)) }
        }
        dl {
            @for (name, value) in facts { dt { (name) } dd { code { @match value.as_str() { Some(text) => (text), None => (value) } } } }
            dt { "hash" } dd { code { (event.hash) } }
        }
    } }
}

async fn content(visit: &Visit<'_>, order_access: &OrderAccess, window: Window) -> Result<Markup> {
    let view = visit.app.order_view(order_access, Lists::NONE).await?;
    let checked = checked(visit, order_access).await?;
    let events = visit.app.order_events(order_access, window).await?;
    Ok(html! {
        (super::head(visit, &view))
        @match &checked.fault {
            None => p.notice.good { strong { "The chain is intact." } " Each of its " (many(view.counts.events, "event")) " follows from the one before, and the terms and published reviews match it." },
            Some(fault) => p.notice.bad { strong { "The record fails its check. " } (sentence(&fault.to_string())) },
        }
        div.split {
            div { section.card #events {
                h2 { "Events" }
                @for (place, event) in (u64::from(window.after) + 1..).zip(&events) { (row(place, event)) }
                (super::pager("events", "events", window, view.counts.events))
            } }
            div { section.card {
                h2 { "Check it yourself" }
                p.soft { "The check above is the site's own. This one runs on your computer, and fails if the chain ever loses the event that it ends with now." }
                (copyable(&format!("launchpad market verify {}{}", view.order.order_id, view.head.map(|head| format!(" --head {head}")).unwrap_or_default())))
                p {
                    a href=(visit.url(format!("/api/market/orders/{}/receipt", view.order.order_id))) { "The order's receipt" }
                    " holds the chain and " a href=(visit.url("/transparency")) { "its anchors" } ", and is checked without this site."
                }
            } }
        }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let order_access = super::order_access(visit).await?;
    let id = super::id(visit)?;
    let window = super::window(visit, "events", SHOWN, 0);
    let name = format!("order chain {} {} {}", visit.path(), order_access.role, window.after);
    let content = visit
        .cache
        .html(name, order_access.version, async || content(visit, &order_access, window).await)
        .await?;
    frame(visit, &super::title(id), html! { (content) }).answer(visit)
}
