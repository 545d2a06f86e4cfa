//! Where a round stands: its stage, what it waits for, and its timeline.

use hotpod_primitives::Timestamp;
use hotpod_rounds::Round;
use hotpod_wire::plan::PickRule;
use hotpod_wire::round::{PickedBy, RoundSummary};

use crate::pages::prelude::*;

pub fn badge_of(round: &Round) -> Markup {
    let is_cancelled = round.outcome.as_ref().is_some_and(|end| end.by == PickedBy::Cancelled);
    if is_cancelled {
        return badge("plain", "Cancelled");
    }
    stage_badge(round.status, round.blocked.is_some(), round.winner().is_some())
}

/// The same badge, for a round in a list.
pub fn badge_in_list(round: &RoundSummary) -> Markup {
    if round.cancelled.is_some() {
        return badge("plain", "Cancelled");
    }
    stage_badge(round.status, round.blocked.is_some(), round.winner.is_some())
}

fn stage_badge(status: RoundStatus, is_blocked: bool, has_winner: bool) -> Markup {
    match status {
        RoundStatus::Upcoming if is_blocked => badge("bad", "Blocked"),
        RoundStatus::Upcoming => badge("plain", "Upcoming"),
        RoundStatus::Open => badge("hot", "Open"),
        RoundStatus::Reveal => badge("cool", "Revealing"),
        RoundStatus::Judging => badge("cool", "Judging"),
        RoundStatus::Pick => badge("cool", "Creator's pick"),
        RoundStatus::Closed if has_winner => badge("good", "Settled"),
        RoundStatus::Closed => badge("plain", "No winner"),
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
            PickedBy::NoEligibleEntry => "No entry was left that could win.",
            PickedBy::Cancelled => "The creator cancelled it.",
        })
        @if let Some(reason) = &outcome.reason { " Their reason: " q.said { (reason) } }
    } }
}

/// When the pick ended, or the latest that it can. Its deadline is set only once it starts.
fn pick_end(round: &Round) -> Option<Timestamp> {
    let times = round.timeline;
    let expected = match round.terms.pick_rule {
        PickRule::CreatorInJudging => times.rank_deadline,
        PickRule::CreatorConfirms | PickRule::Judge => {
            times.judges_deadline.map(|at| at + round.terms.windows.pick)
        }
    };
    match round.status {
        RoundStatus::Closed => times.settled_at,
        RoundStatus::Pick => times.pick_deadline,
        _ => expected,
    }
}

pub fn timeline(round: &Round) -> Markup {
    let times = round.timeline;
    let mut stages = vec![
        (RoundStatus::Open, "Build", times.build_deadline),
        (RoundStatus::Reveal, "Reveal", times.reveal_closed_at.or(times.reveal_closes_at)),
        (RoundStatus::Judging, "Judging", times.judges_deadline),
    ];
    // Where the judges decide alone, the creator picks only if none of them did.
    let went_unjudged = round.status > RoundStatus::Judging && round.statements == 0;
    if round.terms.pick_rule != PickRule::Judge
        || went_unjudged
        || round.status == RoundStatus::Pick
    {
        stages.push((RoundStatus::Pick, "Pick", pick_end(round)));
    }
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
