//! A unit's own page, where a buyer watches it, reads its checks, decides, and goes on to the next.
//! Its download links expire, so it is never kept.

use hotpod_app::market::{Lists, OrderAccess, Window};
use hotpod_inspection::playback::{Mark, Playback};
use hotpod_inspection::timing::Stretch;
use hotpod_market::answers::{StoredManifest, View};
use hotpod_market::custody::UnitFiles;
use hotpod_market::manifest::File;
use hotpod_market::unit::{Unit, UnitStatus};
use serde_json::Value;

use super::{player, units};
use crate::pages::audits::file_checks;
use crate::pages::market::prelude::*;
use crate::pages::market::{many, until};

pub fn path(order: Id, seq: i64) -> String {
    format!("{}/units/{seq}", super::path(order))
}

/// The files that the site holds and this reader may have, or why there are none.
async fn held_files(
    visit: &Visit<'_>,
    order: Id,
    seq: i64,
) -> Result<Result<(UnitFiles, Playback), Refusal>> {
    let who = who(visit)?;
    match visit.app.unit_files(&who, order, seq).await {
        Ok(files) => Ok(Ok((files, visit.app.unit_playback(&who, order, seq).await?))),
        Err(Failure { kind: Kind::Market(refusal), .. }) => Ok(Err(Refusal::clone(&refusal))),
        Err(failure) => Err(failure),
    }
}

/// The takeover that an intervention's manifest declares.
fn takeover(stored: &StoredManifest) -> Option<Mark> {
    let manifest: Value = serde_json::from_str(stored.manifest.get()).ok()?;
    let time = |name: &str| manifest.get("intervention")?.get(name)?.as_f64();
    let during = Stretch { from_s: time("takeover_start_s")?, to_s: time("takeover_end_s")? };
    let words = format!("a person takes over until {:.1} s, as the provider says", during.to_s);
    Some(Mark { during, level: hotpod_inspection::Level::Unchecked, words })
}

fn file_table<'a>(seq: i64, files: impl Iterator<Item = (&'a File, Option<&'a str>)>) -> Markup {
    table(
        &format!("Files of unit {seq}"),
        &["Path", "#Bytes", "SHA-256"],
        html! { @for (file, url) in files { tr {
            td.address { @if let Some(url) = url { a href=(url) { (file.path) } } @else { (file.path) } }
            td.num { (spelled(file.bytes)) } td { code { (file.sha256) } }
        } } },
    )
}

fn downloads(order: Id, seq: i64, held: &UnitFiles) -> Markup {
    html! {
        (file_table(seq, held.files.iter().map(|link| (&link.file, Some(link.url.as_str())))))
        p.soft {
            "The site computed each hash from the bytes that it holds. These links work until " (until(held.expires_at)) "."
            @if let Some(last) = held.kept_until { " The files are kept until " (when(last)) "." }
        }
        p { "This fetches them all, and checks each hash:" }
        (copyable(&format!("launchpad market download {order} {seq}")))
    }
}

fn neighbours(visit: &Visit, view: &View, seq: i64) -> Markup {
    let link = |seq, key, text| html! { a.button href=(visit.url(path(view.order.order_id, seq))) aria-keyshortcuts=(key) { (text) } };
    html! { nav.row aria-label="Units" {
        @if seq > 1 { (link(seq - 1, "p", "Previous")) }
        @if seq < view.counts.delivered { (link(seq + 1, "n", "Next")) }
    } }
}

fn decision(visit: &Visit, view: &View, unit: &Unit) -> Markup {
    let is_open = unit.status == UnitStatus::Delivered && view.can.decide;
    let price = view.order.unit_price_units;
    html! { section.card {
        h2 { "Decision" }
        p { (units::outcome(view, unit)) }
        @if is_open && price > 0 { p.soft { "Accepting pays " (many(price, "credit")) " from the order's hold. Rejecting pays nothing, and ends the buyer's access to its files." } }
        (units::decisions(visit, view, unit, true))
        p.shortcuts.soft.item hidden {
            kbd { "Space" } " plays, " kbd { "←" } " " kbd { "→" } " seek, " kbd { "P" } " " kbd { "N" } " change unit."
            @if is_open { " " kbd { "A" } " then " kbd { "Enter" } " accepts, and " kbd { "R" } " opens the reject form." }
        }
    } }
}

