//! What the forms on an order's page do.

use hotpod_market::answers::UnitAnswer;
use hotpod_market::document;
use hotpod_market::manifest::Level;
use hotpod_market::turn::DeliverBody;

use super::units::checks;
use crate::pages::market::form::here;
use crate::pages::market::prelude::*;

/// What is pasted is a manifest, or the API's whole body around one.
pub(super) fn delivery(visit: &Visit) -> Result<DeliverBody, Refusal> {
    let pasted =
        document::parse(visit.text("manifest").as_bytes(), false).map_err(
            |refusal| match refusal {
                Refusal::BadJson { why } => {
                    Refusal::field("manifest", format!("is not JSON: {why}"))
                }
                refusal => refusal,
            },
        )?;
    let sent = match pasted.as_object().filter(|body| body.contains_key("manifest")) {
        Some(body) => {
            body.iter().fold(Sent::new(visit), |sent, (name, value)| sent.with(name, value.clone()))
        }
        None => Sent::new(visit).with("manifest", pasted),
    };
    if visit.text("note").trim().is_empty() { sent } else { sent.texts(&["note"]) }.read()
}

pub(super) async fn done(visit: &Visit<'_>, who: &Who, id: Id) -> Result<String> {
    let app = visit.app;
    let sent = Sent::new(visit);
    let seq = || visit.text("about").parse().ok().filter(|seq| *seq > 0).ok_or(Refusal::BadSeq);
    let decision = ["decision", "reject_code", "rubric_step", "reason"];
    let decided = |UnitAnswer { unit, .. }| format!("unit {} is {}", unit.seq, unit.status);
    let now = |order: hotpod_market::order::Order| format!("the order is {}", order.status);
    Ok(match visit.text("act") {
        "respond" => now(app
            .respond(who, id, sent.texts(&["decision"]).lines(&["robots"]).read())
            .await?
            .order),
        "deliver" => format!(
            "unit {} is delivered",
            app.deliver_unit(who, id, delivery(visit)).await?.unit.seq
        ),
        "decide" => decided(app.decide_unit(who, id, seq()?, sent.texts(&decision).read()).await?),
        "extend" => format!(
            "unit {} has a later deadline",
            app.extend_unit(who, id, seq()?).await?.unit.seq
        ),
        "cancel" => now(app.cancel_order(who, id).await?.order),
        "dispute" => now(app.dispute_order(who, id, sent.texts(&["reason"]).read()).await?.order),
        "message" => app
            .send_message(who, id, sent.texts(&["body"]).read())
            .await
            .map(|_| "your message is sent")?
            .into(),
        "write" => {
            app.write_to_parties(who, id, sent.texts(&["body"]).read()).await?;
            "your message is sent to both sides".into()
        }
        "review" => {
            let opinion = sent
                .numbers(&["overall", "quality", "communication", "timeliness"])
                .texts(&["body"]);
            let is_published =
                app.review_order(who, id, opinion.read()).await?.review.published_at.is_some();
            if is_published { "both reviews are published" } else { "your review is sealed" }.into()
        }
        "rule" => decided(app.rule_on_unit(who, id, seq()?, sent.texts(&decision).read()).await?),
        "reverse" => {
            decided(app.reverse_unit(who, id, seq()?, sent.texts(&["reason"]).read()).await?)
        }
        "close-dispute" => now(app
            .close_dispute(who, id, sent.texts(&["reason", "shortfall"]).read())
            .await?
            .order),
        _ => return Err(unknown_act()),
    })
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let who = who(visit)?;
    let id = super::id(visit)?;
    let page = async |report| super::page(visit, &super::order_access(visit).await?, report).await;
    let done = if visit.text("preview").is_empty() {
        done(visit, &who, id).await
    } else {
        match visit.app.preview_manifest(&who, id, delivery(visit)).await {
            Err(failure) => Err(failure),
            Ok(preview) => {
                let (tone, says) = match preview.status {
                    Level::Fail => ("bad", "This manifest would be refused."),
                    _ => ("good", "This manifest would be taken. Nothing is delivered yet."),
                };
                let report = html! {
                    p class={ "notice " (tone) } role="status" { (says) }
                    @if !preview.dropped_keys.is_empty() { p.notice.hot { "These unknown fields would be dropped: " (preview.dropped_keys.join(", ")) } }
                    (checks("The manifest's checks", preview.checks.iter()))
                };
                return page(report).await?.answer(visit);
            }
        }
    };
    // A long page goes back to where its reader was, unless the order's end is now the news.
    let place = match (visit.text("act"), visit.text("about").parse::<u32>()) {
        ("message" | "write", _) => Some("messages".into()),
        (_, Ok(seq)) if done.is_ok() && !super::order_access(visit).await?.can.review => {
            Some(format!("unit-{seq}"))
        }
        _ => None,
    };
    if let (Ok(says), Some(place)) = (&done, place) {
        return visit.back(format!("{}#{place}", here(visit)), Ok(Flash::says(says)));
    }
    let report = done.as_ref().err().map(report).unwrap_or_default();
    settle(visit, done.map(Flash::says), page(report)).await
}

/// The checks that a manifest failed, if that is the failure.
pub(super) fn report(failure: &Failure) -> Markup {
    html! { @if let Kind::Market(refusal) = &failure.kind { @if let Refusal::ManifestInvalid { checks: rows } = &**refusal {
        (checks("The manifest's checks", rows.iter()))
    } } }
}
