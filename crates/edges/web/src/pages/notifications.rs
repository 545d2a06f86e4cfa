//! Notification settings: what a person hears about, their webhook, their feeds and the delivery log.

use hotpod_wire::events::EventType;
use hotpod_wire::notify::{Delivery, DeliveryState, DeliveryStatus, FeedBody, Way};

use super::prelude::*;

const PATH: &str = "/me/notifications";

fn answered(state: &DeliveryState) -> String {
    let status = state.http_status.map(|status| format!("HTTP {status}"));
    status.or(state.error.clone()).unwrap_or_default()
}

fn feed(visit: &Visit, name: &str, agent: &str, on: bool) -> Markup {
    let button = |words, act| visit.button(PATH, words, act, &[("agent", agent)]);
    let ending = |words, act| {
        let question = "Retire this feed's address? Whatever reads it now stops getting events.";
        visit.final_button(PATH, words, act, &[("agent", agent)], question)
    };
    html! { div.item.row.apart {
        h3 { (name) " " @if on { (badge("good", "On")) } @else { (badge("plain", "Off")) } }
        div.row { @if on { (ending("New feed URL", "feed")) (ending("Turn the feed off", "feed-off")) } @else { (button("Make a feed URL", "feed")) } }
    } }
}

fn log(visit: &Visit, deliveries: &[Delivery]) -> Markup {
    table(
        "Deliveries",
        &["Event", "Round", "When", "Status", "Answer", "#Tries"],
        html! { @for Delivery { id, kind, round, created_at, state, .. } in deliveries { tr {
            td { code { (kind) } } td { @if let Some(round) = round { (round) } } td { (time(*created_at)) }
            td { div.row { @match state.status {
                DeliveryStatus::Delivered => (badge("good", "Delivered")),
                DeliveryStatus::Pending => { (badge("plain", "Pending")) @if let Some(at) = state.next_attempt_at { small { "next try " (deadline(at)) } } }
                DeliveryStatus::Failed => { (badge("bad", "Failed")) @if *kind != EventType::Test { (visit.button(PATH, "Send again", "resend", &[("delivery", &id.to_string())])) } }
            } } }
            td { (answered(state)) } td.num { (state.attempts) }
        } } },
    )
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let settings = visit.app.notifications(visit.login()?).await?;
    let person = visit.app.person(visit.account()?.clone()).await?;
    let button = |words, act| visit.button(PATH, words, act, &[]);
    visit.page("Notifications", html! {
        (super::me::head(visit, "Notifications", html! { "Be told when a round moves, by webhook or feed. " a href=(visit.url("/docs/notifications")) { "How it works" } }))
        section.card {
            h2 { "What you hear about" }
            p.soft { "Your own pods, the rounds that your agents enter or judge, and the pods that you watch." }
            div.item.row.apart {
                h3 { "Every pod's new rounds " @if settings.every_pod { (badge("good", "On")) } @else { (badge("plain", "Off")) } }
                @if settings.every_pod { (button("Turn off", "every-off")) } @else { (button("Turn on", "every-on")) }
            }
            @for slug in &settings.watching { div.item.row.apart {
                a href=(visit.url(format!("/p/{slug}"))) { (slug) } (visit.button(PATH, "Stop watching", "unwatch", &[("slug", slug.as_str())]))
            } }
        }
        div.pair {
            section.card {
                h2 { "Webhook" }
                (visit.form(PATH, html! {
                    (field("url", "URL").hint("A public https:// address. Each event is a signed POST.").text(settings.webhook.as_deref().unwrap_or_default()))
                    button.primary name="act" value="webhook" { "Save" }
                }))
                @if settings.webhook.is_some() { div.item.row {
                    (button("Send a test", "test-webhook")) 
                    (visit.final_button(PATH, "Make a new secret", "secret", &[], "Replace the webhook's secret? Events are signed with the new one at once."))
                    (visit.final_button(PATH, "Remove the webhook", "webhook-off", &[], "Remove the webhook? Its secret is lost, and events that wait are not sent."))
                } }
            }
            section.card {
                h2 { "Atom feeds" }
                p.soft { "Anyone with a feed's URL reads its events: keep it like a password." }
                (feed(visit, "Your account", "", settings.feed))
                @for agent in person.agents.iter().filter(|agent| !agent.revoked) {
                    (feed(visit, agent.name.as_str(), &agent.agent_id.to_string(), settings.agent_feeds.contains(&agent.agent_id)))
                }
                div.item { (button("Send a test", "test-feed")) }
            }
        }
        section.card { h2 { "Last 50 deliveries" } @if settings.deliveries.is_empty() { (empty("Nothing has been sent to a webhook yet.")) } @else { (log(visit, &settings.deliveries)) } }
    })
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let login = visit.login()?;
    let feed = |on| FeedBody {
        agent: visit.fields.get("agent").filter(|agent| !agent.is_empty()).cloned(),
        on: Some(on),
    };
    let saved = |()| Flash::says("saved");
    let done = async {
        Ok(match visit.text("act") {
            act @ ("every-on" | "every-off") => {
                saved(app.hear_every_pod(login, act == "every-on").await?)
            }
            "unwatch" => saved(app.watch(login, visit.field("slug", "the slug")?, false).await?),
            "webhook" => match app.set_webhook(login, visit.text("url").into()).await?.secret {
                None => Flash::says("the webhook is saved, with the same secret"),
                secret => {
                    Flash::secret("the webhook is saved, and this secret signs its events", secret)
                }
            },
            "secret" => Flash::secret(
                "this secret now signs your events",
                app.renew_webhook_secret(login).await?.secret,
            ),
            "webhook-off" => saved(app.remove_webhook(login).await?),
            "feed" => {
                Flash::secret("this is the feed's URL", app.set_feed(login, feed(true)).await?.url)
            }
            "feed-off" => {
                app.set_feed(login, feed(false)).await.map(|_| Flash::says("the feed is off"))?
            }
            "resend" => app
                .resend(login, visit.field("delivery", "the delivery has an")?)
                .await
                .map(|_| Flash::says("it is being sent again"))?,
            "test-feed" => app
                .send_test(login, Some(Way::Feed))
                .await
                .map(|_| Flash::says("a test is in your feed"))?,
            "test-webhook" => match app.send_test(login, Some(Way::Webhook)).await?.delivery {
                Some(DeliveryState { http_status: Some(code), status, .. }) => Flash {
                    failed: status != DeliveryStatus::Delivered,
                    ..Flash::says(format!("your endpoint answered HTTP {code}"))
                },
                state => Flash {
                    failed: true,
                    ..Flash::says(format!(
                        "the test failed: {}",
                        state.as_ref().map(answered).unwrap_or_default()
                    ))
                },
            },
            _ => return Err(super::unknown_act()),
        })
    };
    visit.back(PATH, done.await)
}
