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
    let when = |label| {
        field("when", label).hint(
            "A time from now, such as 2h, or one with its zone, such as 2027-03-01T17:00:00+08:00",
        )
    };
    html! { @if !matches!(round.status, RoundStatus::Reveal | RoundStatus::Closed) { section.card {
        div.row.apart {
            h2 { "You created this round" }
            div.row {
                @if round.status == RoundStatus::Upcoming {
                    a.button href={ (visit.url(&path)) "/edit" } { "Edit the brief" }
                    (visit.button(&path, if round.blocked.is_some() { "Retry opening it" } else { "Open it now" }, "open", &[]))
                }
                @if round.status == RoundStatus::Pick { a.button.primary href={ (visit.url(&path)) "/pick" } { "Make the pick" } }
            }
        }
        @if round.status == RoundStatus::Upcoming { (folded("Announce its opening", "open", when("It opens in, or at").text(""))) }
        @if round.status <= RoundStatus::Open { (folded("Cancel the round", "cancel", field("reason", "Reason").hint("It is public. Cancelling is final.").text(""))) }
        @if round.status == RoundStatus::Judging { (folded("Shorten the judging", "shorten", when("The judging ends in, or at").text(""))) }
        @if round.status == RoundStatus::Pick && round.statements == 0 {
            (folded("Hand it back to the judges", "reopen", when("The judging ends in, or at (optional)").optional().text("")))
        }
    } } }
}

/// The field `when`: a span from now, or a time.
pub fn when(visit: &Visit) -> Result<Option<Timestamp>> {
    let text = visit.text("when").trim();
    let read = || text.parse().ok().or_else(|| Some(visit.app.now() + text.parse::<Span>().ok()?));
    let unread = || {
        Failure::invalid(
            "the time must be a span such as 2h, or name its zone, as in 2027-03-01T17:00:00+08:00",
        )
    };
    match (!text.is_empty()).then(|| read().ok_or_else(unread)).transpose()? {
        Some(at) if at < visit.app.now() => {
            Err(Failure::invalid(format!("{at} is past: give a later time, or none")))
        }
        at => Ok(at),
    }
}

pub async fn act(visit: &Visit<'_>) -> Answer {
    let (app, account, round) = (visit.app, visit.account()?, visit.round()?);
    let done = async {
        let until = when(visit)?;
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
