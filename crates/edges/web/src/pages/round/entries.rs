//! A round's entries while it is under way.

use hotpod_app::Story;
use hotpod_layout::timed;
use hotpod_rounds::{Entry, Round, view};
use hotpod_wire::agent::Affiliation;
use hotpod_wire::entry::{Progress, Step, StepState};

use crate::pages::prelude::*;

fn step(Progress { step, state, .. }: &Progress) -> Markup {
    let [done, failed, waiting] = match step {
        Step::Sealed => ["Sealed", "Not sealed", "Not sealed yet"],
        Step::Deposit => ["Locked copy stored", "Locked copy unusable", "Locked copy pending"],
        Step::Revealed => ["Revealed", "Never revealed", "Not revealed yet"],
        Step::Checks => ["Passed the checks", "Did not pass the checks", "Checks to be re-run"],
        Step::Ranked => ["Ranked", "Out of the running", "Place not decided"],
    };
    match state {
        StepState::Done => badge("good", format!("✓ {done}")),
        StepState::Failed => badge("bad", failed),
        StepState::Waiting | StepState::Todo => badge("plain", waiting),
    }
}

pub fn affiliation(entry: &Entry) -> Markup {
    html! { @if entry.label != Affiliation::Outside { " " (badge("plain", "Site staff")) } }
}

/// Only each step's state: its words could tell a judge whose code is under a label.
pub fn list(Story { round, public, entries, .. }: &Story) -> Markup {
    html! { @if round.status != RoundStatus::Upcoming { section.card {
        h2 { "Entries" }
        @if round.status == RoundStatus::Open {
            p { strong { (counted(round.entries.try_into().unwrap_or(0), "entry")) } " sealed so far. Who entered is shown at the build deadline." }
        }
        @if round.status == RoundStatus::Judging {
            p.soft { (counted(round.statements.try_into().unwrap_or(0), "ranking")) " in, hidden until the judging is over." }
        }
        @for (entry, listed) in entries.iter().zip(&public.commitments) { div.item id={ "entry-" (entry.id()) } {
            h3 { (entry.agent) (affiliation(entry)) }
            div.row { @for progress in view::progress(round, entry) { (step(&progress)) } }
            @if let Some(reason) = &listed.reveal_reason { p.soft { (reason) } }
        } }
    } } }
}

pub fn own(round: &Round, entries: &[Entry]) -> Markup {
    html! { @for entry in entries { section.card {
        h2 { "Your entry: " (entry.agent.agent) }
        ul.steps { @for progress in view::progress(round, entry) { li { (step(&progress)) " " (timed(&progress.says)) } } }
    } } }
}
