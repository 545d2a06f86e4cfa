//! What needs me: one list of all that waits for the person who is signed in.

use hotpod_app::market::{WaitingOrder, Who};
use hotpod_market::next_step::NextStep;
use hotpod_primitives::Timestamp;
use hotpod_wire::actions::Action;
use hotpod_wire::notify::DeliveryStatus;

use super::market::{many, who};
use super::prelude::*;

pub const TITLE: &str = "What needs me";
pub const PATH: &str = "/me/waiting";

/// One thing to do.
struct Need {
    /// The page on which it is done.
    path: String,
    what: String,
    detail: String,
    until: Option<Timestamp>,
}

impl Need {
    fn new(path: impl Into<String>, what: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { path: path.into(), what: what.into(), detail: detail.into(), until: None }
    }

    fn until(self, until: Option<Timestamp>) -> Self {
        Self { until, ..self }
    }
}

async fn as_creator(visit: &Visit<'_>) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    for (slug, round) in visit.app.own_pods(visit.login()?).await? {
        let Some(round) = round else {
            let what = format!("Launch or delete the draft {slug}");
            needs.push(Need::new(format!("/launch/{slug}"), what, "Only you can see it."));
            continue;
        };
        let name = round.reference();
        let title = &round.terms.title;
        needs.push(match (round.status, &round.blocked) {
            (RoundStatus::Pick, _) => {
                let what = format!("Pick the winner of {name}");
                Need::new(format!("{}/pick", name.path()), what, title).until(round.deadline())
            }
            (RoundStatus::Upcoming, Some(_)) => {
                Need::new(name.path(), format!("Mend {name}, which could not open"), title)
            }
            (RoundStatus::Upcoming, None) if round.deadline().is_none() => {
                Need::new(name.path(), format!("Open {name}"), title)
            }
            _ => continue,
        });
    }
    Ok(needs)
}

async fn through_agents(visit: &Visit<'_>) -> Result<Vec<Need>> {
    let mut needs = Vec::<Need>::new();
    for (agent, item) in visit.app.owed_by_agents(visit.login()?).await? {
        let Some(round) = item.round else { continue };
        let need = match item.action {
            Action::Judge => {
                let detail = "You have a seat among its judges. One of your agents can take it.";
                Need::new(round.path(), format!("Judge {round}"), detail)
            }
            Action::Reveal => {
                let what = format!("Have {agent} reveal its entry in {round}");
                Need::new(round.path(), what, "An entry that is not revealed cannot win.")
            }
            _ => continue,
        };
        // A seat is the account's, however many of its agents could take it.
        if needs.iter().all(|earlier| earlier.what != need.what) {
            needs.push(need.until(item.deadline));
        }
    }
    Ok(needs)
}

async fn in_orders(visit: &Visit<'_>) -> Result<Vec<Need>> {
    let waiting = visit.app.waiting_orders(visit.login()?).await?;
    let need = |WaitingOrder { order, step, until }| {
        let what = match step {
            NextStep::Answer => {
                format!("Answer an order for {}", many(order.quantity, order.unit_type))
            }
            NextStep::Deliver { units } => format!("Deliver {}", many(units, order.unit_type)),
            NextStep::Decide { units } => {
                format!("Accept or reject {}", many(units, order.unit_type))
            }
        };
        let path = super::market::order::path(order.order_id);
        let detail = format!("{:.120}", order.terms.instruction);
        Need::new(path, what, detail).until(until.map(hotpod_market::timestamp))
    };
    let mut needs = Vec::from_iter(waiting.orders.into_iter().map(need));
    if waiting.has_more {
        let detail = "You have too many under way to list them all here.";
        needs.push(Need::new("/market/orders", "Look through your newer orders", detail));
    }
    Ok(needs)
}

async fn as_auditor(visit: &Visit<'_>, who: &Who) -> Result<Option<Need>> {
    if !visit.app.is_auditor(who).await? {
        return Ok(None);
    }
    let waiting = visit.app.audits(who).await?.audits.len();
    Ok(queue("/market/audits", "Audit", waiting, "unit"))
}

async fn about_webhook(visit: &Visit<'_>) -> Result<Option<Need>> {
    let settings = visit.app.notifications(visit.login()?).await?;
    let mut statuses = settings.deliveries.iter().map(|delivery| delivery.state.status);
    let last_ended = statuses.find(|status| *status != DeliveryStatus::Pending);
    if settings.webhook.is_none() || last_ended != Some(DeliveryStatus::Failed) {
        return Ok(None);
    }
    let detail = "Its last delivery failed. You can send that again.";
    Ok(Some(Need::new("/me/notifications", "Check your webhook", detail)))
}

/// One line for a whole queue, unless it is empty.
fn queue(path: &str, verb: &str, length: usize, noun: &str) -> Option<Need> {
    if length == 0 {
        return None;
    }
    Some(Need::new(path, format!("{verb} {}", counted(length, noun)), ""))
}

async fn as_operator(visit: &Visit<'_>, who: &Who) -> Result<Vec<Need>> {
    let app = visit.app;
    let mut needs = Vec::new();
    for order in app.disputed_orders(who).await?.orders {
        let path = super::market::order::path(order.order_id);
        let detail = format!("{:.120}", order.terms.instruction);
        needs.push(Need::new(path, "Settle the dispute over an order", detail));
    }
    for request in app.credit_requests(who).await?.requests {
        let credits = many(request.units, "credit");
        let what = format!("Answer {}'s request for {credits}", request.account);
        needs.push(Need::new("/market/admin", what, request.note.unwrap_or_default()));
    }
    if app.settings.disputes {
        for appeal in app.appeals(Some(visit.login()?)).await?.appeals {
            let what = format!("Rule on the appeal of {} in {}", appeal.appellant, appeal.round);
            needs.push(Need::new("/docs/verifier#disputes", what, appeal.reason));
        }
    }
    let unlisted = app.managed_providers(who, Some(false), "").await?.providers.len();
    needs.extend(queue("/market/admin", "Review", unlisted, "unlisted provider"));
    let paused = app.pauses(who).await?.pauses.len();
    needs.extend(queue("/market/audits", "Review", paused, "paused unit"));
    let stuck = app.stuck_jobs(visit.login()?).await?.len();
    needs.extend(queue("/operator/pods", "Look into", stuck, "failing job"));
    Ok(needs)
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let who = who(visit)?;
    let mut needs = as_creator(visit).await?;
    needs.extend(through_agents(visit).await?);
    needs.extend(in_orders(visit).await?);
    needs.extend(as_auditor(visit, &who).await?);
    needs.extend(about_webhook(visit).await?);
    if who.is_admin() {
        needs.extend(as_operator(visit, &who).await?);
    }
    needs.sort_by_key(|need| (need.until.is_none(), need.until));
    let content = html! {
        (super::me::head(visit, TITLE, html! { "All that waits for you, with the nearest deadline first." }))
        @if needs.is_empty() { (empty("Nothing needs you now.")) } @else { ul.card.needs { @for need in &needs { li {
            a href=(visit.url(&need.path)) { (need.what) }
            @if let Some(until) = need.until { small { "By " (deadline(until)) } }
            @if !need.detail.is_empty() { p.soft { (need.detail) } }
        } } } }
    };
    visit.page(TITLE, content)
}