async fn page(visit: &Visit<'_>, order_access: &OrderAccess, order: Id, seq: i64) -> Result<Shown> {
    let only = Window::only(seq);
    let view: View = visit
        .app
        .order_view(order_access, Lists { units: only, manifests: only, ..Lists::NONE })
        .await?;
    let found = view.units.iter().find(|unit| unit.seq == seq).zip(view.manifests.first());
    let (unit, stored) = found.ok_or(Refusal::UnitNotFound)?;
    let mut held = held_files(visit, order, seq).await?;
    if let Ok((_, playback)) = &mut held
        && playback.seconds > 0.0
        && view.order.unit_type == hotpod_market::provider::UnitType::Intervention
    {
        playback.marks.extend(takeover(stored));
    }
    let content = html! {
        (hotpod_layout::market_assets(visit.root))
        header.head {
            p.crumbs { a href={ (visit.url(super::path(order))) "?units=" (seq) "#units" } { (super::title(order)) } ", " (spelled(view.counts.undecided())) " undecided" }
            div.row.apart { h1 { "Unit " (seq) " of " (spelled(view.counts.delivered)) } (neighbours(visit, &view, seq)) }
            p { (units::badges(&view, unit)) }
        }
        (units::cautions(unit))
        div.split {
            div {
                @match &held {
                    Ok((_, playback)) => (player::show(&visit.url(path(order, seq)), playback)),
                    Err(Refusal::NotInCustody) => @if unit.has_files() { section.card aria-label="Recording" {
                        (units::hosted_at(unit))
                        p.soft { "This site plays only the files that it holds. To watch units here, ask in your next order for them to be uploaded." }
                    } },
                    Err(refusal) => p.notice.plain { (sentence(&refusal.to_string())) },
                }
                @if let Some(note) = &unit.note { section.card { h2 { "The provider's note" } p.said { (note) } } }
            }
            div { (decision(visit, &view, unit)) (super::terms(&view.order)) }
        }
        section.card {
            h2 { "Checks" }
            @for result in &view.results { (file_checks(result)) }
            details open[unit.has_warnings() || unit.is_compromised() || view.results.is_empty()] {
                summary { "Checks at its delivery" }
                (units::checks(&format!("Checks of unit {seq}"), view.checks.iter().map(|row| &row.check)))
            }
        }
        section.card {
            h2 { "Files" }
            @match &held {
                Ok((files, _)) => (downloads(order, seq, files)),
                Err(_) => (file_table(seq, stored.files.iter().map(|file| (file, None)))),
            }
            details { summary { "The manifest" } p { code { (stored.manifest_sha256) } } pre { (stored.manifest.get()) } }
            @if unit.upload_id().is_some() { p { a href=(visit.url(format!("/api/market/orders/{order}/units/{seq}/c2pa"))) { "Export where it came from" } ", in C2PA's format." } }
        }
    };
    Ok(frame(visit, &format!("Unit {seq}"), content))
}

/// An auditor sees the recording and its files, and nothing of the buyer's decision.
fn for_auditor(
    visit: &Visit,
    order: Id,
    seq: i64,
    (files, playback): &(UnitFiles, Playback),
) -> Shown {
    let title = format!("Unit {seq}");
    let content = html! {
        (hotpod_layout::market_assets(visit.root))
        (heading(&title, html! { "Give your verdict in " a href=(visit.url("/market/audits")) { "your queue" } "." }))
        (player::show(&visit.url(path(order, seq)), playback))
        section.card { h2 { "Files" } (downloads(order, seq, files)) }
    };
    frame(visit, &title, content)
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let order = super::id(visit)?;
    let seq = visit.number("seq")?.into();
    match super::order_access(visit).await {
        Ok(order_access) => page(visit, &order_access, order, seq).await?.answer(visit),
        Err(failure) => {
            let held = held_files(visit, order, seq).await?.or(Err(failure))?;
            for_auditor(visit, order, seq, &held).answer(visit)
        }
    }
}

/// A decision leads on to the next undecided unit, or with none left to the order.
pub async fn act(visit: &Visit<'_>) -> Answer {
    let order = super::id(visit)?;
    let seq = visit.number("seq")?.into();
    let done = super::act::done(visit, &who(visit)?, order).await.map(Flash::says);
    let order_access = super::order_access(visit).await?;
    if done.is_ok() && matches!(visit.text("act"), "decide" | "rule") {
        let next = visit.app.next_undecided(&order_access, seq).await?;
        return visit.back(next.map_or(super::path(order), |next| path(order, next)), done);
    }
    settle(visit, done, page(visit, &order_access, order, seq)).await
}
