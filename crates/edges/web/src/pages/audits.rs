//! The auditor's queue, the operators' queue of paused units, and a unit's file checks.

use hotpod_app::market::Who;
use hotpod_inspection::{Level, Status};
use hotpod_market::custody::Download;
use hotpod_market::document::Request;
use hotpod_market::scrutiny::{Case, Pause, UnitResult};
use hotpod_market::{Id, timestamp};
use serde_json::json;

use super::prelude::*;

const PATH: &str = "/market/audits";
const CASES_SHOWN: usize = 10;

fn who(visit: &Visit) -> Result<Who> {
    visit.account()?;
    visit.session.as_ref().map(Who::from).ok_or_else(|| Failure::bug("an account has no session"))
}

/// The colour of a check's result.
pub fn tone(level: Level) -> &'static str {
    match level {
        Level::Pass => "good",
        Level::Unchecked => "plain",
        Level::Warn | Level::Error => "hot",
        Level::Fail => "bad",
    }
}

/// The worst come first, and those that did not run last.
pub fn file_checks(result: &UnitResult) -> Markup {
    let says = |level| match level {
        Level::Pass => "Pass",
        Level::Unchecked => "Not checked",
        Level::Warn => "Warning",
        Level::Error => "Broke off",
        Level::Fail => "Fail",
    };
    let mut rows = Vec::from_iter(&result.checks);
    rows.sort_by_key(|row| (row.level == Level::Unchecked, std::cmp::Reverse(row.level)));
    html! {
        @if result.status == Status::Pending { p.soft { "Its files are being checked. Reload the page for the results." } } @else {
            (table(&format!("File checks of {}", result.unit_id), &["Check", "Result", "Finding"], html! { @for row in rows { tr {
                td title=(row.check_code) { (row.check_code.title()) } td { (badge(tone(row.level), says(row.level))) }
                td.address { (row.message) @if !row.calibrated && row.level > Level::Unchecked { " " small.soft { "(its limit is an estimate)" } } }
            } } }))
        }
    }
}

fn unit_form(visit: &Visit, order: Id, seq: i64, fields: Markup) -> Markup {
    visit.form(PATH, html! { (hidden("order", order)) (hidden("seq", seq)) (fields) })
}

fn case(visit: &Visit, case: &Case, files: &[Download]) -> Markup {
    let order = case.order_id;
    let seq = case.seq;
    let terms = &case.terms;
    html! { details.item {
        summary { "Unit " (seq) " of " (format!("{:.8}", order.to_string())) ": " (case.unit_type) " on " (case.platform) }
        p { (terms.instruction) }
        @if !terms.rubric.is_empty() { ul { @for step in &terms.rubric { li { code { (step.id) } " " (step.label) } } } }
        @match (&case.result, &case.evidence_url) {
            (Some(result), _) => {
                @if files.is_empty() { p.soft { "Its files are no longer kept." } } @else {
                    p { a href=(visit.url(super::market::order::unit::path(order, seq))) { "Watch it" } }
                    ul { @for one in files { li { a href=(one.url) { (one.file.path) } } } }
                    p.soft { "These links expire. Reload the page for new ones." }
                }
                (file_checks(result))
            }
            (None, Some(url)) => p { a href=(url) rel="noopener noreferrer" { "The files, hosted by the provider" } },
            (None, None) => p.soft { "The provider gave no address for the files." },
        }
        details { summary { "All terms, and the manifest" } (copyable(&json!(terms).to_string())) (copyable(case.manifest.get())) }
        (unit_form(visit, order, seq, html! {
            (field("reason", "What you found").area(2, ""))
            (ask("Record this verdict? You cannot change it afterwards.", "Yes, record it"))
            div.row { button name="act" value="accept" { "It meets the terms" } button name="act" value="reject" { "It does not" } }
        }))
    } }
}

fn pause(visit: &Visit, pause: &Pause) -> Markup {
    let order = pause.order_id;
    let seq = pause.seq;
    html! { div.item {
        p {
            a href=(visit.url(format!("/market/orders/{order}"))) { "Unit " (seq) " of " (format!("{:.8}", order.to_string())) }
            " " (badge("plain", pause.status.as_str())) " paused " (time(timestamp(pause.paused_at)))
        }
        ul { @for reason in &pause.reasons { li { (reason) } } }
        (unit_form(visit, order, seq, html! {
            (field("reason", "Reason").hint("Both sides read it. The buyer gets a fresh window.").text(""))
            button name="act" value="clear-pause" { "Clear the pause" }
        }))
    } }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let who = who(visit)?;
    let pauses = if who.is_admin() { Some(visit.app.pauses(&who).await?) } else { None };
    let audits = match visit.app.audits(&who).await {
        Err(Failure { kind: Kind::Market(_), .. }) if who.is_admin() => None,
        audits => Some(audits?),
    };
    let mut cases = Vec::new();
    for one in audits.iter().flat_map(|queue| &queue.audits).take(CASES_SHOWN) {
        let files = match visit.app.unit_files(&who, one.order_id, one.seq).await {
            Err(Failure { kind: Kind::Market(_), .. }) => Vec::new(),
            found => found?.files,
        };
        cases.push(case(visit, one, &files));
    }
    let more = html! { p.soft { "More wait behind these." } };
    visit.page(
        "Audits",
        html! {
            (heading("Audits", "A verdict or a pause is a record, and moves no credits."))
            @if let Some(queue) = &pauses { section.card {
                h2 { "Paused units" }
                @if queue.pauses.is_empty() { (empty("No unit is paused.")) }
                @for one in &queue.pauses { (pause(visit, one)) }
                @if queue.has_more { (more) }
            } }
            @if let Some(queue) = &audits { section.card {
                h2 { "Units to audit" }
                @if queue.audits.is_empty() { (empty("Nothing waits for you.")) }
                @for one in &cases { (one) }
                @if queue.audits.len() > CASES_SHOWN { (more) }
            } }
        },
    )
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let acted = async {
        let who = who(visit)?;
        let order = visit.field("order", "order")?;
        let seq = visit.field("seq", "unit")?;
        let body =
            json!({ "verdict": visit.text("act"), "reason": visit.text("reason") }).to_string();
        if visit.text("act") == "clear-pause" {
            visit.app.clear_pause(&who, order, seq, Request::parse(body.as_bytes())).await?;
            return Ok(Flash::says("the pause is cleared"));
        }
        visit.app.audit_unit(&who, order, seq, Request::parse(body.as_bytes())).await?;
        Ok(Flash::says("your verdict is recorded"))
    };
    visit.back(PATH, acted.await)
}
