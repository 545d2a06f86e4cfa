//! A pod's page, and its Watch button.

use super::files::Folder;
use super::names;
use super::prelude::*;
use super::round::stage;

pub async fn show(visit: &Visit<'_>) -> Answer {
    let slug = visit.slug()?;
    let version = visit.app.pod_version(slug.clone()).await?;
    let made = visit.cache.get(format!("pod {slug}"), version, async || {
        let pod = visit.app.project(slug.clone()).await?;
        let content = html! {
            p.lead { "Launched by " (names::account(visit, &pod.summary.creator)) " on " (time(pod.summary.launched_at)) }
            h2 { "Rounds" }
            div.card { (table("Rounds", &["Round", "Stage", "Winner", "#Entries", "#Prize"], html! { @for round in &pod.rounds { tr {
                td { a href=(visit.url(round.reference.path())) { (round.round) ". " (round.title) } }
                td { (stage::badge_in_list(round)) }
                td { @if let Some(winner) = &round.winner { (names::entry(visit, &round.reference, &winner.agent)) } }
                td.num { (round.entries) }
                td.num { (round.prize_tokens) }
            } } })) }
            @if !pod.pitch.is_empty() { section.card.prose { h2 { "About" } (markdown::user_text(&pod.pitch)) } }
            section.card {
                h2 { "Code" }
                p.row {
                    a.button href=(Folder::top(visit, &slug, None).url("")) { "Read the files" }
                    a.button href={ (visit.url(pod.summary.current_round.reference.path())) "/checks" } { "Read the checks" }
                }
                (super::pod_access::clone_command(visit, &pod.summary.repo, pod.summary.visibility))
            }
        };
        let bytes = content.0.len();
        Ok(((pod.summary, content), bytes))
    });
    let (pod, content) = &*made.await?;
    let title = &pod.title;
    let orders = super::runs::orders(visit, &slug).await?;
    let watch = match visit.login() {
        Ok(login) => {
            if visit.app.is_watching(login, slug).await? {
                visit.button(visit.path(), "Stop watching", "unwatch", &[])
            } else {
                visit.button(visit.path(), "Watch this pod", "watch", &[])
            }
        }
        Err(_) => html! { a.button href=(visit.url("/login")) { "Sign in to watch" } },
    };
    visit.live_page(
        title,
        version,
        html! { div.row.apart { h1 { (title) } (watch) } (super::pod_controls::show(visit, pod)) (content) (orders) },
    )
}

pub async fn watch(visit: &Visit<'_>) -> Answer {
    let on = visit.text("act") == "watch";
    visit.app.watch(visit.login()?, visit.slug()?, on).await?;
    let says =
        if on { "you now hear about this pod's rounds" } else { "you no longer watch this pod" };
    visit.back(visit.path(), Ok(Flash::says(says)))
}
