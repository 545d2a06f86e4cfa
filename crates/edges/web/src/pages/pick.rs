//! The creator's pick: every entry's evidence, and the one form that settles the round.

use std::cmp::Ordering;

use hotpod_wire::agent::Named;
use hotpod_wire::entry::EntryStatus;
use hotpod_wire::person::{PickBody, PickChoice, PickChoices};

use super::prelude::*;
use super::round::review::{self, Detail};
use super::round::{Shown, changes, crumbs};
use super::{code, names};

const TITLE: &str = "Make the pick";
/// An entry can be moved to any of the first so many places.
const PLACES_OFFERED: u32 = 20;
/// How many entries the last question names.
const PLACES_NAMED: usize = 10;

/// An entry that can be placed.
struct Candidate<'a> {
    agent: &'a Named,
    /// Its place until the creator changes it. An entry that the judges left unscored has none.
    usual: Option<u32>,
}

impl Candidate<'_> {
    fn field(&self) -> String {
        format!("place.{}", self.agent.agent_id)
    }
}

fn candidates(choices: &PickChoices) -> Vec<Candidate<'_>> {
    let eligible = choices.entries.iter().filter(|entry| entry.status == EntryStatus::Submitted);
    let candidates = eligible.zip(1..).map(|(entry, place)| {
        let is_listed = entry.points.is_some() || choices.statements == 0;
        Candidate { agent: &entry.agent, usual: is_listed.then_some(place) }
    });
    candidates.collect()
}

fn reruns(entry: &PickChoice) -> Markup {
    html! {
        @match (entry.reruns_passed, entry.reruns_failed) {
            (0, 0) => (badge("plain", "Not re-run")),
            (passed, 0) => (badge("good", format!("{passed} passed"))),
            (0, failed) => (badge("bad", format!("{failed} failed"))),
            (passed, failed) => (badge("hot", format!("Split: {passed} passed, {failed} failed"))),
        }
        @if entry.flags > 0 { " " (badge("bad", format!("Flagged by {}", entry.flags))) }
    }
}

fn place_choice(candidate: &Candidate, count: usize) -> Markup {
    let places = (1..).take(count);
    let places = places.filter(|place| *place <= PLACES_OFFERED || candidate.usual == Some(*place));
    html! { select name=(candidate.field()) aria-label={ "Place of " (candidate.agent) } {
        @for place in places { option value=(place) selected[candidate.usual == Some(place)] { (ordinal(place)) } }
        option value="" selected[candidate.usual.is_none()] { "Leave out" }
    } }
}

fn order_form(visit: &Visit, choices: &PickChoices) -> Markup {
    let candidates = candidates(choices);
    let rows = html! { @for (index, review) in choices.reviews.iter().enumerate() { tr {
        @let judged = choices.entries.get(index);
        td { a href={ "#entry-" (review.agent.agent_id) } { (review.agent) } }
        td { @match candidates.iter().find(|candidate| *candidate.agent == review.agent) {
            Some(candidate) => (place_choice(candidate, candidates.len())),
            None => small { "Out: " (review.out.as_deref().unwrap_or("it cannot be placed")) },
        } }
        td.num { @if let Some(points) = judged.and_then(|entry| entry.points) { strong { (points) } " / " (choices.out_of) } }
        td { @if let Some(entry) = judged { (reruns(entry)) } }
    } } };
    let hint =
        "Needed unless your order is the judges'. It is public. You cannot move your own entry up.";
    visit.form(
        visit.path(),
        html! {
            (table("Entries", &["Entry", "Place", "#Score", "Judges' re-runs"], rows))
            (field("reason", "Reason for your order").hint(hint).optional().area(2, ""))
            div.row {
                button.primary { "Settle the round…" }
                small { "The next step names the winner, and asks before anything is final." }
            }
        },
    )
}

/// The code of the first two entries. Other pairs open in a new tab, so the order on this page stays.
async fn leading_code(visit: &Visit<'_>, shown: &Shown, choices: &PickChoices) -> Result<Markup> {
    let agents = changes::revealed(&choices.reviews);
    let code = match *agents.as_slice() {
        [] => return Ok(html! {}),
        [only] => changes::of_one(visit, shown, only).await?,
        [first, second, ..] => changes::of_two(visit, shown, [first, second]).await?,
    };
    Ok(html! {
        h2 #code { "The code" }
        @if let [first, second, _, ..] = *agents.as_slice() {
            form.card method="get" action=(changes::compare_url(visit, shown.round.reference())) target="_blank" {
                (changes::chooser(&agents, [first, second]))
                button { "Compare in a new tab" }
            }
        }
        (code::stylesheet(visit)) (code)
    })
}

