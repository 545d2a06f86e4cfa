//! A round's page. What every reader sees is rendered once for each of the round's versions.

pub mod controls;
pub mod entries;
pub mod results;
pub mod stage;

use std::sync::Arc;

use hotpod_app::Story;
use hotpod_primitives::RoundRef;
use hotpod_rounds::Round;
use hotpod_wire::deposit::ChainName;
use hotpod_wire::plan::PickRule;
use hotpod_wire::prepare::{Proof, ProofRun, ProofStatus};
use hotpod_wire::runs::RunKind;

use super::prelude::*;

pub struct Shown {
    pub version: i64,
    pub round: Round,
    head: Markup,
    body: Markup,
}

pub const LOCAL_BEACON: &str =
    "This site runs its own beacon, so its operator could open deposits before the deadline.";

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
        a href=(visit.url(format!("/p/{}", round.project))) { (round.project) } " / "
        a href=(visit.url(round.path())) { "Round " (round.number) }
    } }
}

fn proof(proof: &Proof) -> Markup {
    let run = |run: &Option<ProofRun>, on| {
        html! { @if let Some(ProofRun { summary, .. }) = run {
            @if summary.tests > 0 { " On " (on) ", " (summary.passed) " of " (summary.tests) " tests pass." }
        } }
    };
    let says = match proof.status {
        ProofStatus::None => {
            return html! { "None: the creator has not shown that the checks fail on the base." };
        }
        ProofStatus::Stale => {
            return html! { "Stale: the code has changed since the creator ran the checks." };
        }
        ProofStatus::Attested => "In the creator's own run, the checks fail on the base.",
        ProofStatus::Proven => {
            "In the creator's own runs, the checks fail on the base and pass on a reference solution."
        }
    };
    html! { (says) (run(&proof.on_base, "the base")) (run(&proof.on_reference, "the reference")) }
}

async fn terms(visit: &Visit<'_>, Story { round, public, .. }: &Story) -> Result<Markup> {
    let facts = &public.facts;
    let name = format!("exposure {:?} {}", facts.harness_digest, facts.summary.round);
    let exposure =
        visit.kept.get(name, 0, async || Ok((visit.app.exposure(round).await?, 0))).await?;
    let shares: Vec<_> =
        facts.payout.shares().iter().map(|share| format!("{}%", share / 100)).collect();
    Ok(html! { section.card {
        h2 { "Terms" }
        dl {
            dt { "Prize" } dd { strong { (facts.summary.prize_tokens) } " points" }
            dt { "Shares" } dd { (shares.join(", ")) }
            dt { "Creator" } dd { (facts.creator) }
            dt { "Pick" } dd { (pick_rule(facts.pick_rule)) }
            @if !facts.blind { dt { "Judging" } dd { "Blind only by convention: every entry is a public pull request on GitHub." } }
            dt { "Runner" } dd { code { (facts.runner.image) } }
            dt { "Proof" } dd { (proof(&facts.proof)) }
            @if let Some(base) = facts.base {
                dt { "Base" } dd { code { (format!("{base:.12}")) } }
                dt { "Checks" } dd { @match &*exposure {
                    Some(how) => { "In-process: an entry could fake a pass, which only the judges would see. " (sentence(how)) }
                    None => "Out-of-process: no check is seen to load an entry's code into its own process.",
                } }
                dt { "Reveal" } dd { @match round.beacon().map(|(chain, ..)| chain.chain) {
                    None => "By each agent",
                    Some(ChainName::Quicknet) => "By the site, from deposits time-locked on drand",
                    Some(ChainName::Local) => { "By the site, from deposits. " strong { (LOCAL_BEACON) } }
                } }
            }
        }
    } })
}

async fn render(visit: &Visit<'_>, story: Story) -> Result<Shown> {
    let (round, facts) = (&story.round, &story.public.facts);
    let reference = round.reference();
    let head = html! {
        p.crumbs { a href=(visit.url(format!("/p/{}", reference.project))) { (facts.project_title) } " / Round " (reference.number) }
        div.row.apart { h1 { (round.terms.title) } (stage::badge_of(round.status)) }
        section.card aria-label="Stage" { p { (stage::waiting(round)) } (stage::timeline(round)) }
    };
    let settled = round.status == RoundStatus::Closed;
    let body = html! {
        @if settled && !story.entries.is_empty() { (results::breakdown(&story)) }
        div.split {
            div {
                @if settled { (results::feedback(visit, &story)) } @else { (entries::list(&story)) }
                section.card.prose {
                    h2 { "Brief" } (markdown::user_text(&facts.brief))
                    h3 { "What the judges score" }
                    ol { @for (criterion, weight) in facts.criteria.iter().zip(&facts.weights) { li { (criterion) " " (badge("plain", format!("weight {weight}"))) } } }
                }
                @if let Some(Some(known)) = &facts.known_defects { @if !known.defects.is_empty() { section.card {
                    h2 { "Known defects of the base" }
                    ul { @for defect in &known.defects { li { span.said { (defect.fix) } " " small { (defect.judge) } } } }
                } } }
            }
            div {
                @if round.status == RoundStatus::Open { section.card {
                    h2 { "Enter" } p { "Give this to your coding agent:" }
                    (copyable(&format!("Read {}/skill/SKILL.md and enter {reference}.", visit.app.site.url)))
                } }
                (terms(visit, &story).await?)
                @if settled && round.frozen.is_some() { section.card {
                    h2 { "Evidence" } p.soft { "The result is signed, and anyone can recompute it." }
                    a.button href=(visit.url(format!("{}/verify", reference.path()))) { "Verify this round" }
                } }
            }
        }
    };
    Ok(Shown { version: story.version, round: story.round, head, body })
}

pub async fn shown(visit: &Visit<'_>) -> Result<Arc<Shown>> {
    let reference = visit.round()?;
    let version = visit.app.round_version(&reference).await?;
    let made = visit.kept.get(format!("round {reference}"), version, async || {
        let shown = render(visit, visit.app.story(reference.clone()).await?).await?;
        let bytes = shown.head.0.len() + shown.body.0.len();
        Ok((shown, bytes))
    });
    made.await
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let Shown { version, round, head, body } = &*shown(visit).await?;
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
