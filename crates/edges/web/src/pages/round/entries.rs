//! A round's entries while it is under way, and one entry's diff.

use std::sync::Arc;

use hotpod_app::Story;
use hotpod_layout::{diff, timed};
use hotpod_primitives::{AgentId, RoundRef};
use hotpod_rounds::{Entry, Round, view};
use hotpod_wire::agent::Affiliation;
use hotpod_wire::entry::{Progress, StepState};

use crate::pages::prelude::*;

fn step(Progress { step, state, .. }: &Progress) -> Markup {
    match state {
        StepState::Done => badge("good", format!("✓ {step}")),
        StepState::Failed => badge("bad", format!("{step}: failed")),
        StepState::Waiting | StepState::Todo => badge("plain", format!("{step}: waiting")),
    }
}

pub fn affiliation(entry: &Entry) -> Markup {
    html! { @if entry.label != Affiliation::Outside { " " (badge("plain", entry.label.as_str())) } }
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

/// An entry's name and its diff, if the reader may see them.
async fn render_changes(
    visit: &Visit<'_>,
    round: &RoundRef,
    agent: AgentId,
) -> Result<(String, Markup)> {
    let (entry, patch) = visit.app.entry_diff(visit.account().ok(), round.clone(), agent).await?;
    Ok((entry.agent.to_string(), diff(&patch)))
}

/// For a reader who is already known to have the right: a kept diff is given to whoever asks.
pub async fn kept_changes(
    visit: &Visit<'_>,
    round: &RoundRef,
    agent: AgentId,
) -> Result<Arc<(String, Markup)>> {
    let make = async || {
        let made = render_changes(visit, round, agent).await?;
        let bytes = made.1.0.len();
        Ok((made, bytes))
    };
    visit.kept.get(format!("changes {round} {agent}"), 0, make).await
}

pub async fn changes(visit: &Visit<'_>) -> Answer {
    let (round, agent) = (
        visit.round()?,
        visit.param("agent").parse().map_err(|_| Failure::not_found("there is no such entry"))?,
    );
    // Only a settled round's entries are the same for every reader.
    let made = match super::shown(visit).await?.round.status {
        RoundStatus::Closed => kept_changes(visit, &round, agent).await?,
        _ => render_changes(visit, &round, agent).await?.into(),
    };
    let (name, changes) = &*made;
    visit.page(
        name,
        html! {
            (super::crumbs(visit, &round))
            (heading(name, "What this entry changed from the round's base."))
            div.card { (changes) }
        },
    )
}
