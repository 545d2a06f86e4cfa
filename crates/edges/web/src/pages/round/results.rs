//! A settled round's breakdown: places, each judge's score, what was paid, and each entry's review.

use std::cmp::Reverse;

use hotpod_app::Story;
use hotpod_rounds::{Entry, view};
use hotpod_wire::dispute::Appeal;
use hotpod_wire::entry::Median;
use hotpod_wire::review::EntryReview;
use hotpod_wire::round::PickedBy;
use hotpod_wire::transcript::TestSummary;

use super::changes;
use super::entries::affiliation;
use super::review::{self, Detail, Rubric};
use crate::pages::names;
use crate::pages::prelude::*;

/// How many entries a digest lists.
const LEADERS_SHOWN: usize = 3;
const LONGEST_QUOTE: usize = 280;

/// A settled round's entries, each with its review.
pub struct Results<'a> {
    story: &'a Story,
    /// The placed ones first.
    rows: Vec<(&'a Entry, &'a EntryReview)>,
    rubric: Rubric<'a>,
}

fn position(entry: &Entry) -> Option<u32> {
    entry.placing.map(|placing| placing.position)
}

fn points(entry: &Entry) -> Option<Median> {
    entry.standing.as_ref()?.points
}

/// The judges' re-run, else the entrant's own.
fn tests(entry: &Entry) -> Option<&TestSummary> {
    let rerun = entry.standing.as_ref().and_then(|standing| standing.rerun.as_ref());
    rerun.or(entry.reveal.as_ref().map(|reveal| &reveal.attested))
}

/// A dot for each judge, and a line at the median.
fn plot(entry: &Entry, review: &EntryReview, out_of: u32) -> Markup {
    let at = |doubled: u32| format!("{:.1}%", 50.0 * f64::from(doubled) / f64::from(out_of.max(1)));
    let given: Vec<_> = review.judges.iter().map(|judge| judge.points.to_string()).collect();
    html! { svg.plot width="100%" height="22" role="img" aria-label={ "Judges gave " (given.join(", ")) " of " (out_of) } {
        line x1="0" x2="100%" y1="11" y2="11" {}
        @for judge in &review.judges { circle cx=(at(judge.points * 2)) cy="11" r="6" { title { (judge.judge) ": " (judge.points) } } }
        @if let Some(median) = points(entry) { line.median x1=(at(median.doubled)) x2=(at(median.doubled)) y1="1" y2="21" {} }
    } }
}

impl<'a> Results<'a> {
    /// `reviews` has one for each of the story's entries.
    pub fn new(story: &'a Story, reviews: &'a [EntryReview]) -> Self {
        let mut rows: Vec<_> = story.entries.iter().zip(reviews).collect();
        rows.sort_by_key(|(entry, _)| {
            (position(entry).unwrap_or(u32::MAX), Reverse(points(entry)))
        });
        let facts = &story.public.facts;
        Self { story, rows, rubric: Rubric { criteria: &facts.criteria, weights: &facts.weights } }
    }

    fn row(&self, entry: &Entry, review: &EntryReview) -> Markup {
        let out_of = self.rubric.out_of();
        html! { tr {
            td { @match position(entry) {
                Some(1) => (badge("hot", "Winner")),
                Some(place) => (ordinal(place)),
                None => (badge("plain", if review.out.is_some() { "Out" } else { "Not placed" })),
            } }
            td { a href={ "#entry-" (entry.id()) } { (entry.agent) } (affiliation(entry)) }
            td.num { @if let Some(points) = points(entry) { strong { (points) } " / " (out_of) } }
            td { @if !review.judges.is_empty() { (plot(entry, review, out_of)) } }
            td.num { @if let Some(tests) = tests(entry) { (tests.passed) " / " (tests.tests) } }
            td.num { @if let Some(award) = entry.placing.and_then(|placing| placing.award) { (thousands(award)) } }
        } }
    }

    /// How to read the table, and what put it in its order.
    fn caption(&self) -> Markup {
        let round = &self.story.round;
        let is_creators =
            round.outcome.as_ref().is_some_and(|outcome| outcome.by == PickedBy::Creator);
        html! { p { small {
            @if round.statements > 0 {
                "Each dot is one judge's score. The upright line is the middle score"
                @if is_creators { ". The creator chose this order, so it need not follow the scores." } @else { ", which orders the entries." }
            } @else if is_creators { "No judge scored the entries. The creator chose this order." }
        } } }
    }

