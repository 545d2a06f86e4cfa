//! The console's cell keys: activating one, its cell profile, and adding a security key.

use hotpod_market::cell_key::{CellKey, KeyKind, KeyStatus};
use hotpod_market::document;
use serde_json::{Value, json};

use super::console::console;
use super::prelude::*;

/// A button that has `site.js` ask a security key, and post its answer as `credential`. `asks` is the
/// address that gives a challenge to register with, or the options to sign with.
pub fn security_key_button(label: &str, asks: &Value) -> Markup {
    html! {
        input type="hidden" name="credential" data-security-key=(asks);
        p.notice.bad role="alert" hidden {}
        noscript { p { "A security key needs JavaScript." } }
        button.primary { (label) }
    }
}

/// What that button posted.
pub fn credential(visit: &Visit) -> Result<Value, Refusal> {
    let missing = Refusal::field("credential", "is missing: a security key needs JavaScript");
    document::parse(visit.text("credential").as_bytes(), false).or(Err(missing))
}

fn profile_form(visit: &Visit, key: &CellKey) -> Markup {
    let form = Form::new(visit, "profile", &key.key_id);
    let was = key.profile.clone().unwrap_or_default();
    let [left, right] = was.stereo.unwrap_or_default();
    form.folded(if key.profile.is_some() { "Change its cell profile" } else { "Give it a cell profile" }, html! {
        p.soft { "Physical checks need to know which video stream is which. Give a stream's name, or a part of it that no other has." }
        div.fields {
            (form.text(field("overview", "Overview camera").optional(), &was.overview.unwrap_or_default()))
            (form.text(field("wrist", "Wrist camera").optional(), &was.wrist.unwrap_or_default()))
            (form.text(field("left", "Stereo left").optional(), &left))
            (form.text(field("right", "Stereo right").optional(), &right))
        }
        button { "Save the profile" }
    })
}

fn key(visit: &Visit, key: &CellKey) -> Markup {
    let tone = match key.status {
        KeyStatus::Pending => "hot",
        KeyStatus::Active => "good",
        KeyStatus::Revoked => "plain",
    };
    let form = |act| Form::new(visit, act, &key.key_id);
    let kind = match key.kind {
        KeyKind::Ed25519 if key.cell_id.is_some() => "A robot's Ed25519 key",
        KeyKind::Ed25519 => "An Ed25519 key file",
        KeyKind::Webauthn if key.attested => "A security key, with a verified attestation",
        KeyKind::Webauthn => "A security key, with no verified attestation",
    };
    html! { div.item {
        h3 { (key.name) " " (badge(tone, words(key.status))) }
        dl {
            dt { "Kind" } dd { (kind) }
            dt { "Id" } dd { code { (key.key_id) } }
            dt { "Fingerprint" } dd { code { (key.fingerprint) } }
            dt { "Added" } dd { (when(key.created_at)) }
        }
        @if key.status == KeyStatus::Pending {
            p { "An API key registered it. Activate it only if your own machine showed this fingerprint." }
            (form("activate").around(html! { button.primary { "Activate " (key.name) } }))
        }
        @if key.status != KeyStatus::Revoked {
            (profile_form(visit, key))
            (form("revoke").folded("Revoke it", html! {
                p { "This is final." @if key.cell_id.is_some() { " Its robot is revoked with it." } }
                button.danger { "Revoke " (key.name) }
            }))
        }
    } }
}

async fn page(visit: &Visit<'_>) -> Result<Shown> {
    let keys = visit.app.cell_keys(&who(visit)?).await?.keys;
    let form = Form::new(visit, "add", "");
    let asks = json!(visit.url("/api/market/security-keys/challenge"));
    console(visit, async |_| Ok(html! { div.split {
        div { section.card {
            h2 { "Cell keys" }
            p.soft { "A signature shows who approved a manifest. It does not show that the frames are real." }
            @if keys.is_empty() { (empty("You have no cell keys.")) }
            @for one in &keys { (key(visit, one)) }
        } }
        div {
            section.card {
                h2 { "Add a key file" } p.soft { "Run this on the machine that delivers, with a market key that may register cell keys." }
                (copyable("launchpad market key register"))
            }
            section.card {
                h2 { "Add a security key" }
                @if visit.app.takes_security_keys() { (form.around(html! {
                    (form.text(field("name", "Name").optional(), ""))
                    (security_key_button("Add a security key", &asks))
                })) } @else {
                    p.soft {
                        "Browsers allow one only with HTTPS and a host name, or on localhost. Ask the operator to set "
                        code { "public_url" } " to such an address."
                    }
                }
            }
        }
    } })).await
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    page(visit).await?.answer(visit)
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let who = who(visit)?;
    let id = &visit.text("about").replace('\0', "");
    let done = async {
        let (changed, says) = match visit.text("act") {
            "activate" => (app.activate_cell_key(&who, id).await, "the key is active"),
            "revoke" => (app.revoke_cell_key(&who, id).await, "the key is revoked"),
            "profile" => {
                let pair = ["left", "right"].map(|side| visit.text(side).trim());
                let body = Sent::new(visit)
                    .texts(&["overview", "wrist"])
                    .with("stereo", json!((pair != ["", ""]).then_some(pair)));
                (app.set_cell_profile(&who, id, body.read()).await, "the profile is saved")
            }
            "add" => {
                let made = credential(visit)?;
                let body = ["challenge", "response"]
                    .into_iter()
                    .fold(Sent::new(visit).texts(&["name"]), |body, name| {
                        body.with(name, made.get(name).cloned())
                    });
                (app.add_security_key(&who, body.read()?).await, "the security key is added")
            }
            _ => return Err(unknown_act()),
        };
        changed.map(|_| Flash::says(says))
    };
    settle(visit, done.await, page(visit)).await
}
