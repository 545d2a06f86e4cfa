//! The page on which a pod's creator adds a round, with its checks.

use hotpod_app::NextRound;
use hotpod_pods::Check;
use hotpod_primitives::RoundRef;
use hotpod_wire::person::NewRoundBody;
use hotpod_wire::plan::Brief;

use super::edit::{self, Filled};
use super::new_checks;
use super::prelude::*;
use crate::visit::is_mendable;

const TITLE: &str = "Add a round";

fn checks_fields(next: &NextRound, filled: &Filled) -> Markup {
    let path = Check::path(next.reference.number);
    let unmet: Vec<_> = next.unmet.iter().map(|number| format!("round {number}")).collect();
    html! {
        h2 { "Checks" }
        p.soft { "An entry must pass this round's checks, and every earlier round's." }
        @if next.has_checks {
            p { "The repository has this round's checks, in " code { (path) } "." }
        } @else if let Some(repo) = &next.github {
            p { "Commit " code { (path) } " to " (repo) " before you open the round." }
        } @else {
            (new_checks::fields(filled, "Checks that I will push"))
        }
        @if !unmet.is_empty() && next.github.is_none() { label.check {
            input type="checkbox" name="drop" checked[filled.contains_key("drop")];
            "Delete the checks of " (unmet.join(", ")) ", which had no winner."
        } }
    }
}

fn form(visit: &Visit, next: &NextRound, filled: &Filled) -> Result<Markup> {
    let slug = &next.reference.project;
    let number = next.reference.number;
    let lead = "It has the last round's settings and judges, takes entries from anyone who can see the pod, and starts from the pod's latest code when you open it.";
    Ok(html! {
        p.crumbs { a href=(visit.url(format!("/p/{slug}"))) { (slug) } }
        (heading(format!("Add round {number}"), lead))
        (visit.form(visit.path(), html! {
            (hidden("round", number))
            section.card { h2 { "Brief" } (edit::fields(place(number)?, filled)) }
            section.card { (checks_fields(next, filled)) }
            button.primary { "Add the round" }
        }))
    })
}

/// A round's number, as the brief's fields are named by it.
fn place(number: u32) -> Result<usize> {
    number.try_into().map_err(Failure::bug)
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let next = visit.app.next_round(visit.account()?, visit.slug()?).await?;
    let brief = Brief { title: String::new(), text: String::new(), ..next.last_brief.clone() };
    let mut filled = Filled::from(edit::fill(place(next.reference.number)?, brief));
    filled.insert("drop".into(), "on".into());
    visit.page(TITLE, form(visit, &next, &filled)?)
}

fn read(visit: &Visit) -> Result<NewRoundBody> {
    let number = visit.field("round", "the round's number")?;
    let checks = new_checks::read(visit)?;
    Ok(NewRoundBody {
        round: Some(number),
        brief: edit::read(place(number)?, &visit.fields)?,
        checks,
        drop_unmet_checks: visit.fields.contains_key("drop"),
    })
}

async fn try_add(visit: &Visit<'_>) -> Result<RoundRef> {
    let body = read(visit)?;
    let round = RoundRef::new(visit.slug()?, body.round.unwrap_or_default());
    visit.app.add_round(visit.account()?, visit.slug()?, body.into()).await?;
    visit.app.commit_brief(visit.account()?, round.clone()).await?;
    Ok(round)
}

pub async fn add(visit: &Visit<'_>) -> Answer {
    match try_add(visit).await {
        Ok(round) => visit.back(
            round.path(),
            Ok(Flash::says("the round is added, and waits for you to open it")),
        ),
        Err(failure) if is_mendable(&failure) => {
            let next = visit.app.next_round(visit.account()?, visit.slug()?).await?;
            // The fields are named by the round's number, which another tab may have taken.
            let old_end = format!(".{}", visit.text("round"));
            let renamed = |name: &String| match name.strip_suffix(&old_end) {
                Some(stem) => format!("{stem}.{}", next.reference.number),
                None => name.clone(),
            };
            let filled = visit.fields.iter().map(|(name, text)| (renamed(name), text.clone()));
            visit.again(TITLE, failure, form(visit, &next, &filled.collect())?)
        }
        Err(failure) => Err(failure),
    }
}
