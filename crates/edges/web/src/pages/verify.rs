//! Checking a settled round's evidence: by the round's address, or from its downloaded file.

use hotpod_app::market::Chain;
use hotpod_app::{Verdict, Verification};
use hotpod_evidence::File;
use hotpod_primitives::RoundRef;

use super::prelude::*;
use crate::upload;

const TITLE: &str = "Verify a round";
const LARGEST_FILE_MEBIBYTES: usize = 100;

fn forms(visit: &Visit) -> Markup {
    html! {
        (heading(TITLE, "Work out a settled round's order and awards again from its signed evidence, and see whether they agree."))
        div.pair {
            form.card method="get" action=(visit.url("/verify")) {
                h2 { "By its address" }
                (field("round", "Round").hint("Paste the address of its page, or give its pod and number, such as durations/1.").text(visit.text("round")))
                button.primary { "Verify" }
            }
            form.card method="post" action=(visit.url("/verify")) enctype="multipart/form-data" {
                h2 { "From its file" }
                label.field {
                    span { "Evidence file" }
                    input type="file" name="file" required;
                    small { "The .tar from “Download the evidence” on a round's page, up to " (LARGEST_FILE_MEBIBYTES) " MiB. It is not kept." }
                }
                button.primary { "Verify the file" }
            }
        }
    }
}

/// The round that a person typed or pasted: `durations/1`, or the address of any of its pages here.
fn named_round(visit: &Visit) -> Result<RoundRef> {
    let text = visit.text("round").trim().to_lowercase();
    let unread = || {
        Failure::invalid(
            "give the address of a round's page, or its pod and number, such as durations/1",
        )
    };
    let Some((before, path)) = text.split_once("/p/").filter(|(_, path)| path.contains("/m/"))
    else {
        return text.trim_matches('/').parse().map_err(|_| unread());
    };
    let host_of =
        |address: &str| address.rsplit("://").next()?.split('/').next().map(str::to_lowercase);
    let own = [Some(""), Some(visit.app.site.url.as_str()), visit.header("host")];
    if !own.into_iter().flatten().any(|address| host_of(address) == host_of(before)) {
        return Err(Failure::invalid(
            "that round is on another site: verify it there, or with `launchpad verify`",
        ));
    }
    let (slug, rest) = path.split_once("/m/").ok_or_else(unread)?;
    let number = rest.split(['/', '?', '#', '.']).next().unwrap_or_default();
    format!("{slug}/{number}").parse().map_err(|_| unread())
}

pub async fn choose(visit: &Visit<'_>) -> Answer {
    if !visit.fields.contains_key("round") {
        return visit.page(TITLE, forms(visit));
    }
    let found = async {
        let round = named_round(visit)?;
        let is_there = visit.app.can_see(&round.project, async || visit.viewer().await).await?
            && visit.app.round_version(&round).await.is_ok();
        if !is_there {
            return Err(Failure::invalid(format!("there is no round {round} that you can see")));
        }
        Ok(round)
    };
    match found.await {
        Ok(round) => Ok(visit.redirect(format!("{}/verify", round.path()))),
        Err(failure) => visit.again(TITLE, failure.at("round"), forms(visit)),
    }
}

fn findings(Verification { held, verdict }: &Verification) -> Markup {
    html! {
        @match verdict {
            Verdict::Holds { round, winner } => p.notice.good role="status" {
                strong { "The evidence holds. " }
                @match winner { Some(winner) => { (winner) " won " (round) "." } None => { (round) " has no winner." } }
            },
            Verdict::Fails(why) => p.notice.bad role="alert" { strong { "The evidence does not hold: " } (why) "." },
            Verdict::Incomplete(why) => p.notice.hot role="alert" {
                strong { "The evidence is incomplete: " } (why) ". That proves nothing either way. Download it again from the round's page."
            },
        }
        @if !held.is_empty() { section.card {
            h2 { @if matches!(verdict, Verdict::Holds { .. }) { "What was checked" } @else { "What held before that" } }
            ul.steps { @for finding in held { li.address { (badge("good", "✓")) " " (finding.says) } } }
            p { small {
                "The record is the round's history. Each link of it is one event, and holds the fingerprint of the one before, so none can be changed unnoticed. "
                "A commitment is the fingerprint that seals an entry, a statement is one judge's scores, and an anchor is a published fingerprint of the record."
            } }
        } }
    }
}

fn without_trust(command: &str) -> Markup {
    html! { section.card {
        h2 { "Check it without trusting the site" }
        p { "This runs the same checks on your own computer. Add " code { "--rerun" } " to run the entries' tests again too." }
        (copyable(command))
    } }
}

pub async fn file(visit: &Visit<'_>) -> Answer {
    let file = match upload::only_file(visit, LARGEST_FILE_MEBIBYTES << 20).await {
        Err(failure) if failure.kind == Kind::TooLarge => {
            let says = format!(
                "the file is over {LARGEST_FILE_MEBIBYTES} MiB: give the round's address, or use `launchpad verify`"
            );
            return visit.again(TITLE, Failure::too_large(says), forms(visit));
        }
        Err(failure) if failure.kind == Kind::Invalid => {
            return visit.again(TITLE, failure, forms(visit));
        }
        file => file?,
    };
    let verification = visit.app.verify_file(file).await?;
    visit.page("Your file", html! {
        p.crumbs { a href=(visit.url("/verify")) { (TITLE) } }
        (heading("Your file", "It was checked against this site's signing key, so evidence from anywhere else does not pass here. It shows the round as it stood when the file was saved."))
        (findings(&verification))
        (without_trust(&format!("launchpad verify FILE --site-key {}", visit.app.rules().site_key)))
    })
}

/// The button that saves a settled round's evidence.
pub fn download_button(visit: &Visit, round: &RoundRef) -> Markup {
    html! { a.button href={ (visit.url(round.path())) "/evidence.tar" } { "Download the evidence" } }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let shown = super::round::shown(visit).await?;
    let round = shown.round.reference();
    if shown.round.status != RoundStatus::Closed {
        return Err(Failure::conflict(
            "this round is not settled yet, so it has no result to verify",
        ));
    }
    if shown.round.frozen.is_none() {
        return Err(Failure::conflict(
            "this round was cancelled before it opened, so it has no evidence",
        ));
    }
    let anchors = visit.app.anchored(Chain::Round(round.clone()), None).await?.anchors;
    let name = format!("verify {round} {:?}", anchors.last().map(|held| held.length));
    let make = async || Ok(findings(&visit.app.verify_round(round.clone()).await?));
    let findings = visit.cache.html(name, shown.version, make).await?;
    visit.page("Verify", html! {
        (super::round::crumbs(visit, round))
        (heading(format!("Verify {round}"), "The site checked this round's record, scores, awards and code."))
        (findings)
        div.pair {
            section.card {
                h2 { "Keep a copy" }
                p { "One file holds the signed record and every entry's code. " a href=(visit.url("/verify")) { "Verify it" } " at any time." }
                p { (download_button(visit, round)) }
                details { summary { "The record's files, one by one" } ul { @for file in File::ALL { li { a href={ (visit.url(round.path())) "/" (file) } { (file) } } } } }
            }
            (without_trust(&format!("launchpad verify {round} --url {}", visit.app.site.url)))
        }
    })
}
