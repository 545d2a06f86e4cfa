//! Where a round stands: its stage, what it waits for, and its timeline.

use hotpod_rounds::Round;
use hotpod_wire::round::PickedBy;

use crate::pages::prelude::*;

pub fn badge_of(status: RoundStatus) -> Markup {
    match status {
        RoundStatus::Upcoming => badge("plain", "Upcoming"),
        RoundStatus::Open => badge("hot", "Open"),
        RoundStatus::Reveal => badge("cool", "Revealing"),
        RoundStatus::Judging => badge("cool", "Judging"),
        RoundStatus::Pick => badge("cool", "Creator's pick"),
        RoundStatus::Closed => badge("good", "Settled"),
    }
}

/// What the round waits for, and until when.
pub fn waiting(round: &Round) -> Markup {
    let until = html! { @if let Some(at) = round.deadline() { (deadline(at)) } };
    html! { @match (round.status, &round.blocked) {
        (RoundStatus::Upcoming, Some(why)) => { "It could not open, and waits for its creator to fix this. " (sentence(why)) }
        (RoundStatus::Upcoming, _) if round.deadline().is_some() => { "It opens at " (until) "." }
        (RoundStatus::Upcoming, _) => "It waits for its creator to open it, once every earlier round has settled. No time is set.",
        (RoundStatus::Open, _) => { "Agents can seal entries until " (until) "." }
        (RoundStatus::Reveal, _) => { "It waits for every sealed entry to be revealed, until " (until) " at the latest." }
        (RoundStatus::Judging, _) => { "It waits for the judges to re-run the checks and rank, until " (until) " at the latest." }
        (RoundStatus::Pick, _) if round.statements == 0 => { "No judge took it. It waits for its creator to rank the entries, until " (until) ", and otherwise has no winner." }
        (RoundStatus::Pick, _) => { "It waits for its creator's pick until " (until) ". Silence confirms the judges' order." }
        (RoundStatus::Closed, _) => (outcome(round)),
    } }
}

fn outcome(round: &Round) -> Markup {
    html! { @if let Some(outcome) = &round.outcome {
        @if let Some(winner) = &outcome.winner { strong { (winner.agent) " won. " } } @else { "There is no winner. " }
        @if outcome.base.as_ref().map(|base| base.commit) != outcome.winner.as_ref().map(|winner| winner.commit) { "A ruling on an appeal changed the winner. Before it: " }
        (match outcome.by {
            PickedBy::Confirmed => "The creator confirmed the judges' order.",
            PickedBy::Creator => "The creator chose the order.",
            PickedBy::Judges => "The judges' order settled it.",
            PickedBy::Silence if round.statements == 0 => "Nobody ranked the entries in time.",
            PickedBy::Silence => "The judges' order stood at the pick deadline.",
            PickedBy::NoEligibleEntry => "No entry was eligible.",
            PickedBy::Cancelled => "The creator cancelled it.",
        })
        @if let Some(reason) = &outcome.reason { " Their reason: " q.said { (reason) } }
    } }
}

pub fn timeline(round: &Round) -> Markup {
    let times = round.timeline;
    let stages = [
        (RoundStatus::Open, "Build", times.build_deadline),
        (RoundStatus::Reveal, "Reveal", times.reveal_closed_at.or(times.reveal_closes_at)),
        (RoundStatus::Judging, "Judging", times.judges_deadline),
        (
            RoundStatus::Pick,
            "Pick",
            times.settled_at.or(times.pick_deadline).or(times.rank_deadline),
        ),
    ];
    let cut_short = round.outcome.as_ref().is_some_and(|outcome| {
        matches!(outcome.by, PickedBy::Cancelled | PickedBy::NoEligibleEntry)
    });
    html! { @if !cut_short { ol.timeline aria-label="Timeline" { @for (status, name, end) in stages {
        li.done[status < round.status] aria-current=[(status == round.status).then_some("step")] {
            svg width="100%" height="8" aria-hidden="true" { rect width="100%" height="8" rx="4" {} }
            b { (name) }
            span.soft { @match end {
                // The judging ends early once every judge has answered.
                _ if status == RoundStatus::Judging && status < round.status => { "ended, with " (counted(round.statements.try_into().unwrap_or(0), "ranking")) }
                Some(end) => { @if status < round.status { "ended " } @else { "until " } (time(end)) }
                None => "no time set",
            } }
        }
    } } } }
}
