//! The list of pods, and its search.

use hotpod_app::PodSearch;
use hotpod_primitives::{Login, Slug};
use hotpod_wire::project::Projects;

use super::prelude::*;
use super::round::stage;
use super::{names, pod_access};

fn list(visit: &Visit, found: &Projects) -> Markup {
    let headings = ["Pod", "Creator", "Current round", "Stage", "#Prize"];
    table(
        "Pods",
        &headings,
        html! { @for pod in &found.projects { tr {
            @let round = &pod.current_round;
            td { (names::pod(visit, &pod.slug, &pod.title)) " " (pod_access::badge_of(pod.visibility)) }
            td { (names::account(visit, &pod.creator)) }
            td { a href=(visit.url(round.reference.path())) { (round.round) ". " (round.title) } }
            td { (stage::badge_in_list(round)) }
            td.num { (round.prize_tokens) }
        } } },
    )
}

/// The query of the same search, from after this pod.
fn next_page(visit: &Visit, after: &Slug) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.append_pair("after", after.as_str());
    for name in ["q", "by"].into_iter().filter(|name| !visit.text(name).is_empty()) {
        query.append_pair(name, visit.text(name));
    }
    format!("?{}", query.finish())
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let after: Option<Slug> = visit.text("after").parse().ok();
    let creator: Option<Login> = visit.text("by").parse().ok();
    let search = PodSearch::new(visit.text("q"), creator.clone());
    let none = match (visit.text("q").trim(), &creator) {
        ("", None) => "No pod has been launched yet.",
        ("", Some(_)) => "They have launched no pod that you can see.",
        _ => "No pod matches.",
    };
    let viewer = visit.viewer().await?;
    let name = format!("pods {viewer} {after:?} {:?} {:?}", visit.text("q"), visit.text("by"));
    let make = async || {
        let found = visit.app.search_pods(viewer, search, after).await?;
        Ok(html! { @if found.projects.is_empty() { (empty(none)) } @else { div.card {
            (list(visit, &found))
            @if let Some(last) = &found.next { a.button href=(next_page(visit, last)) { "More pods" } }
        } } })
    };
    let found = visit.cache.html(name, visit.app.board_version().await?, make).await?;
    visit.page("Pods", html! {
        (heading("Pods", "Each is a git project, built one round at a time."))
        form.search method="get" role="search" {
            input type="search" name="q" value=(visit.text("q")) aria-label="Search the pods" placeholder="Title, creator or topic";
            @if let Some(creator) = &creator { (hidden("by", creator)) }
            button { "Search" }
        }
        @if let Some(creator) = &creator { p { "Launched by " strong { (creator) } ". " a href=(visit.url("/pods")) { "Show everyone's" } } }
        (found)
    })
}
