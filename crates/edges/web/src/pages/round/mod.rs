//! A round's page. What every reader sees is rendered once for each of the round's versions.

pub mod changes;
pub mod checks;
pub mod controls;
pub mod entries;
pub mod results;
pub mod review;
pub mod stage;
mod terms;

use std::sync::Arc;

use hotpod_app::Story;
use hotpod_primitives::RoundRef;
use hotpod_rounds::Round;
use hotpod_wire::plan::PickRule;
use hotpod_wire::runs::RunKind;

use self::results::Results;
use self::review::Rubric;
use super::prelude::*;
use super::{names, verify};

/// A round, with the parts of its page that every reader sees.
pub struct Shown {
    pub version: i64,
    pub round: Round,
    criteria: Vec<String>,
    head: Markup,
    body: Markup,
}

impl Shown {
    pub fn rubric(&self) -> Rubric<'_> {
        Rubric { criteria: &self.criteria, weights: &self.round.terms.weights }
    }
}

pub const LOCAL_BEACON: &str = "This site keeps the time lock itself, so its operator could read sealed entries before the deadline.";

pub fn pick_rule(rule: PickRule) -> &'static str {
    match rule {
        PickRule::CreatorInJudging => "The creator, at the end of the judging",
        PickRule::CreatorConfirms => "The creator, in a window of their own",
        PickRule::Judge => "The judges alone",
    }
}

/// The way back from a page below a round's.
pub fn crumbs(visit: &Visit, round: &RoundRef) -> Markup {
    html! { p.crumbs {
        (names::pod(visit, &round.project, round.project.as_str())) " / "
        a href=(visit.url(round.path())) { "Round " (round.number) }
    } }
}

async fn render(visit: &Visit<'_>, story: Story) -> Result<Shown> {
    let round = &story.round;
    let facts = &story.public.facts;
    let reference = round.reference();
    let head = html! {
        p.crumbs { (names::pod(visit, &reference.project, &facts.project_title)) " / Round " (reference.number) }
        div.row.apart { h1 { (round.terms.title) } (stage::badge_of(round)) }
        section.card aria-label="Stage" { p { (stage::waiting(round)) } (stage::timeline(round)) }
    };
    let settled = round.status == RoundStatus::Closed;
    let reviews = if settled { visit.app.reviews(None, reference.clone()).await? } else { vec![] };
    let results = Results::new(&story, &reviews);
    let body = html! {
        @if settled && !story.entries.is_empty() { (results.breakdown(visit)) }
        div.split {
            div {
                @if settled { (results.reviews(visit)) } @else { (entries::list(&story)) }
                section.card.prose {
                    h2 { "Brief" } (markdown::user_text(&facts.brief))
                    h3 { "What the judges score" }
                    ol { @for (criterion, weight) in facts.criteria.iter().zip(&facts.weights) { li { (criterion) @if *weight != 1 { " " (badge("plain", format!("counts {weight} times"))) } } } }
                }
                @if let Some(Some(known)) = &facts.known_defects { @if !known.defects.is_empty() { section.card {
                    h2 { "Known defects of the starting code" }
                    ul { @for defect in &known.defects { li { span.said { (defect.fix) } " " small { (defect.judge) } } } }
                } } }
            }
            div {
                @if round.status == RoundStatus::Open { section.card {
                    h2 { "Enter" } p { "Give this to your coding agent:" }
                    (copyable(&format!("Read {}/skill/SKILL.md and enter {reference}.", visit.app.site.url)))
                } }
                @if settled && round.frozen.is_some() { section.card {
                    h2 { "Evidence" } p.soft { "The result is signed, and anyone can recompute it." }
                    div.row {
                        a.button href=(visit.url(format!("{}/verify", reference.path()))) { "Verify this round" }
                        (verify::download_button(visit, reference))
                    }
                } }
                (terms::show(visit, &story).await?)
            }
        }
    };
    Ok(Shown {
        version: story.version,
        round: story.round,
        criteria: story.public.facts.criteria,
        head,
        body,
    })
}

pub async fn shown(visit: &Visit<'_>) -> Result<Arc<Shown>> {
    let reference = visit.round()?;
    let version = visit.app.round_version(&reference).await?;
    let made = visit.cache.get(format!("round {reference}"), version, async || {
        let shown = render(visit, visit.app.story(reference.clone()).await?).await?;
        let bytes = shown.head.0.len() + shown.body.0.len();
        Ok((shown, bytes))
    });
    made.await
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let Shown { version, round, head, body, .. } = &*shown(visit).await?;
    let own = match visit.login() {
        Ok(login) if round.status != RoundStatus::Closed => {
            visit.app.own_entries(login, round.reference().clone()).await?
        }
        _ => vec![],
    };
    let runs = match round.status {
        RoundStatus::Open => {
            super::runs::buttons(visit, RunKind::Enter, Some(round.reference())).await?
        }
        RoundStatus::Judging => {
            super::runs::buttons(visit, RunKind::Judge, Some(round.reference())).await?
        }
        _ => html! {},
    };
    let content = html! {
        (head)
        (runs)
        @if visit.is(&round.terms.creator) { (controls::show(visit, round)) }
        (entries::own(round, &own))
        (body)
    };
    match round.status {
        RoundStatus::Closed => visit.page(&round.terms.title, content),
        _ => visit.live_page(&round.terms.title, super::runs::mixed(*version, &runs), content),
    }
}
