//! An account's market keys.

use hotpod_market::DAY;
use hotpod_market::key::{Key, Scope};
use serde_json::Value;

use super::form::about;
use super::prelude::*;
use super::{many, or_none};

fn key(visit: &Visit, key: &Key) -> Markup {
    let scopes = Vec::from_iter(key.scopes.iter().map(|scope| scope.as_str()));
    html! { div.item {
        div.row.apart {
            h3 { (key.name) " " code { (key.prefix) "…" } }
            @if key.is_active(visit.app.market_now()) {
                (Form::new(visit, "revoke", key.key_id).around(html! {
                    (ask(&format!("Revoke the key {}…? Whatever uses it stops working.", key.prefix), "Yes, revoke it"))
                    button.danger aria-label={ "Revoke " (key.name) } { "Revoke" }
                }))
            } @else { (badge("plain", if key.revoked_at.is_some() { "Revoked" } else { "Expired" })) }
        }
        dl {
            dt { "Scopes" } dd { (scopes.join(", ")) }
            dt { "Made" } dd { (when(key.created_at)) }
            @if let Some(last) = key.expires_at { dt { "Expires" } dd { (when(last)) } }
            @if let Some(cap) = key.daily_cap_units { dt { "Holds at most" } dd { (many(cap, "credit")) " a day" } }
        }
    } }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let keys = visit.app.market_keys(&who(visit)?).await?.keys;
    let form = Form::new(visit, "add", "");
    let lifetimes = [7, 30, 90, 365].map(|days| (days.to_string(), format!("After {days} days")));
    let content = html! {
        (heading("Market keys", "A market key acts as you in the market, and nowhere else."))
        div.split {
            div {
                section.card { h2 { "Your keys" } @if keys.is_empty() { (empty("You have no market keys.")) } @for one in &keys { (key(visit, one)) } }
                section.card {
                    h2 { "Use one in a terminal" } p.soft { "This asks for the key, and saves it." }
                    (copyable(&format!("launchpad market login --url {}", visit.app.site.url)))
                }
            }
            div { section.card { h2 { "New key" } (form.around(html! {
                (form.text(field("name", "Name").optional(), ""))
                fieldset {
                    legend { "It may" }
                    (form.check("read", "Read orders and credits", true))
                    (form.check("order", "Order, decide and deliver", false))
                    (form.check("keys", "Register cell keys", false))
                }
                (form.choice(field("days", "Expires"), or_none("Never", lifetimes), ""))
                (form.text(field("daily_cap_units", "Daily cap, in credits").hint("The most that its orders may hold in 24 hours.").optional(), ""))
                button.primary { "Make a key" }
            })) } }
        }
    };
    Ok(frame(visit, "Market keys", content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let done = async {
        match visit.text("act") {
            "add" => {
                let scopes = Scope::ALL
                    .iter()
                    .map(|scope| scope.as_str())
                    .filter(|scope| !visit.text(scope).is_empty());
                let days = Some(visit.text("days")).filter(|days| !days.is_empty());
                let days =
                    days.map(|_| visit.field::<u16>("days", "the key's lifetime")).transpose()?;
                let body = Sent::new(visit)
                    .texts(&["name"])
                    .numbers(&["daily_cap_units"])
                    .with("scopes", Value::from_iter(scopes))
                    .with("expires_at", days.map(|days| app.market_now() + i64::from(days) * DAY));
                Ok(Flash::secret(
                    "this is your new key",
                    Some(app.add_market_key(&who, body.read()?).await?.key),
                ))
            }
            "revoke" => {
                app.revoke_market_key(&who, about(visit, Refusal::KeyNotFound)?).await?;
                Ok(Flash::says("the key is revoked"))
            }
            _ => Err(unknown_act()),
        }
    };
    settle(visit, done.await, page(visit)).await
}
