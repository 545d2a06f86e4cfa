//! An order's units, each with what its checks found and the decisions that are open on it.

use hotpod_app::market::Window;
use hotpod_inspection::Status as Checked;
use hotpod_market::answers::View;
use hotpod_market::document::is_web_address;
use hotpod_market::manifest::{Check, Level};
use hotpod_market::order::{Role, Status};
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
    checks.sort_by_key(|check| (std::cmp::Reverse(check.level), check.only_lacks_evidence()));
    table(
        name,
        &["Result", "What it found"],
        html! { @for check in checks { tr {
            td { @if check.only_lacks_evidence() { (badge("plain", "Note")) } @else { (badge(tone(check.level), words(check.level))) } }
            td { (sentence(&check.message)) " " small { (check.check_code) } }
        } } },
    )
}

/// Where a unit stands, and what its checks came to.
pub fn badges(view: &View, unit: &Unit) -> Markup {
    let (tone, status) = match unit.status {
        UnitStatus::Delivered => ("hot", "Undecided"),
        UnitStatus::Accepted => ("good", "Accepted"),
        UnitStatus::Rejected => ("bad", "Rejected"),
        UnitStatus::Voided if unit.decided_by == Some(DecidedBy::Admin) => ("plain", "Refunded"),
        UnitStatus::Voided => ("plain", "Withdrawn"),
    };
    let checked =
        view.results.iter().find(|result| result.seq == unit.seq).map(|result| result.status);
    let is_doubted = unit.is_compromised() || unit.has_warnings();
    let all = [
        (true, tone, status),
        (unit.auto_accept_paused && unit.decided_by.is_none(), "bad", "Paused"),
        (!unit.has_files(), "bad", "No files"),
        (unit.is_compromised(), "bad", "Compromised robot"),
        (checked == Some(Checked::Fail), "bad", "A check failed"),
        (
            (unit.has_warnings() && unit.has_files()) || checked == Some(Checked::Warn),
            "hot",
            "With warnings",
        ),
        (checked == Some(Checked::Pass) && !is_doubted, "good", "Checks passed"),
        (checked == Some(Checked::Pending), "cool", "Being checked"),
        (
            matches!(checked, Some(Checked::Unchecked | Checked::Error)),
            "plain",
            "Not fully checked",
        ),
        (unit.signature.is_none(), "plain", "Unsigned"),
    ];
    html! { @for (is, tone, text) in all { @if is { (badge(tone, text)) " " } } }
}

pub fn cautions(unit: &Unit) -> Markup {
    html! { @for caution in unit.cautions() { p.notice.bad { (caution) } } }
}

pub fn hosted_at(unit: &Unit) -> Markup {
    html! { @if let Some(url) = unit.evidence_url.as_deref().filter(|url| is_web_address(url)) {
        p { "The provider hosts the files: " a.address href=(url) rel="nofollow noopener noreferrer" { (url) } }
    } }
}

pub fn outcome(view: &View, unit: &Unit) -> Markup {
    html! { @match (unit.decided_by, unit.deadline()) {
        (None, _) if view.order.status == Status::Disputed => "It waits for a decision in the dispute.",
        (None, _) if unit.auto_accept_paused => "Its deadline is paused for an operator's review.",
        (None, None) => "It has no deadline, and is charged only if the buyer accepts it.",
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

/// `is_alone` on its page, it has keys for its buttons.
pub fn decisions(visit: &Visit, view: &View, unit: &Unit, is_alone: bool) -> Markup {
    let key = |key| is_alone.then_some(key);
    let can = view.can;
    let seq = unit.seq;
    let form = |act| Form::new(visit, act, unit.seq);
    let is_open = unit.status == UnitStatus::Delivered && can.decide;
    html! {
        @if is_open && view.role == Role::Admin {
            @let rule = form("rule");
            (rule.folded(&format!("Rule on unit {seq}"), html! {
                (no_enter()) (rule.text(field("reason", "Reason").hint("Both sides read it."), "")) (reject_fields(&rule, view))
                div.row {
                    button.danger name="decision" value="reject" aria-keyshortcuts=[key("r")] { "Reject" }
                    @if !view.related_to_latent { button name="decision" value="accept" { "Accept" } }
                }
            }))
        } @else if is_open {
            div.row {
                (form("decide").around(html! {
                    // A unit's own page is for going through many, with each in view.
                    @if key("a").is_none() { (ask(&format!("Accept unit {seq}? It is charged, and only the site's operator can reverse that."), "Yes, accept it")) }
                    button.primary name="decision" value="accept" aria-keyshortcuts=[key("a")] { "Accept unit " (seq) }
                }))
                @if can.extend && !unit.extended_once && unit.deadline().is_some() {
                    (form("extend").around(html! { button { "Take " (lasting(view.order.decide_within_sec)) " more" } }))
                }
            }
            @let reject = form("decide");
            (reject.folded(&format!("Reject unit {seq}"), html! {
                (reject_fields(&reject, view)) (reject.text(field("reason", "In your words").optional(), ""))
                button.danger name="decision" value="reject" aria-keyshortcuts=[key("r")] { "Reject it" }
            }))
        }
        @if can.reverse && unit.status == UnitStatus::Accepted {
            @let reverse = form("reverse");
            (reverse.folded(&format!("Reverse unit {seq}"), html! {
                p { "The buyer gets its price back. This is open until " (when(unit.decided_at.unwrap_or(0) + view.order.clawback_sec)) "." }
                (reverse.text(field("reason", "Reason").hint("Both sides read it."), "")) button.danger { "Reverse it" }
            }))
        }
    }
}

fn unit(visit: &Visit, view: &View, unit: &Unit) -> Markup {
    let seq = unit.seq;
    let is_watchable = unit.upload_id().is_some()
        && (unit.access_revoked_at.is_none() || view.role != Role::Buyer || view.order.practice);
    html! { article.item id={ "unit-" (seq) } {
        div.row.apart { h3 { "Unit " (seq) " " (badges(view, unit)) } small { "Delivered " (when(unit.delivered_at)) } }
        (cautions(unit))
        p { (outcome(view, unit)) }
        @if let Some(note) = &unit.note { blockquote.said { (note) } }
        (hosted_at(unit))
        p { a href=(visit.url(super::unit::path(view.order.order_id, seq))) {
            @if is_watchable { "Watch unit " (seq) } @else { "Files and checks of unit " (seq) }
        } }
        @if let Some(result) = view.results.iter().find(|result| result.seq == seq && result.status != Checked::Pending) {
            details open[unit.auto_accept_paused] { summary { "Checks on the files" } (crate::pages::audits::file_checks(result)) }
        }
        (decisions(visit, view, unit, false))
    } }
}

pub fn list(visit: &Visit, view: &View, window: Window) -> Markup {
    html! { @if view.counts.delivered > 0 { section.card #units {
        h2 { "Units" }
        @for one in &view.units { (unit(visit, view, one)) }
        (super::pager("units", "units", window, view.counts.delivered))
    } } }
}
