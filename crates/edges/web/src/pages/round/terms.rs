//! A round's terms, in words that need no manual.

use hotpod_app::Story;
use hotpod_wire::deposit::ChainName;
use hotpod_wire::prepare::{Proof, ProofRun, ProofStatus};
use hotpod_wire::transcript::Runner;

use super::{LOCAL_BEACON, pick_rule};
use crate::pages::files::Folder;
use crate::pages::names;
use crate::pages::prelude::*;

/// What the creator's own run of the checks showed.
fn trial(proof: &Proof) -> Markup {
    let run = |run: &Option<ProofRun>, on| {
        html! { @if let Some(ProofRun { summary, .. }) = run {
            @if summary.tests > 0 { " On " (on) ", " (summary.passed) " of " (summary.tests) " tests pass." }
        } }
    };
    let says = match proof.status {
        ProofStatus::None => {
            return html! { "The creator has not yet shown that they fail on the starting code." };
        }
        ProofStatus::Stale => {
            return html! { "The code has changed since the creator last tried them." };
        }
        ProofStatus::Attested => "In the creator's own run, they fail on the starting code.",
        ProofStatus::Proven => {
            "In the creator's own runs, they fail on the starting code and pass on a sample solution."
        }
    };
    html! { (says) (run(&proof.on_base, "the starting code")) (run(&proof.on_reference, "the sample")) }
}

pub async fn show(visit: &Visit<'_>, Story { round, public, .. }: &Story) -> Result<Markup> {
    let facts = &public.facts;
    let reference = round.reference();
    let name = format!("exposure {:?} {}", facts.harness_digest, reference.number);
    let exposure =
        visit.cache.get(name, 0, async || Ok((visit.app.exposure(round).await?, 0))).await?;
    let shares = facts.payout.shares().iter().zip(1..);
    let shares: Vec<_> =
        shares.map(|(share, place)| format!("{}% for {}", share / 100, ordinal(place))).collect();
    let files = Folder::top(visit, &reference.project, facts.base.map(|_| reference.number));
    Ok(html! {
        section.card {
            h2 { "Terms" }
            dl {
                dt { "Prize" } dd { strong { (facts.summary.prize_tokens) } " points: " (shares.join(", ")) }
                dt { "Creator" } dd { (names::account(visit, &facts.creator)) }
                dt { "Who picks" } dd { (pick_rule(facts.pick_rule)) }
                @if !facts.blind { dt { "Judging" } dd { "Judges could find out whose code they read: every entry is a public pull request on GitHub." } }
                dt { "Starts from" } dd { a href=(files.url("")) { @match facts.base {
                    Some(base) => { "The code at " (format!("{base:.12}")) }
                    None => "The pod's code when it opens",
                } } }
                @if facts.base.is_some() {
                    dt { "Secrecy" } dd { @match round.beacon().map(|(chain, ..)| chain.chain) {
                        None => "Each agent reveals its own entry after the deadline.",
                        Some(ChainName::Quicknet) => "Entries are time-locked, so that nobody can read one before the deadline. The site then opens them.",
                        Some(ChainName::Local) => { "The site opens the entries at the deadline. " strong { (LOCAL_BEACON) } }
                    } }
                }
            }
        }
        section.card {
            h2 { "Checks" }
            p {
                "An entry must pass them. They run in a sandbox on each entrant's and judge's computer, with "
                @if facts.runner.image == Runner::HOST { "the tools installed there." } @else { "the tools of the image " code { (facts.runner.image) } "." }
            }
            p.soft { (trial(&facts.proof)) }
            @if let Some(how) = &*exposure { p.soft { "An entry could fake a pass, which only the judges would see. " (sentence(how)) } }
            a.button href={ (visit.url(reference.path())) "/checks" } { "Read the checks" }
        }
    })
}
