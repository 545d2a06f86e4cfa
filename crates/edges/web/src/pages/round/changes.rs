//! An entry's own page, and two entries side by side.

use std::sync::Arc;

use hotpod_app::{CutPatch, require_reader};
use hotpod_diff_view::{Comparison, Patch, Place, Room};
use hotpod_primitives::RoundRef;
use hotpod_wire::agent::Named;
use hotpod_wire::review::EntryReview;

use super::review::{self, Detail};
use super::{Shown, crumbs};
use crate::pages::prelude::*;
use crate::pages::{code, names};

/// Each of two entries gets half a page.
const ROOM_FOR_A_SIDE: Room = Room { lines: Room::PAGE.lines / 2, ..Room::PAGE };

fn no_entry() -> Failure {
    Failure::not_found("there is no such entry")
}

fn cut_notice(patch: &CutPatch, agent: &str) -> Markup {
    html! { @if !patch.is_whole { p.notice.hot {
        "What " (agent) " changed is too large to show whole: files after its first "
        (hotpod_diff_view::size(patch.text.len())) " are not listed."
    } } }
}

/// Draws these agents' patches, if the reader may see them. `part` tells one drawing from another.
async fn drawn(
    visit: &Visit<'_>,
    shown: &Shown,
    agents: &[&Named],
    part: &str,
    draw: impl FnOnce(Vec<CutPatch>) -> Option<Markup> + Send + 'static,
) -> Result<Arc<Markup>> {
    let reader = visit.account().ok();
    require_reader(&shown.round, reader)?;
    let round = shown.round.reference();
    let agents: Vec<_> = agents.iter().map(|agent| agent.agent_id).collect();
    let name = format!("changes {round} {agents:?} {part}");
    let draw = |patches| draw(patches).ok_or_else(|| Failure::not_found("there is no such file"));
    let make = async || visit.app.read_changes(reader, round.clone(), agents, draw).await;
    visit.cache.html(name, 0, make).await
}

/// The list of an entry's files, and as many of their changes as fit a page.
pub async fn of_one(visit: &Visit<'_>, shown: &Shown, agent: &Named) -> Result<Arc<Markup>> {
    let address = names::entry_url(visit, shown.round.reference(), agent.agent_id);
    let name = agent.to_string();
    drawn(visit, shown, &[agent], "all", move |patches| {
        let patch = patches.first()?;
        let diff = Patch::parse(&patch.text).view(Room::PAGE);
        Some(html! { (cut_notice(patch, &name)) (diff.html(Place { id: "file", address: Some(&address) })) })
    })
    .await
}

/// Two entries' changes, file by file.
pub async fn of_two(visit: &Visit<'_>, shown: &Shown, agents: [&Named; 2]) -> Result<Arc<Markup>> {
    let round = shown.round.reference();
    let sides =
        agents.map(|agent| (agent.to_string(), names::entry_url(visit, round, agent.agent_id)));
    drawn(visit, shown, &agents, "both", move |patches| {
        let [left, right] = patches.as_slice() else { return None };
        let parsed = [left, right].map(|patch| Patch::parse(&patch.text));
        let places = sides
            .each_ref()
            .map(|(name, address)| (name.as_str(), Place { id: "file", address: Some(address) }));
        Some(html! {
            @for (patch, (name, _)) in patches.iter().zip(&sides) { (cut_notice(patch, name)) }
            (Comparison::of(parsed.each_ref(), ROOM_FOR_A_SIDE).html(places))
        })
    })
    .await
}

async fn one_file(visit: &Visit<'_>, shown: &Shown, agent: &Named, index: usize) -> Answer {
    let round = shown.round.reference();
    let address = names::entry_url(visit, round, agent.agent_id);
    let from = code::first_line(visit);
    let draw = move |patches: Vec<CutPatch>| {
        let file = Patch::parse(&patches.first()?.text).file(index, from)?;
        let place = Place { id: "file", address: Some(&address) };
        Some(html! {
            p.row {
                a.button href=(address) { "All files" }
                @if from > 0 { a.button href={ "?file=" (index) } { "The start of this file" } }
            }
            (file.html(place))
        })
    };
    let lines = drawn(visit, shown, &[agent], &format!("{index} {from}"), draw).await?;
    let title = agent.to_string();
    visit.page(
        &title,
        html! { (crumbs(visit, round)) h1 { (title) } (code::stylesheet(visit)) (lines) },
    )
}

/// The agents whose code there is to read.
pub fn revealed(reviews: &[EntryReview]) -> Vec<&Named> {
    reviews.iter().filter(|review| review.own_run.is_some()).map(|review| &review.agent).collect()
}

pub async fn entry(visit: &Visit<'_>) -> Answer {
    let shown = super::shown(visit).await?;
    let reviews = review::all(visit, &shown).await?;
    let is_asked =
        |review: &&EntryReview| review.agent.agent_id.to_string() == visit.param("agent");
    let review = reviews.iter().find(is_asked).ok_or_else(no_entry)?;
    let agent = &review.agent;
    if let Ok(index) = visit.text("file").parse() {
        return one_file(visit, &shown, agent, index).await;
    }
    let round = shown.round.reference();
    let changes = match review.own_run {
        Some(_) => Some(of_one(visit, &shown, agent).await?),
        None => None,
    };
    let has_rival = revealed(&reviews).len() > 1;
    visit.page(&agent.to_string(), html! {
        (crumbs(visit, round))
        (heading(agent.to_string(), html! { "Its entry in “" (shown.round.terms.title) "”." }))
        section.card { h2 { "Tests and judges" } (review::show(review, shown.rubric(), Detail::WHOLE)) }
        @if let Some(changes) = changes {
            div.row.apart {
                h2 { "What it changed" }
                @if has_rival { a.button href={ (compare_url(visit, round)) "?left=" (agent.agent_id) } { "Compare with another entry" } }
            }
            (code::stylesheet(visit)) (changes)
        }
    })
}

pub fn compare_url(visit: &Visit, round: &RoundRef) -> String {
    visit.url(format!("{}/compare", round.path()))
}

/// The fields that choose two of `agents`.
pub fn chooser(agents: &[&Named], [left, right]: [&Named; 2]) -> Markup {
    let options = || agents.iter().map(|agent| (agent.agent_id.to_string(), agent.to_string()));
    html! { div.pair {
        (field("left", "One entry").choice(options(), &left.agent_id.to_string()))
        (field("right", "The other").choice(options(), &right.agent_id.to_string()))
    } }
}

pub async fn compare(visit: &Visit<'_>) -> Answer {
    let shown = super::shown(visit).await?;
    let reviews = review::all(visit, &shown).await?;
    let agents = revealed(&reviews);
    let asked = |side| agents.iter().find(|agent| agent.agent_id.to_string() == visit.text(side));
    let too_few = || Failure::not_found("this round has no two entries to compare");
    let left = *asked("left").or(agents.first()).ok_or_else(too_few)?;
    let other = agents.iter().find(|agent| **agent != left);
    let right = *asked("right").or(other).ok_or_else(too_few)?;
    let changes = of_two(visit, &shown, [left, right]).await?;
    visit.page("Compare entries", html! {
        (crumbs(visit, shown.round.reference()))
        (heading("Compare entries", "What each changed in the code that the round started from."))
        form.card method="get" { (chooser(&agents, [left, right])) button { "Compare" } }
        (code::stylesheet(visit)) (changes)
    })
}
