//! The manual, from the repository's `docs/`. `/docs/<page>.md` is the page's own text.

use actix_web::http::StatusCode;

use super::prelude::*;

const DOCS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/docs.rs"));

fn title(text: &str) -> String {
    text.lines().next().unwrap_or_default().trim_start_matches("# ").replace('`', "")
}

fn pages() -> impl Iterator<Item = (String, &'static str)> {
    DOCS.iter().map(|(file, text)| (format!("/docs/{}", file.trim_end_matches(".md")), *text))
}

pub async fn index(visit: &Visit<'_>) -> Answer {
    let cards = visit.cache.html("docs".into(), 0, async || Ok(html! { div.grid { @for (path, text) in pages() { article.card {
        h2 { a href=(visit.url(path)) { (title(text)) } }
        @let opening = text.split("\n\n").nth(1).unwrap_or_default().replace('\n', " ");
        p.soft { (sentence(opening.split(['[', ':']).next().unwrap_or_default().split(". ").next().unwrap_or_default())) }
    } } } }));
    visit.page(
        "Docs",
        html! { (heading("Docs", "How to launch, enter, judge and host.")) (cards.await?) },
    )
}

pub async fn show(visit: &Visit<'_>) -> Answer {
    let name = visit.param("page");
    // The skill sends an agent to a page's text, which holds nothing of the site.
    if !name.ends_with(".md") {
        visit.require_reader()?;
    }
    let found = DOCS
        .iter()
        .find(|(file, _)| file.strip_suffix(".md") == Some(name.trim_end_matches(".md")));
    let (file, text) = found.ok_or_else(|| Failure::not_found("the manual has no such page"))?;
    if *file == name {
        return Ok(crate::answer::typed(StatusCode::OK, crate::answer::MARKDOWN, *text));
    }
    let content = visit.cache.html(format!("docs {name}"), 0, async || Ok(html! { div.split {
        article.card.prose { (markdown::manual(text)) }
        div { nav.card.contents aria-label="Manual" { @for (path, text) in pages() { (visit.links(&[(&path, &title(text))])) } } }
    } }));
    visit.page(&title(text), html! { (content.await?) })
}

/// The address that the market's contract gives for a robot's install, updates and rollback.
pub async fn robot(visit: &Visit<'_>) -> Answer {
    Ok(visit.redirect("/docs/robots"))
}
