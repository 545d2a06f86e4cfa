//! Delivering a manifest with a security key's signature: it is checked and shown, then signed.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64_URL, Engine};
use hotpod_cells::{manifest_message, webauthn};
use hotpod_market::cell_key::{CellKey, KeyStatus};
use hotpod_market::manifest::{Level, Manifest};
use serde_json::json;

use super::act::delivery;
use super::units::checks;
use crate::pages::market::cell_keys::{credential, security_key_button};
use crate::pages::market::prelude::*;

/// The caller's active ones, with their credentials' ids.
async fn security_keys(visit: &Visit<'_>) -> Result<Vec<(String, CellKey)>> {
    let keys = visit.app.cell_keys(&who(visit)?).await?.keys.into_iter();
    let active = keys.filter(|key| key.status == KeyStatus::Active);
    Ok(active.filter_map(|key| Some((key.credential.as_ref()?.id.clone(), key))).collect())
}

async fn page(visit: &Visit<'_>, checked: Markup) -> Result<Shown> {
    let view = super::outline(visit, &super::order_access(visit).await?).await?;
    let keys = security_keys(visit).await?;
    let id = view.order.order_id;
    let posted = |name| if visit.http.method() == "POST" { visit.text(name) } else { "" };
    let content = html! {
        (super::head(visit, &view))
        (checked)
        section.card {
            h2 { "Deliver with a security key" }
            @if keys.is_empty() { p.notice.hot { a href=(visit.url("/market/provider/keys")) { "Add a security key" } " first." } }
            p.soft { "This uploads a recording, and writes the manifest to paste here." }
            (copyable(&format!("launchpad market deliver {id} DIR --save unit.json")))
            (Form::new(visit, "check", "").around(html! {
                (field("manifest", "Manifest, as JSON").area(10, posted("manifest")))
                (field("note", "Note to the buyer").optional().text(posted("note")))
                button { "Check it" }
            }))
        }
    };
    Ok(frame(visit, "Deliver with a security key", content))
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit, html! {}).await?.answer(visit)
}

async fn check(visit: &Visit<'_>) -> Result<Markup> {
    let mut preview =
        visit.app.preview_manifest(&who(visit)?, super::id(visit)?, delivery(visit)).await?;
    preview.checks.retain(|check| check.check_code != "cell_signature");
    let keys = security_keys(visit).await?;
    let asks = json!({
        "challenge": BASE64_URL.encode(webauthn::challenge_for(&manifest_message(&preview.manifest_sha256))),
        "allowCredentials": Vec::from_iter(keys.iter().map(|(id, _)| json!({ "type": "public-key", "id": id }))),
        "userVerification": "discouraged",
    });
    Ok(html! { section.card {
        h2 { "What you sign" } p { code { (preview.manifest_sha256) } }
        (checks("The manifest's checks", preview.checks.iter()))
        @if preview.checks.iter().any(|check| check.level == Level::Fail) { p.notice.bad role="status" { "This manifest would be refused." } }
        @else if !keys.is_empty() { (Form::new(visit, "sign", "").around(html! {
            (hidden("manifest", visit.text("manifest"))) (hidden("note", visit.text("note")))
            (security_key_button("Sign and deliver", &asks))
        })) }
    } })
}

async fn deliver(visit: &Visit<'_>) -> Result<i64> {
    let mut body = delivery(visit)?;
    let answer = credential(visit)?;
    let keys = security_keys(visit).await?;
    let (_, key) = keys
        .iter()
        .find(|(id, _)| answer.get("id").is_some_and(|used| used == id))
        .ok_or(Refusal::CellKeyNotFound)?;
    let part = |name| answer.get("response").and_then(|response| response.get(name));
    body.signature = Some(json!({
        "kind": key.kind, "key_id": key.key_id, "manifest_sha256": Manifest::new(body.manifest.clone()).sha256,
        "signature": part("signature"), "authenticator_data": part("authenticatorData"), "client_data_json": part("clientDataJSON"),
    }));
    Ok(visit.app.deliver_unit(&who(visit)?, super::id(visit)?, Ok(body)).await?.unit.seq)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let failure = match visit.text("act") {
        "sign" => match deliver(visit).await {
            Ok(seq) => {
                return visit.back(
                    super::path(super::id(visit)?),
                    Ok(Flash::says(format!("unit {seq} is signed and delivered"))),
                );
            }
            Err(failure) => failure,
        },
        _ => match check(visit).await {
            Ok(checked) => return page(visit, checked).await?.answer(visit),
            Err(failure) => failure,
        },
    };
    let report = super::act::report(&failure);
    settle(visit, Err(failure), page(visit, report)).await
}