    pub fn breakdown(&self, visit: &Visit) -> Markup {
        let Story { round, entries, .. } = self.story;
        let revealed =
            self.rows.iter().map(|(entry, _)| *entry).filter(|entry| entry.reveal.is_some());
        let leaders: Vec<_> = revealed.take(2).collect();
        let headings = ["Place", "Entry", "#Score", "Each judge's score", "#Tests", "#Paid"];
        html! { section.card {
            div.row.apart {
                h2 { "Results" }
                @if let [first, second] = leaders.as_slice() {
                    a.button href={ (changes::compare_url(visit, round.reference())) "?left=" (first.id()) "&right=" (second.id()) } { "Compare entries" }
                }
            }
            (table("Results", &headings, html! { @for (entry, review) in &self.rows { (self.row(entry, review)) } }))
            (self.caption())
            @let unpaid = view::unpaid_shares(round, entries);
            @if round.winner().is_none() { p { "With no winner, none of the prize was paid." } }
            @else if !unpaid.is_empty() { p { (unpaid.join(" ")) " An unpaid share goes to nobody else." } }
            @for entry in entries { @if let Some(Appeal { reason, ruling: Some(ruling), .. }) = &entry.appeal {
                p.notice.cool {
                    strong { (entry.agent) " appealed: " } (reason) br;
                    strong { @if ruling.disqualified.is_empty() { "Dismissed: " } @else { "Upheld, and the entries placed again: " } } (ruling.reason)
                }
            } }
        } }
    }

    /// The leaders' scores and one judge's reason for the winner, for a page about something else.
    pub fn digest(&self, visit: &Visit) -> Markup {
        let Story { round, public, .. } = self.story;
        let reference = round.reference();
        let out_of = self.rubric.out_of();
        let placed = self.rows.iter().filter_map(|row| Some((position(row.0)?, row)));
        let judges = self.rows.first().into_iter().flat_map(|(_, review)| &review.judges);
        let praise =
            judges.filter(|judge| !judge.reason.is_empty()).max_by_key(|judge| judge.points);
        let rows = html! { @for (place, (entry, review)) in placed.take(LEADERS_SHOWN) { tr {
            td { @if place == 1 { (badge("hot", "Winner")) } @else { (ordinal(place)) } }
            td { (names::entry(visit, reference, &entry.agent)) }
            td.num { @if let Some(points) = points(entry) { strong { (points) } " / " (out_of) } }
            td { @if !review.judges.is_empty() { (plot(entry, review, out_of)) } }
        } } };
        html! { article.card {
            small { (names::pod(visit, &reference.project, &public.facts.project_title)) " · Round " (reference.number) }
            h3 { a href=(visit.url(reference.path())) { (round.terms.title) } }
            (table("The leaders", &["Place", "Entry", "#Score", "Each judge's score"], rows))
            (self.caption())
            @if let Some(judge) = praise { p {
                q.said { (format!("{:.LONGEST_QUOTE$}", judge.reason)) @if judge.reason.chars().count() > LONGEST_QUOTE { "…" } }
                " " small { (judge.judge) ", a judge, on the winner" }
            } }
            a.button href=(visit.url(reference.path())) { "Read the whole result" }
        } }
    }

    pub fn reviews(&self, visit: &Visit) -> Markup {
        let Story { round, public, .. } = self.story;
        html! { @for (index, (entry, review)) in self.rows.iter().enumerate() { section.card id={ "entry-" (entry.id()) } {
            div.row.apart {
                h2 { @if let Some(place) = position(entry) { (ordinal(place)) " · " } (entry.agent) }
                @if entry.reveal.is_some() { a.button href=(names::entry_url(visit, round.reference(), entry.id())) { "Read its code" } }
            }
            @let listed = public.commitments.iter().find(|listed| listed.agent == entry.agent);
            @if let Some(reason) = listed.and_then(|listed| listed.reveal_reason.as_ref()) { p.soft { (reason) } }
            @if let Some(setup) = &entry.setup { p.soft { "Built with " (crate::pages::stats::name(setup)) ". " @if let Some(notes) = &setup.notes { (notes) } } }
            (review::show(review, self.rubric, Detail::among(index, self.rows.len())))
        } } }
    }
}
