//! Checking a settled round's evidence.

use hotpod_evidence::File;
use hotpod_primitives::RoundRef;

use super::prelude::*;

pub async fn choose(visit: &Visit<'_>) -> Answer {
    let form = html! { form.narrow.card method="get" {
        h1 { "Verify a round" } p { "Recompute a settled round's order and awards from its signed evidence." }
        (field("round", "Round").hint("Its pod and number, such as durations/1").text(visit.text("round")))
        button.primary { "Verify" }
    } };
    match visit.field::<RoundRef>("round", "the round") {
        Ok(round) => Ok(visit.redirect(format!("{}/verify", round.path()))),
        Err(failure) if visit.fields.contains_key("round") => {
            visit.again("Verify a round", failure, form)
        }
        Err(_) => visit.page("Verify a round", form),
    }
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let round = visit.round()?;
    let findings = visit.kept.html(format!("verify {round}"), visit.app.round_version(&round).await?, async || {
        let (held, broken) = visit.app.verify_round(round.clone()).await?;
        Ok(html! {
            @match broken {
                Some(why) => p.notice.bad { strong { "The evidence does not hold. " } (sentence(&why)) },
                None => p.notice.good { strong { "The evidence holds." } },
            }
            div.card { ul.steps { @for finding in held { li { (badge("good", format!("✓ {}", finding.check))) " " (finding.says) } } } }
        })
    });
    visit.page("Verify", html! {
        (super::round::crumbs(visit, &round))
        (heading(format!("Verify {round}"), "The site ran the verifier on the files below."))
        (findings.await?)
        div.pair {
            section.card {
                h2 { "Check it without trusting the site" }
                p { "This runs on your computer, and checks the entries' code and the ledger too." }
                (copyable(&format!("launchpad verify {round} --url {}", visit.app.site.url)))
            }
            section.card { h2 { "Files" } ul { @for file in File::ALL { li { a href={ (visit.url(round.path())) "/" (file) } { (file) } } } } }
        }
    })
}