async fn content(visit: &Visit<'_>, choices: &PickChoices) -> Result<Markup> {
    let shown = super::round::shown(visit).await?;
    let round = shown.round.reference();
    Ok(html! {
        (crumbs(visit, round))
        (heading(TITLE, html! {
            @if choices.statements == 0 { "No judge ranked this round, so the order is yours." }
            @else { "The entries are in the judges' order. Keep it, or change it and say why." }
            @if let Some(at) = choices.pick_deadline { " Decide by " (deadline(at)) "." }
        }))
        div.card { (order_form(visit, choices)) }
        @for (index, review) in choices.reviews.iter().enumerate() { section.card id={ "entry-" (review.agent.agent_id) } {
            div.row.apart {
                h2 { (review.agent) }
                @if review.own_run.is_some() { a.button href=(names::entry_url(visit, round, review.agent.agent_id)) target="_blank" { "Read its code" } }
            }
            (review::show(review, shown.rubric(), Detail::among(index, choices.reviews.len())))
        } }
        (leading_code(visit, &shown, choices).await?)
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let round = &super::round::shown(visit).await?.round;
    if round.status == RoundStatus::Closed {
        return Ok(visit.redirect(round.reference().path()));
    }
    let choices = visit.app.pick_choices(visit.account()?, visit.round()?).await?;
    visit.page(TITLE, content(visit, &choices).await?)
}

/// The order that the form gives. An entry that was moved takes its new place, and the others make room.
fn posted_order<'a>(visit: &Visit, candidates: &[Candidate<'a>]) -> Result<Vec<&'a Named>> {
    let mut placed = Vec::new();
    for candidate in candidates {
        let place = match visit.fields.get(&candidate.field()) {
            Some(chosen) => chosen.parse().ok(),
            None => candidate.usual,
        };
        let Some(place): Option<u32> = place else { continue };
        let moved = candidate.usual.map_or(Ordering::Less, |usual| place.cmp(&usual));
        placed.push((place, moved, candidate));
    }
    placed.sort_by_key(|(place, moved, _)| (*place, *moved));
    let moved: Vec<_> = placed.iter().filter(|(_, moved, _)| moved.is_ne()).collect();
    if let Some([_, (place, _, second), ..]) =
        moved.chunk_by(|a, b| a.0 == b.0).find(|same| same.len() > 1)
    {
        let says = format!("two entries are {}: give each its own place", ordinal(*place));
        return Err(Failure::invalid(says).at(second.field()));
    }
    Ok(placed.into_iter().map(|(.., candidate)| candidate.agent).collect())
}

/// The last question: it names the winner, and says whose order this is.
fn question(visit: &Visit, order: &[&Named], is_judges_order: bool) -> Answer {
    let Some((winner, rest)) = order.split_first() else {
        let question = "Settle the round with no winner? Every entry is left out, and nobody is paid. This is final.";
        return visit.confirm(question, "Settle with no winner");
    };
    let mut question = format!("Make {winner} the winner? ");
    for (agent, place) in rest.iter().take(PLACES_NAMED).zip(2..) {
        question += &format!("{}: {agent}. ", ordinal(place));
    }
    question +=
        if is_judges_order { "This is the judges' order." } else { "This is your own order." };
    question += " Settling pays the prize and merges the winner's code. It is final.";
    visit.confirm(&question, &format!("Settle: {winner} wins"))
}

async fn ask_or_settle(visit: &Visit<'_>, choices: &PickChoices) -> Answer {
    let candidates = candidates(choices);
    let order = posted_order(visit, &candidates)?;
    let usual = candidates.iter().filter(|candidate| candidate.usual.is_some());
    let is_judges_order =
        choices.statements > 0 && usual.map(|candidate| candidate.agent).eq(order.iter().copied());
    let reason = visit.text("reason").trim();
    if !is_judges_order && reason.is_empty() {
        let says = "say why you chose this order, as it is not one that judges gave";
        return Err(Failure::invalid(says).at("reason"));
    }
    if !visit.is_confirmed() {
        return question(visit, &order, is_judges_order);
    }
    let order = order.iter().map(|agent| agent.agent_id.to_string()).collect();
    let pick = PickBody { confirm: false, order: Some(order), reason: Some(reason.into()) };
    let round = visit.round()?;
    let picked = visit.app.pick(visit.account()?, round.clone(), pick.into()).await;
    match picked {
        Err(failure) if matches!(failure.kind, Kind::Invalid | Kind::Forbidden) => Err(failure),
        _ => visit.back(round.path(), picked.map(|_| Flash::says("the round is settled"))),
    }
}

pub async fn settle(visit: &Visit<'_>) -> Answer {
    let choices = visit.app.pick_choices(visit.account()?, visit.round()?).await?;
    let round = &super::round::shown(visit).await?.round;
    if round.status == RoundStatus::Closed {
        let says = "this round was already settled, so your order was not used";
        return visit.back(round.reference().path(), Err(Failure::conflict(says)));
    }
    match ask_or_settle(visit, &choices).await {
        Err(failure) if matches!(failure.kind, Kind::Invalid | Kind::Forbidden) => {
            visit.again(TITLE, failure, content(visit, &choices).await?)
        }
        answer => answer,
    }
}
