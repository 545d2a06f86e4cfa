//! An order's units, each with its files, its checks and the decisions that are open on it.

use hotpod_app::market::Window;
use hotpod_market::answers::View;
use hotpod_market::document::is_web_address;
use hotpod_market::manifest::{Check, File, Level};
use hotpod_market::order::Role;
use hotpod_market::unit::{DecidedBy, RejectCode, Unit, UnitStatus};

use crate::pages::market::prelude::*;
use crate::pages::market::{lasting, options, or_none, until};

pub const SHOWN: u32 = 20;

fn tone(level: Level) -> &'static str {
    match level {
        Level::Pass => "good",
        Level::Warn => "hot",
        Level::Fail => "bad",
    }
}

/// The worst come first.
pub fn checks<'a>(name: &str, checks: impl Iterator<Item = &'a Check>) -> Markup {
    let mut checks = Vec::from_iter(checks);
    checks.sort_by_key(|check| std::cmp::Reverse(check.level));
    table(
        name,
        &["Result", "What it found"],
        html! { @for check in checks { tr {
            td { (badge(tone(check.level), words(check.level))) } td { (sentence(&check.message)) " " small { (check.check_code) } }
        } } },
    )
}

fn files<'a>(seq: i64, files: impl Iterator<Item = &'a File>) -> Markup {
    table(
        &format!("Files of unit {seq}"),
        &["Path", "#Bytes", "SHA-256"],
        html! { @for file in files { tr {
            td { code { (file.path) } } td.num { (spelled(file.bytes)) } td { code { (file.sha256) } }
        } } },
    )
}

fn outcome(unit: &Unit) -> Markup {
    html! { @match (unit.decided_by, unit.decide_by) {
        (None, _) if unit.auto_accept_paused => "Its deadline is paused for an operator's review.",
        (None, None) => "It has no deadline, and waits for a decision.",
        (None, Some(last)) => { "Decide by " (until(last)) @if unit.extended_once { ", extended once" } "." }
        (Some(by), _) => {
            (words(unit.status)) " "
            @match by {
                DecidedBy::Buyer => "by the buyer",
                DecidedBy::Admin => "by an operator",
                DecidedBy::Auto => "at its deadline",
                DecidedBy::ProviderCancel => "by the provider's cancel",
            }
            @if let Some(at) = unit.voided_at.or(unit.decided_at) { ", " (when(at)) } "."
            @if let Some(code) = unit.reject_code { " " strong { (words(code)) "." } }
            @if let Some(reason) = &unit.reject_reason { " " span.said { (reason) } }
        }
    } }
}

fn reject_fields(form: &Form, view: &View) -> Markup {
    let steps = view
        .order
        .terms
        .rubric
        .iter()
        .map(|step| (step.id.clone(), format!("{}: {:.60}", step.id, step.label)));
    html! { div.fields {
        (form.choice(field("reject_code", "Why it is rejected"), or_none("Choose one", options(RejectCode::ALL)), ""))
        @if !view.order.terms.rubric.is_empty() { (form.choice(field("rubric_step", "The step that it fails"), or_none("None", steps), "")) }
    } }
}

fn decisions(visit: &Visit, view: &View, unit: &Unit) -> Markup {
    let (can, seq, form) = (view.can, unit.seq, |act| Form::new(visit, act, unit.seq));
    let is_open = unit.status == UnitStatus::Delivered && can.decide;
    html! {
        @if is_open && view.role == Role::Admin {
            @let rule = form("rule");
            (rule.folded(&format!("Rule on unit {seq}"), html! {
                (no_enter()) (rule.text(field("reason", "Reason"), "")) (reject_fields(&rule, view))
                div.row {
                    button.danger name="decision" value="reject" { "Reject" }
                    @if !view.related_to_latent { button name="decision" value="accept" { "Accept" } }
                }
            }))
        } @else if is_open {
            div.row {
                (form("decide").around(html! { button.primary name="decision" value="accept" { "Accept unit " (seq) } }))
                @if can.extend && !unit.extended_once && unit.decide_by.is_some() {
                    (form("extend").around(html! { button { "Take " (lasting(view.order.decide_within_sec)) " more" } }))
                }
            }
            @let reject = form("decide");
            (reject.folded(&format!("Reject unit {seq}"), html! {
                (reject_fields(&reject, view)) (reject.text(field("reason", "In your words").optional(), ""))
                button.danger name="decision" value="reject" { "Reject it" }
            }))
        }
        @if can.reverse && unit.status == UnitStatus::Accepted {
            @let reverse = form("reverse");
            (reverse.folded(&format!("Reverse unit {seq}"), html! {
                p { "The buyer gets its price back. This is open until " (when(unit.decided_at.unwrap_or(0) + view.order.clawback_sec)) "." }
                (reverse.text(field("reason", "Reason"), "")) button.danger { "Reverse it" }
            }))
        }
    }
}

fn unit(visit: &Visit, view: &View, unit: &Unit, window: Window) -> Markup {
    let seq = unit.seq;
    let manifest = view.manifests.iter().find(|stored| stored.seq == seq);
    let tone = match unit.status {
        UnitStatus::Delivered => "hot",
        UnitStatus::Accepted => "good",
        UnitStatus::Rejected => "bad",
        UnitStatus::Voided => "plain",
    };
    html! { article.item id={ "unit-" (seq) } {
        div.row.apart { h3 { "Unit " (seq) " " (badge(tone, words(unit.status))) @if unit.auto_accept_paused && unit.decided_by.is_none() { " " (badge("bad", "Paused")) } } small { "Delivered " (when(unit.delivered_at)) } }
        p { (outcome(unit)) }
        @if let Some(note) = &unit.note { blockquote.said { (note) } }
        @if let Some(url) = unit.evidence_url.as_deref().filter(|url| is_web_address(url)) {
            p { "The provider hosts the files: " a.address href=(url) rel="nofollow noopener noreferrer" { (url) } }
        }
        @if unit.upload_id().is_some() && (unit.access_revoked_at.is_none() || view.role != Role::Buyer || view.order.practice) {
            p { a href=(visit.url(format!("{}/units/{seq}", super::path(view.order.order_id)))) { "Download the files of unit " (seq) } }
        }
        @if let Some(result) = view.results.iter().find(|result| result.seq == seq) { details open[unit.auto_accept_paused] {
            summary { "Checks on the files: " (result.status.as_str()) }
            (crate::pages::audits::file_checks(result))
            p { a href=(visit.url(format!("/api/market/orders/{}/units/{seq}/c2pa", view.order.order_id))) { "Its C2PA export" } }
        } }
        @if let Some(stored) = manifest { details open {
            summary { "Manifest and checks" }
            (checks(&format!("Checks of unit {seq}"), view.checks.iter().map(|row| &row.check)))
            (files(seq, stored.files.iter()))
            details { summary { "The manifest" } p { code { (stored.manifest_sha256) } } pre { (stored.manifest.get()) } }
        } } @else { p {
            a href={ "?units=" (u64::from(window.after) + 1) "&manifest=" (seq) "#unit-" (seq) } { "Manifest and checks" }
            @if unit.check_status != Level::Pass { " " (badge("hot", "With warnings")) }
        } }
        (decisions(visit, view, unit))
    } }
}

pub fn list(visit: &Visit, view: &View, window: Window) -> Markup {
    html! { @if view.counts.delivered > 0 { section.card #units {
        h2 { "Units" }
        @for one in &view.units { (unit(visit, view, one, window)) }
        (super::pager("units", "units", window, view.counts.delivered))
    } } }
}
