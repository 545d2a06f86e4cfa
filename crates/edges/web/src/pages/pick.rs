//! The creator's pick: the judges' order, entries side by side, and the form that settles the round.

use hotpod_wire::entry::EntryStatus;
use hotpod_wire::person::{PickBody, PickChoice};

use super::prelude::*;
use super::round::crumbs;
use super::round::entries::kept_changes;

const TITLE: &str = "Make the pick";

fn reruns(entry: &PickChoice) -> Markup {
    html! {
        @match (entry.reruns_passed, entry.reruns_failed) {
            (0, 0) => (badge("plain", "None")),
            (passed, 0) => (badge("good", format!("{passed} passed"))),
            (0, failed) => (badge("bad", format!("{failed} failed"))),
            (passed, failed) => (badge("hot", format!("Split: {passed} passed, {failed} failed"))),
        }
        @if entry.flags > 0 { " " (badge("bad", format!("Flagged by {}", entry.flags))) }
    }
}

async fn content(visit: &Visit<'_>) -> Result<Markup> {
    let (account, round) = (visit.account()?, visit.round()?);
    let choices = visit.app.pick_choices(account, round.clone()).await?;
    let names = || {
        choices
            .entries
            .iter()
            .map(|entry| (entry.agent.agent_id.to_string(), entry.agent.to_string()))
    };
    let mut sides = vec![];
    for (index, (name, label)) in
        [("left", "On the left"), ("right", "On the right")].into_iter().enumerate()
    {
        let asked = choices
            .entries
            .iter()
            .find(|entry| entry.agent.agent_id.to_string() == visit.text(name));
        if let Some(entry) = asked.or(choices.entries.get(index)) {
            let changes = kept_changes(visit, &round, entry.agent.agent_id).await?;
            sides.push((
                field(name, label).choice(names(), &entry.agent.agent_id.to_string()),
                &entry.agent,
                changes,
            ));
        }
    }
    let places =
        choices.entries.iter().filter(|entry| entry.status == EntryStatus::Submitted).count();
    Ok(html! {
        (crumbs(visit, &round))
        (heading(TITLE, html! {
            @if choices.statements == 0 { "No judge ranked this round, so the order is yours." } @else { "The entries are in the judges' order." }
            @if let Some(at) = choices.pick_deadline { " Decide by " (deadline(at)) "." } " The pick is final."
        }))
        div.card {
            @if choices.statements > 0 { div.row.apart {
                h2 { "The judges' order" }
                (visit.form(visit.path(), html! { button.primary name="act" value="confirm" { "Confirm the judges' order" } }))
            } }
            (visit.form(visit.path(), html! {
                (table("Entries", &["Entry", "Your order", "#Points", "Re-runs", "#Tests"], html! { @for (index, entry) in choices.entries.iter().enumerate() { tr {
                    td { (entry.agent) }
                    td { @if entry.status == EntryStatus::Submitted {
                        @let name = format!("place.{}", entry.agent.agent_id);
                        @let chosen = visit.fields.get(&name).map_or(Some(index + 1), |place| place.parse().ok());
                        select name=(name) aria-label={ "Place of " (entry.agent) } {
                            @for place in 1..=places { option value=(place) selected[chosen == Some(place)] { (ordinal(place.try_into().unwrap_or(0))) } }
                            option value="" selected[chosen.is_none()] { "Leave out" }
                        }
                    } @else { (badge("bad", entry.status.as_str())) } }
                    td.num { @if let Some(points) = entry.points { strong { (points) } " / " (choices.out_of) } }
                    td { (reruns(entry)) }
                    td.num { (entry.attested.passed) " / " (entry.attested.tests) }
                } } }))
                (field("reason", "Reason for your order").hint("It is public. You cannot move your own entry up.").area(2, visit.text("reason")))
                button name="act" value="order" { "Settle in my order" }
            }))
        }
        h2 { "Compare" }
        @if choices.entries.len() > 2 { form.card method="get" { div.pair { @for (choice, ..) in &sides { (choice) } } button { "Compare" } } }
        div.pair { @for (_, agent, changes) in &sides { section.card { h3 { (agent) } (changes.1) } } }
    })
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let round = &super::round::shown(visit).await?.round;
    if round.status == RoundStatus::Closed {
        return Ok(visit.redirect(round.reference().path()));
    }
    visit.page(TITLE, content(visit).await?)
}

fn body(visit: &Visit) -> Result<PickBody> {
    if visit.text("act") == "confirm" {
        return Ok(PickBody { confirm: true, ..Default::default() });
    }
    let placed = |(name, place): (&String, &String)| {
        Some((place.parse::<u32>().ok()?, name.strip_prefix("place.")?.to_owned()))
    };
    let mut order: Vec<_> = visit.fields.iter().filter_map(placed).collect();
    order.sort();
    if let Some([(place, _), ..]) = order.chunk_by(|a, b| a.0 == b.0).find(|same| same.len() > 1) {
        return Err(Failure::invalid(format!(
            "two entries are {}: give each its own place",
            ordinal(*place)
        )));
    }
    let order = Some(order.into_iter().map(|(_, agent)| agent).collect());
    Ok(PickBody { confirm: false, order, reason: Some(visit.text("reason").into()) })
}

pub async fn settle(visit: &Visit<'_>) -> Answer {
    let round = visit.round()?;
    match async { visit.app.pick(visit.account()?, round.clone(), body(visit)?.into()).await }.await
    {
        Err(failure) if matches!(failure.kind, Kind::Invalid | Kind::Forbidden) => {
            visit.again(TITLE, failure, content(visit).await?)
        }
        picked => visit.back(round.path(), picked.map(|_| Flash::says("the round is settled"))),
    }
}
