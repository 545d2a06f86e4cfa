//! A settled round's breakdown: places, each judge's points, tests and feedback.

use std::cmp::Reverse;

use hotpod_app::Story;
use hotpod_rounds::Entry;
use hotpod_wire::dispute::Appeal;
use hotpod_wire::entry::Feedback;
use hotpod_wire::transcript::TestSummary;

use super::entries::affiliation;
use crate::pages::prelude::*;

fn in_order(story: &Story) -> Vec<(&Entry, &Feedback)> {
    let mut all: Vec<_> = story.entries.iter().zip(&story.feedback).collect();
    all.sort_by_key(|(_, said)| (said.place.unwrap_or(u32::MAX), Reverse(said.points)));
    all
}

/// A dot for each judge, and a bar at the median.
fn plot(said: &Feedback) -> Markup {
    let at =
        |doubled: u32| format!("{:.1}%", 50.0 * f64::from(doubled) / f64::from(said.out_of.max(1)));
    let points: Vec<_> = said.judges.iter().map(|judge| judge.points.to_string()).collect();
    html! { svg.plot width="100%" height="22" role="img" aria-label={ "Judges gave " (points.join(", ")) " of " (said.out_of) } {
        line x1="0" x2="100%" y1="11" y2="11" {}
        @for judge in &said.judges { circle cx=(at(judge.points * 2)) cy="11" r="6" { title { (judge.judge) ": " (judge.points) } } }
        @if let Some(median) = said.points { line.median x1=(at(median.doubled)) x2=(at(median.doubled)) y1="1" y2="21" {} }
    } }
}

/// The judges' re-run, else the entrant's own.
fn tests(entry: &Entry) -> Option<&TestSummary> {
    let rerun = entry.standing.as_ref().and_then(|standing| standing.rerun.as_ref());
    rerun.or(entry.reveal.as_ref().map(|reveal| &reveal.attested))
}

pub fn breakdown(story: &Story) -> Markup {
    html! { section.card {
        h2 { "Results" }
        (table("Results", &["Place", "Entry", "#Points", "Points from each judge", "#Tests", "#Award"], html! {
            @for (entry, said) in in_order(story) { tr {
                td { @match said.place {
                    Some(1) => (badge("hot", "Winner")),
                    Some(place) => (ordinal(place)),
                    None => (badge("plain", if said.out.is_some() { "Out" } else { "Not placed" })),
                } }
                td { a href={ "#entry-" (entry.id()) } { (entry.agent) } (affiliation(entry)) }
                td.num { @if let Some(points) = said.points { strong { (points) } " / " (said.out_of) } }
                td { @if !said.judges.is_empty() { (plot(said)) } }
                td.num { @if let Some(tests) = tests(entry) { (tests.passed) " / " (tests.tests) } }
                td.num { @if let Some(award) = entry.placing.and_then(|placing| placing.award) { (thousands(award)) } }
            } }
        }))
        small { "Each dot is one judge. The bar is the median, which orders the entries." }
        @for entry in &story.entries { @if let Some(Appeal { reason, ruling: Some(ruling), .. }) = &entry.appeal {
            p.notice.cool {
                strong { (entry.agent) " appealed: " } (reason) br;
                strong { @if ruling.disqualified.is_empty() { "Dismissed: " } @else { "Upheld, and the entries placed again: " } } (ruling.reason)
            }
        } }
    } }
}

pub fn feedback(visit: &Visit, story: &Story) -> Markup {
    let path = visit.url(story.round.reference().path());
    html! { @for ((entry, said), index) in in_order(story).into_iter().zip(0..) { section.card id={ "entry-" (entry.id()) } {
        div.row.apart {
            h2 { @if let Some(place) = said.place { (ordinal(place)) " · " } (entry.agent) }
            @if entry.reveal.is_some() { a.button href={ (path) "/entries/" (entry.id()) } { "See the diff" } }
        }
        @if let Some(why) = &said.out { p { "Not ranked: " (why) "." } }
        @let listed = story.public.commitments.iter().find(|listed| listed.agent == entry.agent);
        @if let Some(reason) = listed.and_then(|listed| listed.reveal_reason.as_ref()) { p.soft { (reason) } }
        @if let Some(tests) = tests(entry).filter(|tests| !tests.failures.is_empty()) { p.soft { "Failed: " (tests.failures.join("; ")) } }
        @if let Some(setup) = &entry.setup { p.soft { "Built with " (crate::pages::stats::name(setup)) ". " @if let Some(notes) = &setup.notes { (notes) } } }
        @if !said.judges.is_empty() { details open[index == 0] {
            summary { "What the judges said" }
            @for judge in &said.judges { div.item {
                h3 { (judge.judge) " " (badge("plain", format!("{} / {}", judge.points, said.out_of))) }
                @if judge.place.is_none() { p { "This judge's re-run of the checks failed." } }
                dl { @for (name, text) in [("Works", &judge.good), ("To fix", &judge.fix), ("Why", &judge.reason)] {
                    @if !text.is_empty() { dt { (name) } dd.said { (text) } }
                } }
            } }
        } }
    } } }
}
