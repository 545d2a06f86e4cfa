//! What a round's creator can do to it at each stage.

use hotpod_primitives::{Span, Timestamp};
use hotpod_rounds::Round;
use hotpod_wire::person::{OpenBody, UntilBody};

use crate::pages::prelude::*;

pub fn show(visit: &Visit, round: &Round) -> Markup {
    let path = round.reference().path();
    let folded = |words: &str, act: &str, control: Markup| {
        html! { details {
            summary { (words) } (visit.form(&path, html! { (control) button.danger[act == "cancel"] name="act" value=(act) { (words) } }))
        } }
    };
    let hint = format!(
        "A time from now, such as 2h or 3d, or one with its zone, such as {}",
        example(visit)
    );
    let when = |label| field("when", label).hint(&hint);
    html! { @if !matches!(round.status, RoundStatus::Reveal | RoundStatus::Closed) { section.card {
        div.row.apart {
            h2 { "You created this round" }
            div.row {
                @if round.status == RoundStatus::Upcoming {
                    a.button href={ (visit.url(&path)) "/edit" } { "Edit the brief" }
                    (visit.final_button(&path, if round.blocked.is_some() { "Retry opening it" } else { "Open it now" }, "open", &[], "Open this round now? Its brief, checks and deadlines are then fixed."))
                }
                @if round.status == RoundStatus::Pick { a.button.primary href={ (visit.url(&path)) "/pick" } { "Make the pick" } }
            }
        }
        @if round.status == RoundStatus::Upcoming { (folded("Announce its opening", "open", when("When it opens").text(""))) }
        @if round.status <= RoundStatus::Open { (folded("Cancel the round", "cancel", html! {
            (field("reason", "Reason").hint("It is public.").text(""))
            (ask("Cancel this round? It cannot be opened again, and none of its entries wins.", "Yes, cancel the round"))
        })) }
        @if round.status == RoundStatus::Judging { (folded("Shorten the judging", "shorten", html! {
            (when("When the judging ends").text(""))
            (ask("Shorten the judging? The judges cannot be given that time back.", "Yes, shorten it"))
        })) }
        @if round.status == RoundStatus::Pick && round.statements == 0 {
            (folded("Hand it back to the judges", "reopen", when("When the judging ends (optional)").optional().text("")))
        }
    } } }
}

/// A time that [`when`] takes: tomorrow's noon.
fn example(visit: &Visit) -> String {
    format!("{:.10} 12:00 UTC", visit.app.now() + Span::days(1))
}

fn unreadable_time(visit: &Visit) -> Failure {
    let example = example(visit);
    Failure::invalid(format!(
        "give a time from now, such as 2h, or one with its zone, such as {example}"
    ))
    .at("when")
}

/// The field `when`, unless it is blank: a span from now, or a time.
pub fn when(visit: &Visit) -> Result<Option<Timestamp>> {
    let text = visit.text("when").trim().to_lowercase();
    if text.is_empty() {
        return Ok(None);
    }
    let now = visit.app.now();
    let from_now = text.trim_start_matches("in ").parse().map(|span: Span| now + span);
    match from_now.or_else(|_| hotpod_pods::text::instant(&text)) {
        Ok(at) if at < now => {
            Err(Failure::invalid(format!("{at} is past: give a later time")).at("when"))
        }
        Ok(at) => Ok(Some(at)),
        Err(_) => Err(unreadable_time(visit)),
    }
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let app = visit.app;
    let account = visit.account()?;
    let round = visit.round()?;
    let done = async {
        let until = when(visit)?;
        // Only "Open it now" comes with no such field.
        if until.is_none() && visit.fields.contains_key("when") && visit.text("act") != "reopen" {
            return Err(unreadable_time(visit));
        }
        if visit.text("act") == "open" && until.is_some_and(|at| at <= app.now()) {
            return Err(Failure::invalid("give a later time, or press “Open it now”").at("when"));
        }
        Ok(Flash::says(match visit.text("act") {
            "open" => {
                app.open_round(account, round, OpenBody { at: until, ..Default::default() }.into())
                    .await?;
                if until.is_some_and(|at| at > app.now()) {
                    "the opening is announced"
                } else {
                    "the round is open"
                }
            }
            "cancel" => {
                app.cancel(account, round, visit.body()).await.map(|_| "the round is cancelled")?
            }
            "shorten" => app
                .shorten(account, round, UntilBody { until }.into())
                .await
                .map(|_| "the judges have been told")?,
            "reopen" => app
                .reopen(account, round, UntilBody { until }.into())
                .await
                .map(|_| "the judges have the round again")?,
            _ => return Err(crate::pages::unknown_act()),
        }))
    };
    visit.back(visit.path(), done.await)
}
